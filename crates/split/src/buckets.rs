//! Items sorted into a few numbered groups.

use alloc::vec::Vec;

/// Collects items in any order of groups, and then serves each group in the order of collection.
#[derive(Clone, Debug)]
pub(crate) struct Buckets<T> {
    collected: Vec<(u32, T)>,
    sorted: Vec<T>,
    bounds: Vec<u32>,
}

impl<T> Default for Buckets<T> {
    fn default() -> Self {
        Self { collected: Vec::new(), sorted: Vec::new(), bounds: Vec::new() }
    }
}

impl<T: Copy> Buckets<T> {
    #[inline]
    pub(crate) fn push(&mut self, group: usize, item: T) {
        self.collected.push((group as u32, item));
    }

    /// Sorts what was pushed since the last call into `count` groups.
    pub(crate) fn sort(&mut self, count: usize) {
        self.bounds.clear();
        self.bounds.resize(count + 2, 0);
        // Every item is overwritten, so the old ones need not be cleared.
        if let Some(&(_, filler)) = self.collected.get(self.sorted.len()) {
            self.sorted.resize(self.collected.len(), filler);
        }
        self.collected.iter().for_each(|&(group, _)| self.bounds[group as usize + 2] += 1);
        for group in 2..count + 2 {
            self.bounds[group] += self.bounds[group - 1];
        }
        for (group, item) in self.collected.drain(..) {
            let next = &mut self.bounds[group as usize + 1];
            self.sorted[*next as usize] = item;
            *next += 1;
        }
    }

    #[inline]
    pub(crate) fn get(&mut self, group: usize) -> &mut [T] {
        &mut self.sorted[self.bounds[group] as usize..self.bounds[group + 1] as usize]
    }
}
