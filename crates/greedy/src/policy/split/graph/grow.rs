//! Grows the graph of an interval from its sites, as far as the search for the cut asks.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::packed_option::ReservedValue;
use regsplit_contract::{Block, RegMask, Shape};
use regsplit_liveness::{CfgInfo, SlotIndex};

use super::ends::{EndId, Ends, Waiting};
use super::{BOTTOM, Graph, Link, MEMORY, Node, NodeId, Request, Scope, TOP};
use crate::cost;
use crate::min_cut::{MinCut, Port, lesser};

impl Graph {
    /// Builds the graph, and puts in registers the nodes that gain from one if moves are free.
    /// Gives the number of steps that took.
    pub(in crate::policy::split) fn build(&mut self, request: Request, cut: &mut MinCut) -> usize {
        self.clear(request.cfg);
        cut.reset(1);
        let shape = request.state.shape(request.cfg, request.interval);
        let request = Request { regs: shape.starts(request.regs), ..request };
        let mut builder = Builder { request, shape, graph: self, steps: 0 };
        request.analysis.use_blocks().iter().for_each(|block| builder.add_use_block(cut, block));
        while let Some((id, hubs)) = builder.graph.site_bundles.pop() {
            let node = &builder.graph.nodes[id as usize];
            if node.needs_reg || !node.free.is_empty() {
                builder.add_links(cut, id, hubs);
            }
        }
        cut.solve_growing(|cut, port, end| builder.grow(cut, port, EndId(end)));
        let steps = builder.steps + self.site_links.len() + self.passed.len() + cut.steps();
        self.keep_chosen_nodes(cut);
        self.keep_links(request);
        steps
    }

    fn clear(&mut self, cfg: CfgInfo) {
        if self.ends.0.is_empty() {
            self.ends.fill(cfg);
            self.kept.reset(cfg.function.block_count());
        }
        self.hubs.drain(..).for_each(|(hub, _)| *self.ends.node_mut(hub) = MEMORY);
        self.links.clear();
        self.nodes.clear();
        self.nodes.push(Node::new(RegMask::EMPTY, false));
        self.site_nodes.clear();
        self.spill_everywhere_cost = 0.0;
    }

    /// Gives a node to each bundle that the search came to and chose. The others are [`MEMORY`].
    fn keep_chosen_nodes(&mut self, cut: &MinCut) {
        self.apply_cut(cut);
        let (site_count, mut latest) = (self.nodes.len() as NodeId, MEMORY);
        for &(hub, free) in &self.hubs {
            let node = self.ends.node_mut(hub);
            if !cut.is_chosen(*node) {
                *node = MEMORY;
            } else if *node >= site_count {
                if core::mem::replace(&mut latest, *node) != *node {
                    self.nodes.push(Node { is_in_reg: true, ..Node::new(free, true) });
                }
                *node = self.nodes.len() as NodeId - 1;
            }
        }
        for (site, block, side) in self.border_sites.drain(..) {
            self.site_nodes[site] = self.ends.node(block, side);
        }
    }

    /// Lists the links that have an end in a register.
    fn keep_links(&mut self, request: Request) {
        let Self { links, site_links, ends, passed, kept, .. } = self;
        for used in request.analysis.use_blocks() {
            ends.of(used.block).waiting = [Waiting::Unknown; 2];
        }
        let mut rest = &site_links[..];
        let mut keep_site_links = |links: &mut Vec<Link>, ends: &Ends, before: Block| {
            while let [link, later @ ..] = rest
                && link.block < before
            {
                let node = |side| match link.nodes[side] {
                    MEMORY => ends.node(link.block, side),
                    node => node,
                };
                let nodes = [node(TOP), node(BOTTOM)];
                if self.nodes[nodes[TOP] as usize].is_in_reg
                    | self.nodes[nodes[BOTTOM] as usize].is_in_reg
                {
                    links.push(Link { nodes, ..*link });
                }
                rest = later;
            }
        };
        for block in passed.drain(..) {
            ends.of(block).waiting = [Waiting::Unknown; 2];
            if (ends.node(block, TOP) != MEMORY) | (ends.node(block, BOTTOM) != MEMORY) {
                kept.insert(block);
            }
        }

        while let Some(block) = kept.pop_first() {
            keep_site_links(links, ends, block);
            let nodes = [ends.node(block, TOP), ends.node(block, BOTTOM)];
            links.push(Link { nodes, ..Link::through(block, ends.of(block), request.costs) });
        }
        keep_site_links(links, ends, Block::reserved_value());
        site_links.clear();
    }
}

pub(super) struct Builder<'a> {
    pub(super) request: Request<'a>,
    shape: Shape,
    pub(super) graph: &'a mut Graph,
    steps: usize,
}

impl Builder<'_> {
    /// Those of `regs` that are free from `start` to `end`.
    #[inline(always)]
    pub(super) fn free(&self, regs: RegMask, start: SlotIndex, end: SlotIndex) -> RegMask {
        if self.is_exclusive(start, end) {
            return RegMask::EMPTY;
        }
        regs & self.request.state.matrix.free(start, end, self.shape)
    }

    /// Whether an exclusive region has one of these points. The value passes that in memory, so
    /// that no piece starts or ends inside.
    #[inline(always)]
    fn is_exclusive(&self, start: SlotIndex, end: SlotIndex) -> bool {
        let regions = &self.request.state.exclusive;
        !regions.is_empty() && regions.within(start, end).is_some()
    }

    /// Attaches `port` to the bundle of `end`, which is new unless it is forced to memory.
    #[inline(never)]
    fn grow(&mut self, cut: &mut MinCut, port: Port, end: EndId) {
        let (mut id, first_hub) =
            (self.graph.ends.node(end.block(), end.side()), self.graph.hubs.len());
        if id == MEMORY {
            let free;
            (id, free) = self.add_bundle(cut, end);
            if !free.is_empty() {
                return self.add_links(cut, id, first_hub..self.graph.hubs.len());
            }
        }
        cut.attach(port, id);
    }

    /// Adds the bundle of `end` to the cut, and gives the registers that are free there.
    #[inline(always)]
    pub(super) fn add_bundle(&mut self, cut: &mut MinCut, end: EndId) -> (NodeId, RegMask) {
        let (id, hub) = (cut.add_node(), self.graph.ends.hub(end));
        let frequency = self.graph.ends.of(end.block()).frequency;
        let mut free = self.add_hub(hub, id);
        if self.graph.ends.of(hub.block()).is_critical[hub.side()] {
            free = self.follow_critical_edges(id);
        }
        let most = cost::MAX_SPILL_BIAS_SHARE * self.graph.spill_everywhere_cost;
        let bias = lesser(cost::SPILL_BIAS * frequency, most);
        cut.add_gain(id, if free.is_empty() { f32::NEG_INFINITY } else { -bias });
        (id, free)
    }

    /// What is live at any end of a star is live at its hub, so that has the fewest free registers.
    #[inline(always)]
    fn add_hub(&mut self, hub: EndId, id: NodeId) -> RegMask {
        let known = self.graph.ends.of(hub.block());
        known.nodes[hub.side()] = id;
        let point = known.points[hub.side()];
        let last = if hub.side() == TOP { point } else { point.next() };
        let free = if self.is_exclusive(point, point.next()) {
            RegMask::EMPTY
        } else {
            self.request.regs & self.request.state.matrix.free_at(point, last, self.shape)
        };
        self.graph.hubs.push((hub, free));
        free
    }

    /// Adds to the bundle of the latest hub those that edges on which the value is live tie to it.
    /// Gives the registers that are free at them all.
    #[inline(never)]
    fn follow_critical_edges(&mut self, id: NodeId) -> RegMask {
        let (first, mut free) = (self.graph.hubs.len() - 1, RegMask::ALL);
        for next in first.. {
            let Some(&(hub, own)) = self.graph.hubs.get(next) else { break };
            free &= own;
            for &block in hub.neighbours(self.request.cfg) {
                let other = self.graph.ends.hub(EndId::new(block, 1 - hub.side()));
                let target = if hub.side() == TOP { hub.block() } else { block };
                self.steps += 1;
                if *self.graph.ends.node_mut(other) == MEMORY
                    && self.request.analysis.is_live_in(target)
                {
                    self.add_hub(other, id);
                }
            }
        }
        self.graph.hubs[first].1 = free;
        free
    }

    /// Attaches the links at all ends of bundle `id`, whose hubs are at these positions.
    #[inline(always)]
    fn add_links(&mut self, cut: &mut MinCut, id: NodeId, hubs: Range<usize>) {
        for position in hubs {
            let hub = self.graph.hubs[position].0;
            let mut neighbours = hub.neighbours(self.request.cfg).iter();
            self.steps += 2 * neighbours.len();
            let (mut block, mut side) = (hub.block(), hub.side());
            loop {
                let known = self.graph.ends.of(block);
                if known.hubs[side] == hub {
                    match core::mem::replace(&mut known.waiting[side], Waiting::Nothing) {
                        Waiting::Unknown => self.add_through_link(cut, id, block, side),
                        waiting => waiting.attach(cut, id),
                    }
                }
                let Some(&next) = neighbours.next() else { break };
                (block, side) = (next, 1 - hub.side());
            }
        }
    }

    /// Links a block without sites, whose `side` belongs to bundle `id`, if the value is live there.
    #[inline(always)]
    fn add_through_link(&mut self, cut: &mut MinCut, id: NodeId, block: Block, side: usize) {
        let Request { analysis, regs, scope, costs, .. } = self.request;
        if !analysis.is_live_in(block) {
            return self.graph.ends.of(block).waiting[side] = Waiting::Unknown;
        }
        let [top, bottom] = self.graph.ends.of(block).points;
        let free = if scope == Scope::Function {
            self.free(regs, top.next(), bottom)
        } else {
            RegMask::EMPTY
        };
        let known = self.graph.ends.of(block);
        known.free = free;
        known.waiting =
            Waiting::of_link(cut, block, Link::through(block, known, costs).crossing(costs), free);
        core::mem::replace(&mut known.waiting[side], Waiting::Nothing).attach(cut, id);
        self.graph.passed.push(block);
    }
}
