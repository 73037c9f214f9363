//! Tells the system's unwinder about a function, so that panics and backtraces pass through it.

use regsplit_emit::Code;

#[cfg(unix)]
unsafe extern "C" {
    fn __register_frame(entry: *const u8);
    fn __deregister_frame(entry: *const u8);
}

/// A function's call frame information, which is registered for as long as this lives.
#[derive(Debug)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) struct UnwindInfo {
    section: Vec<u8>,
    /// libunwind wants the function's own entry. libgcc reads on from there, to the section's end.
    entry: usize,
}

impl UnwindInfo {
    /// # Safety
    /// `code` must lie at `address` while this lives, and be able to run natively.
    pub(crate) unsafe fn register(code: &Code, address: u64) -> Self {
        let (section, entry) = code.eh_frame(address);
        // SAFETY: the section is well formed, and stays where it is until it is deregistered.
        #[cfg(unix)]
        unsafe {
            __register_frame(section[entry..].as_ptr());
        }
        Self { section, entry }
    }
}

#[cfg(unix)]
impl Drop for UnwindInfo {
    fn drop(&mut self) {
        // SAFETY: this is what was registered.
        unsafe { __deregister_frame(self.section[self.entry..].as_ptr()) };
    }
}
