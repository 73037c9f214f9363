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
//! That is two conditions. No edge may pass over the gate into the stretch: such blocks are the
//! *ancestors* of the block, and form a tree. And no edge may lead back into the stretch from the
//! block or later: the gate is not before the block's *floor*. So a loop that lies wholly within the
//! stretch is crossed like any other flow.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_contract::{Block, Function};

#[derive(Clone, Copy)]
struct Links {
    /// The nearest ancestor; the entry for itself.
    parent: Block,
    /// An ancestor 2^k - 1 links away, chosen so that any search takes logarithmic time.
    far: Block,
    depth: u32,
    /// The first later block of which this one is no ancestor.
    passed_at: Block,
    floor: Block,
}

/// The gates of every block.
pub(crate) struct Gates(PrimaryMap<Block, Links>);

impl Gates {
    pub(crate) fn new(function: &Function) -> Self {
        let (entry, never) = (Block::ENTRY, Block::new(function.block_count()));
        let mut all = PrimaryMap::<Block, Links>::with_capacity(function.block_count());
        all.push(Links { parent: entry, far: entry, depth: 0, passed_at: never, floor: entry });
        // The targets of backward edges, each with the last source.
        let mut loops: Vec<(Block, Block)> = Vec::new();
        for block in function.blocks().skip(1) {
            let preds = function.cfg().preds(block);
            let mut parent = Block::new(block.index() - 1);
            while preds.first().is_some_and(|&first| first < parent) {
                all[parent].passed_at = block;
                parent = all[parent].parent;
            }
            loops.extend(preds.last().filter(|&&last| last >= block).map(|&last| (block, last)));
            while loops.pop_if(|&mut (_, last)| last < block).is_some() {}
            let floor = loops.last().map_or(entry, |open| open.0);
            let (first, depth) = (all[parent].far, all[parent].depth);
            let second = all[first].far;
            let is_even = depth - all[first].depth == all[first].depth - all[second].depth;
            let far = if is_even { second } else { parent };
            all.push(Links { parent, far, depth: depth + 1, passed_at: never, floor });
        }
        Self(all)
    }

    /// Whether `gate`, which does not come after `block`, is that block or a gate of it.
    #[inline]
    pub(crate) fn leads_to(&self, gate: Block, block: Block) -> bool {
        gate == block || gate >= self.0[block].floor && block < self.0[gate].passed_at
    }

    /// The first gate of `block` that is not before `limit`, or else `block` itself.
    pub(crate) fn earliest(&self, block: Block, limit: Block) -> Block {
        let (limit, mut gate) = (limit.max(self.0[block].floor), block);
        if self.leads_to(limit, block) {
            return limit;
        }
        while let Some(links) = Some(self.0[gate]).filter(|links| links.parent >= limit) {
            gate = if links.far >= limit { links.far } else { links.parent };
        }
        gate
    }
}

#[cfg(test)]
mod tests {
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
            for block in blocks() {
                let all: Vec<_> =
                    blocks().filter(|&it| it <= block && is_gate(it, block)).collect();
                long_hops += usize::from(all.len() > 4);
                for limit in blocks().filter(|&limit| limit <= block) {
                    let expected = all.iter().copied().find(|&gate| gate >= limit);
                    assert_eq!(
                        Some(gates.earliest(block, limit)),
                        expected,
                        "seed {seed}, {block}"
                    );
                    assert_eq!(gates.leads_to(limit, block), all.contains(&limit), "seed {seed}");
                }
            }
        }
        assert!(long_hops > 0);
    }
}
