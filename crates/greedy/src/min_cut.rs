//! Decides a yes-or-no question for each node of a graph, at the least total cost.

use alloc::vec::Vec;

/// Sweeps after which the search settles for the cut that it has. Too low, and long chains of
/// blocks get poor cuts; too high, and they take quadratic time.
const MAX_SWEEPS: usize = 48;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    /// The gain that has not been passed on; negative for a loss that has not been covered.
    excess: f32,
    first_arc: u32,
    /// How many arcs with room lie between it and the nearest loss.
    distance: u32,
}

/// One direction of an edge. The other is at the position with the lowest bit flipped.
#[derive(Clone, Copy, Debug)]
struct Arc {
    target: u32,
    next: u32,
    room: f32,
}

/// A minimum cut, found by pushing gains towards losses until none can reach one.
#[derive(Clone, Debug, Default)]
pub(crate) struct MinCut {
    nodes: Vec<Node>,
    arcs: Vec<Arc>,
    reached: Vec<u32>,
}

impl MinCut {
    pub(crate) fn reset(&mut self, node_count: usize) {
        self.nodes.clear();
        self.nodes.resize(node_count, Node { excess: 0.0, first_arc: NONE, distance: NONE });
        self.arcs.clear();
    }

    /// Adds to what choosing `node` gains. An infinite gain or loss forces the answer.
    #[inline]
    pub(crate) fn add_gain(&mut self, node: usize, gain: f32) {
        self.nodes[node].excess += gain;
    }

    /// Charges `only_a` if `a` is chosen without `b`, and `only_b` for the reverse. Both are finite.
    #[inline]
    pub(crate) fn add_edge(&mut self, a: usize, b: usize, only_a: f32, only_b: f32) {
        for (from, to, room) in [(a, b, only_a), (b, a, only_b)] {
            let next = core::mem::replace(&mut self.nodes[from].first_arc, self.arcs.len() as u32);
            self.arcs.push(Arc { target: to as u32, next, room });
        }
    }

    /// Finds the answers, and gives the number of steps taken. A tie is decided as chosen.
    pub(crate) fn solve(&mut self) -> usize {
        let mut sweeps = 1;
        while self.measure(true) {
            self.push();
            sweeps += 1;
            if sweeps == MAX_SWEEPS {
                self.measure(false);
                break;
            }
        }
        sweeps * self.nodes.len()
    }

    #[inline]
    pub(crate) fn is_chosen(&self, node: usize) -> bool {
        self.nodes[node].distance == NONE
    }

    /// Searches outwards from the losses, and says whether it met a gain.
    fn measure(&mut self, enters_gains: bool) -> bool {
        self.reached.clear();
        for (index, node) in self.nodes.iter_mut().enumerate() {
            node.distance = if node.excess < 0.0 { 0 } else { NONE };
            if node.distance == 0 {
                self.reached.push(index as u32);
            }
        }
        let (mut next, mut met_gain) = (0, false);
        while let Some(&index) = self.reached.get(next) {
            next += 1;
            let Node { first_arc: mut position, distance, .. } = self.nodes[index as usize];
            while let Some(arc) = self.arcs.get(position as usize) {
                let neighbour = &mut self.nodes[arc.target as usize];
                if neighbour.distance == NONE
                    && self.arcs[position as usize ^ 1].room > 0.0
                    && (enters_gains || neighbour.excess == 0.0)
                {
                    neighbour.distance = distance + 1;
                    met_gain |= neighbour.excess > 0.0;
                    self.reached.push(arc.target);
                }
                position = arc.next;
            }
        }
        met_gain
    }

    /// Passes each gain to neighbours that are nearer to a loss, the farthest first.
    fn push(&mut self) {
        for &index in self.reached.iter().rev() {
            let Node { mut excess, first_arc: mut position, distance } = self.nodes[index as usize];
            while excess > 0.0
                && let Some(&arc) = self.arcs.get(position as usize)
            {
                let neighbour = &mut self.nodes[arc.target as usize];
                if neighbour.distance < distance {
                    let amount = excess.min(arc.room);
                    excess -= amount;
                    neighbour.excess += amount;
                    self.arcs[position as usize].room -= amount;
                    self.arcs[position as usize ^ 1].room += amount;
                }
                position = arc.next;
            }
            self.nodes[index as usize].excess = excess;
        }
    }
}
