//! Backward liveness over sets that fit in a few words, such as those of physical registers.

use alloc::vec::Vec;
use core::ops::{BitOr, Sub};

use cranelift_entity::EntityRef;

use super::{Cfg, refill};
use crate::Block;

/// Which registers are live across each block's ends. `Set` is a set of them, empty by default.
///
/// The client knows what its instructions read and write. It sums each block up, and this solves
/// the data-flow equations. A block is visited again only when its set has grown.
#[derive(Clone, Debug, Default)]
pub struct LiveRegs<Set> {
    blocks: Vec<BlockSets<Set>>,
    worklist: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockSets<Set> {
    live_in: Set,
    live_out: Set,
    written: Set,
}

impl<Set: Copy + Default + PartialEq + BitOr<Output = Set> + Sub<Output = Set>> LiveRegs<Set> {
    /// Starts on a function with `block_count` blocks, in which nothing is live.
    pub fn reset(&mut self, block_count: usize) {
        refill(&mut self.blocks, block_count, BlockSets::default());
    }

    /// Says what `block` reads before it writes it, and what it writes.
    pub fn set_block(&mut self, block: Block, upward_exposed: Set, written: Set) {
        let sets = &mut self.blocks[block.index()];
        (sets.live_in, sets.written) = (upward_exposed, written);
    }

    /// Solves for all blocks, and says whether anything is live across an edge.
    pub fn solve(&mut self, cfg: &Cfg) -> bool {
        let (empty, mut crosses) = (Set::default(), false);
        let reading = self.blocks.iter().enumerate().filter(|(_, sets)| sets.live_in != empty);
        self.worklist.extend(reading.map(|(index, _)| Block::new(index)));
        while let Some(block) = self.worklist.pop() {
            let live = self.live_in(block);
            for &pred in cfg.preds(block) {
                crosses = true;
                let sets = &mut self.blocks[pred.index()];
                sets.live_out = sets.live_out | live;
                let grown = sets.live_in | (live - sets.written);
                if core::mem::replace(&mut sets.live_in, grown) != grown {
                    self.worklist.push(pred);
                }
            }
        }
        crosses
    }

    /// What is live at the top of `block`.
    pub fn live_in(&self, block: Block) -> Set {
        self.blocks[block.index()].live_in
    }

    /// What is live at the end of `block`.
    pub fn live_out(&self, block: Block) -> Set {
        self.blocks[block.index()].live_out
    }
}
