//! Doubly linked lists of indices.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::{PackedOption, ReservedValue};

/// The first and the last item of a list; or an item's neighbours, before and after.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ends<T: ReservedValue> {
    front: PackedOption<T>,
    back: PackedOption<T>,
}

impl<T: ReservedValue> Default for Ends<T> {
    fn default() -> Self {
        Self { front: None.into(), back: None.into() }
    }
}

impl<T: ReservedValue> Ends<T> {
    pub(super) fn first(self) -> Option<T> {
        self.front.expand()
    }

    pub(super) fn last(self) -> Option<T> {
        self.back.expand()
    }
}

/// The links of any number of lists, each of which keeps its own [`Ends`].
#[derive(Clone, Debug)]
pub(super) struct Chain<T: EntityRef + ReservedValue> {
    neighbours: Vec<Ends<T>>,
}

impl<T: EntityRef + ReservedValue> Chain<T> {
    pub(super) fn with_capacity(items: usize) -> Self {
        Self { neighbours: Vec::with_capacity(items) }
    }

    /// Adds the item with the next number, which is in no list yet.
    pub(super) fn add_item(&mut self) {
        self.neighbours.push(Ends::default());
    }

    /// Adds the item with the next number at the end of `list`.
    #[inline]
    pub(super) fn push(&mut self, list: &mut Ends<T>) -> T {
        let (item, prev) = (T::new(self.neighbours.len()), list.last());
        self.neighbours.push(Ends { front: prev.into(), back: None.into() });
        *prev.map_or(&mut list.front, |prev| &mut self.neighbours[prev.index()].back) = item.into();
        list.back = item.into();
        item
    }

    pub(super) fn prev(&self, item: T) -> Option<T> {
        self.neighbours.get(item.index())?.first()
    }

    pub(super) fn next(&self, item: T) -> Option<T> {
        self.neighbours.get(item.index())?.last()
    }

    pub(super) fn iter(&self, list: Ends<T>) -> impl Iterator<Item = T> + Clone {
        core::iter::successors(list.first(), |&item| self.next(item))
    }

    /// Puts `item`, which is in no list, in front of `next`, or else at the end.
    #[inline]
    pub(super) fn insert(&mut self, list: &mut Ends<T>, item: T, next: Option<T>) {
        let prev = next.map_or(list.last(), |next| self.prev(next));
        self.join(list, prev, Some(item));
        self.join(list, Some(item), next);
    }

    pub(super) fn remove(&mut self, list: &mut Ends<T>, item: T) {
        let old = core::mem::take(&mut self.neighbours[item.index()]);
        self.join(list, old.first(), old.last());
    }

    #[inline]
    fn join(&mut self, list: &mut Ends<T>, prev: Option<T>, next: Option<T>) {
        *prev.map_or(&mut list.front, |prev| &mut self.neighbours[prev.index()].back) = next.into();
        *next.map_or(&mut list.back, |next| &mut self.neighbours[next.index()].front) = prev.into();
    }
}
