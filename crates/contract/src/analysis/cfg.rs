//! Successors and predecessors.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;

use crate::Block;
use crate::lists::Lists;

/// The edges of a function whose entry is [`Block::ENTRY`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cfg {
    succs: Lists<Block>,
    preds: Lists<Block>,
    /// Every edge once, as `(target, source)`; only needed while building.
    distinct: Vec<(Block, Block)>,
    latest_pred: Vec<u32>,
}

impl Cfg {
    /// The graph in which block `n` has the `n`th list as its successors.
    ///
    /// # Errors
    /// The source and target of an edge to a block that has no list.
    pub fn from_succs<I: IntoIterator<Item = Block>>(
        blocks: impl IntoIterator<Item = I>,
    ) -> Result<Self, (Block, Block)> {
        let mut cfg = Self::default();
        cfg.refill(blocks).map(|()| cfg)
    }

    /// Like [`Cfg::from_succs`], in the memory of this graph. After an error it is of no use.
    pub fn refill<I: IntoIterator<Item = Block>>(
        &mut self,
        blocks: impl IntoIterator<Item = I>,
    ) -> Result<(), (Block, Block)> {
        self.clear();
        for succs in blocks {
            self.succs.extend(succs);
            self.end_block();
        }
        self.finish()
    }

    pub(crate) fn clear(&mut self) {
        self.succs.clear();
    }

    #[inline]
    pub(crate) fn add_succ(&mut self, target: Block) {
        self.succs.extend([target]);
    }

    #[inline]
    pub(crate) fn end_block(&mut self) {
        self.succs.close();
    }

    /// Derives the predecessors.
    pub(crate) fn finish(&mut self) -> Result<(), (Block, Block)> {
        let count = self.block_count();
        super::refill(&mut self.latest_pred, count, u32::MAX);
        self.distinct.clear();
        for block in (0..count).map(Block::new) {
            for &succ in self.succs.get(block.index()) {
                let latest = self.latest_pred.get_mut(succ.index()).ok_or((block, succ))?;
                if core::mem::replace(latest, block.as_u32()) != block.as_u32() {
                    self.distinct.push((succ, block));
                }
            }
        }
        let edges = || self.distinct.iter().map(|&(succ, block)| (succ.index(), block));
        self.preds.group(count, Block::ENTRY, edges);
        self.distinct.clear();
        self.latest_pred.clear();
        Ok(())
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.succs.len()
    }

    /// The number of edges, repeats included.
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.succs.items().len()
    }

    /// The targets of the edges from `block`, as given: one may repeat.
    #[inline]
    pub fn succs(&self, block: Block) -> &[Block] {
        self.succs.get(block.index())
    }

    /// The numbers of the edges from `block`, among all edges in block order.
    #[inline]
    pub fn edge_range(&self, block: Block) -> Range<usize> {
        self.succs.range(block.index())
    }

    /// The target of each edge.
    #[inline]
    pub(crate) fn targets(&self) -> &[Block] {
        self.succs.items()
    }

    /// The number of the block that `edge` leaves, which is not before `first`.
    #[inline]
    pub(crate) fn source(&self, edge: usize, first: usize) -> usize {
        self.succs.holding(edge, first)
    }

    /// The blocks with an edge to `block`, ascending and each once.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        self.preds.get(block.index())
    }

    /// The block from which `block` is always entered, if there is one.
    #[inline]
    pub fn sole_pred(&self, block: Block) -> Option<Block> {
        match *self.preds(block) {
            [pred] if block != Block::ENTRY => Some(pred),
            _ => None,
        }
    }
}
