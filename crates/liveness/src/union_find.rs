//! Disjoint sets.

use alloc::vec::Vec;

/// Disjoint sets of the numbers below some count.
#[derive(Clone, Debug, Default)]
pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    /// Makes each of `count` numbers a set of its own.
    pub fn reset(&mut self, count: usize) {
        self.parents.clear();
        self.parents.extend(0..count as u32);
    }

    /// The representative of the set of `member`.
    #[inline]
    pub fn find(&mut self, mut member: usize) -> usize {
        loop {
            let parent = self.parents[member] as usize;
            if parent == member {
                return member;
            }
            self.parents[member] = self.parents[parent];
            member = parent;
        }
    }

    /// Joins the set of `other` to that of `kept`, whose representative stays.
    #[inline]
    pub fn join(&mut self, kept: usize, other: usize) {
        let (kept, other) = (self.find(kept), self.find(other));
        self.parents[other] = kept as u32;
    }
}
