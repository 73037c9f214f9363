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

use regsplit_contract::Block;

use crate::{CfgInfo, Effect, Intervals, Segment, SlotIndex, UsePosition, ValueInfo};

/// Edges that the proof of definition may follow for each use. Too few, and a variable that is
/// defined in the arms of a switch is walked block by block; too many, and the proof takes as long.
const STEPS_PER_USE: usize = 16;

/// Makes unbounded ranges, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct UnboundedRanges {
    /// The blocks that the variable leaves defined, each under its number in the dominator tree's
    /// preorder, and with whether it enters them defined too.
    defined: Vec<(u32, Block, bool)>,
    /// By block, how many predecessors are among those. All 0 between variables.
    defined_preds: Vec<u32>,
    joins: Vec<Block>,
}

impl UnboundedRanges {
    /// Whether dominance shows that a definition comes before each of the reads among the sorted
    /// `uses`.
    pub(crate) fn is_surely_defined(&mut self, cfg: CfgInfo, uses: &[UsePosition]) -> bool {
        self.find_defined(cfg, uses);
        let dominators = cfg.dominators();
        self.defined.sort_unstable_by_key(|&(number, _, enters)| (number, !enters));
        self.defined.dedup_by(|next, outer| dominators.dominates(outer.1, next.1));
        let mut latest_def = None;
        uses.iter().all(|use_pos| {
            let block = cfg.block_at(use_pos.point);
            let is_local = latest_def == Some(block);
            latest_def = if use_pos.writes() { Some(block) } else { latest_def };
            let number = dominators.preorder_number(block);
            let earlier = &self.defined[..self.defined.partition_point(|it| it.0 <= number)];
            let covers = |&(_, outer, enters): &(u32, Block, bool)| {
                dominators.dominates(outer, block) && (enters || outer != block)
            };
            use_pos.read_point().is_none() || is_local || earlier.last().is_some_and(covers)
        })
    }

    /// Lists the blocks that define the variable, and those all of whose predecessors are listed.
    fn find_defined(&mut self, cfg: CfgInfo, uses: &[UsePosition]) {
        let entry = |block, enters| (cfg.dominators().preorder_number(block), block, enters);
        let is_def = |it: &&UsePosition| it.writes() && it.effect() != Effect::Update;
        self.defined.clear();
        self.defined
            .extend(uses.iter().filter(is_def).map(|it| entry(cfg.block_at(it.point), false)));
        self.defined.dedup();
        self.defined_preds.resize(cfg.function.block_count(), 0);
        let (defs, mut next) = (self.defined.len(), 0);
        while let Some(&(_, block, _)) = self.defined.get(next)
            && self.joins.len() < STEPS_PER_USE * uses.len()
        {
            // A block that is listed twice counts once.
            let is_repeat = next >= defs
                && self.defined[..defs].binary_search_by_key(&block, |it| it.1).is_ok();
            next += 1;
            if let (&[succ], false) = (cfg.succs(block), is_repeat) {
                self.joins.push(succ);
                let count = &mut self.defined_preds[succ.as_u32() as usize];
                *count += 1;
                if *count as usize == cfg.preds(succ).len() && succ != Block::ENTRY {
                    self.defined.push(entry(succ, true));
                }
            }
        }
        self.joins.drain(..).for_each(|join| self.defined_preds[join.as_u32() as usize] = 0);
    }
}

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
