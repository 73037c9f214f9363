//! Decides which nodes of the graph have the value in a register.

use regsplit_liveness::SlotIndex;

use super::graph::{Graph, Link, Room};
use crate::board::Prices;
use crate::min_cut::MinCut;

/// The share of the rent that a free register costs too, since others may want it. Too low, and
/// pieces sprawl for the smallest gain; too high, and registers stay empty while values are reloaded.
const FREE_RENT: f32 = 0.01;
/// The share of a store after every definition that one exit to memory is charged at most, since
/// such stores serve all exits. Too low, and a loop counter goes to memory within its loop; too
/// high, and unchanged values shun memory as if each exit stored them.
const STORE_SHARE: f32 = 0.5;

/// What things cost for one interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub(super) prices: Prices,
    pub(super) def_frequency: f32,
    /// The price of evicting others from a register for one instruction.
    pub(super) rent: f32,
}

impl Terms {
    /// The cost of going to memory in `link`.
    #[inline]
    pub(super) fn store(self, link: &Link) -> f32 {
        self.prices.store * link.frequency.min(STORE_SHARE * self.def_frequency)
    }

    /// The cost of coming from memory in `link`.
    #[inline]
    pub(super) fn load(self, link: &Link) -> f32 {
        self.prices.load * link.frequency
    }

    /// The cost of a register for `length` slots.
    #[inline]
    fn rent(self, room: Room, length: u32) -> f32 {
        let rent = self.rent * length as f32 / SlotIndex::PER_INST as f32;
        match room {
            _ if !room.free.is_empty() => FREE_RENT * rent,
            _ if !room.open.is_empty() => rent,
            _ => f32::INFINITY,
        }
    }

    /// The cost of keeping a register through `link`, if that is cheaper than a trip to memory.
    #[inline]
    pub(super) fn stay(self, link: &Link) -> Option<f32> {
        let rent = self.rent(link.room, link.end.as_u32() - link.start.as_u32());
        (rent < self.store(link) + self.load(link)).then_some(rent)
    }
}

/// Sets `is_in_reg` of every node, and gives the number of steps that took.
pub(super) fn cut(graph: &mut Graph, terms: Terms, min_cut: &mut MinCut) -> usize {
    min_cut.reset(graph.nodes.len());
    for (index, node) in graph.nodes.iter().enumerate() {
        let gain = node.gain - terms.rent(node.room, node.length);
        min_cut.add_gain(index, if node.needs_reg { f32::INFINITY } else { gain });
    }
    for link in &graph.links {
        // Both ends in registers cost `stay`. Charge that to the ends, and the rest to the edge.
        let (store, load) = (terms.store(link), terms.load(link));
        let (from, to) = (link.from as usize, link.to as usize);
        let stay = terms.stay(link);
        let share = stay.map_or(1.0, |stay| stay / (store + load));
        min_cut.add_gain(from, -share * store);
        min_cut.add_gain(to, -share * load);
        if stay.is_some() && from != to {
            min_cut.add_edge(from, to, (1.0 - share) * store, (1.0 - share) * load);
        }
    }
    let steps = min_cut.solve();
    for (index, node) in graph.nodes.iter_mut().enumerate() {
        node.is_in_reg = min_cut.is_chosen(index);
    }
    steps
}
