//! Minimum s-t cut, by maximum flow along augmenting paths.
//!
//! It chooses a set of nodes at the least total cost. A node's gain is its capacity from the
//! source, and a loss its capacity to the sink. The chosen nodes are those that the source still
//! reaches in the residual graph. The search sees only the surroundings of the gains, so the caller
//! may leave the rest of the graph unbuilt until it is [asked for](MinCut::solve_growing).

mod augment;

use alloc::vec::Vec;

use self::augment::Step;

pub(crate) use self::augment::lesser;

const NONE: u32 = u32::MAX;
/// Added to the label of a loose end, which gives a number that no node has.
const LOOSE: u32 = 1 << 31;

/// One end of an edge: twice the edge's position, plus the side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Port(u32);

#[derive(Clone, Copy, Debug)]
struct Node {
    /// The residual capacity from the source; if negative, to the sink.
    gain: f32,
    /// Its ends form a ring. This is the one through which the latest augmenting path left.
    first_end: u32,
    /// Whether it is on the source side of the cut. While a path is being searched, this also marks
    /// the nodes that were visited.
    is_chosen: bool,
}

impl Node {
    const NEW: Self = Self { gain: 0.0, first_end: NONE, is_chosen: false };
}

/// What lies at a [`Port`].
#[derive(Clone, Copy, Debug)]
struct HalfEdge {
    /// The node at the other end, or its label plus [`LOOSE`].
    target: u32,
    /// The next end at the same node.
    next: u32,
    /// The residual capacity from here to the other end.
    residual: f32,
}

/// A minimum cut. Of several, it chooses the fewest nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct MinCut {
    nodes: Vec<Node>,
    ends: Vec<HalfEdge>,

    path: Vec<Step>,
    /// The nodes that the root's gain has reached, in order.
    reached: Vec<u32>,
    steps: isize,
    /// The steps allowed for each node and edge; `None` for the usual number.
    steps_per_element: Option<usize>,
    /// Whether this graph has run out of steps.
    is_exhausted: bool,
    /// How many earlier graphs did.
    exhaustions: u64,
}

impl MinCut {
    /// Starts a graph with `node_count` nodes.
    pub(crate) fn reset(&mut self, node_count: usize) {
        self.nodes.clear();
        self.ends.clear();
        self.nodes.resize(node_count, Node::NEW);
        self.steps = 0;
        self.exhaustions += u64::from(core::mem::take(&mut self.is_exhausted));
    }

    #[inline]
    pub(crate) fn add_node(&mut self) -> u32 {
        self.nodes.push(Node::NEW);
        self.nodes.len() as u32 - 1
    }

    /// Adds to what choosing `node` gains. Once the search has started, only losses may be added.
    #[inline]
    pub(crate) fn add_gain(&mut self, node: u32, gain: f32) {
        self.nodes[node as usize].gain += gain;
    }

    /// Settles the answer for `node`, before the search has entered it.
    #[inline]
    pub(crate) fn force(&mut self, node: u32, is_chosen: bool) {
        let node = &mut self.nodes[node as usize];
        node.gain = if is_chosen { f32::INFINITY } else { f32::NEG_INFINITY };
        node.is_chosen = is_chosen;
    }

    /// Adds an edge with loose ends that have these `labels`. Each side has the finite cost of
    /// choosing it without the other.
    #[inline(always)]
    pub(crate) fn add_edge(&mut self, labels: [u32; 2], costs: [f32; 2]) -> [Port; 2] {
        debug_assert!(costs.iter().all(|cost| cost.is_finite() && *cost >= 0.0), "{costs:?}");
        let loose = |label, residual| HalfEdge { target: label + LOOSE, next: NONE, residual };
        let first = self.ends.len() as u32;
        self.ends.extend_from_slice(&[loose(labels[1], costs[0]), loose(labels[0], costs[1])]);
        [Port(first), Port(first + 1)]
    }

    #[inline(always)]
    pub(crate) fn attach(&mut self, port: Port, node: u32) {
        let first = &mut self.nodes[node as usize].first_end;
        let next = match self.ends.get_mut(*first as usize) {
            Some(first) => core::mem::replace(&mut first.next, port.0),
            None => {
                *first = port.0;
                port.0
            }
        };
        self.ends[port.0 as usize].next = next;
        self.ends[port.0 as usize ^ 1].target = node;
    }

    /// Adds an edge between two nodes.
    #[inline]
    pub(crate) fn connect(&mut self, nodes: [u32; 2], costs: [f32; 2]) {
        let ports = self.add_edge([0; 2], costs);
        (0..2).for_each(|side| self.attach(ports[side], nodes[side]));
    }

    #[inline]
    pub(crate) fn is_chosen(&self, node: u32) -> bool {
        self.nodes[node as usize].is_chosen
    }

    /// The work done since the reset.
    pub(crate) fn steps(&self) -> usize {
        self.steps as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: u32 = 7;

    #[test]
    fn cut_is_the_smallest_of_the_best_sets() {
        let (mut state, mut cut) = (1u64, MinCut::default());
        let mut below = |limit: u32| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as u32 % limit
        };
        for _ in 0..5000 {
            let gains = [(); NODES as usize].map(|()| below(17) as f32 - 8.0);
            let edges = [(); 9]
                .map(|()| ([below(NODES), below(NODES)], [below(6) as f32, below(6) as f32]));
            cut.reset(gains.len());
            (0..).zip(gains).for_each(|(node, gain)| cut.add_gain(node, gain));
            edges.iter().for_each(|&(nodes, costs)| cut.connect(nodes, costs));
            cut.solve();

            let cost = |set: u32| {
                let has = |node: u32| set >> node & 1 == 1;
                let gained = (0..).zip(gains).filter(|it| has(it.0)).map(|it| it.1);
                let parted = edges.iter().filter(|([a, b], _)| has(*a) != has(*b));
                let paid = parted.map(|&([_, b], costs)| costs[usize::from(has(b))]);
                (paid.sum::<f32>() - gained.sum::<f32>()) as i32
            };
            let best = (0..1 << NODES).min_by_key(|&set| (cost(set), set.count_ones()));
            let chosen = (0..NODES).map(|node| u32::from(cut.is_chosen(node)) << node).sum();
            assert_eq!(Some(chosen), best, "{gains:?} {edges:?}");
        }
    }
}
