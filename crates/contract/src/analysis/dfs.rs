//! A depth-first numbering of the blocks.

use alloc::vec::Vec;
use core::ops::Range;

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
    /// The edges to an ancestor in the tree, each as the preorder number of that and its source.
    pub(super) back_edges: Vec<(u32, Block)>,
    rpo: Vec<Block>,
    /// The path from the entry: each block with the edges that it has left.
    stack: Vec<(Block, Range<usize>)>,
}

impl DepthFirst {
    /// Numbers the blocks of `cfg`.
    pub fn compute(&mut self, cfg: &Cfg) {
        let unreached = Numbers { preorder: UNREACHED, subtree_end: 0, rpo: UNREACHED };
        refill(&mut self.numbers, cfg.block_count(), unreached);
        self.preorder.clear();
        self.parents.clear();
        self.rpo.clear();
        self.back_edges.clear();
        if cfg.block_count() > 0 {
            self.search(cfg);
        }
        self.rpo.reverse();
        for (position, block) in self.rpo.iter().enumerate() {
            self.numbers[block.index()].rpo = position as u32;
        }
        self.back_edges.sort_unstable();
    }

    fn search(&mut self, cfg: &Cfg) {
        let (numbers, targets) = (&mut self.numbers[..], cfg.targets());
        let (mut block, mut edges) = (Block::ENTRY, cfg.edge_range(Block::ENTRY));
        numbers[block.index()].preorder = 0;
        self.preorder.push(block);
        self.parents.push(0);
        loop {
            let Some(succ) = edges.next().map(|edge| targets[edge]) else {
                numbers[block.index()].subtree_end = self.preorder.len() as u32;
                self.rpo.push(block);
                let Some(parent) = self.stack.pop() else { return };
                (block, edges) = parent;
                continue;
            };
            let found = &mut numbers[succ.index()];
            if found.preorder == UNREACHED {
                found.preorder = self.preorder.len() as u32;
                self.preorder.push(succ);
                self.parents.push(numbers[block.index()].preorder);
                self.stack.push((block, edges));
                (block, edges) = (succ, cfg.edge_range(succ));
            } else if found.subtree_end == 0 {
                self.back_edges.push((found.preorder, block));
            }
        }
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
