//! The instructions of a body, which its clones share until they change one.
//!
//! Compiling works on a clone of the module's body, and changes few instructions.

use alloc::{sync::Arc, vec::Vec};
use core::ops::{Index, IndexMut};

use super::InstData;

#[derive(Clone, Debug)]
pub(super) struct InstStore {
    shared: Arc<Vec<InstData>>,
    /// The new instructions, and the copies of shared ones that were changed.
    own: Vec<InstData>,
    /// Where each instruction is, in `shared` followed by `own`.
    places: Vec<u32>,
}

impl InstStore {
    pub(super) fn with_capacity(insts: usize) -> Self {
        let (own, places) = (Vec::with_capacity(insts), Vec::with_capacity(insts));
        Self { shared: Arc::default(), own, places }
    }

    /// Lets later clones share what it has now, unless it shares something already.
    pub(super) fn share(&mut self) {
        if self.shared.is_empty() {
            self.shared = core::mem::take(&mut self.own).into();
        }
    }

    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    #[inline]
    pub(super) fn push(&mut self, data: InstData) {
        self.own.push(data);
        self.places.push((self.shared.len() + self.own.len() - 1) as u32);
    }

    /// Whether `test` holds of an instruction as it is, or as it was while shared.
    pub(super) fn any(&self, test: impl Fn(&InstData) -> bool) -> bool {
        self.shared.iter().any(&test) || self.own.iter().any(&test)
    }
}

impl Index<usize> for InstStore {
    type Output = InstData;

    #[inline]
    fn index(&self, index: usize) -> &InstData {
        let place = self.places[index] as usize;
        self.shared.get(place).unwrap_or_else(|| &self.own[place - self.shared.len()])
    }
}

impl IndexMut<usize> for InstStore {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut InstData {
        let place = &mut self.places[index];
        if let Some(original) = self.shared.get(*place as usize) {
            *place = (self.shared.len() + self.own.len()) as u32;
            self.own.push(original.clone());
        }
        &mut self.own[*place as usize - self.shared.len()]
    }
}
