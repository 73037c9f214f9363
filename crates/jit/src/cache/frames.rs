//! The frames of compiled functions that wait for the host.

use std::convert::Infallible;
use std::iter::successors;
use std::sync::Arc;

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::sites::{CodeSite, Frame, Memory};

use super::CachedFunction;
use super::shared::Shared;

/// The stack of a suspended thread. Only a [`Suspended`] leads here, whose maker vouches for it.
struct Stack;

impl Memory for Stack {
    type Error = Infallible;

    fn load(&self, address: u64) -> Result<u64, Infallible> {
        // SAFETY: it is an aligned word of a frame that is waiting.
        Ok(unsafe { (address as *const u64).read() })
    }

    fn store(&mut self, address: u64, bits: u64) -> Result<(), Infallible> {
        // SAFETY: likewise.
        unsafe { (address as *mut u64).write(bits) };
        Ok(())
    }
}

fn sure<T>(Ok(value): Result<T, Infallible>) -> T {
    value
}

/// The place at which compiled code has passed control to the host. [`CodeCache::frames`] lists the
/// functions that wait there.
///
/// [`CodeCache::frames`]: super::CodeCache::frames
#[derive(Clone, Copy, Debug)]
pub struct Suspended(Frame);

impl Suspended {
    /// The place of a side exit.
    ///
    /// # Safety
    /// `saved` must be the argument of an exit stub's handler. Neither this nor its frames may be
    /// used once the handler has returned, and what is written to them must keep the code sound.
    pub unsafe fn at_exit(saved: u64) -> Self {
        Self(sure(Frame::of_exit(saved, &Stack)))
    }

    /// The place of a call through a runtime entry.
    ///
    /// # Safety
    /// `record` must be the last argument of the entry's host function. The rest is as for
    /// [`Suspended::at_exit`].
    pub unsafe fn at_call(record: u64) -> Self {
        Self(sure(Frame::of_call(record, &Stack)))
    }

    /// What `reg` held at the side exit; of a vector, the low half. It is how a handler finds what
    /// the runtime keeps in a pinned register.
    ///
    /// # Panics
    /// If this is no side exit.
    pub fn register(self, reg: PReg) -> u64 {
        sure(self.0.register(reg, &Stack))
    }

    /// Sets a pinned register, or after a guard one that carries a result.
    ///
    /// # Panics
    /// If this is no side exit.
    pub fn set_register(self, reg: PReg, bits: u64) {
        sure(self.0.set_register(reg, &mut Stack, bits));
    }

    /// Sets the integer that the function returns after a guard.
    ///
    /// # Panics
    /// If this is no side exit.
    pub fn set_result(self, bits: u64) {
        sure(self.0.set_result(&mut Stack, bits));
    }

    pub(super) fn frames(self, cache: Arc<Shared>) -> impl Iterator<Item = ActiveFrame> {
        let active = move |frame: Frame| {
            let call = frame.return_address().wrapping_sub(4);
            Some(ActiveFrame { function: CachedFunction::find(&cache, call)?, frame })
        };
        successors(active(self.0), move |callee| {
            active(sure(Frame::of_call(callee.frame.frame_pointer(), &Stack)))
        })
    }
}

/// A compiled function that is waiting in a call or at a side exit.
#[derive(Clone, Debug)]
pub struct ActiveFrame {
    function: CachedFunction,
    frame: Frame,
}

impl ActiveFrame {
    /// The function.
    pub fn function(&self) -> &CachedFunction {
        &self.function
    }

    /// The frame itself, for the addresses of its values.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The call or the side exit; `None` for a call that has no tag, state or stack map.
    pub fn site(&self) -> Option<&CodeSite> {
        let offset = self.frame.return_address() - self.function.address();
        self.function.sites().returning_to(offset as u32)
    }

    /// The tag of that.
    pub fn tag(&self) -> Option<u64> {
        self.site()?.tag
    }

    /// Its state values. Of a vector, that is the low half.
    pub fn state(&self) -> Vec<u64> {
        self.site().map_or_else(Vec::new, |site| sure(self.frame.state(site, &Stack)))
    }

    /// Replaces each of its live references by what `forward` makes of it, and moves each derived
    /// pointer along.
    pub fn relocate(&self, mut forward: impl FnMut(u64) -> u64) {
        if let Some(site) = self.site() {
            sure(self.frame.relocate(site, &mut Stack, |_, old| Ok(forward(old))));
        }
    }
}
