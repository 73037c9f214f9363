//! A depth-first numbering of the blocks.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;

use super::{Cfg, refill};
use crate::Block;

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Numbers {
    preorder: u32,
    /// The preorder number after those of all descendants.
    subtree_end: u32,
    rpo: u32,
}

/// The depth-first spanning tree from the entry, and the orders that it gives.
#[derive(Clone, Debug, Default)]
pub struct DepthFirst {
    numbers: Vec<Numbers>,
    pub(super) preorder: Vec<Block>,
    /// By preorder number, that of the parent in the tree.
    pub(super) parents: Vec<u32>,
    rpo: Vec<Block>,
    stack: Vec<(Block, u32)>,
}

impl DepthFirst {
    /// Numbers the blocks of `cfg`.
    pub fn compute(&mut self, cfg: &Cfg) {
        let unreached = Numbers { preorder: UNREACHED, subtree_end: 0, rpo: UNREACHED };
        refill(&mut self.numbers, cfg.block_count(), unreached);
        self.preorder.clear();
        self.parents.clear();
        self.rpo.clear();
        if cfg.block_count() > 0 {
            self.enter(Block::ENTRY, 0);
        }
        while let Some((block, next)) = self.stack.last_mut() {
            let block = *block;
            if let Some(&succ) = cfg.succs(block).get(*next as usize) {
                *next += 1;
                if !self.is_reachable(succ) {
                    self.enter(succ, self.preorder_number(block));
                }
            } else {
                self.numbers[block.index()].subtree_end = self.preorder.len() as u32;
                self.rpo.push(block);
                self.stack.pop();
            }
        }
        self.rpo.reverse();
        for (position, block) in self.rpo.iter().enumerate() {
            self.numbers[block.index()].rpo = position as u32;
        }
    }

    #[inline]
    fn enter(&mut self, block: Block, parent: u32) {
        self.numbers[block.index()].preorder = self.preorder.len() as u32;
        self.preorder.push(block);
        self.parents.push(parent);
        self.stack.push((block, 0));
    }

    /// The reachable blocks in reverse postorder: only edges that close a cycle point backwards.
    #[inline]
    pub fn rpo(&self) -> &[Block] {
        &self.rpo
    }

    /// The position of a reachable block in [`DepthFirst::rpo`].
    #[inline]
    pub fn rpo_number(&self, block: Block) -> u32 {
        self.numbers[block.index()].rpo
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.preorder_number(block) != UNREACHED
    }

    #[inline]
    pub(super) fn preorder_number(&self, block: Block) -> u32 {
        self.numbers[block.index()].preorder
    }

    /// Whether `block` is `ancestor`, or below it in the spanning tree.
    #[inline]
    pub(super) fn is_ancestor(&self, ancestor: Block, block: Block) -> bool {
        let numbers = self.numbers[ancestor.index()];
        (numbers.preorder..numbers.subtree_end).contains(&self.preorder_number(block))
    }
}
