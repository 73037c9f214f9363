//! Epoch-based reclamation: tells when every call that was in progress at some moment has returned.
//!
//! A call counts itself in the epoch that it starts in. The epoch advances only when no call of the
//! one before is left, so two counters do, and what was retired two epochs ago is out of use.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

#[derive(Debug, Default)]
pub(super) struct Epochs {
    current: AtomicU64,
    calls: [AtomicUsize; 2],
}

/// While this lives, the cache frees nothing that is dropped or patched out after it was made.
#[derive(Debug)]
#[must_use]
pub struct Entered<'a>(&'a AtomicUsize);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Epochs {
    pub(super) fn current(&self) -> u64 {
        self.current.load(SeqCst)
    }

    fn calls_of(&self, epoch: u64) -> &AtomicUsize {
        &self.calls[epoch as usize % 2]
    }

    pub(super) fn enter(&self) -> Entered<'_> {
        loop {
            let epoch = self.current();
            self.calls_of(epoch).fetch_add(1, SeqCst);
            let entered = Entered(self.calls_of(epoch));
            if self.current() == epoch {
                return entered;
            }
        }
    }

    /// Whether all calls that had started by `epoch` have returned. One thread asks at a time.
    pub(super) fn is_over(&self, epoch: u64) -> bool {
        while self.current() < epoch + 2 {
            if self.calls_of(self.current() + 1).load(SeqCst) != 0 {
                return false;
            }
            self.current.fetch_add(1, SeqCst);
        }
        true
    }
}
