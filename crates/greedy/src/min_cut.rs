//! Decides a yes-or-no question for each node of a graph, at the least total cost.
//!
//! Each gain is sent along the edges until losses have absorbed it. If some is left, the nodes that
//! it can still reach are chosen. So the search sees only the surroundings of the gains, and the
//! caller may leave the rest of the graph unbuilt until it is [asked for](Missing).

use alloc::vec::Vec;

/// Steps for each node and edge, after which the gains that are left count for nothing. Too low, and
/// long chains of blocks get poor cuts; too high, and they take quadratic time.
const STEPS_PER_ELEMENT: usize = 48;
const NONE: u32 = u32::MAX;
/// Stands for the end that a step is trying, until the step has seen its node.
const ARRIVED: u32 = u32::MAX - 1;

/// One end of an edge: twice the edge's position, plus the side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Port(u32);

impl Port {
    #[inline]
    pub(crate) fn new(edge: usize, side: usize) -> Self {
        Self((2 * edge + side) as u32)
    }

    #[inline]
    pub(crate) fn edge(self) -> usize {
        self.0 as usize / 2
    }

    #[inline]
    pub(crate) fn side(self) -> usize {
        self.0 as usize % 2
    }
}

/// What the caller must add before the search can go on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Missing {
    /// The remaining edges and losses of this node.
    Edges(u32),
    /// The node at this end of an edge.
    Node(Port),
}

#[derive(Clone, Copy, Debug)]
struct Node {
    /// The gain that has not been sent off; negative for a loss that has not absorbed any.
    gain: f32,
    /// Its ends form a ring. This is the one at which the search last got rid of a gain.
    first_end: u32,
    /// Whether some gain has reached it that is not absorbed yet. The search does not enter again.
    is_chosen: bool,
    is_complete: bool,
}

/// What lies at a [`Port`].
#[derive(Clone, Copy, Debug)]
struct End {
    node: u32,
    /// The next end at the same node.
    next: u32,
    /// How much can still be sent from here to the other end.
    room: f32,
}

/// A node on the path of the search.
#[derive(Clone, Copy, Debug)]
struct Step {
    node: u32,
    /// The end that is being tried.
    end: u32,
    /// The end that was tried first.
    first_end: u32,
    /// The node's position in [`MinCut::reached`].
    rank: u32,
    /// The gain that came here, and how much of it is not absorbed yet.
    brought: f32,
    left: f32,
}

impl Step {
    #[inline]
    fn arrive(node: u32, brought: f32, reached: &mut Vec<u32>) -> Self {
        let rank = reached.len() as u32;
        reached.push(node);
        Self { node, end: ARRIVED, first_end: NONE, rank, brought, left: brought }
    }

    /// Lets `node` absorb what it can, and turns to its first end.
    #[inline]
    fn start(&mut self, node: &mut Node) {
        if node.gain < 0.0 {
            let absorbed = self.at_most(-node.gain);
            node.gain += absorbed;
            self.left -= absorbed;
        }
        (self.end, self.first_end) = (node.first_end, node.first_end);
    }

    #[inline]
    fn at_most(&self, room: f32) -> f32 {
        if self.left < room { self.left } else { room }
    }

    /// Notes what went through the end at hand, and turns to the next.
    #[inline]
    fn send(&mut self, sent: f32, nodes: &mut [Node], ends: &mut [End]) {
        ends[self.end as usize].room -= sent;
        ends[self.end as usize ^ 1].room += sent;
        self.left -= sent;
        if self.left == 0.0 {
            nodes[self.node as usize].first_end = self.end;
        }
        self.turn_to(ends[self.end as usize].next);
    }

    #[inline]
    fn turn_to(&mut self, next: u32) {
        self.end = if next == self.first_end { NONE } else { next };
    }
}

/// A minimum cut. Of several, it chooses the fewest nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct MinCut {
    nodes: Vec<Node>,
    ends: Vec<End>,
    /// The nodes before this one are chosen, or have no gain left.
    root: usize,
    path: Vec<Step>,
    /// The nodes that the root's gain has reached, in order.
    reached: Vec<u32>,
    steps: usize,
}

impl MinCut {
    /// Starts a graph with `node_count` complete nodes.
    pub(crate) fn reset(&mut self, node_count: usize) {
        self.nodes.clear();
        self.ends.clear();
        (0..node_count).for_each(|_| self.add_node(true));
        (self.root, self.steps) = (0, 0);
    }

    #[inline]
    pub(crate) fn add_node(&mut self, is_complete: bool) {
        self.nodes.push(Node { gain: 0.0, first_end: NONE, is_chosen: false, is_complete });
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

    /// Adds an edge with loose ends. Each side has the finite cost of choosing it without the other.
    #[inline]
    pub(crate) fn add_edge(&mut self, costs: [f32; 2]) {
        let loose = |room| End { node: NONE, next: NONE, room };
        self.ends.extend([loose(costs[0]), loose(costs[1])]);
    }

    #[inline]
    pub(crate) fn attach(&mut self, port: Port, node: u32) {
        let first = &mut self.nodes[node as usize].first_end;
        let next = match self.ends.get_mut(*first as usize) {
            Some(first) => core::mem::replace(&mut first.next, port.0),
            None => {
                *first = port.0;
                port.0
            }
        };
        let end = &mut self.ends[port.0 as usize];
        (end.node, end.next) = (node, next);
    }

    /// Adds an edge between two nodes.
    #[inline]
    pub(crate) fn connect(&mut self, nodes: [u32; 2], costs: [f32; 2]) {
        let edge = self.ends.len() / 2;
        self.add_edge(costs);
        (0..2).for_each(|side| self.attach(Port::new(edge, side), nodes[side]));
    }

    #[inline]
    pub(crate) fn is_chosen(&self, node: u32) -> bool {
        self.nodes[node as usize].is_chosen
    }

    /// The work done since the reset.
    pub(crate) fn steps(&self) -> usize {
        self.steps
    }

    /// Finds the answers for a graph that is all there.
    pub(crate) fn solve(&mut self) {
        let missing = self.advance();
        debug_assert!(missing.is_none());
    }

    /// Searches until the answers are known or something is missing. Every chosen node is complete.
    pub(crate) fn advance(&mut self) -> Option<Missing> {
        let Self { nodes, ends, root, path, reached, steps } = self;
        let (nodes, ends) = (&mut nodes[..], &mut ends[..]);
        let limit = STEPS_PER_ELEMENT * (nodes.len() + ends.len() / 2);
        let mut step = match path.pop() {
            Some(step) => step,
            None => next_root(nodes, root, reached)?,
        };
        let missing = 'search: loop {
            if step.end == ARRIVED {
                let node = &mut nodes[step.node as usize];
                if !node.is_complete && node.gain + step.left > 0.0 {
                    node.is_complete = true;
                    break Missing::Edges(step.node);
                }
                step.start(node);
            }
            while step.left > 0.0
                && let Some(&End { next, room, .. }) = ends.get(step.end as usize)
            {
                *steps += 1;
                if room > 0.0 {
                    let target = ends[step.end as usize ^ 1].node;
                    let Some(node) = nodes.get_mut(target as usize) else {
                        break 'search Missing::Node(Port(step.end ^ 1));
                    };
                    if !node.is_chosen {
                        node.is_chosen = true;
                        path.push(step);
                        step = Step::arrive(target, step.at_most(room), reached);
                        step.left = if *steps < limit { step.left } else { 0.0 };
                        continue 'search;
                    }
                }
                step.turn_to(next);
            }
            // Where the gain ran out, nothing is decided: another may come by, and get further.
            if step.left == 0.0 {
                reached
                    .drain(step.rank as usize..)
                    .for_each(|node| nodes[node as usize].is_chosen = false);
            }
            let sent = step.brought - step.left;
            step = match path.pop() {
                Some(mut previous) => {
                    previous.send(sent, nodes, ends);
                    previous
                }
                None => next_root(nodes, root, reached)?,
            };
        };
        path.push(step);
        Some(missing)
    }
}

/// Takes the gain of the next node from `root` on that has any.
#[inline]
fn next_root(nodes: &mut [Node], root: &mut usize, reached: &mut Vec<u32>) -> Option<Step> {
    let is_root = |node: &Node| node.gain > 0.0 && (!node.is_chosen || node.gain == f32::INFINITY);
    let index = *root + nodes[*root..].iter().position(is_root)?;
    *root = index + 1;
    nodes[index].is_chosen = true;
    reached.clear();
    Some(Step::arrive(index as u32, core::mem::take(&mut nodes[index].gain), reached))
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
