//! Subranges: where each lane of a tuple takes its register.
//!
//! ```text
//!   t = ld3     a = t[0]     read t[1]
//!   |==================================|    the interval
//!   |==================|                    lane 0
//!   |==================================|    lane 1
//!   |=|                                     lane 2
//! ```
//!
//! A lane is live from its definitions to their reads. One that a definition of other lanes has
//! left undefined takes its register only during the instructions that read it.

use alloc::vec::Vec;

use regsplit_contract::{Access, Function, InstKind};

use crate::{
    CfgInfo, CopyKind, Effect, Interval, Intervals, RangeCalc, Segment, SlotIndex, UseKind,
    UsePosition,
};

/// The pass that gives each lane of each tuple its segments, with its buffers. Until it has run, a
/// lane is live wherever its tuple is.
#[derive(Clone, Debug, Default)]
pub struct LaneLiveness {
    calc: RangeCalc,
    accesses: Vec<LaneAccess>,
    segments: Vec<Segment>,
    kept: Vec<Segment>,
}

/// What one use does to the lane at hand.
#[derive(Clone, Copy, Debug)]
struct LaneAccess {
    use_pos: UsePosition,
    read: Option<SlotIndex>,
    write: Write,
    /// Whether an instruction touches the register, even if the lane is dead or undefined.
    is_touched: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Write {
    None,
    Value,
    Undefined,
}

impl LaneLiveness {
    /// Adds the lanes to `intervals`, which may have been coalesced but not split, and whose
    /// liveness is exact.
    pub fn compute(&mut self, cfg: CfgInfo, intervals: &mut Intervals) {
        // After a second return, a lane may be read where it seemed dead.
        if !intervals.has_tuples() || cfg.function.returns_twice() {
            return;
        }
        for interval in intervals.iter() {
            if intervals[interval].lanes > 1 && !intervals.segments(interval).is_empty() {
                for lane in 0..intervals[interval].lanes {
                    self.compute_lane(cfg, intervals, interval, lane);
                    intervals.push_lane(interval, lane, &self.kept);
                }
            }
        }
    }

    fn compute_lane(&mut self, cfg: CfgInfo, intervals: &mut Intervals, tuple: Interval, lane: u8) {
        self.accesses.clear();
        let uses = intervals.uses(tuple).iter();
        self.accesses.extend(uses.filter_map(|&it| access(cfg.function, intervals, it, lane)));
        self.calc.reset(cfg);
        for LaneAccess { use_pos, .. } in self.accesses.iter().filter(|it| it.write != Write::None)
        {
            self.calc.define(cfg, intervals, use_pos.point, use_pos.point.next());
        }
        for point in self.accesses.iter().filter_map(|it| it.read) {
            self.calc.extend_range(cfg, intervals, point).expect("the tuple is defined");
        }
        self.segments.clear();
        self.calc.finish(cfg, intervals, &mut self.segments);

        let accesses = &self.accesses;
        self.segments.retain(|segment| {
            let info = intervals[segment.value];
            let later = &accesses[accesses.partition_point(|it| it.use_pos.point < info.def)..];
            let mut here = later.iter().take_while(|it| it.use_pos.point == info.def);
            let is_read = (segment.start, segment.end) != (info.def, info.def.next())
                || later
                    .iter()
                    .take_while(|it| it.use_pos.point <= info.def.next())
                    .any(|it| it.read == Some(info.def));
            info.is_phi || is_read && here.any(|it| it.write == Write::Value)
        });
        // The lanes share one value number, since only their tuple's are followed.
        let value = intervals.segments(tuple)[0].value;
        for &LaneAccess { use_pos, .. } in accesses.iter().filter(|it| it.is_touched) {
            // An undefined lane that is modified can be written over an input.
            let inst = use_pos.point.inst();
            let has_undef =
                || cfg.function.operands(inst).iter().any(|it| it.access() == Access::Undef);
            let is_early = !use_pos.writes() || use_pos.effect() == Effect::Update && has_undef();
            let start = if is_early { SlotIndex::early(inst) } else { use_pos.point };
            self.segments.push(Segment { start, end: use_pos.end(), value });
        }
        self.segments.sort_unstable_by_key(|segment| segment.start);
        self.kept.clear();
        for segment in &self.segments {
            match self.kept.last_mut() {
                Some(last) if segment.start <= last.end => last.end = last.end.max(segment.end),
                _ => self.kept.push(Segment { value, ..*segment }),
            }
        }
    }
}

fn access(
    function: &Function,
    intervals: &Intervals,
    use_pos: UsePosition,
    lane: u8,
) -> Option<LaneAccess> {
    let write = if use_pos.writes() { Write::Value } else { Write::None };
    let whole = LaneAccess { use_pos, read: use_pos.read_point(), write, is_touched: false };
    let UseKind::Operand { index, effect, .. } = use_pos.kind else {
        return match use_pos.kind {
            UseKind::HintDest(_) | UseKind::RegHint(_) => None,
            UseKind::Source(copy) if matches!(intervals[copy].kind, CopyKind::Hint(_)) => None,
            _ => Some(whole),
        };
    };
    let operand = function.all_operands()[index as usize];
    if !function.touched_lanes(operand).contains(&lane) {
        let undefines = matches!(effect, Effect::Write | Effect::EarlyWrite);
        return undefines.then_some(LaneAccess { write: Write::Undefined, ..whole });
    }
    let overwrites = use_pos.writes() && function.kind(use_pos.point.inst()) == InstKind::LaneCopy;
    Some(LaneAccess { read: whole.read.filter(|_| !overwrites), is_touched: true, ..whole })
}
