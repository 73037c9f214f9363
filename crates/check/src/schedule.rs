//! Chooses an [order](crate::order) in which [gates](crate::gates) lie far apart.
//!
//! A layout has its cold blocks at the end, and their edges pass over all that lies between. This is
//! a topological sort instead, which keeps each loop together and each block near its predecessors.

use alloc::collections::BinaryHeap;
use alloc::{vec, vec::Vec};
use core::cmp::Reverse;

use cranelift_entity::EntityRef;
use regsplit_contract::analysis::Cfg;
use regsplit_contract::{Block, Function};

/// Up to this many blocks, the layout serves. Too few, and sorting costs more than it saves; too
/// many, and a proof may go through every one of them for each value.
const FEW_BLOCKS: usize = 32;

/// All blocks, the entry first.
pub(crate) fn schedule(function: &Function) -> Vec<Block> {
    if function.block_count() <= FEW_BLOCKS {
        return function.blocks().collect();
    }
    let mut tree = SpanningTree::new(function.cfg());
    tree.find_loops();
    tree.sort()
}

#[derive(Clone, Copy)]
struct Node {
    /// Its position in preorder.
    number: u32,
    /// The size of its subtree; 0 until the search meets it.
    size: u32,
    /// How many edges into it have not been passed. Back edges do not count.
    waiting: u32,
    /// The header of the innermost loop around it that it does not head itself, or else itself.
    header: Block,
    /// A shortcut towards the outermost such header that has been found so far.
    outermost: Block,
    /// How many such loops there are.
    depth: u32,
    /// How many blocks were placed before its first predecessor.
    first_pred: u32,
}

/// The tree of a depth-first search.
struct SpanningTree<'a> {
    cfg: &'a Cfg,
    nodes: Vec<Node>,
    preorder: Vec<Block>,
    /// The targets of back edges, each with the source, as the search met them.
    back_edges: Vec<(Block, Block)>,
}

impl<'a> SpanningTree<'a> {
    fn new(cfg: &'a Cfg) -> Self {
        const OPEN: u32 = u32::MAX;
        let unseen = |block| Node {
            number: 0,
            size: 0,
            waiting: 0,
            header: block,
            outermost: block,
            depth: 0,
            first_pred: u32::MAX,
        };
        let mut nodes = Vec::from_iter((0..cfg.block_count()).map(Block::new).map(unseen));
        let (mut preorder, mut back_edges) = (Vec::with_capacity(nodes.len()), Vec::new());
        let mut path = vec![(Block::ENTRY, cfg.succs(Block::ENTRY).iter())];
        preorder.push(Block::ENTRY);
        nodes[Block::ENTRY.index()].size = OPEN;
        while let Some((block, succs)) = path.last_mut() {
            let Some(&succ) = succs.next() else {
                let node = &mut nodes[block.index()];
                node.size = preorder.len() as u32 - node.number;
                path.pop();
                continue;
            };
            let node = &mut nodes[succ.index()];
            match node.size {
                OPEN => back_edges.push((succ, *block)),
                0 => {
                    (node.number, node.size, node.waiting) = (preorder.len() as u32, OPEN, 1);
                    preorder.push(succ);
                    path.push((succ, cfg.succs(succ).iter()));
                }
                _ => node.waiting += 1,
            }
        }
        Self { cfg, nodes, preorder, back_edges }
    }

    fn is_ancestor(&self, ancestor: Block, block: Block) -> bool {
        let Node { number, size, .. } = self.nodes[ancestor.index()];
        (number..number + size).contains(&self.nodes[block.index()].number)
    }

    /// Tarjan's loop nesting forest, inner loops first. Side entries into a loop are ignored.
    fn find_loops(&mut self) {
        let (mut back_edges, mut open) = (core::mem::take(&mut self.back_edges), Vec::new());
        back_edges.sort_unstable_by_key(|edge| Reverse(self.nodes[edge.0.index()].number));
        for (header, latch) in back_edges {
            open.push(latch);
            while let Some(block) = open.pop() {
                let block = self.outermost(block);
                if block != header && self.is_ancestor(header, block) {
                    let node = &mut self.nodes[block.index()];
                    (node.header, node.outermost) = (header, header);
                    open.extend(self.cfg.preds(block));
                }
            }
        }
        for &block in &self.preorder {
            let header = self.nodes[block.index()].header;
            self.nodes[block.index()].depth =
                self.nodes[header.index()].depth + u32::from(header != block);
        }
    }

    fn outermost(&mut self, mut block: Block) -> Block {
        while let outer = self.nodes[block.index()].outermost
            && outer != block
        {
            let further = self.nodes[outer.index()].outermost;
            self.nodes[block.index()].outermost = further;
            block = further;
        }
        block
    }

    /// Of the blocks that wait for no edge, it takes one in the deepest loop, then one whose edges
    /// pass over the fewest others, and then one with little behind it, such as a side exit.
    fn sort(mut self) -> Vec<Block> {
        let (mut sorted, mut ready) = (Vec::with_capacity(self.nodes.len()), BinaryHeap::new());
        let mut next = Some(Block::ENTRY);
        while let Some(block) = next {
            for &succ in self.cfg.succs(block) {
                let node = &mut self.nodes[succ.index()];
                node.first_pred = node.first_pred.min(sorted.len() as u32);
                // The target of a back edge has been placed, and waits for nothing.
                if node.waiting == 1 {
                    ready.push((node.depth, node.first_pred, Reverse((node.size, succ))));
                }
                node.waiting = node.waiting.saturating_sub(1);
            }
            sorted.push(block);
            next = ready.pop().map(|(.., Reverse((_, block)))| block);
        }
        sorted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(succs: &[&[u32]]) -> Vec<u32> {
        let lists = succs.iter().map(|list| list.iter().copied().map(Block::from_u32));
        let cfg = Cfg::from_succs(lists).unwrap();
        let mut tree = SpanningTree::new(&cfg);
        tree.find_loops();
        tree.sort().into_iter().map(Block::as_u32).collect()
    }

    #[test]
    fn slow_paths_and_side_exits_follow_their_branches() {
        assert_eq!(sorted(&[&[1, 4], &[2, 5], &[3], &[], &[1], &[]]), [0, 4, 1, 5, 2, 3]);
    }

    #[test]
    fn loop_ends_before_its_exit_however_small_that_is() {
        assert_eq!(sorted(&[&[1], &[2, 3], &[], &[4], &[3, 5], &[1]]), [0, 1, 3, 4, 5, 2]);
    }

    #[test]
    fn cycle_with_two_entries_is_placed_whole() {
        assert_eq!(sorted(&[&[2, 3], &[], &[3, 1], &[2]]), [0, 2, 3, 1]);
    }
}
