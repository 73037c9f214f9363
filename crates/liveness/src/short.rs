//! What follows from the uses alone: their grouping by interval, and the ranges within one block.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;

use crate::interval::Span;
use crate::{CfgInfo, Effect, Interval, Intervals, Segment, UsePosition};

/// Sorts the uses by interval. Each interval's span holds its count on entry.
#[inline(never)]
pub(crate) fn group_uses(uses: &[(Interval, UsePosition)], intervals: &mut Intervals) {
    let Some(&(_, filler)) = uses.first() else { return intervals.uses.clear() };
    let mut next = 0;
    for interval in intervals.intervals.values_mut() {
        let count = interval.uses.end;
        interval.uses = Span { start: next, end: next };
        next += count;
    }
    // Every entry is overwritten, so those of the last function need not be cleared.
    intervals.uses.resize(uses.len(), filler);
    let (infos, grouped) = (intervals.intervals.values_mut().into_slice(), &mut intervals.uses[..]);
    for &(interval, use_pos) in uses {
        let span = &mut infos[interval.index()].uses;
        grouped[span.end as usize] = use_pos;
        span.end += 1;
    }
}

/// Gives its segment to the usual interval, which has one definition, and then reads in order in its
/// block. Lists the others in `long`.
#[inline(never)]
pub(crate) fn add_short_ranges(cfg: CfgInfo, intervals: &mut Intervals, long: &mut Vec<Interval>) {
    long.clear();
    let Intervals { intervals, uses, values, segments, .. } = intervals;
    for (interval, info) in intervals.iter_mut() {
        match &uses[info.uses.range()] {
            all @ [def, .., last]
                if (cfg.block_at(def.point) == cfg.block_at(last.point)) & (info.writes == 1)
                    && def.effect() == Effect::Write
                    && all.is_sorted_by_key(|it| it.point) =>
            {
                let value = values.push(def.written());
                (info.segments, info.is_short) =
                    (Span::new(segments.len(), segments.len() + 1), true);
                segments.push(Segment { start: def.point, end: last.point.next(), value });
            }
            _ => long.push(interval),
        }
    }
}
