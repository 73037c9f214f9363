//! Pages from the system.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::{io, ptr};

/// Zeroed pages, which cannot be touched until they are filled.
#[derive(Debug)]
pub(super) struct Mapping {
    start: *mut c_void,
    len: usize,
}

impl Mapping {
    pub(super) fn new(len: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new mapping, at an address that the system chooses, aliases nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            Err(io::Error::last_os_error())
        } else {
            Ok(Self { start, len })
        }
    }

    pub(super) fn address(&self) -> usize {
        self.start as usize
    }

    /// Puts `bytes` at the start of `pages`, which lie in the mapping, and then protects them.
    pub(super) fn fill(
        &self,
        pages: Range<usize>,
        bytes: &[u8],
        protection: c_int,
    ) -> io::Result<()> {
        assert!(self.address() <= pages.start && pages.end <= self.address() + self.len);
        assert!(bytes.len() <= pages.len());
        let start = self.start.with_addr(pages.start);
        // SAFETY: the pages are this mapping's, and nothing holds a reference into them.
        let protect = |protection| match unsafe { libc::mprotect(start, pages.len(), protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        protect(libc::PROT_READ | libc::PROT_WRITE)?;
        // SAFETY: the pages are writable now, and have room for the bytes.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), start.cast(), bytes.len()) };
        protect(protection)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's, and their code runs only while it is borrowed.
        unsafe { libc::munmap(self.start, self.len) };
    }
}
