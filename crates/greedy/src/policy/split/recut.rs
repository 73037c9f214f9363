//! The second minimum cut of a split, which also prices the moves between registers.

use super::costs::CrossingCosts;
use super::graph::Graph;
use crate::min_cut::MinCut;

/// Sends to memory the nodes whose registers are not worth the moves that their links foresee.
/// Gives the number of steps that took.
pub(super) fn recut(graph: &mut Graph, costs: CrossingCosts, cut: &mut MinCut) -> usize {
    cut.reset(graph.nodes.len());
    for (node, id) in graph.nodes.iter().zip(0..) {
        if node.needs_reg || !node.is_in_reg {
            cut.force(id, node.needs_reg);
        } else {
            cut.add_gain(id, node.gain);
        }
    }
    for link in &graph.links {
        // Both ends in registers cost `moves`. Charge that to the ends, and the rest to the edge.
        let [store, load] = link.crossing(costs);
        let moves = link.keep_cost(costs).filter(|_| graph.is_between_regs(link));
        let share = moves.map_or(1.0, |moves| moves / (store + load));
        cut.add_gain(link.nodes[0], -share * store);
        cut.add_gain(link.nodes[1], -share * load);
        if moves.is_some() {
            cut.connect(link.nodes, [(1.0 - share) * store, (1.0 - share) * load]);
        }
    }
    cut.solve();
    graph.apply_cut(cut);
    cut.steps()
}
