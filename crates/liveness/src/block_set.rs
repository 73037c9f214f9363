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
    /// A bit for each word that is not zero.
    summary: Vec<u64>,
    /// The summary is zero outside these positions.
    used: Range<usize>,
}

impl BlockSet {
    /// Empties the set, and makes room for `block_count` blocks.
    #[inline]
    pub fn reset(&mut self, block_count: usize) {
        while let Some(word) = self.first_word() {
            self.remove(word, !0);
        }
        if self.words.len() * WORD < block_count {
            self.words.resize(block_count.div_ceil(WORD), 0);
            self.summary.resize(self.words.len().div_ceil(WORD), 0);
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
    #[inline]
    pub fn pop_first(&mut self) -> Option<Block> {
        let word = self.first_word()?;
        let bit = self.words[word].trailing_zeros() as usize;
        self.remove(word, 1 << bit);
        Some(Block::new(word * WORD + bit))
    }

    /// Takes out the last block.
    #[inline]
    pub fn pop_last(&mut self) -> Option<Block> {
        while self.summary[self.used.clone().next_back()?] == 0 {
            self.used.end -= 1;
        }
        let word = (self.used.end - 1) * WORD + self.summary[self.used.end - 1].ilog2() as usize;
        let bit = self.words[word].ilog2() as usize;
        self.remove(word, 1 << bit);
        Some(Block::new(word * WORD + bit))
    }

    #[inline]
    fn first_word(&mut self) -> Option<usize> {
        while self.summary[self.used.clone().next()?] == 0 {
            self.used.start += 1;
        }
        Some(self.used.start * WORD + self.summary[self.used.start].trailing_zeros() as usize)
    }

    #[inline]
    fn add(&mut self, word: usize, bits: u64) {
        if self.words[word] == 0 {
            let group = word / WORD;
            self.summary[group] |= 1 << (word % WORD);
            let Range { start, end } =
                if self.used.is_empty() { group..group } else { self.used.clone() };
            self.used = start.min(group)..end.max(group + 1);
        }
        self.words[word] |= bits;
    }

    #[inline]
    fn remove(&mut self, word: usize, bits: u64) {
        self.words[word] &= !bits;
        if self.words[word] == 0 {
            self.summary[word / WORD] &= !(1 << (word % WORD));
        }
    }
}
