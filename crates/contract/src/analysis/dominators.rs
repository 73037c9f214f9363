//! The dominator tree, by the Lengauer-Tarjan algorithm with path compression.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, packed_option::PackedOption};

use super::{Cfg, DepthFirst, refill};
use crate::Block;

const NONE: u32 = u32::MAX;

/// A block during construction. All fields are depth-first preorder numbers.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    ancestor: u32,
    semi: u32,
    /// The vertex with the least `semi` on the compressed path up to `ancestor`.
    least: u32,
    idom: u32,
    /// The list of vertices whose semidominator this is.
    first_waiting: u32,
    next_waiting: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    idom: PackedOption<Block>,
    /// The position in a preorder of the tree.
    position: u32,
    /// The size of the subtree; 0 if unreachable.
    size: u32,
}

/// Which blocks lie on every path from the entry to another.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Dominators {
    /// Builds the tree of `cfg`, which `order` has numbered.
    pub fn compute(&mut self, cfg: &Cfg, order: &DepthFirst) {
        self.find_idoms(cfg, order);
        refill(&mut self.nodes, cfg.block_count(), Node::default());
        for (number, &block) in order.preorder.iter().enumerate().rev() {
            self.nodes[block.index()].size += 1;
            if number > 0 {
                let idom = order.preorder[self.vertices[number].idom as usize];
                self.nodes[block.index()].idom = idom.into();
                self.nodes[idom.index()].size += self.nodes[block.index()].size;
            }
        }
        // Each child takes the next stretch of its parent's positions.
        let next_free = &mut self.path;
        refill(next_free, cfg.block_count(), 1);
        refill(&mut self.preorder, order.preorder.len(), Block::ENTRY);
        for &block in order.rpo() {
            let Node { idom, size, .. } = self.nodes[block.index()];
            let Some(idom) = idom.expand() else { continue };
            let position = next_free[idom.index()];
            next_free[idom.index()] += size;
            next_free[block.index()] = position + 1;
            self.nodes[block.index()].position = position;
            self.preorder[position as usize] = block;
        }
    }

    fn find_idoms(&mut self, cfg: &Cfg, order: &DepthFirst) {
        self.vertices.clear();
        self.vertices.extend(order.parents.iter().zip(0..).map(|(&parent, number)| Vertex {
            ancestor: parent,
            semi: number,
            least: number,
            idom: parent,
            first_waiting: NONE,
            next_waiting: NONE,
        }));
        for number in (1..order.preorder.len() as u32).rev() {
            let parent = order.parents[number as usize];
            let mut semi = parent;
            for &pred in cfg.preds(order.preorder[number as usize]) {
                let pred_number = order.preorder_number(pred);
                if pred_number <= number {
                    semi = semi.min(pred_number);
                } else if order.is_reachable(pred) {
                    let least = self.least_above(pred_number, number + 1);
                    semi = semi.min(self.vertices[least as usize].semi);
                }
            }
            self.vertices[number as usize].semi = semi;
            // Most blocks are dominated by their parent, and have that answer already.
            if semi != parent {
                self.vertices[number as usize].next_waiting =
                    core::mem::replace(&mut self.vertices[semi as usize].first_waiting, number);
            }

            let mut waiting =
                core::mem::replace(&mut self.vertices[parent as usize].first_waiting, NONE);
            while waiting != NONE {
                let least = self.least_above(waiting, number);
                let is_lower = self.vertices[least as usize].semi < parent;
                let vertex = &mut self.vertices[waiting as usize];
                vertex.idom = if is_lower { least } else { parent };
                waiting = vertex.next_waiting;
            }
        }
        for number in 1..self.vertices.len() {
            let Vertex { idom, semi, .. } = self.vertices[number];
            if idom != semi {
                self.vertices[number].idom = self.vertices[idom as usize].idom;
            }
        }
    }

    /// The vertex with the least semidominator among `start` and its ancestors numbered `linked`
    /// or higher.
    fn least_above(&mut self, start: u32, linked: u32) -> u32 {
        self.path.clear();
        let mut top = start;
        while self.vertices[top as usize].ancestor >= linked {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        while let Some(number) = self.path.pop() {
            let (above, vertex) = (self.vertices[top as usize], self.vertices[number as usize]);
            if self.vertices[above.least as usize].semi < self.vertices[vertex.least as usize].semi
            {
                self.vertices[number as usize].least = above.least;
            }
            self.vertices[number as usize].ancestor = above.ancestor;
            top = number;
        }
        self.vertices[start as usize].least
    }

    /// The nearest strict dominator of `block`; `None` for the entry and unreachable blocks.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].idom.expand()
    }

    /// Whether `block` is reachable, and every path to it passes through or ends at `dominator`.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (above, below) = (self.nodes[dominator.index()], self.nodes[block.index()]);
        below.size > 0 && below.position.wrapping_sub(above.position) < above.size
    }

    /// The nearest block that dominates both reachable blocks.
    pub fn common_dominator(&self, mut a: Block, b: Block) -> Block {
        while let Some(idom) = self.idom(a).filter(|_| !self.dominates(a, b)) {
            a = idom;
        }
        a
    }

    /// The reachable blocks, each directly followed by those that it dominates.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The position of a reachable block in [`Dominators::preorder`].
    #[inline]
    pub fn preorder_number(&self, block: Block) -> u32 {
        self.nodes[block.index()].position
    }
}
