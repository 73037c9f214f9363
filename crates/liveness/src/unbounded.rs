//! Unbounded ranges: the last resort for a variable whose liveness would take too long to find.
//!
//! The variable counts as live in the whole function, except in front of a definition in its block.
//!
//! ```text
//!   |-----| |--r--d--r--| |--d--| |-----|       d: a definition, r: a read
//!   ===========   ========   ============
//! ```
//!
//! Its value numbers follow the layout, so they are right only within a block. Such an interval is
//! never coalesced, and its pieces never span blocks.

use alloc::vec::Vec;

use crate::{CfgInfo, Effect, Intervals, Segment, SlotIndex, UsePosition, ValueInfo};

/// Appends the unbounded range of the variable with these sorted `uses` to `out`.
pub(crate) fn add_segments(
    cfg: CfgInfo,
    intervals: &mut Intervals,
    uses: &[UsePosition],
    out: &mut Vec<Segment>,
) {
    let mut start = SlotIndex::default();
    let (mut value, mut needed) =
        (intervals.add_value(ValueInfo { def: start, is_phi: true }), start);
    for use_pos in uses {
        if use_pos.writes() && (use_pos.point != start || intervals[value].is_phi) {
            let end = match use_pos.effect() {
                Effect::Update => use_pos.point,
                _ => needed.max(cfg.start(cfg.block_at(use_pos.point))),
            };
            out.extend((start < end).then_some(Segment { start, end, value }));
            start = use_pos.point;
            value = intervals.add_value(ValueInfo { def: start, is_phi: false });
        }
        needed = needed.max(use_pos.end());
    }
    let end = cfg.function.blocks().next_back().map_or(needed, |last| cfg.end(last));
    out.push(Segment { start, end, value });
}
