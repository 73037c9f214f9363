//! Thins out the copies back to the complement, which become stores if it is spilled.

use alloc::vec::Vec;

use regsplit_contract::Block;
use regsplit_liveness::{CfgInfo, Intervals, Segment};

use crate::Piece;
use crate::script::{PieceMap, SplitCopy};

/// Dominators tried above the common one. Too low, and a copy stays in a loop whose preheader is
/// far away; too high, and deep dominator trees take quadratic time.
const MAX_HOIST_STEPS: usize = 32;

/// Leaves each of the parent's values one copy back to the complement on any path, in as cold a
/// block as possible. The complement then stays live beside the other pieces.
///
/// Calls `shortened` with the source of each copy that goes.
pub(crate) fn hoist_back_copies(
    cfg: CfgInfo,
    intervals: &Intervals,
    segments: &[Segment],
    owners: &PieceMap,
    split_copies: &mut Vec<SplitCopy>,
    mut shortened: impl FnMut(Piece),
) {
    let dominators = cfg.dominators();
    split_copies.sort_unstable_by_key(|copy| {
        (
            copy.to == Piece::COMPLEMENT,
            copy.value,
            dominators.preorder_number(cfg.block_at(copy.at)),
            copy.at,
            copy.to,
        )
    });
    let mut kept = split_copies.partition_point(|split_copy| split_copy.to != Piece::COMPLEMENT);
    let mut next = kept;
    while let Some(&SplitCopy { value, .. }) = split_copies.get(next) {
        let (def, first) = (intervals[value].def, kept);
        let is_defined_there = owners.owner(def) == Piece::COMPLEMENT;
        while let Some(&copy) = split_copies.get(next).filter(|copy| copy.value == value) {
            next += 1;
            // In this order, only the latest copy kept can dominate the next.
            let is_dominated = split_copies[first..kept].last().is_some_and(|above| {
                dominators.dominates(cfg.block_at(above.at), cfg.block_at(copy.at))
            });
            if is_defined_there || is_dominated {
                shortened(copy.from);
            } else {
                split_copies[kept] = copy;
                kept += 1;
            }
        }
        let copies = &split_copies[first..kept];
        let Some(block) = colder_dominator(cfg, copies, cfg.block_at(def)) else { continue };
        let at = cfg.last_split_point(block);
        let from = owners.owner(at.prev());
        let is_there =
            |point| Segment::containing(segments, point).is_some_and(|s| s.value == value);
        if from != Piece::COMPLEMENT && is_there(at.prev()) && is_there(at) {
            copies.iter().for_each(|copy| shortened(copy.from));
            split_copies[first] = SplitCopy { at, from, to: Piece::COMPLEMENT, value };
            kept = first + 1;
        }
    }
    split_copies.truncate(kept);
    split_copies.sort_unstable_by_key(|split_copy| (split_copy.at, split_copy.to));
}

/// The coldest block between `def_block` and all `copies` in the dominator tree, if it runs less
/// often than they do together.
fn colder_dominator(cfg: CfgInfo, copies: &[SplitCopy], def_block: Block) -> Option<Block> {
    let blocks = copies.iter().map(|copy| cfg.block_at(copy.at));
    let common = blocks.clone().reduce(|a, b| cfg.dominators().common_dominator(a, b))?;
    let upwards = core::iter::successors(Some(common), |&block| {
        cfg.dominators().idom(block).filter(|_| block != def_block)
    });
    let coldest = upwards
        .take(MAX_HOIST_STEPS)
        .min_by(|&a, &b| cfg.frequency(a).total_cmp(&cfg.frequency(b)))?;
    (cfg.frequency(coldest) < blocks.map(|block| cfg.frequency(block)).sum()).then_some(coldest)
}
