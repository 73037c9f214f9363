//! A sparse set of indices. The published crate exports it; the allocator does not use it.

use alloc::collections::BTreeSet;
use core::fmt;

/// A set of indices of any size.
#[derive(Clone, Default)]
pub struct IndexSet {
    members: BTreeSet<usize>,
}

impl IndexSet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `idx` if `val` is true, and else takes it out.
    pub fn set(&mut self, idx: usize, val: bool) {
        if val {
            self.members.insert(idx);
        } else {
            self.members.remove(&idx);
        }
    }

    /// Makes this a copy of `other`.
    pub fn assign(&mut self, other: &Self) {
        self.members.clone_from(&other.members);
    }

    /// Whether `idx` is in the set.
    pub fn get(&self, idx: usize) -> bool {
        self.members.contains(&idx)
    }

    /// Adds the indices of `other`, and returns whether any was new.
    pub fn union_with(&mut self, other: &Self) -> bool {
        let before = self.members.len();
        self.members.extend(&other.members);
        self.members.len() != before
    }

    /// The indices in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.members.iter().copied()
    }
}

impl fmt::Debug for IndexSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// The positions of the set bits of a word, in ascending order.
#[derive(Clone, Debug)]
pub struct SetBitsIter(u64);

impl Iterator for SetBitsIter {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let position = self.0.trailing_zeros() as usize;
        self.0 &= self.0.checked_sub(1)?;
        Some(position)
    }
}
