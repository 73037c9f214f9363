//! The control flow of a listing, and the worklist that both analyses run on it.

use alloc::{collections::VecDeque, vec, vec::Vec};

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
    is_waiting: Vec<bool>,
}

impl Worklist {
    pub(crate) fn new(flow: &Flow, first: impl IntoIterator<Item = Block>) -> Self {
        let is_waiting = vec![false; flow.cfg.block_count()];
        let mut worklist = Self { queue: VecDeque::new(), is_waiting };
        first.into_iter().for_each(|block| worklist.push(block));
        worklist
    }

    pub(crate) fn push(&mut self, block: Block) {
        if !core::mem::replace(&mut self.is_waiting[block.index()], true) {
            self.queue.push_back(block);
        }
    }

    pub(crate) fn pop(&mut self) -> Option<Block> {
        self.queue.pop_front().inspect(|block| self.is_waiting[block.index()] = false)
    }
}
