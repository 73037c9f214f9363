//! A sparse bit set of blocks.
//!
//! It is written by hand, since with `bitvec` the whole allocator executes 9% more instructions.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;

const WORD: usize = u64::BITS as usize;

/// A set of blocks that is emptied, in either order, in about the time that it took to fill.
#[derive(Clone, Debug, Default)]
pub struct BlockSet {
    words: Vec<u64>,
    /// A bit for each word that may not be zero.
    summary: Vec<u64>,
    /// The words before the first and after the last are zero.
    first: usize,
    last: usize,
}

impl BlockSet {
    /// Empties the set, and makes room for `block_count` blocks.
    #[inline]
    pub fn reset(&mut self, block_count: usize) {
        if self.words.len() * WORD < block_count {
            self.words.resize(block_count.div_ceil(WORD), 0);
            self.summary.resize(self.words.len().div_ceil(WORD), 0);
        }
        while let Some(word) = self.words.get_mut(self.first) {
            *word = 0;
            self.pass_first();
        }
    }

    /// Adds `block`.
    #[inline]
    pub fn insert(&mut self, block: Block) {
        self.add(block.index() / WORD, 1 << (block.index() % WORD));
    }

    /// Adds the blocks with these numbers.
    #[inline]
    pub fn insert_range(&mut self, mut blocks: Range<usize>) {
        while !blocks.is_empty() {
            let (word, bit) = (blocks.start / WORD, blocks.start % WORD);
            let count = blocks.len().min(WORD - bit);
            self.add(word, !0 >> (WORD - count) << bit);
            blocks.start += count;
        }
    }

    /// Whether the set has `block`.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.words[block.index() / WORD] >> (block.index() % WORD) & 1 != 0
    }

    /// Takes out the first block.
    #[inline(always)]
    pub fn pop_first(&mut self) -> Option<Block> {
        loop {
            let word = self.words.get_mut(self.first)?;
            if *word != 0 {
                let bit = word.trailing_zeros() as usize;
                *word &= *word - 1;
                return Some(Block::new(self.first * WORD + bit));
            }
            self.pass_first();
        }
    }

    /// Takes out the last block.
    #[inline(always)]
    pub fn pop_last(&mut self) -> Option<Block> {
        loop {
            let word = self.words.get_mut(self.last)?;
            if let Some(bit) = word.checked_ilog2() {
                *word ^= 1 << bit;
                return Some(Block::new(self.last * WORD + bit as usize));
            } else if self.first > self.last {
                return None;
            }
            self.pass_last();
        }
    }

    /// Goes on from the first word, which is zero.
    fn pass_first(&mut self) {
        self.summary[self.first / WORD] &= !(1 << (self.first % WORD));
        let group = (self.first / WORD..self.last / WORD + 1).find(|&it| self.summary[it] != 0);
        (self.first, self.last) = group.map_or((usize::MAX, 0), |group| {
            (group * WORD + self.summary[group].trailing_zeros() as usize, self.last)
        });
    }

    /// Goes back from the last word, which is zero.
    fn pass_last(&mut self) {
        self.summary[self.last / WORD] &= !(1 << (self.last % WORD));
        let group = (self.first / WORD..self.last / WORD + 1).rfind(|&it| self.summary[it] != 0);
        (self.first, self.last) = group.map_or((usize::MAX, 0), |group| {
            (self.first, group * WORD + self.summary[group].ilog2() as usize)
        });
    }

    #[inline]
    fn add(&mut self, word: usize, bits: u64) {
        self.words[word] |= bits;
        self.summary[word / WORD] |= 1 << (word % WORD);
        (self.first, self.last) = (self.first.min(word), self.last.max(word));
    }
}
