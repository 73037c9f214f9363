//! Groups the nodes that are in registers into pieces, by union-find along the hottest links first,
//! for as long as one register is free for a whole group.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::RegMask;
use regsplit_liveness::UnionFind;
use regsplit_split::Piece;

use super::costs::CrossingCosts;
use super::graph::{Graph, Link, Node};
use crate::cost;

/// What a graph's pieces come to. [`Plan`](super::Plan) explains the costs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    pub(super) cost: f32,
    pub(super) hint_cost: f32,
    pub(super) piece_count: usize,
    /// Whether a register is free for each.
    pub(super) fits: bool,
    /// Whether one piece is all of the interval.
    pub(super) is_whole: bool,
}

/// The joining pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Pieces {
    groups: UnionFind,
    /// At each group's representative, the registers that suit all of it.
    regs: Vec<RegMask>,
    /// At each group's representative, its piece.
    pieces: Vec<Piece>,
    /// The links that keep a register, as sort keys: the inverted frequency in the high half, the
    /// link's position in the low.
    order: Vec<u64>,
    /// The positions of those whose ends no one register suits.
    unjoined: Vec<u32>,
    count: usize,
}

impl Pieces {
    /// Sets the piece of every node and link.
    pub(super) fn join(&mut self, graph: &mut Graph, costs: CrossingCosts) -> Summary {
        // What went to memory no longer narrows the choice, so a foreseen move may have gone.
        if !self.unjoined.is_empty() {
            self.order.retain(|&entry| {
                let link = &graph.links[entry as u32 as usize];
                graph.is_between_regs(link) && link.keep_cost(costs).is_some()
            });
            self.group(graph);
        }
        self.count = 0;
        self.pieces.clear();
        self.pieces.resize(graph.nodes.len(), Piece::COMPLEMENT);
        for index in 0..graph.nodes.len() {
            if graph.nodes[index].is_in_reg {
                let root = self.groups.find(index);
                if self.pieces[root] == Piece::COMPLEMENT {
                    self.pieces[root] = self.new_piece();
                }
                graph.nodes[index].piece = self.pieces[root];
            }
        }
        for &entry in &self.order {
            let link = &mut graph.links[entry as u32 as usize];
            link.piece = graph.nodes[link.nodes[0] as usize].piece;
        }
        for index in 0..self.unjoined.len() {
            let link = &mut graph.links[self.unjoined[index] as usize];
            let host = link.nodes.into_iter().find(|&end| self.try_absorb(end, link));
            link.piece = match host {
                Some(end) => graph.nodes[end as usize].piece,
                None => self.new_piece(),
            };
        }
        self.summarize(graph, costs)
    }

    /// Finds the links in which the value would change registers, and says whether there are any.
    pub(super) fn estimate_moves(&mut self, graph: &mut Graph) -> bool {
        self.order.clear();
        for (index, link) in graph.links.iter().enumerate() {
            let has_reg = |node: &Node| node.is_in_reg && !node.free.is_empty();
            if !link.free.is_empty()
                && link.nodes.iter().all(|&id| has_reg(&graph.nodes[id as usize]))
            {
                self.order.push(u64::from(!link.frequency.to_bits()) << 32 | index as u64);
            }
        }
        // The order matters only if some link must give way.
        self.group(graph);
        if self.unjoined.is_empty() {
            return false;
        }
        self.order.sort_unstable();
        self.group(graph);
        for index in 0..self.unjoined.len() {
            let link = &mut graph.links[self.unjoined[index] as usize];
            let is_absorbed = link.nodes.into_iter().any(|end| self.try_absorb(end, link));
            link.moves = if is_absorbed { 1 } else { 2 };
        }
        true
    }

    /// Joins nodes along the links of `order`.
    fn group(&mut self, graph: &Graph) {
        self.unjoined.clear();
        self.groups.reset(graph.nodes.len());
        self.regs.clear();
        self.regs.extend(graph.nodes.iter().map(|node| node.free));
        for index in 0..self.order.len() {
            let link = &graph.links[self.order[index] as u32 as usize];
            let (from, to) = (
                self.groups.find(link.nodes[0] as usize),
                self.groups.find(link.nodes[1] as usize),
            );
            let regs = self.regs[from] & link.free & self.regs[to];
            if regs.is_empty() {
                self.unjoined.push(self.order[index] as u32);
            } else {
                self.groups.join(from.min(to), from.max(to));
                self.regs[from.min(to)] = regs;
            }
        }
    }

    /// The number of pieces in registers.
    pub(super) fn count(&self) -> usize {
        self.count
    }

    fn new_piece(&mut self) -> Piece {
        self.count += 1;
        Piece::new(self.count)
    }

    /// Makes `link` a part of the group of `node`, if a register suits both.
    #[inline]
    fn try_absorb(&mut self, node: u32, link: &Link) -> bool {
        let group = self.groups.find(node as usize);
        let regs = self.regs[group] & link.free;
        if !regs.is_empty() {
            self.regs[group] = regs;
        }
        !regs.is_empty()
    }

    /// Gives the group of `node` one of the `hinted` registers if it can, and says what share of
    /// those hints is missed.
    fn missed_share(&mut self, node: usize, hinted: RegMask) -> f32 {
        let regs = &mut self.regs[self.groups.find(node)];
        let Some(reg) = (*regs & hinted).first() else { return 1.0 };
        *regs = RegMask::single(reg);
        1.0 - 1.0 / hinted.len() as f32
    }

    fn summarize(&mut self, graph: &Graph, costs: CrossingCosts) -> Summary {
        let (mut cost, mut stores, mut fits, mut is_whole) = (0.0, 0.0f32, true, self.count == 1);
        let mut hint_cost = 0.0;
        for (index, node) in graph.nodes.iter().enumerate().skip(1) {
            let (hinted, frequency) = node.hint;
            if !hinted.is_empty() {
                hint_cost += cost::MOVE * frequency;
                cost += frequency
                    * if node.is_in_reg {
                        cost::MOVE * self.missed_share(index, hinted)
                    } else {
                        cost::LIKELY_MOVE
                    };
            }
            cost += if node.is_in_reg { -node.gain } else { node.gain }.max(0.0);
            fits &= !node.is_in_reg || !node.free.is_empty();
            is_whole &= node.is_in_reg;
        }
        for link in &graph.links {
            let [from, to] = graph.pieces_at(link);
            if link.piece == Piece::COMPLEMENT {
                is_whole = false;
                stores += if from == Piece::COMPLEMENT { 0.0 } else { link.frequency };
                cost += if to == Piece::COMPLEMENT { 0.0 } else { costs.load(link.frequency) };
            } else {
                let moves = u8::from(from != link.piece) + u8::from(to != link.piece);
                cost += f32::from(moves) * cost::MOVE * link.frequency;
            }
        }
        cost += costs.spill_costs.store * stores.min(costs.def_frequency);
        Summary { cost, hint_cost, piece_count: self.count, fits, is_whole }
    }
}
