//! The control flow of a listing, and a worklist of its blocks.

use alloc::collections::VecDeque;

use bitvec::{bitvec, vec::BitVec};
use cranelift_entity::EntityRef;
use regsplit_machine_ir::Block;
use regsplit_machine_ir::analysis::{Cfg, DepthFirst};

use crate::Listing;

pub(crate) struct Flow {
    pub(crate) cfg: Cfg,
    pub(crate) order: DepthFirst,
}

impl Flow {
    pub(crate) fn new(listing: &Listing) -> Self {
        let succs = listing.blocks().map(|block| listing.succs(block).iter().copied());
        let cfg = Cfg::from_succs(succs).expect("every edge leads to a block of the listing");
        let mut order = DepthFirst::default();
        order.compute(&cfg);
        Self { cfg, order }
    }
}

/// Blocks that wait to be visited, each at most once at a time.
pub(crate) struct Worklist {
    queue: VecDeque<Block>,
    is_waiting: BitVec,
}

impl Worklist {
    pub(crate) fn new(flow: &Flow, first: impl IntoIterator<Item = Block>) -> Self {
        let is_waiting = bitvec![0; flow.cfg.block_count()];
        let mut worklist = Self { queue: VecDeque::new(), is_waiting };
        first.into_iter().for_each(|block| worklist.push(block));
        worklist
    }

    pub(crate) fn push(&mut self, block: Block) {
        if !self.is_waiting.replace(block.index(), true) {
            self.queue.push_back(block);
        }
    }

    pub(crate) fn pop(&mut self) -> Option<Block> {
        self.queue.pop_front().inspect(|block| self.is_waiting.set(block.index(), false))
    }
}
