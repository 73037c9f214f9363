//! Debug ranges: where each of the function's debug values can be found.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::{Allocation, DebugRange, Inst, InstRange, Location};
use regsplit_liveness::{
    Budget, CfgInfo, Interval, Intervals, RangeCalc, Segment, SlotIndex, UsePosition,
};

use super::spill_slots::SpillSlots;
use super::value_locations::ValueLocations;
use crate::state::{AllocState, length};

/// Blocks that the proofs for spill slots may walk, as a multiple of the function's size. Too low,
/// and values in large functions are not found while they are in memory; too high, and thousands
/// that live through thousands of blocks take quadratic time.
const SLOT_PROOF_STEPS: u32 = 64;

/// The pass that finds debug ranges, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct DebugRanges {
    /// By origin, the answer of [`Self::is_needed_throughout`] once it is known.
    is_needed: Vec<Option<bool>>,
    pub(super) budget: Budget,
    calc: RangeCalc,
    uses: Vec<UsePosition>,
    needed: Vec<Segment>,
}

impl DebugRanges {
    /// Reports each value in its register where it has one, and else in its slot.
    pub(super) fn add(
        &mut self,
        cfg: CfgInfo,
        state: &mut AllocState,
        slots: &SpillSlots,
        value_locations: &mut ValueLocations,
        out: &mut Allocation,
    ) {
        self.is_needed.clear();
        self.budget = cfg.budget(SLOT_PROOF_STEPS);
        for (index, request) in cfg.function.debug_values().iter().enumerate() {
            let Some(origin) = state.intervals.of_value(request.value) else { continue };
            if state.intervals[origin].is_unbounded() {
                continue;
            }
            let slot = slots.of(origin).map(Location::from);
            let slot =
                slot.filter(|_| self.is_needed_throughout(cfg, &mut state.intervals, origin));
            let intervals = &state.intervals;
            let remat = state[origin].remat.expand();
            let deleted_def = remat.filter(|&inst| out.is_deleted(inst)).map(SlotIndex::late);
            let mut report = |insts: Range<Inst>, location: Option<Location>| {
                let Some(location) = location else { return };
                for insts in with_all_lanes(intervals, origin, insts).filter(|it| !it.is_empty()) {
                    let insts = InstRange::new(insts.start, insts.end);
                    out.debug_ranges.push(DebugRange { label: request.label, insts, location });
                }
            };
            let (first, last) = (request.insts.start(), request.insts.end());
            let segments = intervals.debug_segments(index);
            let skipped = segments.partition_point(|segment| segment.end < SlotIndex::entry(first));
            for segment in segments[skipped..].iter().take_while(|it| it.start.inst() < last) {
                let mut live = live_insts(cfg, intervals, segment);
                // What is read only as an edge's argument may already be that block's parameter.
                if segment.end == cfg.start(cfg.block_at(segment.end.prev())).next() {
                    live.end = segment.end.inst();
                }
                let (mut next, end) = (live.start.max(first), live.end.min(last));
                for in_reg in
                    value_locations.segments_after(state, origin, SlotIndex::entry(next).prev())
                {
                    let held = live_insts(cfg, intervals, &in_reg.segment);
                    let def = intervals[in_reg.segment.value].def;
                    if held.is_empty() || deleted_def == Some(def) {
                        continue;
                    } else if held.start >= end {
                        break;
                    }
                    report(next..held.start, slot);
                    report(next.max(held.start)..held.end.min(end), Some(in_reg.reg.into()));
                    next = next.max(held.end);
                }
                report(next..end, slot);
            }
        }
        out.debug_ranges.sort_unstable_by_key(|range| {
            (range.label, range.insts.start(), range.insts.end(), range.location)
        });
    }

    /// Whether a read follows wherever `origin` is live. Coalescing can leave it live in a cycle
    /// that only passed it on. A piece lets go of it there without a store, so its slot proves
    /// nothing.
    fn is_needed_throughout(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        origin: Interval,
    ) -> bool {
        self.is_needed.resize(intervals.iter().len(), None);
        *self.is_needed[origin.index()].get_or_insert_with(|| {
            if self.budget.is_spent() {
                return false;
            }
            let blocks = |it: &Segment| {
                cfg.block_at(it.end.prev()).index() + 1 - cfg.block_at(it.start).index()
            };
            self.budget.spend(intervals.segments(origin).iter().map(blocks).sum());
            self.uses.clear();
            self.uses.extend_from_slice(intervals.uses(origin));
            self.needed.clear();
            self.calc.compute(cfg, intervals, &self.uses, &mut self.needed).is_ok()
                && length(&self.needed) == length(intervals.segments(origin))
        })
    }
}

/// The runs of `insts` before whose edits no lane of `origin` is dead.
fn with_all_lanes(
    intervals: &Intervals,
    origin: Interval,
    mut insts: Range<Inst>,
) -> impl Iterator<Item = Range<Inst>> {
    let lanes = intervals[origin].lanes();

    let is_whole = move |inst: Inst| {
        let entry = SlotIndex::entry(inst);
        (0..lanes).all(|lane| {
            Segment::containing(intervals.lane_segments(origin, lane), entry)
                .is_some_and(|it| it.start < entry)
        })
    };
    core::iter::from_fn(move || {
        let mut rest = InstRange::new(insts.start, insts.end).iter();
        let start = rest.find(|&inst| lanes == 1 || is_whole(inst))?;
        let gap = if lanes == 1 { None } else { rest.find(|&inst| !is_whole(inst)) };
        insts.start = gap.unwrap_or(insts.end);
        Some(start..insts.start)
    })
}

/// The instructions before whose edits `segment` is live.
fn live_insts(cfg: CfgInfo, intervals: &Intervals, segment: &Segment) -> Range<Inst> {
    let info = intervals[segment.value];
    let enters = segment.start == cfg.start(cfg.block_at(segment.start))
        && (info.is_phi || info.def != segment.start);
    let leaves = segment.end == cfg.end(cfg.block_at(segment.end.prev()));
    let after =
        |point: SlotIndex, includes: bool| Inst::new(point.inst().index() + usize::from(!includes));
    after(segment.start, enters)..after(segment.end, leaves)
}
