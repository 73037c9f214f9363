//! How often each block runs.

mod guess;
mod probabilities;

use alloc::vec::Vec;

use cranelift_entity::EntityRef;

use self::guess::Guesses;
use super::{DepthFirst, Loops};
use crate::{Block, Function};

/// Block frequencies relative to the entry's, between [`Frequencies::MIN`] and
/// [`Frequencies::MAX`].
#[derive(Clone, Debug, Default)]
pub struct Frequencies {
    by_block: Vec<f32>,
    guesses: Guesses,
}

impl Frequencies {
    /// The lowest frequency. It is not zero, so that no code is free.
    pub const MIN: f32 = 1.0 / (1u32 << 20) as f32;
    /// The highest frequency, at which deeper loops saturate.
    pub const MAX: f32 = (1u64 << 32) as f32;

    /// Takes the frequencies that `function` states, or else guesses them from its loops, branches
    /// and cold marks.
    pub fn compute(&mut self, function: &Function, order: &DepthFirst, loops: &Loops) {
        if !self.take_stated(function) {
            self.by_block.extend(self.guesses.shares(function, order, loops));
            self.scale(function, loops);
        }
    }

    /// Like [`Frequencies::compute`], but quicker: a guess takes no account of branches.
    pub fn compute_roughly(&mut self, function: &Function, loops: &Loops) {
        if !self.take_stated(function) {
            self.by_block.resize(function.block_count(), 1.0);
            self.scale(function, loops);
        }
    }

    fn scale(&mut self, function: &Function, loops: &Loops) {
        guess::scale(function, loops, &mut self.by_block);
        self.by_block.iter_mut().for_each(|frequency| *frequency = clamp(*frequency));
    }

    /// Starts over with the frequencies that `function` states, and says whether it states any.
    fn take_stated(&mut self, function: &Function) -> bool {
        self.by_block.clear();
        let Some(entry) = function.frequency(Block::ENTRY) else { return false };
        let entry = if entry > 0.0 { entry } else { 1.0 };
        let stated = function.blocks().filter_map(|block| function.frequency(block));
        self.by_block.extend(stated.map(|frequency| clamp(frequency / entry)));
        true
    }

    /// How often `block` runs for each run of the entry.
    #[inline]
    pub fn get(&self, block: Block) -> f32 {
        self.by_block[block.index()]
    }
}

fn clamp(frequency: f32) -> f32 {
    frequency.clamp(Frequencies::MIN, Frequencies::MAX)
}
