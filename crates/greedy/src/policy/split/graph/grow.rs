//! Grows the graph of an interval from its sites, as far as the search for the cut asks.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Block, RegMask, Shape};
use regsplit_liveness::{Requirement, SlotIndex, UseKind};
use regsplit_split::{Piece, UseBlock, UseSite};

use super::{BOTTOM, Borders, Endpoint, Graph, Link, MEMORY, Node, NodeId, Request, Scope, TOP};
use crate::cost;

use crate::min_cut::{MinCut, Missing, Port};

impl Graph {
    /// Builds the graph, and puts in registers the nodes that gain from one if moves are free.
    /// Gives the number of steps that took.
    pub(in crate::policy::split) fn build(&mut self, request: Request, cut: &mut MinCut) -> usize {
        self.clear(request.cfg.function.block_count());
        cut.reset(1);
        let shape = request.state.shape(request.cfg, request.interval);
        let request = Request { regs: shape.starts(request.regs), ..request };
        let mut builder = Builder { request, shape, graph: self, cut, steps: 0 };
        request.analysis.use_blocks().iter().for_each(|block| builder.add_use_block(block));
        while let Some(missing) = builder.cut.advance() {
            match missing {
                Missing::Edges(bundle) => builder.add_through_blocks(bundle),
                Missing::Node(port) => {
                    builder.add_bundle(builder.graph.links[port.edge()].block, port.side());
                }
            }
        }
        let steps = builder.steps;
        for (site, block, side) in self.border_sites.drain(..) {
            self.site_nodes[site] = self.borders[block.index()].nodes[side];
        }
        self.apply_cut(cut);
        steps + self.links.len() + cut.steps()
    }

    fn clear(&mut self, block_count: usize) {
        let linked = self.links.drain(..).map(|link| link.block);
        for block in linked.chain(self.ends.drain(..).map(|end| end.0)) {
            self.borders[block.index()] = Borders::default();
        }
        self.borders.resize(self.borders.len().max(block_count), Borders::default());
        self.nodes.clear();
        self.nodes.push(Node::new(RegMask::EMPTY, 0..0));
        self.site_nodes.clear();
        self.spill_everywhere_cost = 0.0;
    }
}

struct Builder<'a> {
    request: Request<'a>,
    shape: Shape,
    graph: &'a mut Graph,
    /// It has a node for each node, and an edge for each link.
    cut: &'a mut MinCut,
    steps: usize,
}

impl Builder<'_> {
    /// Those of `regs` that are free from `start` to `end`.
    #[inline(always)]
    fn free(&self, regs: RegMask, start: SlotIndex, end: SlotIndex) -> RegMask {
        if self.is_exclusive(start, end) {
            return RegMask::EMPTY;
        }
        regs & self.request.state.matrix.free(start, end, self.shape)
    }

    /// Whether an exclusive region has one of these points. The value passes that in memory, so
    /// that no piece starts or ends inside.
    #[inline]
    fn is_exclusive(&self, start: SlotIndex, end: SlotIndex) -> bool {
        let regions = &self.request.state.exclusive;
        !regions.is_empty() && regions.within(start, end).is_some()
    }

    fn add_use_block(&mut self, use_block: &UseBlock) {
        let Request { cfg, analysis, .. } = self.request;
        let (block, frequency) = (use_block.block, cfg.frequency(use_block.block));
        let mut previous = use_block.live_in.then(|| (Endpoint::Bundle, cfg.start(block).next()));
        for index in use_block.sites.clone() {
            let site = &analysis.sites()[index];
            let is_last = index + 1 == use_block.sites.end;
            let side = if use_block.live_in && site.start == cfg.start(block) {
                Some(TOP)
            } else {
                let is_late = site.first_exit() > cfg.last_split_point(block);
                (is_last && use_block.live_out && is_late).then_some(BOTTOM)
            };
            self.add_site(site, side.map(|side| (block, side)), frequency);
            let here = Endpoint::Site(index as u32);
            if let Some((from, start)) = previous.filter(|_| site.reads && side != Some(TOP)) {
                self.add_site_link(block, [from, here], start, site.start);
            }
            previous = (side != Some(BOTTOM)).then(|| (here, site.first_exit()));
        }
        if let Some((from, start)) = previous.filter(|_| use_block.live_out) {
            self.add_site_link(block, [from, Endpoint::Bundle], start, cfg.last_split_point(block));
        }
    }

    fn add_site(&mut self, site: &UseSite, border: Option<(Block, usize)>, frequency: f32) {
        let Request { cfg, state, interval, mut regs, scope, costs, .. } = self.request;
        let (mut gain, mut needs_reg, mut hint) = (0.0, false, (RegMask::EMPTY, 0.0));
        for use_pos in &state.intervals.uses(interval)[site.uses.clone()] {
            regs &= match use_pos.kind {
                UseKind::Operand { requirement: Requirement::StackState, .. } => RegMask::EMPTY,
                UseKind::Operand { class, .. } => cfg.function.reg_file().class(class).starts,
                _ => RegMask::ALL,
            };
            if let UseKind::ToReg(reg) | UseKind::FromReg(reg) = use_pos.kind {
                hint = (hint.0 | RegMask::single(reg.number()), hint.1 + frequency);
            }
            needs_reg |= state.infos.needs_reg(interval, use_pos);
            gain += frequency
                * state.infos.gain(&state.intervals, interval, use_pos, costs.spill_costs);
        }
        self.graph.spill_everywhere_cost += gain.max(0.0);
        let is_wanted = needs_reg || scope != Scope::Uses;
        let id = match border {
            Some((block, side)) if needs_reg || scope == Scope::Function => {
                match self.graph.borders(block)[side] {
                    MEMORY => self.add_bundle(block, side),
                    id => id,
                }
            }
            // Another site may yet pull the bundle into a register.
            Some((block, side)) => {
                self.graph.border_sites.push((self.graph.site_nodes.len(), block, side));
                return self.graph.site_nodes.push(MEMORY);
            }
            None => {
                let free =
                    if is_wanted { self.free(regs, site.start, site.end) } else { RegMask::EMPTY };
                self.graph.nodes.push(Node::new(free, 0..0));
                self.cut.add_node(true);
                self.graph.nodes.len() as NodeId - 1
            }
        };
        self.graph.site_nodes.push(id);
        let node = &mut self.graph.nodes[id as usize];
        node.free &= regs;
        node.gain += gain;
        node.hint = (node.hint.0 | hint.0, node.hint.1 + hint.1);
        node.needs_reg |= needs_reg;
        if node.needs_reg || node.free.is_empty() {
            self.cut.force(id, node.needs_reg);
        } else {
            self.cut.add_gain(id, gain);
        }
    }

    #[inline]
    fn add_site_link(
        &mut self,
        block: Block,
        ends: [Endpoint; 2],
        start: SlotIndex,
        end: SlotIndex,
    ) {
        let node = |end| match end {
            Endpoint::Site(site) => self.graph.site_nodes[site as usize],
            Endpoint::Bundle => MEMORY,
        };
        let nodes = [node(ends[TOP]), node(ends[BOTTOM])];
        let is_in_scope = match self.request.scope {
            Scope::Function => true,
            Scope::Blocks => !nodes.contains(&MEMORY),
            Scope::Uses => false,
        };
        let free =
            if is_in_scope { self.free(self.request.regs, start, end) } else { RegMask::EMPTY };
        self.add_link(block, ends, nodes, (start, end), free);
    }

    /// Links the blocks that the value passes through next to `bundle`.
    fn add_through_blocks(&mut self, bundle: NodeId) {
        let Request { cfg, analysis, regs, scope, .. } = self.request;
        for index in self.graph.nodes[bundle as usize].ends.clone() {
            let (block, side) = self.graph.ends[index as usize];
            let is_linked = self.graph.borders[block.index()].ports[side].is_some();
            if is_linked || !analysis.is_through(block) {
                continue;
            }
            let (start, end) = (cfg.start(block).next(), cfg.last_split_point(block));
            let free =
                if scope == Scope::Function { self.free(regs, start, end) } else { RegMask::EMPTY };
            self.add_link(block, [Endpoint::Bundle; 2], [MEMORY; 2], (start, end), free);
        }
    }

    /// Where `nodes` has [`MEMORY`], the link ends at the block's bundle, which may come later.
    #[inline(always)]
    fn add_link(
        &mut self,
        block: Block,
        ends: [Endpoint; 2],
        mut nodes: [NodeId; 2],
        (start, end): (SlotIndex, SlotIndex),
        free: RegMask,
    ) {
        let (edge, borders) = (self.graph.links.len(), &mut self.graph.borders[block.index()]);
        for side in [TOP, BOTTOM] {
            if nodes[side] == MEMORY {
                borders.ports[side] = Some(Port::new(edge, side));
                nodes[side] = borders.nodes[side];
            }
        }
        let Request { cfg, costs, .. } = self.request;
        // Stated frequencies may put all the weight on one edge, which then shares with no other.
        // Looking at all targets of a switch for each interval would take quadratic time.
        let fan_in = match (ends[BOTTOM], cfg.succs(block)) {
            (Endpoint::Bundle, succs @ ([_] | [_, _]))
                if cfg.function.frequency(block).is_none() =>
            {
                succs.iter().map(|&it| cfg.preds(it).len()).max()
            }
            _ => None,
        };
        let (frequency, piece) = (cfg.frequency(block), Piece::COMPLEMENT);
        let store = costs.store(frequency, fan_in.unwrap_or(1));
        let link = Link { block, ends, nodes, start, end, frequency, store, free, moves: 0, piece };
        self.graph.links.push(link);
        self.cut.add_edge(link.crossing(self.request.costs));
        for side in [TOP, BOTTOM] {
            if nodes[side] != MEMORY {
                self.attach(&link, Port::new(edge, side), nodes[side]);
            }
        }
    }

    /// A link without a free register ties nothing together: each end pays for its own trip.
    #[inline(always)]
    fn attach(&mut self, link: &Link, port: Port, node: NodeId) {
        if link.free.is_empty() {
            self.cut.add_gain(node, -link.crossing(self.request.costs)[port.side()]);
        } else {
            self.cut.attach(port, node);
        }
    }

    /// Gathers the bundle at one side of `block`, following only the edges on which the value is
    /// live.
    #[inline(never)]
    fn add_bundle(&mut self, block: Block, side: usize) -> NodeId {
        let Request { cfg, analysis, state, regs: mut free, .. } = self.request;
        let (id, first) = (self.graph.nodes.len() as NodeId, self.graph.ends.len());
        self.cut.add_node(false);
        let add = |ends: &mut Vec<_>, borders: &mut [Borders], block: Block, side: usize| {
            let node = &mut borders[block.index()].nodes[side];
            if *node == MEMORY {
                *node = id;
                ends.push((block, side));
            }
        };
        add(&mut self.graph.ends, &mut self.graph.borders, block, side);
        let mut next = first;
        while let Some(&(block, side)) = self.graph.ends.get(next) {
            next += 1;
            if let Some(port) = self.graph.borders[block.index()].ports[side] {
                self.graph.links[port.edge()].nodes[side] = id;
                self.attach(&self.graph.links[port.edge()].clone(), port, id);
            }
            let Graph { borders, ends, .. } = self.graph;
            if side == TOP {
                let (point, preds) = (cfg.start(block), cfg.preds(block));
                free &= state.matrix.free_at(point, point, self.shape);
                self.steps += preds.len();
                preds.iter().for_each(|&pred| add(ends, borders, pred, BOTTOM));
            } else {
                let (point, succs) = (cfg.last_split_point(block), cfg.succs(block));
                free &= state.matrix.free_at(point, point.next(), self.shape);
                self.steps += succs.len();
                let live = succs.iter().filter(|&&succ| analysis.is_live_in(succ));
                live.for_each(|&succ| add(ends, borders, succ, TOP));
            }
        }
        if !state.exclusive.is_empty() {
            let point = if side == TOP { cfg.start(block) } else { cfg.last_split_point(block) };
            free = if self.is_exclusive(point, point.next()) { RegMask::EMPTY } else { free };
        }
        self.graph.nodes.push(Node::new(free, first as u32..next as u32));
        if free.is_empty() {
            self.cut.force(id, false);
        }
        self.cut.add_gain(
            id,
            -(cost::SPILL_BIAS * cfg.frequency(block))
                .min(cost::MAX_SPILL_BIAS_SHARE * self.graph.spill_everywhere_cost),
        );
        id
    }
}
