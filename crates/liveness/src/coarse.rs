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
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;

use crate::{CfgInfo, SlotIndex, UsePosition, ValueInfo};

/// How many times a coarse range may grow to take in a loop. Loops that nest need one, and each
/// that overlaps the last needs another. Too low, and irreducible flow is walked; too high, and a
/// ladder of loops costs more than its walk.
const MAX_GROWTH: usize = 8;

/// The blocks from which on a coarse range is tried first, in case it is tight. Too few, and
/// ordinary functions pay for trying; too many, and each walk may take that many steps.
const MIN_BLOCKS_TO_TRY: usize = 512;

/// The first and the last of some blocks in the layout.
#[derive(Clone, Copy, Debug)]
struct Extent {
    first: u32,
    last: u32,
}

impl Extent {
    const NONE: Self = Self { first: u32::MAX, last: 0 };
    const ALL: Self = Self { first: 0, last: u32::MAX };

    fn of(blocks: &[Block]) -> Self {
        let single = |block: &Block| Self { first: block.as_u32(), last: block.as_u32() };
        blocks.iter().map(single).fold(Self::NONE, Self::union)
    }

    fn union(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// An extent for each block, and their union for any stretch of the layout.
#[derive(Clone, Debug, Default)]
struct ExtentTree {
    /// The second half is by block, and entry `i` of the first is the union of `2i` and `2i + 1`.
    nodes: Vec<Extent>,
}

impl ExtentTree {
    fn build(&mut self, by_block: impl ExactSizeIterator<Item = Extent>) {
        let count = by_block.len();
        self.nodes.clear();
        self.nodes.resize(count, Extent::NONE);
        self.nodes.extend(by_block);
        for node in (1..count).rev() {
            self.nodes[node] = self.nodes[2 * node].union(self.nodes[2 * node + 1]);
        }
    }

    fn union(&self, blocks: Range<usize>) -> Extent {
        let leaves = self.nodes.len() / 2;
        let (mut start, mut end, mut sum) =
            (leaves + blocks.start, leaves + blocks.end, Extent::NONE);
        while start < end {
            if start % 2 == 1 {
                sum = sum.union(self.nodes[start]);
            }
            if end % 2 == 1 {
                sum = sum.union(self.nodes[end - 1]);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
        sum
    }
}

/// Finds the coarse ranges of one function's variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct CoarseRanges {
    /// Whether the trees are this function's. They are built when a coarse range is first wanted.
    is_built: bool,
    preds: ExtentTree,
    /// An exit counts as leading everywhere.
    succs: ExtentTree,
}

impl CoarseRanges {
    /// Starts on a new function.
    pub(crate) fn reset(&mut self) {
        self.is_built = false;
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
        if !core::mem::replace(&mut self.is_built, true) {
            self.build(cfg);
        }
        let (def_block, mut end) = (cfg.block_at(info.def), uses.last()?.end());
        for _ in 0..=MAX_GROWTH {
            let preds =
                self.preds.union(def_block.index() + 1..cfg.block_at(end.prev()).index() + 1);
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

    /// Like [`CoarseRanges::end`], if the range is long and no path leaves it before its last block.
    /// The variable is then live in all of it, but for endless loops.
    #[inline]
    pub(crate) fn tight_end(
        &mut self,
        cfg: CfgInfo,
        info: ValueInfo,
        uses: &[UsePosition],
    ) -> Option<SlotIndex> {
        let def_block = cfg.block_at(info.def).index();
        if cfg.block_at(uses.last()?.point).index() < def_block + MIN_BLOCKS_TO_TRY {
            return None;
        }
        let end = self.end(cfg, info, uses)?;
        let last = cfg.block_at(end.prev()).index();
        let succs = self.succs.union(def_block + 1..last);
        (succs.first as usize > def_block && succs.last as usize <= last).then_some(end)
    }

    fn build(&mut self, cfg: CfgInfo) {
        let succs = |block| {
            if cfg.succs(block).is_empty() { Extent::ALL } else { Extent::of(cfg.succs(block)) }
        };
        self.preds.build(cfg.function.blocks().map(|block| Extent::of(cfg.preds(block))));
        self.succs.build(cfg.function.blocks().map(succs));
    }
}
