//! Starts the graph of an interval with its use sites, and the links in their blocks.

use regsplit_contract::{Block, RegMask};
use regsplit_liveness::{Requirement, SlotIndex, UseKind};
use regsplit_split::{UseBlock, UseSite};

use super::ends::{EndId, Waiting};
use super::grow::Builder;
use super::{BOTTOM, Endpoint, Link, MEMORY, Node, NodeId, Request, Scope, TOP};
use crate::min_cut::MinCut;

impl Builder<'_> {
    pub(super) fn add_use_block(&mut self, cut: &mut MinCut, use_block: &UseBlock) {
        let Request { cfg, analysis, .. } = self.request;
        let (block, frequency) = (use_block.block, cfg.frequency(use_block.block));
        self.graph.ends.of(block).waiting = [Waiting::Nothing; 2];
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
            self.add_site(cut, site, side.map(|side| (block, side)), frequency);
            let here = Endpoint::Site(index as u32);
            if let Some((from, start)) = previous.filter(|_| site.reads && side != Some(TOP)) {
                self.add_site_link(cut, block, [from, here], (start, site.start));
            }
            previous = (side != Some(BOTTOM)).then(|| (here, site.first_exit()));
        }
        if let Some((from, start)) = previous.filter(|_| use_block.live_out) {
            let points = (start, cfg.last_split_point(block));
            self.add_site_link(cut, block, [from, Endpoint::Bundle], points);
        }
    }

    #[inline(always)]
    fn add_site(
        &mut self,
        cut: &mut MinCut,
        site: &UseSite,
        border: Option<(Block, usize)>,
        frequency: f32,
    ) {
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
                match self.graph.ends.node(block, side) {
                    MEMORY => self.add_site_bundle(cut, EndId::new(block, side)),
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
                cut.add_node()
            }
        };
        self.graph.site_nodes.push(id);
        let node = &mut self.graph.nodes[id as usize];
        node.free &= regs;
        node.gain += gain;
        node.hint = (node.hint.0 | hint.0, node.hint.1 + hint.1);
        node.needs_reg |= needs_reg;
        if node.needs_reg || node.free.is_empty() {
            cut.force(id, node.needs_reg);
        } else {
            cut.add_gain(id, gain);
        }
    }

    /// Its links come later, when the other sites have had their say.
    #[inline(never)]
    fn add_site_bundle(&mut self, cut: &mut MinCut, end: EndId) -> NodeId {
        let first_hub = self.graph.hubs.len();
        let (id, free) = self.add_bundle(cut, end);
        self.graph.nodes.push(Node::new(free, true));
        self.graph.site_bundles.push((id, first_hub..self.graph.hubs.len()));
        id
    }

    /// An end that has no node of its own is at the block's bundle, which may come later.
    #[inline(always)]
    fn add_site_link(
        &mut self,
        cut: &mut MinCut,
        block: Block,
        ends: [Endpoint; 2],
        (start, end): (SlotIndex, SlotIndex),
    ) {
        let node = |end| match end {
            Endpoint::Site(site) => self.graph.site_nodes[site as usize],
            Endpoint::Bundle => MEMORY,
        };
        let (nodes, costs) = ([node(ends[TOP]), node(ends[BOTTOM])], self.request.costs);
        let is_in_scope = match self.request.scope {
            Scope::Function => true,
            Scope::Blocks => !nodes.contains(&MEMORY),
            Scope::Uses => false,
        };
        let free =
            if is_in_scope { self.free(self.request.regs, start, end) } else { RegMask::EMPTY };
        let known = self.graph.ends.of(block);
        let link = Link { ends, nodes, start, end, free, ..Link::through(block, known, costs) };
        let link = match ends[BOTTOM] {
            Endpoint::Bundle => link,
            Endpoint::Site(_) => Link { store: costs.store(link.frequency, 1.0), ..link },
        };
        let waiting = Waiting::of_link(cut, block, link.crossing(costs), free);
        for side in [TOP, BOTTOM] {
            match nodes[side] {
                MEMORY => known.waiting[side] = waiting[side],
                node => waiting[side].attach(cut, node),
            }
        }
        self.graph.site_links.push(link);
    }
}
