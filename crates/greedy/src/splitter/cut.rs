//! Decides which nodes of the graph have the value in a register.

use super::graph::{Graph, Link};
use crate::board::Prices;
use crate::cost;
use crate::min_cut::MinCut;

/// The share of a store after every definition that one exit to memory is charged at most, since
/// such stores serve all exits. Too low, and a loop counter goes to memory within its loop; too
/// high, and unchanged values shun memory as if each exit stored them.
const STORE_SHARE: f32 = 0.5;

/// What things cost for one interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub(super) prices: Prices,
    pub(super) def_frequency: f32,
}

impl Terms {
    /// The cost of going to memory in `link`.
    #[inline]
    pub(super) fn store(self, link: &Link) -> f32 {
        self.prices.store * link.frequency.min(STORE_SHARE * self.def_frequency)
    }

    /// Whether a store anywhere can cost more than one at `frequency`.
    pub(super) fn gains_from_sinking(self, frequency: f32) -> bool {
        self.prices.store > 0.0 && STORE_SHARE * self.def_frequency > frequency
    }

    /// The cost of coming from memory in `link`.
    #[inline]
    pub(super) fn load(self, link: &Link) -> f32 {
        self.prices.load * link.frequency
    }

    /// The cost of keeping a register through `link`, if that is cheaper than a trip to memory.
    #[inline]
    pub(super) fn stay(self, link: &Link) -> Option<f32> {
        let moves = cost::EXTRA_MOVE * f32::from(link.moves) * link.frequency;
        (!link.free.is_empty() && moves < self.store(link) + self.load(link)).then_some(moves)
    }
}

/// Sets `is_in_reg` of every node, and gives the number of steps that took. The cut chooses the
/// nodes in memory, so that a tie leaves the register to others.
pub(super) fn cut(graph: &mut Graph, terms: Terms, min_cut: &mut MinCut) -> usize {
    min_cut.reset(graph.nodes.len());
    for (index, node) in graph.nodes.iter().enumerate() {
        let gain = if node.free.is_empty() { f32::INFINITY } else { -node.gain };
        min_cut.add_gain(index, if node.needs_reg { f32::NEG_INFINITY } else { gain });
    }
    for link in &graph.links {
        // Both ends in registers cost `stay`. Charge that to the ends, and the rest to the edge.
        let (store, load) = (terms.store(link), terms.load(link));
        let (from, to) = (link.from as usize, link.to as usize);
        let stay = terms.stay(link);
        let share = stay.map_or(1.0, |stay| stay / (store + load));
        min_cut.add_gain(from, share * store);
        min_cut.add_gain(to, share * load);
        if stay.is_some() && from != to {
            min_cut.add_edge(from, to, (1.0 - share) * load, (1.0 - share) * store);
        }
    }
    let steps = min_cut.solve();
    for (index, node) in graph.nodes.iter_mut().enumerate() {
        node.is_in_reg = !min_cut.is_chosen(index);
    }
    steps
}
