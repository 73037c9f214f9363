//! Grows the graph of an interval from its sites, as far as the search for the cut asks.

use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::{Block, RegMask, Shape};
use regsplit_liveness::{CfgInfo, Requirement, SlotIndex, UseKind};
use regsplit_split::{Piece, UseBlock, UseSite};

use super::super::costs::{CrossingCosts, lesser};
use super::ends::{BlockEnds, EndId, Ends};
use super::{BOTTOM, Endpoint, Graph, Link, MEMORY, Node, NodeId, Request, Scope, TOP};
use crate::cost;
use crate::min_cut::{MinCut, Port};

impl Graph {
    /// Builds the graph, and puts in registers the nodes that gain from one if moves are free.
    /// Gives the number of steps that took.
    pub(in crate::policy::split) fn build(&mut self, request: Request, cut: &mut MinCut) -> usize {
        self.clear(request.cfg);
        cut.reset(1);
        let shape = request.state.shape(request.cfg, request.interval);
        let request = Request { regs: shape.starts(request.regs), ..request };
        let mut builder = Builder { request, shape, graph: self, cut, steps: 0 };
        request.analysis.use_blocks().iter().for_each(|block| builder.add_use_block(block));
        while let Some((id, positions)) = builder.graph.site_bundles.pop() {
            let node = &builder.graph.nodes[id as usize];
            if node.needs_reg || !node.free.is_empty() {
                builder.add_through_blocks(positions);
            }
        }
        while let Some(port) = builder.cut.advance() {
            let (id, positions) =
                builder.add_bundle(builder.graph.links[port.edge()].block, port.side());
            if !builder.graph.nodes[id as usize].free.is_empty() {
                builder.add_through_blocks(positions);
            }
        }
        let steps = builder.steps + self.links.len() + cut.steps();
        for (site, block, side) in self.border_sites.drain(..) {
            self.site_nodes[site] = self.ends.of(block).nodes[side];
        }
        self.apply_cut(cut);
        let Self { links, ends, .. } = self;
        links.retain(|link| {
            ends.of(link.block).ports = [Port::NONE; 2];
            cut.is_chosen(link.nodes[TOP]) || cut.is_chosen(link.nodes[BOTTOM])
        });
        steps
    }

    fn clear(&mut self, cfg: CfgInfo) {
        if self.ends.blocks.is_empty() {
            self.ends.fill(cfg);
        }
        for end in self.bundled.drain(..) {
            self.ends.of(end.block()).nodes = [MEMORY; 2];
        }
        self.links.clear();
        self.nodes.clear();
        self.nodes.push(Node::new(RegMask::EMPTY, false));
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
                    MEMORY => self.add_site_bundle(block, side),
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
                self.graph.nodes.push(Node::new(free, false));
                self.cut.add_node();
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

    /// Its links come later, when the other sites have had their say.
    #[inline(never)]
    fn add_site_bundle(&mut self, block: Block, side: usize) -> NodeId {
        let (id, positions) = self.add_bundle(block, side);
        self.graph.site_bundles.push((id, positions));
        id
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

    /// Links the blocks that the value passes through at these positions of the bundled ends.
    #[inline(always)]
    fn add_through_blocks(&mut self, positions: Range<usize>) {
        let Request { analysis, regs, scope, .. } = self.request;
        for position in positions {
            let end = self.graph.bundled[position];
            let &mut BlockEnds { points: [top, bottom], ports, .. } =
                self.graph.ends.of(end.block());
            if ports[end.side()] == Port::NONE && analysis.is_through(end.block()) {
                let free = if scope == Scope::Function {
                    self.free(regs, top.next(), bottom)
                } else {
                    RegMask::EMPTY
                };
                self.add_link(
                    end.block(),
                    [Endpoint::Bundle; 2],
                    [MEMORY; 2],
                    (top.next(), bottom),
                    free,
                );
            }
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
        let (edge, known, costs) =
            (self.graph.links.len(), self.graph.ends.of(block), self.request.costs);
        for side in [TOP, BOTTOM] {
            if nodes[side] == MEMORY {
                (known.ports[side], nodes[side]) = (Port::new(edge, side), known.nodes[side]);
            }
        }
        let join_share = if let Endpoint::Bundle = ends[BOTTOM] { known.join_share } else { 1.0 };
        let (frequency, piece) = (known.frequency, Piece::COMPLEMENT);
        let store = costs.store(frequency, join_share);
        let link = Link { block, ends, nodes, start, end, frequency, store, free, moves: 0, piece };
        self.cut.add_edge(link.crossing(costs));
        for side in [TOP, BOTTOM] {
            if nodes[side] != MEMORY {
                attach(self.cut, costs, &link, Port::new(edge, side), nodes[side]);
            }
        }
        self.graph.links.push(link);
    }

    /// Adds the bundle at one side of `block`, and gives its positions among the bundled ends.
    #[inline(always)]
    fn add_bundle(&mut self, block: Block, side: usize) -> (NodeId, Range<usize>) {
        let (id, first) = (self.graph.nodes.len() as NodeId, self.graph.bundled.len());
        self.cut.add_node();
        let mut free = gather_bundle(
            &self.request,
            self.shape,
            self.graph,
            self.cut,
            EndId::new(block, side),
            &mut self.steps,
        );
        let &mut BlockEnds { points, frequency, .. } = self.graph.ends.of(block);
        if self.is_exclusive(points[side], points[side].next()) {
            free = RegMask::EMPTY;
        }
        self.graph.nodes.push(Node::new(free, true));
        if free.is_empty() {
            self.cut.force(id, false);
        }
        let most = cost::MAX_SPILL_BIAS_SHARE * self.graph.spill_everywhere_cost;
        self.cut.add_gain(id, -lesser(cost::SPILL_BIAS * frequency, most));
        (id, first..self.graph.bundled.len())
    }
}

/// Gives the next node the ends that are bundled with `first`, following only the edges on which
/// the value is live. Returns the registers that are free at all of them.
#[inline(never)]
fn gather_bundle(
    request: &Request,
    shape: Shape,
    graph: &mut Graph,
    cut: &mut MinCut,
    first: EndId,
    steps: &mut usize,
) -> RegMask {
    let Graph { ends: Ends { blocks, neighbours }, bundled, links, nodes, .. } = graph;
    let (blocks, id, mut free) = (&mut blocks[..], nodes.len() as NodeId, request.regs);
    let start = bundled.len();
    blocks[first.block().index()].nodes[first.side()] = id;
    bundled.push(first);
    for next in start.. {
        let Some(&end) = bundled.get(next) else { break };
        let (known, side) = (&blocks[end.block().index()], end.side());
        let (point, port, around) =
            (known.points[side], known.ports[side], known.neighbours[side].clone());
        if let Some(link) = links.get_mut(port.edge()) {
            link.nodes[side] = id;
            attach(cut, request.costs, link, port, id);
        }
        let last = if side == TOP { point } else { point.next() };
        free &= request.state.matrix.free_at(point, last, shape);
        *steps += around.len();
        // Its only neighbour is the one from which it was found.
        if around.len() == 1 && next > start {
            continue;
        }
        for &other in &neighbours[around.start as usize..around.end as usize] {
            let node = &mut blocks[other.block().index()].nodes[other.side()];
            if *node == MEMORY && (side == TOP || request.analysis.is_live_in(other.block())) {
                *node = id;
                bundled.push(other);
            }
        }
    }
    free
}

/// A link without a free register ties nothing together: each end pays for its own trip.
#[inline(always)]
fn attach(cut: &mut MinCut, costs: CrossingCosts, link: &Link, port: Port, node: NodeId) {
    if link.free.is_empty() {
        cut.add_gain(node, -link.crossing(costs)[port.side()]);
    } else {
        cut.attach(port, node);
    }
}
