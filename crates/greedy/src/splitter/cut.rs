//! The prices in a graph, and the cut that takes moves into account.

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

    /// The cost of coming from memory in `link`.
    #[inline]
    pub(super) fn load(self, link: &Link) -> f32 {
        self.prices.load * link.frequency
    }

    /// The costs of having the value in a register only at the top of `link`, or only at its bottom.
    #[inline]
    pub(super) fn crossing(self, link: &Link) -> [f32; 2] {
        [self.store(link), self.load(link)]
    }

    /// The cost of keeping a register through `link`, if that is cheaper than a trip to memory.
    #[inline]
    pub(super) fn stay(self, link: &Link) -> Option<f32> {
        let moves = cost::EXTRA_MOVE * f32::from(link.moves) * link.frequency;
        (!link.free.is_empty() && moves < self.store(link) + self.load(link)).then_some(moves)
    }
}

/// Sends to memory the nodes whose registers are not worth the moves that their links foresee.
/// Gives the number of steps that took.
pub(super) fn cut_again(graph: &mut Graph, terms: Terms, cut: &mut MinCut) -> usize {
    cut.reset(graph.nodes.len());
    for (node, id) in graph.nodes.iter().zip(0..) {
        if node.needs_reg || !node.is_in_reg {
            cut.force(id, node.needs_reg);
        } else {
            cut.add_gain(id, node.gain);
        }
    }
    for link in &graph.links {
        // Both ends in registers cost `stay`. Charge that to the ends, and the rest to the edge.
        let [store, load] = terms.crossing(link);
        let stay = terms.stay(link).filter(|_| graph.is_between_regs(link));
        let share = stay.map_or(1.0, |stay| stay / (store + load));
        cut.add_gain(link.nodes[0], -share * store);
        cut.add_gain(link.nodes[1], -share * load);
        if stay.is_some() {
            cut.connect(link.nodes, [(1.0 - share) * store, (1.0 - share) * load]);
        }
    }
    cut.solve();
    graph.read_answers(cut);
    cut.steps()
}
