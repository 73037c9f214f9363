//! Stretches of the [order](crate::order) that a claim can cross in one step.
//!
//! A *gate* of a block is an earlier block through which alone some stretch is entered. That stretch
//! starts after the gate, and has the block in it.
//!
//! ```text
//!   +----------------v
//! gate --> then     else --> block --> latch      every way back from the top of the block stays
//!            +-----------------^ ^-------+        in the stretch, until it reaches the gate's end
//! ```
//!
//! Each block links to its nearest gate, and the links form a tree. A stretch ends with its block,
//! unless an edge leads back into it from there or later. So a loop that lies wholly between gate
//! and block is crossed like any other flow, and one around the block takes a look ahead.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::order::{Order, Rank};

/// The way from a block back to one of its gates.
#[derive(Clone, Copy)]
struct Link {
    gate: Rank,
    /// The last block that a path from the gate to the top of the block may run through.
    last: Rank,
}

impl Link {
    fn then(self, onward: Self) -> Self {
        Self { gate: self.gate.min(onward.gate), last: self.last.max(onward.last) }
    }
}

#[derive(Clone, Copy)]
struct Node {
    /// To the nearest gate; from the entry, to itself.
    near: Link,
    /// Over 2^k - 1 links, chosen so that any search takes logarithmic time.
    far: Link,
    depth: u32,
    /// The first later block of which this one is no gate.
    passed_at: Rank,
    /// The nearest block, this or an earlier one, to which an edge leads from this one or later.
    floor: Rank,
}

/// The gates of every block.
pub(crate) struct Gates(PrimaryMap<Rank, Node>);

impl Gates {
    pub(crate) fn new(order: &Order) -> Self {
        let none = Link { gate: Rank::ENTRY, last: Rank::ENTRY };
        let entry =
            Node { near: none, far: none, depth: 0, passed_at: Rank::NEVER, floor: Rank::ENTRY };
        let mut gates = Self(order.ranks().map(|_| entry).collect());
        order.ranks().skip(1).rev().for_each(|block| gates.extend_forwards(order, block));
        // The targets of backward edges, each with the last source.
        let mut loops: Vec<(Rank, Rank)> = Vec::new();
        for block in order.ranks().skip(1) {
            gates.extend_backwards(block);
            let last = order.edges_into(block).last().map(|edge| edge.source);
            loops.extend(last.filter(|&last| last >= block).map(|last| (block, last)));
            while loops.pop_if(|&mut (_, last)| last < block).is_some() {}
            gates.0[block].floor = loops.last().map_or(Rank::ENTRY, |open| open.0);
        }
        gates
    }

    /// Makes the link of `block` cover the edges into it, and into the later blocks of its stretch.
    fn extend_forwards(&mut self, order: &Order, block: Rank) {
        let (previous, edges) = (Rank::new(block.index() - 1), order.edges_into(block));
        let sources = Link { gate: edges[0].source, last: edges[edges.len() - 1].source };
        let (mut link, mut covered) =
            (sources.then(Link { gate: previous, last: previous }), block);
        while covered < link.last {
            let next = Rank::new(covered.index() + 1);
            link = link.then(self.0[next].near);
            covered = next.max(self.0[next].near.last);
        }
        self.0[block].near = link;
    }

    /// Makes it cover those into the earlier blocks too, whose links are complete.
    fn extend_backwards(&mut self, block: Rank) {
        let (mut near, mut inner) = (self.0[block].near, Rank::new(block.index() - 1));
        while near.gate < inner {
            self.0[inner].passed_at = block;
            near = near.then(self.0[inner].near);
            inner = self.0[inner].near.gate;
        }
        let parent = self.0[near.gate];
        let middle = self.0[parent.far.gate];
        let is_even = parent.depth - middle.depth == middle.depth - self.0[middle.far.gate].depth;
        let far = if is_even { near.then(parent.far).then(middle.far) } else { near };
        self.0[block] = Node { near, far, depth: parent.depth + 1, ..self.0[block] };
    }

    /// Whether `gate`, which does not come after `block`, is that block, or a gate of it whose
    /// stretch ends there.
    #[inline]
    pub(crate) fn leads_to(&self, gate: Rank, block: Rank) -> bool {
        gate == block || gate >= self.0[block].floor && block < self.0[gate].passed_at
    }

    /// The first gate of `block` that is not before `first`, and from which no path to `block` runs
    /// through `barred` or a later block; or else `block` itself. That lies between the two.
    #[inline]
    pub(crate) fn earliest(&self, block: Rank, first: Rank, barred: Rank) -> Rank {
        let shortcut = first.max(self.0[block].floor);
        let mut gate = if self.leads_to(shortcut, block) { shortcut } else { block };
        let is_open = |link: Link| link.gate >= first && link.last < barred;
        while gate > first && is_open(self.0[gate].near) {
            let Node { near, far, .. } = self.0[gate];
            gate = if is_open(far) { far.gate } else { near.gate };
        }
        gate
    }
}

#[cfg(test)]
mod tests {
    use regsplit_testgen::{Dice, Sample};

    use super::*;

    /// Where the shortest stretch ends that makes `gate` a gate of `block`: the last of its sources.
    fn last_source(order: &Order, gate: Rank, block: Rank) -> Option<Rank> {
        let mut last = gate;
        loop {
            let inside = order.ranks().filter(|&it| gate < it && it <= block.max(last));
            let sources = Vec::from_iter(inside.flat_map(|it| order.edges_into(it)));
            if sources.iter().any(|edge| edge.source < gate) {
                return None;
            }
            match sources.iter().map(|edge| edge.source).max() {
                Some(later) if later > last => last = later,
                _ => return Some(last),
            }
        }
    }

    #[test]
    fn search_agrees_with_the_definition() {
        let (mut long_hops, mut hops_out_of_loops) = (0, 0);
        for seed in 0..300 {
            let function = Sample::generate(&mut Dice::from_seed(seed)).function;
            let order = Order::new(&function, function.blocks().collect());
            let gates = Gates::new(&order);
            for block in order.ranks() {
                let earlier = || order.ranks().filter(|&it| it < block);
                let all = earlier().filter_map(|it| Some((it, last_source(&order, it, block)?)));
                let all = Vec::from_iter(all);
                long_hops += usize::from(all.len() > 4);
                hops_out_of_loops += all.iter().filter(|gate| gate.1 > block).count();
                for first in earlier() {
                    for barred in order.ranks().filter(|&it| it >= block).chain([Rank::NEVER]) {
                        let open = all.iter().find(|gate| gate.0 >= first && gate.1 < barred);
                        let expected = open.map_or(block, |gate| gate.0);
                        assert_eq!(gates.earliest(block, first, barred), expected, "seed {seed}");
                    }
                    let leads = all.iter().any(|gate| gate.0 == first && gate.1 < block);
                    assert_eq!(gates.leads_to(first, block), leads, "seed {seed}");
                }
            }
        }
        assert!(long_hops > 0 && hops_out_of_loops > 0);
    }
}
