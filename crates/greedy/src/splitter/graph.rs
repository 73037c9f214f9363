//! An interval as a graph of places where it is either in a register or in memory.
//!
//! A node is a site, or a bundle: the ends of blocks that edges tie together, which must agree on
//! the value's place. A link is the stretch of a block between two nodes, where copies can go.
//!
//! ```text
//!   |B---------s------s---------B|      B: an end of a bundle
//!     link       link    link           s: a site
//! ```

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_liveness::{Flow, Interval, Role, SlotIndex};
use regsplit_machine_ir::{Block, RegMask};
use regsplit_split::{Piece, Site, SplitAnalysis, UseBlock};

use crate::SplitKind;
use crate::board::Board;
use crate::matrix::Shape;

/// The links at which a graph stops growing outside loops, and how many more each site earns it.
/// Too few, and values are reloaded needlessly; too many, and time goes into carrying registers far
/// for one load.
const BASE_LINKS: usize = 64;
const LINKS_PER_SITE: usize = 8;
/// How many more it may grow within loops. Too few, and an interpreter reloads its state in every
/// round although there was room; too many, and large loops take long.
const LOOP_LINKS: usize = 1024;

/// A node's position in [`Graph::nodes`].
pub(super) type NodeId = u32;
/// The node that stands for every bundle which the graph does not reach.
pub(super) const MEMORY: NodeId = 0;

/// How far a piece may extend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Function,
    Blocks,
    Mentions,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// The registers that could hold the value there.
    pub(super) free: RegMask,
    /// What its mentions save if it is in a register.
    pub(super) gain: f32,
    pub(super) needs_reg: bool,
    pub(super) is_bundle: bool,
    /// The answer of the cut.
    pub(super) is_in_reg: bool,
    pub(super) piece: Piece,
}

impl Node {
    fn new(free: RegMask, is_bundle: bool) -> Self {
        let piece = Piece::COMPLEMENT;
        Self { free, gain: 0.0, needs_reg: false, is_bundle, is_in_reg: false, piece }
    }
}

/// What lies at one end of a link.
#[derive(Clone, Copy, Debug)]
pub(super) enum End {
    /// The bundle at that end of the link's block.
    Edge,
    /// The site at this position.
    Site(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub(super) block: Block,
    pub(super) ends: [End; 2],
    pub(super) from: NodeId,
    pub(super) to: NodeId,
    pub(super) start: SlotIndex,
    pub(super) end: SlotIndex,
    pub(super) frequency: f32,
    pub(super) free: RegMask,
    /// The moves that keeping a register through it is expected to take.
    pub(super) moves: u8,
    pub(super) piece: Piece,
}

/// The nodes at the top and the bottom of a block.
#[derive(Clone, Copy, Debug, Default)]
struct Borders {
    nodes: [NodeId; 2],
    is_linked: bool,
}

const TOP: usize = 0;
const BOTTOM: usize = 1;

/// What a graph is built from.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) flow: Flow<'a>,
    pub(super) board: &'a Board,
    pub(super) analysis: &'a SplitAnalysis,
    pub(super) interval: Interval,
    /// The registers that pieces may use.
    pub(super) regs: RegMask,
    pub(super) reach: Reach,
    /// The frequency above which a store gains from moving to a colder block.
    pub(super) sinks_above: f32,
}

/// The graph of one interval. It grows from the sites only as far as a register could follow.
#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) links: Vec<Link>,
    /// By site, its node. A site too close to an edge for a copy is part of that bundle.
    pub(super) site_nodes: Vec<NodeId>,
    pub(super) spill_cost: f32,
    borders: Vec<Borders>,
    /// The ends of blocks that belong to bundles, in the order of discovery.
    ends: Vec<(Block, usize)>,
    /// The sites at an edge that did not call for its bundle.
    border_sites: Vec<(usize, Block, usize)>,
}

impl Graph {
    /// Builds the graph, and gives the number of steps that took.
    pub(super) fn build(&mut self, subject: Subject) -> usize {
        self.ends.drain(..).for_each(|(block, _)| self.borders[block.index()] = Borders::default());
        let block_count = subject.flow.function.block_count();
        self.borders.resize(self.borders.len().max(block_count), Borders::default());
        self.nodes.clear();
        self.nodes.push(Node::new(RegMask::EMPTY, true));
        self.links.clear();
        self.site_nodes.clear();
        self.spill_cost = 0.0;

        let shape = subject.board.shape(subject.flow, subject.interval);
        let regs = subject.regs.tuple_starts(shape.lanes);
        let mut builder =
            Builder { subject: Subject { regs, ..subject }, shape, graph: self, steps: 0 };
        subject.analysis.use_blocks().iter().for_each(|block| builder.add_use_block(block));
        builder.add_through_blocks();
        let steps = builder.steps;
        for (site, block, side) in self.border_sites.drain(..) {
            self.site_nodes[site] = self.borders[block.index()].nodes[side];
        }
        for link in &mut self.links {
            let node = |side: usize| match link.ends[side] {
                End::Edge => self.borders[link.block.index()].nodes[side],
                End::Site(site) => self.site_nodes[site as usize],
            };
            (link.from, link.to) = (node(TOP), node(BOTTOM));
        }
        steps + self.links.len()
    }

    /// The nodes at the top and at the bottom of `block`.
    pub(super) fn borders(&self, block: Block) -> [NodeId; 2] {
        self.borders[block.index()].nodes
    }

    /// Names the form of the split, once the cut is made.
    pub(super) fn kind(&self, subject: Subject) -> SplitKind {
        let Subject { flow, board, analysis, interval, .. } = subject;
        let is_call = |link: &Link| {
            let open = || board.matrix.open(link.start, link.end, board.shape(flow, interval));
            link.free.is_empty() && (open() - board.matrix.callee_saved).is_empty()
        };
        match analysis.use_blocks() {
            _ if self.nodes.iter().any(|node| node.is_bundle && node.is_in_reg) => {
                SplitKind::Region
            }
            _ if self.links.iter().any(is_call) => SplitKind::AroundCalls,
            [only] if !only.live_in && !only.live_out => SplitKind::Local,
            _ => SplitKind::Block,
        }
    }
}

struct Builder<'a> {
    subject: Subject<'a>,
    shape: Shape,
    graph: &'a mut Graph,
    steps: usize,
}

impl Builder<'_> {
    /// Those of `regs` that are free from `start` to `end`.
    #[inline]
    fn free(&self, regs: RegMask, start: SlotIndex, end: SlotIndex) -> RegMask {
        regs & self.subject.board.matrix.free(start, end, self.shape)
    }

    fn add_use_block(&mut self, use_block: &UseBlock) {
        let Subject { flow, analysis, .. } = self.subject;
        let (block, frequency) = (use_block.block, flow.frequency(use_block.block));
        let mut previous = use_block.live_in.then(|| (End::Edge, flow.start(block).next()));
        for index in use_block.sites.clone() {
            let site = &analysis.sites()[index];
            let is_last = index + 1 == use_block.sites.end;
            let side = if use_block.live_in && site.start == flow.start(block) {
                Some(TOP)
            } else {
                let is_late = site.first_exit() > flow.last_split_point(block);
                (is_last && use_block.live_out && is_late).then_some(BOTTOM)
            };
            self.add_site(site, side.map(|side| (block, side)), frequency);
            let here = End::Site(index as u32);
            if let Some((from, start)) = previous.filter(|_| site.reads && side != Some(TOP)) {
                self.add_link(block, [from, here], start, site.start);
            }
            previous = (side != Some(BOTTOM)).then(|| (here, site.first_exit()));
        }
        if let Some((from, start)) = previous.filter(|_| use_block.live_out) {
            self.add_link(block, [from, End::Edge], start, flow.last_split_point(block));
        }
    }

    fn add_site(&mut self, site: &Site, border: Option<(Block, usize)>, frequency: f32) {
        let Subject { flow, board, interval, mut regs, reach, .. } = self.subject;
        let prices = board.standings.prices(flow, interval);
        let (mut gain, mut needs_reg) = (0.0, false);
        for mention in &board.intervals.mentions(interval)[site.mentions.clone()] {
            if let Role::Operand { class, .. } = mention.role {
                regs &= flow.function.reg_file().class(class).starts;
            }
            needs_reg |= board.standings.needs_reg(interval, mention);
            gain += frequency * board.standings.gain(&board.intervals, interval, mention, prices);
        }
        self.graph.spill_cost += gain.max(0.0);
        let is_wanted = needs_reg || reach != Reach::Mentions;
        let id = match border {
            Some((block, side)) if needs_reg || reach == Reach::Function => {
                self.bundle(block, side)
            }
            // Another site may yet pull the bundle into a register.
            Some((block, side)) => {
                self.graph.border_sites.push((self.graph.site_nodes.len(), block, side));
                return self.graph.site_nodes.push(MEMORY);
            }
            None => {
                let free =
                    if is_wanted { self.free(regs, site.start, site.end) } else { RegMask::EMPTY };
                self.graph.nodes.push(Node::new(free, false));
                self.graph.nodes.len() as NodeId - 1
            }
        };
        self.graph.site_nodes.push(id);
        let node = &mut self.graph.nodes[id as usize];
        node.free &= regs;
        node.gain += gain;
        node.needs_reg |= needs_reg;
    }

    #[inline]
    fn add_link(&mut self, block: Block, ends: [End; 2], start: SlotIndex, end: SlotIndex) {
        let Subject { regs, reach, .. } = self.subject;
        let is_within_reach = matches!(
            (reach, ends),
            (Reach::Function, _) | (Reach::Blocks, [End::Site(_), End::Site(_)])
        );
        let free = if is_within_reach { self.free(regs, start, end) } else { RegMask::EMPTY };
        if !free.is_empty() {
            for side in [TOP, BOTTOM] {
                if let End::Edge = ends[side] {
                    self.bundle(block, side);
                }
            }
        }
        self.push_link(block, ends, (start, end), free);
    }

    #[inline]
    fn push_link(
        &mut self,
        block: Block,
        ends: [End; 2],
        (start, end): (SlotIndex, SlotIndex),
        free: RegMask,
    ) {
        let (frequency, piece) = (self.subject.flow.frequency(block), Piece::COMPLEMENT);
        let (from, to) = (MEMORY, MEMORY);
        self.graph.links.push(Link {
            block,
            ends,
            from,
            to,
            start,
            end,
            frequency,
            free,
            moves: 0,
            piece,
        });
    }

    /// Links the blocks that the value passes through, next to bundles that may be in a register.
    ///
    /// A register is worth keeping only on the way to a read or to a cheaper store. So the graph
    /// grows backwards, and forwards only while it is hot.
    fn add_through_blocks(&mut self) {
        let mut next = 0;
        let limit = BASE_LINKS + LINKS_PER_SITE * self.graph.site_nodes.len();
        while let Some(&(block, side)) = self.graph.ends.get(next)
            && self.graph.links.len() < limit + LOOP_LINKS
        {
            next += 1;
            let grows =
                side == BOTTOM || self.subject.flow.frequency(block) > self.subject.sinks_above;
            let is_worth =
                self.graph.links.len() < limit || self.subject.flow.loops().depth(block) > 0;
            if grows
                && is_worth
                && let Some((start, end)) = self.claim_through_block(block, side)
            {
                self.add_link(block, [End::Edge; 2], start, end);
            }
        }
        for index in 0..self.graph.ends.len() {
            let (block, side) = self.graph.ends[index];
            if let Some((start, end)) = self.claim_through_block(block, side) {
                self.push_link(block, [End::Edge; 2], (start, end), RegMask::EMPTY);
            }
        }
    }

    /// The extent of the link through `block`, if it is yet to be made for the bundle at `side`.
    #[inline]
    fn claim_through_block(&mut self, block: Block, side: usize) -> Option<(SlotIndex, SlotIndex)> {
        let Subject { flow, analysis, .. } = self.subject;
        let borders = &mut self.graph.borders[block.index()];
        let node = &self.graph.nodes[borders.nodes[side] as usize];
        let is_candidate = node.needs_reg || !node.free.is_empty();
        (!borders.is_linked && is_candidate && analysis.is_through(block)).then(|| {
            borders.is_linked = true;
            (flow.start(block).next(), flow.last_split_point(block))
        })
    }

    /// The bundle at one side of `block`.
    #[inline]
    fn bundle(&mut self, block: Block, side: usize) -> NodeId {
        match self.graph.borders[block.index()].nodes[side] {
            MEMORY => self.add_bundle(block, side),
            id => id,
        }
    }

    /// Gathers a bundle, following only the edges on which the value is live.
    fn add_bundle(&mut self, block: Block, side: usize) -> NodeId {
        let Subject { flow, analysis, board, regs: mut free, .. } = self.subject;
        let Graph { nodes, borders, ends, .. } = self.graph;
        let (id, mut next) = (nodes.len() as NodeId, ends.len());
        let mut add = |ends: &mut Vec<_>, block: Block, side: usize| {
            let node = &mut borders[block.index()].nodes[side];
            if *node == MEMORY {
                *node = id;
                ends.push((block, side));
            }
        };
        add(ends, block, side);
        while let Some(&(block, side)) = ends.get(next) {
            next += 1;
            if side == TOP {
                let (slot, preds) = (flow.start(block), flow.preds(block));
                free &= board.matrix.free_at(slot, slot, self.shape);
                self.steps += preds.len();
                preds.iter().for_each(|&pred| add(ends, pred, BOTTOM));
            } else {
                let (slot, succs) = (flow.last_split_point(block), flow.succs(block));
                free &= board.matrix.free_at(slot, slot.next(), self.shape);
                self.steps += succs.len();
                succs
                    .iter()
                    .filter(|&&it| analysis.is_live_in(it))
                    .for_each(|&it| add(ends, it, TOP));
            }
        }
        nodes.push(Node::new(free, true));
        id
    }
}
