//! The part of a flat list that belongs to one block or instruction.

use std::ops::{Index, IndexMut, Range};

/// A range of positions in a list. Unlike a [`Range`], it is `Copy` and has C's layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct IndexRange {
    start: u32,
    end: u32,
}

impl IndexRange {
    /// The first position.
    pub fn start(self) -> usize {
        self.start as usize
    }

    /// The position after the last.
    pub fn end(self) -> usize {
        self.end as usize
    }

    /// The positions.
    pub fn indices(self) -> Range<usize> {
        self.start()..self.end()
    }
}

impl From<Range<usize>> for IndexRange {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

impl<T> Index<IndexRange> for Vec<T> {
    type Output = [T];

    fn index(&self, range: IndexRange) -> &[T] {
        &self[range.indices()]
    }
}

impl<T> IndexMut<IndexRange> for Vec<T> {
    fn index_mut(&mut self, range: IndexRange) -> &mut [T] {
        &mut self[range.indices()]
    }
}
