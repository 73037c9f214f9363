//! Dominators and loops of an editable body.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Block;
use regsplit_machine_ir::analysis::{Cfg, DepthFirst, Dominators, Loop, Loops};
use regsplit_machine_ir::editable::{BlockId, Body};
use smallvec::SmallVec;

use crate::tables::refill;

/// The control flow of a body at one moment. Blocks added later are in no loop and dominate nothing.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    ids: PrimaryMap<Block, BlockId>,
    numbers: SecondaryMap<BlockId, PackedOption<Block>>,
    cfg: Cfg,
    order: DepthFirst,
    dominators: Dominators,
    scopes: SecondaryMap<BlockId, Range<u32>>,
    loops: Loops,
    /// By loop, in reverse postorder, its own blocks and the headers of the loops directly in it.
    members: SecondaryMap<Loop, SmallVec<[BlockId; 8]>>,
}

impl Flow {
    /// Analyses `body`.
    ///
    /// # Panics
    /// If it has no block, or an edge to one that is not in the layout.
    pub fn new(body: &Body) -> Self {
        let mut flow = Self::default();
        flow.compute(body);
        flow
    }

    /// Analyses `body` again.
    pub(crate) fn compute(&mut self, body: &Body) {
        self.ids.clear();
        self.ids.reserve(body.block_id_count());
        refill(&mut self.numbers, body.block_id_count());
        body.blocks().for_each(|id| self.numbers[id] = self.ids.push(id).into());
        let mut cfg = std::mem::take(&mut self.cfg);
        let succs = |&id| body.edges(id).iter().map(|edge| self.number(edge.target));
        cfg.refill(self.ids.values().map(succs)).expect("all targets are numbered");
        self.cfg = cfg;
        self.order.compute(&self.cfg);
        self.dominators.compute(&self.cfg, &self.order);
        self.find_scopes(body);
        self.loops.compute(&self.cfg, &self.order);
        refill(&mut self.members, self.loops.iter().len());
        for &block in self.order.rpo() {
            let Some(inner) = self.loops.innermost(block) else { continue };
            let outer = self.loops.parent(inner).filter(|_| self.loops.header(inner) == block);
            outer.into_iter().chain([inner]).for_each(|id| self.members[id].push(self.ids[block]));
        }
    }

    fn find_scopes(&mut self, body: &Body) {
        refill(&mut self.scopes, body.block_id_count());
        for (start, &block) in self.dominators.preorder().iter().enumerate().rev() {
            let scope = &mut self.scopes[self.ids[block]];
            let end = scope.end.max(start as u32 + 1);
            *scope = start as u32..end;
            if let Some(idom) = self.dominators.idom(block) {
                let outer = &mut self.scopes[self.ids[idom]];
                outer.end = outer.end.max(end);
            }
        }
    }

    /// The positions in the [preorder](Flow::preorder) of the blocks that `block` dominates.
    pub(crate) fn scope(&self, block: BlockId) -> Range<u32> {
        self.scopes[block].clone()
    }

    /// Whether `body` has got a block since it was analysed.
    pub(crate) fn lacks_blocks_of(&self, body: &Body) -> bool {
        self.numbers.values().len() < body.block_id_count()
    }

    fn number(&self, block: BlockId) -> Block {
        self.numbers[block].expect("the block is in the layout")
    }

    /// Whether every path from the entry to `block` passes through or ends at `dominator`.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let (outer, inner) = (self.scope(dominator), self.scope(block));
        outer.contains(&inner.start) && !inner.is_empty()
    }

    pub(crate) fn strictly_dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        dominator != block && self.dominates(dominator, block)
    }

    /// The reachable blocks, each directly followed by those that it dominates.
    pub(crate) fn preorder(&self) -> impl Iterator<Item = BlockId> {
        self.dominators.preorder().iter().map(|&block| self.ids[block])
    }

    /// The lower of two blocks on one branch of the dominator tree; `None` is above all.
    pub(crate) fn lower(&self, a: Option<BlockId>, b: Option<BlockId>) -> Option<BlockId> {
        match (a, b) {
            (Some(first), Some(second)) if self.scope(first).start > self.scope(second).start => a,
            _ => b.or(a),
        }
    }

    pub(crate) fn in_layout_order(&self, mut blocks: Vec<BlockId>) -> Vec<BlockId> {
        blocks.sort_unstable_by_key(|&block| self.number(block));
        blocks
    }

    pub(crate) fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.dominators.idom(self.number(block)).map(|idom| self.ids[idom])
    }

    pub(crate) fn preds(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        self.cfg.preds(self.number(block)).iter().map(|&pred| self.ids[pred])
    }

    /// The loops that are entered only through their headers, inner ones first. A loop around the
    /// entry block has no place in front of it, and is left out.
    pub(crate) fn loops(&self) -> impl DoubleEndedIterator<Item = LoopView<'_>> {
        let is_plain = |&id: &Loop| self.loops.is_natural(id) && self.loops.header(id).index() > 0;
        self.loops.iter().filter(is_plain).map(|id| LoopView { flow: self, id })
    }
}

/// One natural loop of a [`Flow`].
#[derive(Clone, Copy)]
pub(crate) struct LoopView<'a> {
    pub(crate) flow: &'a Flow,
    id: Loop,
}

impl<'a> LoopView<'a> {
    pub(crate) fn header(self) -> BlockId {
        self.flow.ids[self.flow.loops.header(self.id)]
    }

    pub(crate) fn contains(self, block: BlockId) -> bool {
        self.flow.numbers[block].expand().is_some_and(|n| self.flow.loops.contains(self.id, n))
    }

    /// The blocks with an edge back to the header.
    pub(crate) fn latches(self) -> impl Iterator<Item = BlockId> {
        self.flow.preds(self.header()).filter(move |&pred| self.contains(pred))
    }

    /// The block that only leads to the header, and through which the loop is always entered.
    pub(crate) fn preheader(self, body: &Body) -> Option<BlockId> {
        let mut entries = self.flow.preds(self.header()).filter(|&pred| !self.contains(pred));
        entries.next().filter(|&pred| entries.next().is_none() && body.edges(pred).len() == 1)
    }

    fn innermost(self, block: BlockId) -> Self {
        let id = self.flow.loops.innermost(self.flow.number(block)).expect("it is in a loop");
        Self { id, ..self }
    }

    /// Whether `block` is in it, and in no inner loop.
    pub(crate) fn owns(self, block: BlockId) -> bool {
        self.contains(block) && self.innermost(block).id == self.id
    }

    /// Its blocks that are in no inner loop, in reverse postorder.
    pub(crate) fn own_blocks(self) -> impl Iterator<Item = BlockId> + use<'a> {
        let members = self.flow.members[self.id].iter().copied();
        members.filter(move |&block| self.owns(block))
    }

    pub(crate) fn is_innermost(self) -> bool {
        self.own_blocks().count() == self.flow.members[self.id].len()
    }

    /// All its blocks, each after its dominators, unless there are more than `limit`.
    pub(crate) fn blocks(self, limit: usize) -> Option<SmallVec<[BlockId; 32]>> {
        let (mut blocks, mut open) = (SmallVec::new(), SmallVec::<[_; 8]>::new());
        open.push((self.id, self.flow.members[self.id].iter()));
        while let Some((id, members)) = open.last_mut() {
            match members.next().map(|&block| (block, self.innermost(block).id)) {
                Some(_) if blocks.len() == limit => return None,
                Some((block, inner)) if inner == *id => blocks.push(block),
                Some((_, inner)) => open.push((inner, self.flow.members[inner].iter())),
                None => _ = open.pop(),
            }
        }
        Some(blocks)
    }
}

/// Follows a preorder of the dominator tree, and says how far to unwind a stack at each block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scopes(Vec<(u32, usize)>);

impl Scopes {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Of a stack that is `height` tall, how much was pushed by the dominators of `block`.
    pub(crate) fn enter(&mut self, flow: &Flow, block: BlockId, mut height: usize) -> usize {
        let scope = flow.scope(block);
        while let Some((_, below)) = self.0.pop_if(|&mut (end, _)| end <= scope.start) {
            height = below;
        }
        self.0.push((scope.end, height));
        height
    }
}
