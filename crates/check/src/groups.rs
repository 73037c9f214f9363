//! Many short lists in one array.

use alloc::{vec, vec::Vec};

/// Lists addressed by number.
pub(crate) struct Groups<T> {
    items: Vec<T>,
    bounds: Vec<usize>,
}

impl<T: Copy> Groups<T> {
    /// Sorts `(list, item)` pairs into `count` lists, stably.
    pub(crate) fn new(count: usize, pairs: &[(usize, T)]) -> Self {
        let mut bounds = vec![0; count + 1];
        pairs.iter().for_each(|pair| bounds[pair.0] += 1);
        let mut total = 0;
        for bound in &mut bounds {
            total += *bound;
            *bound = total;
        }
        let mut items = Vec::from_iter(pairs.iter().map(|pair| pair.1));
        for &(list, item) in pairs.iter().rev() {
            bounds[list] -= 1;
            items[bounds[list]] = item;
        }
        Self { items, bounds }
    }

    #[inline]
    pub(crate) fn get(&self, list: usize) -> &[T] {
        &self.items[self.bounds[list]..self.bounds[list + 1]]
    }
}
