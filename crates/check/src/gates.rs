//! Stretches of the layout that a claim can cross in one step.
//!
//! A gate of a block is an earlier block such that every edge into the blocks after the gate, up to
//! this one, starts at the gate or between the two.
//!
//! ```text
//!   +----------------v
//! gate --> then     else --> block      every way back from the top of the block stays
//!            +-----------------^        between the two, until it reaches the end of the gate
//! ```
//!
//! The gate of a gate is a gate too, so the nearest gates form a forest.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_contract::{Block, Function};

#[derive(Clone, Copy)]
struct Links {
    /// The nearest gate, or the block itself if it has none.
    nearest: Block,
    /// A gate 2^k - 1 links away, chosen so that any search takes logarithmic time.
    far: Block,
    depth: u32,
}

/// The blocks after `start` up to `end`, into which no edge comes from before `start`.
struct Stretch {
    start: Block,
    end: Block,
    last_source: Block,
}

/// The gates of every block.
pub(crate) struct Gates(PrimaryMap<Block, Links>);

impl Gates {
    pub(crate) fn new(function: &Function) -> Self {
        let mut gates = Self(PrimaryMap::with_capacity(function.block_count()));
        gates.push(None);
        let mut stretches: Vec<Stretch> = Vec::new();
        for end in function.blocks().skip(1) {
            let preds = function.cfg().preds(end).iter().copied();
            let mut start = preds.clone().fold(Block::new(end.index() - 1), Block::min);
            let mut last_source = preds.fold(start, Block::max);
            while let Some(inner) = stretches.pop_if(|inner| inner.end > start) {
                (start, last_source) = (start.min(inner.start), last_source.max(inner.last_source));
            }
            stretches.push(Stretch { start, end, last_source });
            gates.push((last_source < end).then_some(start));
        }
        gates
    }

    fn push(&mut self, nearest: Option<Block>) {
        let (links, block) = (&self.0, self.0.next_key());
        let new = nearest.map_or(Links { nearest: block, far: block, depth: 0 }, |nearest| {
            let (first, depth) = (links[nearest].far, links[nearest].depth);
            let second = links[first].far;
            let is_even = depth - links[first].depth == links[first].depth - links[second].depth;
            Links { nearest, far: if is_even { second } else { nearest }, depth: depth + 1 }
        });
        self.0.push(new);
    }

    /// Follows nearest gates from `block`, to the last that is not before the block that `limit`
    /// gives.
    pub(crate) fn earliest(&self, block: Block, limit: impl FnOnce() -> Block) -> Option<Block> {
        if self.0[block].depth == 0 {
            return None;
        }
        let (limit, mut gate) = (limit(), block);
        loop {
            let Links { nearest, far, depth } = self.0[gate];
            if depth == 0 || nearest < limit {
                return (gate != block).then_some(gate);
            }
            gate = if far >= limit { far } else { nearest };
        }
    }
}

#[cfg(test)]
mod tests {
    use core::iter::successors;

    use regsplit_testgen::{Dice, Sample};

    use super::*;

    #[test]
    fn search_agrees_with_the_definition() {
        let mut long_hops = 0;
        for seed in 0..300 {
            let function = Sample::generate(&mut Dice::from_seed(seed)).function;
            let (gates, blocks) = (Gates::new(&function), || function.blocks());
            let is_gate = |gate, block| {
                let inside = blocks().filter(|&inner| gate < inner && inner <= block);
                let mut sources = inside.flat_map(|inner| function.cfg().preds(inner));
                sources.all(|source| (gate..block).contains(source))
            };
            let nearest = |block| blocks().rfind(|&gate| gate < block && is_gate(gate, block));
            for block in blocks() {
                let chain: Vec<_> = successors(nearest(block), |&gate| nearest(gate)).collect();
                assert!(chain.iter().all(|&gate| is_gate(gate, block)), "seed {seed}, {block}");
                long_hops += usize::from(chain.len() > 3);
                for limit in blocks() {
                    let expected = chain.iter().copied().rfind(|&gate| gate >= limit);
                    assert_eq!(gates.earliest(block, || limit), expected, "seed {seed}, {block}");
                }
            }
        }
        assert!(long_hops > 0);
    }
}
