//! The instructions or the blocks of a body, which its clones share until they change one.
//!
//! Compiling works on a clone of the module's body, and changes little. Items are kept in chunks, so
//! that growing moves none of them.

use alloc::{sync::Arc, vec::Vec};
use core::mem;
use core::ops::{Index, IndexMut};

/// The items in the first chunk; each further one has twice as many. With fewer, a small function
/// spends its time allocating; with more, a module of tiny ones wastes memory.
const FIRST_CHUNK: usize = 32;
/// The most items in a chunk. Fewer take more allocations, and more leave more room unused.
const MAX_CHUNK: usize = 128;

#[derive(Clone, Debug)]
pub(super) struct Store<T> {
    shared: Arc<[Vec<T>]>,
    /// The new items, and the copies of shared ones that were changed.
    own: Vec<Vec<T>>,
    /// Where each item is, in `shared` followed by `own`, as if every chunk had [`MAX_CHUNK`].
    places: Vec<u32>,
}

impl<T: Clone> Store<T> {
    pub(super) fn with_capacity(items: usize) -> Self {
        Self { shared: Arc::default(), own: Vec::new(), places: Vec::with_capacity(items) }
    }

    /// Lets later clones share what it has now, unless it shares something already.
    pub(super) fn share(&mut self) {
        if self.shared.is_empty() {
            self.shared = mem::take(&mut self.own).into();
        }
    }

    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    /// Adds what `make` gives. That is called once there is room, so it can write straight into it.
    #[inline]
    pub(super) fn push_with(&mut self, make: impl FnOnce() -> T) {
        let place = self.append(make);
        self.places.push(place);
    }

    #[inline]
    fn append(&mut self, make: impl FnOnce() -> T) -> u32 {
        loop {
            let chunks = self.shared.len() + self.own.len();
            match self.own.last_mut() {
                Some(chunk) if chunk.len() != chunk.capacity() && chunk.len() < MAX_CHUNK => {
                    chunk.push(make());
                    return ((chunks - 1) * MAX_CHUNK + chunk.len() - 1) as u32;
                }
                _ => self.add_chunk(),
            }
        }
    }

    #[cold]
    fn add_chunk(&mut self) {
        let items = self.own.last().map_or(0, |last| 2 * last.len());
        self.own.push(Vec::with_capacity(items.clamp(FIRST_CHUNK, MAX_CHUNK)));
    }

    /// The chunk of item `index`, and its position in that.
    #[inline]
    fn locate(&self, index: usize) -> (usize, usize) {
        let place = self.places[index] as usize;
        (place / MAX_CHUNK, place % MAX_CHUNK)
    }

    #[inline(never)]
    fn unshare(&mut self, index: usize) {
        let copy = self[index].clone();
        self.places[index] = self.append(|| copy);
    }
}

impl<T: Clone> Index<usize> for Store<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        let (chunk, position) = self.locate(index);
        &self.shared.get(chunk).unwrap_or_else(|| &self.own[chunk - self.shared.len()])[position]
    }
}

impl<T: Clone> IndexMut<usize> for Store<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        if self.locate(index).0 < self.shared.len() {
            self.unshare(index);
        }
        let (chunk, position) = self.locate(index);
        &mut self.own[chunk - self.shared.len()][position]
    }
}
