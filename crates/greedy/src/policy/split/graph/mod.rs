//! The spill-placement graph: the places where an interval is either in a register or in memory.
//!
//! A node is a use site, or an edge bundle: the ends of blocks that edges tie together, which must
//! agree on the value's place. A link is the stretch of a block between two nodes, where copies can
//! go.
//!
//! ```text
//!   |B---------s------s---------B|      B: an end of a bundle
//!     link       link    link           s: a site
//! ```

mod ends;
mod grow;
mod sites;

use alloc::vec::Vec;
use core::ops::Range;

use regsplit_contract::{Block, RegMask};
use regsplit_liveness::{BlockSet, CfgInfo, Interval, SlotIndex};
use regsplit_split::{Piece, SplitAnalysis};

use self::ends::{BlockEnds, EndId, Ends};
use super::costs::CrossingCosts;
use crate::cost;
use crate::history::SplitKind;
use crate::min_cut::MinCut;
use crate::state::AllocState;

/// A node's position in [`Graph::nodes`].
pub(super) type NodeId = u32;
/// The node of every bundle that the graph has not reached, so far or for good. The value is in
/// memory there.
pub(super) const MEMORY: NodeId = 0;

/// How far a piece may extend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Function,
    Blocks,
    Uses,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    /// The registers that could hold the value there.
    pub(super) free: RegMask,
    /// What its uses save if it is in a register.
    pub(super) gain: f32,
    pub(super) needs_reg: bool,
    /// The fixed registers that it is copied to or from, and how often in all.
    pub(super) hint: (RegMask, f32),
    is_bundle: bool,
    /// The answer of the cut.
    pub(super) is_in_reg: bool,
    pub(super) piece: Piece,
}

impl Node {
    fn new(free: RegMask, is_bundle: bool) -> Self {
        let piece = Piece::COMPLEMENT;
        Self {
            free,
            gain: 0.0,
            hint: (RegMask::EMPTY, 0.0),
            needs_reg: false,
            is_bundle,
            is_in_reg: false,
            piece,
        }
    }
}

/// What lies at one end of a link.
#[derive(Clone, Copy, Debug)]
pub(super) enum Endpoint {
    /// The bundle at that end of the link's block.
    Bundle,
    /// The site at this position.
    Site(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub(super) block: Block,
    pub(super) ends: [Endpoint; 2],
    pub(super) nodes: [NodeId; 2],
    pub(super) start: SlotIndex,
    pub(super) end: SlotIndex,
    pub(super) frequency: f32,
    /// The cost of going to memory in it.
    store: f32,
    pub(super) free: RegMask,
    /// The moves that keeping a register through it is expected to take.
    pub(super) moves: u8,
    pub(super) piece: Piece,
}

impl Link {
    /// The link through all of `block`, still without its nodes.
    #[inline(always)]
    fn through(block: Block, known: &BlockEnds, costs: CrossingCosts) -> Self {
        let &BlockEnds { points: [top, end], frequency, join_share, free, .. } = known;
        let (ends, nodes, store) =
            ([Endpoint::Bundle; 2], [MEMORY; 2], costs.store(frequency, join_share));
        let (start, piece) = (top.next(), Piece::COMPLEMENT);
        Self { block, ends, nodes, start, end, frequency, store, free, moves: 0, piece }
    }

    /// The costs of having the value in a register only at the top, or only at the bottom.
    #[inline]
    pub(super) fn crossing(&self, costs: CrossingCosts) -> [f32; 2] {
        [self.store, costs.load(self.frequency)]
    }

    /// The cost of keeping a register throughout, if that is cheaper than a trip to memory.
    #[inline]
    pub(super) fn keep_cost(&self, costs: CrossingCosts) -> Option<f32> {
        let [store, load] = self.crossing(costs);
        let moves = cost::MOVE * f32::from(self.moves) * self.frequency;
        (!self.free.is_empty() && moves < store + load).then_some(moves)
    }
}

const TOP: usize = 0;
const BOTTOM: usize = 1;

/// What a graph is built from.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) cfg: CfgInfo<'a>,
    pub(super) state: &'a AllocState,
    pub(super) analysis: &'a SplitAnalysis,
    pub(super) interval: Interval,
    /// The registers that pieces may use.
    pub(super) regs: RegMask,
    pub(super) scope: Scope,
    pub(super) costs: CrossingCosts,
}

/// The graph of one interval. It grows from the sites only as far as a register could pay off.
#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    /// Those with an end in a register, in program order.
    pub(super) links: Vec<Link>,
    /// By site, its node. A site too close to an edge for a copy is part of that bundle.
    pub(super) site_nodes: Vec<NodeId>,
    pub(super) spill_everywhere_cost: f32,
    ends: Ends,
    /// The hubs of the bundles in the order of discovery. The first of each has its free registers.
    hubs: Vec<(EndId, RegMask)>,
    /// While it grows: the links in blocks with sites, and the other blocks that have one.
    site_links: Vec<Link>,
    passed: Vec<Block>,
    /// Those of the latter that have an end in a register.
    kept: BlockSet,
    /// The bundles that sites belong to, with their positions in `hubs`.
    site_bundles: Vec<(NodeId, Range<usize>)>,
    /// The sites at an edge that did not call for its bundle.
    border_sites: Vec<(usize, Block, usize)>,
}

impl Graph {
    /// Starts on a new function.
    pub(super) fn reset(&mut self) {
        self.ends.0.clear();
        self.hubs.clear();
    }

    /// The node at the top of `block`.
    pub(super) fn top(&self, block: Block) -> NodeId {
        self.ends.node(block, TOP)
    }

    #[inline]
    pub(super) fn is_between_regs(&self, link: &Link) -> bool {
        link.nodes.iter().all(|&node| self.nodes[node as usize].is_in_reg)
    }

    /// The pieces at the ends of `link`.
    #[inline]
    pub(super) fn pieces_at(&self, link: &Link) -> [Piece; 2] {
        let [top, bottom] = link.nodes;
        [self.nodes[top as usize].piece, self.nodes[bottom as usize].piece]
    }

    pub(super) fn apply_cut(&mut self, cut: &MinCut) {
        for (node, id) in self.nodes.iter_mut().zip(0..) {
            node.is_in_reg = cut.is_chosen(id);
        }
    }

    /// Names the form of the split, once the cut is made.
    pub(super) fn kind(&self, analysis: &SplitAnalysis) -> SplitKind {
        match analysis.use_blocks() {
            _ if self.nodes.iter().any(|node| node.is_in_reg && node.is_bundle) => {
                SplitKind::Region
            }
            [only] if !only.live_in && !only.live_out => SplitKind::Local,
            _ => SplitKind::Block,
        }
    }
}
