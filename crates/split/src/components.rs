//! Separates a piece into the parts between which no value flows.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_liveness::{CfgInfo, Effect, Interval, Intervals, Segment, UnionFind, UsePosition};

use crate::buckets::Buckets;

#[derive(Clone, Debug, Default)]
pub(crate) struct Components {
    values: UnionFind,
    /// By representative value, the number of its component plus 1.
    numbers: Vec<u32>,
    segments: Buckets<Segment>,
    uses: Buckets<UsePosition>,
}

/// A finished piece. Its value numbers are the latest in the store, from `first_value` on.
#[derive(Clone, Copy)]
pub(crate) struct FinishedPiece<'a> {
    pub(crate) parent: Interval,
    pub(crate) segments: &'a [Segment],
    pub(crate) uses: &'a [UsePosition],
    pub(crate) first_value: usize,
}

impl Components {
    /// Adds an interval for each connected part of `whole`.
    pub(crate) fn add_intervals(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        whole: FinishedPiece,
        mut added: impl FnMut(Interval),
    ) {
        let count = if whole.segments.len() == 1 { 1 } else { self.number(cfg, intervals, whole) };
        if count == 1 {
            return added(intervals.add_child(whole.parent, Some(whole.segments), whole.uses));
        }
        let mut uses = whole.uses.iter().peekable();
        for &segment in whole.segments {
            let root = self.values.find(segment.value.index() - whole.first_value);
            let component = self.numbers[root] as usize - 1;
            self.segments.push(component, segment);
            while let Some(&use_pos) = uses.next_if(|use_pos| use_pos.point < segment.end) {
                self.uses.push(component, use_pos);
            }
        }
        self.segments.sort(count);
        self.uses.sort(count);
        for component in 0..count {
            let (segments, uses) = (self.segments.get(component), self.uses.get(component));
            added(intervals.add_child(whole.parent, Some(segments), uses));
        }
    }

    /// Joins each phi and each update to the values that it continues, and counts the components.
    fn number(&mut self, cfg: CfgInfo, intervals: &Intervals, whole: FinishedPiece) -> usize {
        let value_count = intervals.value_number_count() - whole.first_value;
        let local = |segment: &Segment| segment.value.index() - whole.first_value;
        let value_at = |point| Segment::containing(whole.segments, point).map(local);
        self.values.reset(value_count);
        for segment in whole.segments {
            let info = intervals[segment.value];
            if info.is_phi && info.def == segment.start {
                let preds = cfg.preds(cfg.block_at(info.def)).iter();
                for entering in preds.filter_map(|&pred| value_at(cfg.end(pred).prev())) {
                    self.values.join(entering, local(segment));
                }
            }
        }
        for update in whole.uses.iter().filter(|use_pos| use_pos.effect() == Effect::Update) {
            if let (Some(old), Some(new)) = (value_at(update.point.prev()), value_at(update.point))
            {
                self.values.join(old, new);
            }
        }

        self.numbers.clear();
        self.numbers.resize(value_count, 0);
        let mut count = 0;
        for segment in whole.segments {
            let number = &mut self.numbers[self.values.find(local(segment))];
            if *number == 0 {
                count += 1;
                *number = count;
            }
        }
        count as usize
    }
}
