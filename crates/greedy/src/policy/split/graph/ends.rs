//! The tops and bottoms of all blocks, laid out for the many graphs of one function.
//!
//! Most edge bundles are stars: the bottom of a branch with the tops of its arms, or the top of a
//! join with the bottoms of the jumps to it. The *hub* of a star stands for all of its ends. Only
//! critical edges join two hubs.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Block, RegMask};
use regsplit_liveness::{CfgInfo, SlotIndex};

use super::{BOTTOM, MEMORY, NodeId, TOP};
use crate::min_cut::{MinCut, Port};

/// The top or the bottom of a block: twice its number, plus the side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct EndId(pub(super) u32);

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

    /// The blocks at the other ends of its edges.
    #[inline(always)]
    pub(super) fn neighbours(self, cfg: CfgInfo<'_>) -> &[Block] {
        if self.side() == TOP { cfg.preds(self.block()) } else { cfg.succs(self.block()) }
    }
}

/// What waits at an end of a block for its bundle.
#[derive(Clone, Copy, Debug)]
pub(super) enum Waiting {
    /// The graph has not come to the block.
    Unknown,
    Nothing,
    Edge(Port),
    /// A link without a free register ties nothing together: each end pays this for its own trip.
    Trip(f32),
}

impl Waiting {
    /// The two ends of a new link in `block`.
    #[inline(always)]
    pub(super) fn of_link(
        cut: &mut MinCut,
        block: Block,
        crossing: [f32; 2],
        free: RegMask,
    ) -> [Self; 2] {
        if free.is_empty() {
            [Self::Trip(crossing[TOP]), Self::Trip(crossing[BOTTOM])]
        } else {
            let labels = [EndId::new(block, TOP).0, EndId::new(block, BOTTOM).0];
            let [top, bottom] = cut.add_edge(labels, crossing);
            [Self::Edge(top), Self::Edge(bottom)]
        }
    }

    #[inline(always)]
    pub(super) fn attach(self, cut: &mut MinCut, node: NodeId) {
        match self {
            Self::Edge(port) => cut.attach(port, node),
            Self::Trip(cost) => cut.add_gain(node, -cost),
            Self::Unknown | Self::Nothing => {}
        }
    }
}

/// What is known of one block. Each pair is for its top and its bottom.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct BlockEnds {
    /// Its first point, and the last boundary at which a copy can go.
    pub(super) points: [SlotIndex; 2],
    pub(super) hubs: [EndId; 2],
    /// For a hub, whether it has a critical edge.
    pub(super) is_critical: [bool; 2],
    pub(super) frequency: f32,
    /// Its share of the edges into the widest join that it leads to.
    pub(super) join_share: f32,
    /// In the graph at hand: a hub's bundle, the links that end here, and the registers that are
    /// free if the value only passes through.
    pub(super) nodes: [NodeId; 2],
    pub(super) waiting: [Waiting; 2],
    pub(super) free: RegMask,
}

/// The table, which is filled when a function's first graph needs it.
#[derive(Clone, Debug, Default)]
pub(super) struct Ends(pub(super) Vec<BlockEnds>);

impl Ends {
    pub(super) fn fill(&mut self, cfg: CfgInfo) {
        let function = cfg.function;
        self.0.extend(function.blocks().map(|block| {
            let (preds, succs) = (cfg.preds(block), cfg.succs(block));
            let fan_in = match *succs {
                [only] => cfg.preds(only).len(),
                [first, second] => cfg.preds(first).len().max(cfg.preds(second).len()),
                _ => 1,
            };
            let jumps_to_join = succs.len() == 1
                && fan_in > 1
                && function.operand_range(function.terminator(block)).is_empty();
            // Stated frequencies may put all the weight on one edge, which then shares with no
            // other.
            let shares = if function.frequency(block).is_none() { fan_in } else { 1 };
            BlockEnds {
                points: [cfg.start(block), cfg.last_split_point(block)],
                hubs: [
                    if let &[pred] = preds {
                        EndId::new(pred, BOTTOM)
                    } else {
                        EndId::new(block, TOP)
                    },
                    if jumps_to_join {
                        EndId::new(succs[0], TOP)
                    } else {
                        EndId::new(block, BOTTOM)
                    },
                ],
                is_critical: [false, !jumps_to_join && (fan_in > 1 || succs.len() > 2)],
                frequency: cfg.frequency(block),
                join_share: 1.0 / shares as f32,
                nodes: [MEMORY; 2],
                waiting: [Waiting::Unknown; 2],
                free: RegMask::EMPTY,
            }
        }));
        for block in function.blocks() {
            if core::mem::take(&mut self.of(block).is_critical[BOTTOM]) {
                for &join in cfg.succs(block).iter().filter(|&&it| cfg.preds(it).len() > 1) {
                    self.of(block).is_critical[BOTTOM] = true;
                    self.of(join).is_critical[TOP] = true;
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn of(&mut self, block: Block) -> &mut BlockEnds {
        &mut self.0[block.index()]
    }

    #[inline(always)]
    pub(super) fn hub(&self, end: EndId) -> EndId {
        self.0[end.block().index()].hubs[end.side()]
    }

    /// The bundle of `hub`.
    #[inline(always)]
    pub(super) fn node_mut(&mut self, hub: EndId) -> &mut NodeId {
        &mut self.of(hub.block()).nodes[hub.side()]
    }

    /// The bundle at one side of `block`.
    #[inline(always)]
    pub(super) fn node(&self, block: Block, side: usize) -> NodeId {
        let hub = self.0[block.index()].hubs[side];
        self.0[hub.block().index()].nodes[hub.side()]
    }
}
