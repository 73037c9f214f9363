//! Grows the graph of an interval from its sites.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_liveness::{Role, SlotIndex};
use regsplit_machine_ir::{Block, RegMask};
use regsplit_split::{Piece, Site, UseBlock};

use super::{BOTTOM, Borders, End, Graph, Link, MEMORY, Node, NodeId, Reach, Subject, TOP};
use crate::matrix::Shape;

/// The links at which a graph stops growing outside loops, and how many more each site earns it.
/// Too few, and values are reloaded needlessly; too many, and time goes into carrying registers far
/// for one load.
const BASE_LINKS: usize = 64;
const LINKS_PER_SITE: usize = 8;
/// How many more it may grow within loops. Too few, and an interpreter reloads its state in every
/// round although there was room; too many, and large loops take long.
const LOOP_LINKS: usize = 1024;

impl Graph {
    /// Builds the graph, and gives the number of steps that took.
    pub(in crate::splitter) fn build(&mut self, subject: Subject) -> usize {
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

    #[inline(always)]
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
        let Subject { flow, analysis, sinks_above, .. } = self.subject;
        let limit = BASE_LINKS + LINKS_PER_SITE * self.graph.site_nodes.len();
        let mut next = 0;
        while let Some(&(block, side)) = self.graph.ends.get(next) {
            next += 1;
            let Borders { nodes, is_linked } = self.graph.borders[block.index()];
            let node = &self.graph.nodes[nodes[side] as usize];
            if is_linked || !analysis.is_through(block) || node.free.is_empty() && !node.needs_reg {
                continue;
            }
            let size = self.graph.links.len();
            let may_grow =
                size < limit || size < limit + LOOP_LINKS && flow.loops().depth(block) > 0;
            let is_wanted = side == BOTTOM || flow.frequency(block) > sinks_above;
            if may_grow && is_wanted || nodes[1 - side] != MEMORY {
                self.graph.borders[block.index()].is_linked = true;
                let (start, end) = (flow.start(block).next(), flow.last_split_point(block));
                self.add_link(block, [End::Edge; 2], start, end);
            } else {
                self.graph.frontier.push(block);
            }
        }
        while let Some(block) = self.graph.frontier.pop() {
            if !self.graph.borders[block.index()].is_linked {
                let extent = (flow.start(block).next(), flow.last_split_point(block));
                self.push_link(block, [End::Edge; 2], extent, RegMask::EMPTY);
            }
        }
    }

    /// The bundle at one side of `block`.
    #[inline(always)]
    fn bundle(&mut self, block: Block, side: usize) -> NodeId {
        match self.graph.borders[block.index()].nodes[side] {
            MEMORY => self.add_bundle(block, side),
            id => id,
        }
    }

    /// Gathers a bundle, following only the edges on which the value is live.
    #[inline(never)]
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
