//! The blocks that an interval is live into.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;
use regsplit_liveness::BlockSet;

/// The mean length of runs, in blocks, above which they are searched instead of written out as
/// bits. Too low, and most questions take a search; too high, and thousands of long intervals take
/// quadratic time.
const MAX_MEAN_RUN: usize = 512;

/// A set of blocks that is made of runs in the layout, in time proportional to their number.
#[derive(Clone, Debug, Default)]
pub(crate) struct LiveIn {
    runs: Vec<Range<usize>>,
    bits: BlockSet,
    has_bits: bool,
}

impl LiveIn {
    /// Makes it the set of these ascending `runs`, in a function of `block_count` blocks.
    #[inline]
    pub(crate) fn assign(&mut self, block_count: usize, runs: impl Iterator<Item = Range<usize>>) {
        self.runs.clear();
        self.runs.extend(runs);
        let total: usize = self.runs.iter().map(Range::len).sum();
        self.has_bits = total <= MAX_MEAN_RUN * self.runs.len();
        if self.has_bits {
            self.bits.reset(block_count);
            self.runs.iter().for_each(|run| self.bits.insert_range(run.clone()));
        }
    }

    #[inline]
    pub(crate) fn contains(&self, block: Block) -> bool {
        if self.has_bits { self.bits.contains(block) } else { self.search(block.index()) }
    }

    #[cold]
    fn search(&self, block: usize) -> bool {
        let next = self.runs.partition_point(|run| run.end <= block);
        self.runs.get(next).is_some_and(|run| run.start <= block)
    }
}
