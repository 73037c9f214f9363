//! The tops and bottoms of all blocks, laid out for the many graphs of one function.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;
use regsplit_liveness::{CfgInfo, SlotIndex};

use super::{BOTTOM, MEMORY, NodeId, TOP};
use crate::min_cut::Port;

/// The top or the bottom of a block: twice its number, plus the side.
#[derive(Clone, Copy, Debug)]
pub(super) struct EndId(u32);

impl EndId {
    #[inline]
    pub(super) fn new(block: Block, side: usize) -> Self {
        Self(2 * block.as_u32() + side as u32)
    }

    #[inline]
    pub(super) fn block(self) -> Block {
        Block::from_u32(self.0 / 2)
    }

    #[inline]
    pub(super) fn side(self) -> usize {
        self.0 as usize % 2
    }
}

/// What is known of one block. Each pair is for its top and its bottom.
#[derive(Clone, Debug)]
pub(super) struct BlockEnds {
    /// Its first point, and the last boundary at which a copy can go.
    pub(super) points: [SlotIndex; 2],
    /// The positions in [`Ends::neighbours`] of the other ends of the edges.
    pub(super) neighbours: [Range<u32>; 2],
    pub(super) frequency: f32,
    /// Its share of the edges into the widest join that it leads to.
    pub(super) join_share: f32,
    /// In the graph at hand: the bundles, and the links that end at them.
    pub(super) nodes: [NodeId; 2],
    pub(super) ports: [Port; 2],
}

/// The table, which is filled when a function's first graph needs it.
#[derive(Clone, Debug, Default)]
pub(super) struct Ends {
    pub(super) blocks: Vec<BlockEnds>,
    pub(super) neighbours: Vec<EndId>,
}

impl Ends {
    pub(super) fn fill(&mut self, cfg: CfgInfo) {
        self.neighbours.clear();
        self.blocks.extend(cfg.function.blocks().map(|block| {
            let mut list = |blocks: &[Block], side| {
                let first = self.neighbours.len() as u32;
                self.neighbours.extend(blocks.iter().map(|&other| EndId::new(other, side)));
                first..self.neighbours.len() as u32
            };
            // Stated frequencies may put all the weight on one edge, which then shares with no
            // other.
            let joins = cfg.succs(block).iter().filter(|_| cfg.function.frequency(block).is_none());
            let fan_in = joins
                .map(|&succ| cfg.preds(succ).len())
                .max()
                .filter(|_| cfg.succs(block).len() <= 2);
            BlockEnds {
                points: [cfg.start(block), cfg.last_split_point(block)],
                neighbours: [list(cfg.preds(block), BOTTOM), list(cfg.succs(block), TOP)],
                frequency: cfg.frequency(block),
                join_share: 1.0 / fan_in.unwrap_or(1) as f32,
                nodes: [MEMORY; 2],
                ports: [Port::NONE; 2],
            }
        }));
    }

    #[inline]
    pub(super) fn of(&mut self, block: Block) -> &mut BlockEnds {
        &mut self.blocks[block.index()]
    }
}
