//! Gives a variable one segment that covers wherever it is live, with no walk over the blocks.
//!
//! ```text
//! def   if   return   ...   read   latch
//! |========|        |==================|    where it is live
//! |====================================|    its cover
//! ```
//!
//! The cover runs from the definition over a stretch of the layout that no edge enters from outside.
//! Every path into that stretch passes the definition, so the variable is defined in all of it, and
//! no path that leaves it comes back to a read without a new value.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;

use crate::{Flow, Interval, Mention, SlotIndex, ValueInfo};

/// How many times a cover may grow to take in a loop. Loops that nest need one, and each that
/// overlaps the last needs another. Too low, and irreducible flow is walked; too high, and a ladder
/// of loops costs more than its walk.
const MAX_GROWTH: usize = 8;

/// The first and the last of some blocks' predecessors in the layout.
#[derive(Clone, Copy, Debug)]
struct Sources {
    first: u32,
    last: u32,
}

impl Sources {
    const NONE: Self = Self { first: u32::MAX, last: 0 };

    fn of(pred: Block) -> Self {
        Self { first: pred.as_u32(), last: pred.as_u32() }
    }

    fn union(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// Finds the covers of one function's variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct Covers {
    /// The second half is by block, and entry `i` of the first is the union of `2i` and `2i + 1`.
    /// It is empty until a cover is wanted.
    tree: Vec<Sources>,
    /// The intervals that get no cover, in order.
    exact: Vec<Interval>,
}

impl Covers {
    /// Starts on a new function, in which the `exact` intervals get no cover.
    pub(crate) fn reset(&mut self, exact: impl Iterator<Item = Interval>) {
        self.tree.clear();
        self.exact.clear();
        self.exact.extend(exact);
        self.exact.sort_unstable();
    }

    /// Where the cover of `interval` ends, which has these sorted `mentions` and this sole definition.
    /// Gives `None` if the layout has no such stretch.
    #[cold]
    pub(crate) fn end(
        &mut self,
        flow: Flow,
        interval: Interval,
        info: ValueInfo,
        mentions: &[Mention],
    ) -> Option<SlotIndex> {
        let is_read_first = mentions.first()?.slot < info.def;
        if info.is_phi || is_read_first || self.exact.binary_search(&interval).is_ok() {
            return None;
        }
        if self.tree.is_empty() {
            self.build(flow);
        }
        let (home, mut end) = (flow.block_at(info.def), mentions.last()?.end());
        for _ in 0..=MAX_GROWTH {
            let sources = self.sources(home, flow.block_at(end.prev()));
            let needed = flow.end(Block::from_u32(sources.last));
            if sources.first < home.as_u32() {
                break;
            } else if sources.first > sources.last || needed <= end {
                return Some(end);
            }
            end = needed;
        }
        None
    }

    fn build(&mut self, flow: Flow) {
        let count = flow.function.block_count();
        self.tree.resize(count, Sources::NONE);
        self.tree.extend(flow.function.blocks().map(|block| {
            flow.preds(block).iter().copied().map(Sources::of).fold(Sources::NONE, Sources::union)
        }));
        for node in (1..count).rev() {
            self.tree[node] = self.tree[2 * node].union(self.tree[2 * node + 1]);
        }
    }

    /// The sources of the blocks after `home`, up to and including `last`.
    fn sources(&self, home: Block, last: Block) -> Sources {
        let leaves = self.tree.len() / 2;
        let (mut start, mut end) = (leaves + home.index() + 1, leaves + last.index() + 1);
        let mut sources = Sources::NONE;
        while start < end {
            if start % 2 == 1 {
                sources = sources.union(self.tree[start]);
            }
            if end % 2 == 1 {
                sources = sources.union(self.tree[end - 1]);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
        sources
    }
}
