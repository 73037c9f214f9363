//! Many short lists in one array.

use alloc::vec::Vec;
use core::ops::Range;

/// Lists that are appended one after another, and then addressed by number.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lists<T> {
    items: Vec<T>,
    /// List `n` is `items[bounds[n]..bounds[n + 1]]`. Empty until a list is closed.
    bounds: Vec<u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), bounds: Vec::new() }
    }
}

impl<T> Lists<T> {
    pub(crate) fn clear(&mut self) {
        self.items.clear();
        self.bounds.clear();
    }

    /// Adds to the list that is still open.
    #[inline]
    pub(crate) fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
    }

    /// Adds one item to the list that is still open.
    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        self.items.push(item);
    }

    /// The list that is still open.
    #[inline]
    pub(crate) fn open(&mut self) -> &mut [T] {
        &mut self.items[self.bounds.last().map_or(0, |&end| end as usize)..]
    }

    /// Empties the list that is still open.
    pub(crate) fn discard_open(&mut self) {
        self.items.truncate(self.bounds.last().map_or(0, |&end| end as usize));
    }

    /// Ends the open list.
    #[inline]
    pub(crate) fn close(&mut self) {
        if self.bounds.is_empty() {
            self.bounds.push(0);
        }
        self.bounds.push(self.items.len() as u32);
    }

    /// Whether every item is in a closed list.
    pub(crate) fn is_closed(&self) -> bool {
        self.bounds.last().map_or(0, |&end| end as usize) == self.items.len()
    }

    /// The number of closed lists.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    #[inline]
    pub(crate) fn range(&self, list: usize) -> Range<usize> {
        self.bounds[list] as usize..self.bounds[list + 1] as usize
    }

    /// Where the items of these consecutive `lists` lie.
    #[inline]
    pub(crate) fn span(&self, lists: Range<usize>) -> Range<usize> {
        self.bounds[lists.start] as usize..self.bounds[lists.end] as usize
    }

    /// Where each closed list starts.
    #[inline]
    pub(crate) fn starts(&self) -> &[u32] {
        &self.bounds[..self.len()]
    }

    /// The length of each closed list.
    #[inline]
    pub(crate) fn lengths(&self) -> impl Iterator<Item = u32> {
        self.bounds.iter().zip(self.bounds.iter().skip(1)).map(|(start, end)| end - start)
    }

    /// The list that holds item number `item`, searching forwards from list `first`.
    #[inline]
    pub(crate) fn holding(&self, item: usize, first: usize) -> usize {
        first + self.bounds[first + 1..].iter().take_while(|&&end| end as usize <= item).count()
    }

    #[inline]
    pub(crate) fn get(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }

    #[inline]
    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }
}

impl<T: Copy> Lists<T> {
    /// Replaces the contents by `count` lists, sorting `(list, item)` pairs into them stably.
    pub(crate) fn group<I>(&mut self, count: usize, filler: T, pairs: impl Fn() -> I)
    where
        I: Iterator<Item = (usize, T)>,
    {
        self.bounds.clear();
        self.bounds.resize(count + 2, 0);
        pairs().for_each(|(list, _)| self.bounds[list + 2] += 1);
        for list in 2..count + 2 {
            self.bounds[list] += self.bounds[list - 1];
        }
        self.items.clear();
        self.items.resize(self.bounds[count + 1] as usize, filler);
        pairs().for_each(|(list, item)| {
            let next = &mut self.bounds[list + 1];
            self.items[*next as usize] = item;
            *next += 1;
        });
        self.bounds.pop();
    }
}
