//! Coarse ranges: a conservative live range without holes, found with no walk over the blocks.
//!
//! ```text
//! def   if   return   ...   read   latch
//! |========|        |==================|    where it is live
//! |====================================|    its coarse range
//! ```
//!
//! The coarse range runs from the definition over a stretch of the layout that no edge enters from
//! outside. Every path into that stretch passes the definition, so the variable is defined in all
//! of it, and no path that leaves it comes back to a read without a new value.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;

use crate::{CfgInfo, SlotIndex, UsePosition, ValueInfo};

/// How many times a coarse range may grow to take in a loop. Loops that nest need one, and each
/// that overlaps the last needs another. Too low, and irreducible flow is walked; too high, and a
/// ladder of loops costs more than its walk.
const MAX_GROWTH: usize = 8;

/// The first and the last of some blocks' predecessors in the layout.
#[derive(Clone, Copy, Debug)]
struct PredRange {
    first: u32,
    last: u32,
}

impl PredRange {
    const NONE: Self = Self { first: u32::MAX, last: 0 };

    fn of(pred: Block) -> Self {
        Self { first: pred.as_u32(), last: pred.as_u32() }
    }

    fn union(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// Finds the coarse ranges of one function's variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct CoarseRanges {
    /// The second half is by block, and entry `i` of the first is the union of `2i` and `2i + 1`.
    /// It is empty until a coarse range is wanted.
    tree: Vec<PredRange>,
}

impl CoarseRanges {
    /// Starts on a new function.
    pub(crate) fn reset(&mut self) {
        self.tree.clear();
    }

    /// Where the coarse range ends of the variable that has these sorted `uses` and this sole
    /// definition. Gives `None` if the layout has no such stretch.
    #[cold]
    pub(crate) fn end(
        &mut self,
        cfg: CfgInfo,
        info: ValueInfo,
        uses: &[UsePosition],
    ) -> Option<SlotIndex> {
        if uses.first()?.point < info.def {
            return None;
        }
        if self.tree.is_empty() {
            self.build(cfg);
        }
        let (def_block, mut end) = (cfg.block_at(info.def), uses.last()?.end());
        for _ in 0..=MAX_GROWTH {
            let preds = self.preds(def_block, cfg.block_at(end.prev()));
            let needed = cfg.end(Block::from_u32(preds.last));
            if preds.first < def_block.as_u32() {
                break;
            } else if preds.first > preds.last || needed <= end {
                return Some(end);
            }
            end = needed;
        }
        None
    }

    fn build(&mut self, cfg: CfgInfo) {
        let count = cfg.function.block_count();
        self.tree.resize(count, PredRange::NONE);
        self.tree.extend(cfg.function.blocks().map(|block| {
            cfg.preds(block)
                .iter()
                .copied()
                .map(PredRange::of)
                .fold(PredRange::NONE, PredRange::union)
        }));
        for node in (1..count).rev() {
            self.tree[node] = self.tree[2 * node].union(self.tree[2 * node + 1]);
        }
    }

    /// The predecessors of the blocks after `def_block`, up to and including `last`.
    fn preds(&self, def_block: Block, last: Block) -> PredRange {
        let leaves = self.tree.len() / 2;
        let (mut start, mut end) = (leaves + def_block.index() + 1, leaves + last.index() + 1);
        let mut preds = PredRange::NONE;
        while start < end {
            if start % 2 == 1 {
                preds = preds.union(self.tree[start]);
            }
            if end % 2 == 1 {
                preds = preds.union(self.tree[end - 1]);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
        preds
    }
}
