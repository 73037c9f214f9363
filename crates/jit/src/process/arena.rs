//! The memory of a code cache: code that is changed while it runs, and variables within its reach.
//!
//! | Host | Code is written |
//! |---|---|
//! | Linux | Through a second mapping of the same pages, which is not executable |
//! | macOS on AArch64 | In a `MAP_JIT` mapping, which the writing thread alone sees as writable |
//! | Any other, which only simulates | In place, on the heap |

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use self::system::Pages;
use super::icache;

#[derive(Debug)]
pub(crate) struct Arena {
    pages: Pages,
    pub(crate) code: Range<u64>,
    pub(crate) variables: Range<u64>,
    is_native: bool,
}

impl Arena {
    /// The largest page of any host, which sizes are rounded up to.
    const PAGE: usize = 1 << 16;

    /// Reserves zeroed memory, which costs nothing until it is touched.
    pub(crate) fn new(
        code_bytes: usize,
        variable_bytes: usize,
        is_native: bool,
    ) -> io::Result<Self> {
        let sizes = [code_bytes, variable_bytes].map(|it| it.max(1).next_multiple_of(Self::PAGE));
        let pages = Pages::new(sizes, is_native)?;
        let [code, variables] = pages.starts().map(|start| start as u64);
        let variables = variables..variables + variable_bytes as u64;
        Ok(Self { pages, code: code..code + code_bytes as u64, variables, is_native })
    }

    /// Runs `write` on a writable pointer to the `len` bytes at `address`.
    fn with_bytes(&self, address: u64, len: usize, write: impl FnOnce(*mut u8)) {
        let holds =
            |range: &Range<u64>| range.start <= address && address + len as u64 <= range.end;
        if holds(&self.code) {
            self.pages
                .with_code(|start| write(start.wrapping_add((address - self.code.start) as _)));
        } else {
            assert!(holds(&self.variables), "{address:#x} is not in the arena");
            write(address as *mut u8);
        }
    }

    /// # Safety
    /// No other thread may use those bytes.
    pub(crate) unsafe fn write(&self, address: u64, bytes: &[u8]) {
        // SAFETY: there is room for them.
        let copy =
            |to: *mut u8| unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.with_bytes(address, bytes.len(), copy);
    }

    /// # Safety
    /// No other thread may use those bytes.
    pub(crate) unsafe fn clear(&self, address: u64, len: usize) {
        // SAFETY: there is room for them.
        self.with_bytes(address, len, |to| unsafe { to.write_bytes(0, len) });
    }

    /// Replaces the instruction at `address` in one step.
    pub(crate) fn store_word(&self, address: u64, word: u32) {
        assert!(address.is_multiple_of(4));
        // SAFETY: the place is aligned, and other threads only read it whole.
        let store =
            |to: *mut u8| unsafe { AtomicU32::from_ptr(to.cast()) }.store(word, Ordering::Release);
        self.with_bytes(address, 4, store);
    }

    /// Replaces the literal at `address` in one step.
    pub(crate) fn store_literal(&self, address: u64, bits: u64) {
        assert!(address.is_multiple_of(8));
        // SAFETY: the place is aligned, and other threads only read it whole.
        let store =
            |to: *mut u8| unsafe { AtomicU64::from_ptr(to.cast()) }.store(bits, Ordering::SeqCst);
        self.with_bytes(address, 8, store);
    }

    /// The instruction at `address`, if that is aligned and in the arena's code.
    #[inline]
    pub(crate) fn word(&self, address: u64) -> Option<u32> {
        let is_code = address.is_multiple_of(4) && self.code.contains(&address);
        // SAFETY: the pages are readable, which is enough for a relaxed load.
        is_code.then(|| unsafe { &*(address as *const AtomicU32) }.load(Ordering::Relaxed))
    }

    /// Makes every thread see the instructions that were written in `range`.
    pub(crate) fn publish(&self, range: Range<u64>) -> io::Result<()> {
        assert!(self.code.start <= range.start && range.end <= self.code.end);
        if !self.is_native {
            return Ok(());
        }
        let range = range.start as usize..range.end as usize;
        self.pages.note_change(range.clone())?;
        // SAFETY: the arena's code is readable.
        unsafe { icache::flush_instructions(range) }
    }
}

#[cfg(any(target_os = "linux", all(target_os = "macos", target_arch = "aarch64")))]
mod mapping {
    use std::ffi::c_int;
    use std::io;

    /// Pages that go back to the system when this is dropped.
    #[derive(Debug)]
    pub(super) struct Mapping {
        pub(super) start: usize,
        len: usize,
    }

    /// # Safety
    /// With `MAP_FIXED`, the pages at `place` must be the caller's to replace.
    pub(super) unsafe fn map(
        place: usize,
        len: usize,
        protection: c_int,
        (flags, file): (c_int, c_int),
        offset: usize,
    ) -> io::Result<usize> {
        // SAFETY: as the caller promises.
        match unsafe { libc::mmap(place as _, len, protection, flags, file, offset as _) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(start as usize),
        }
    }

    impl Mapping {
        /// New pages, at `hint` if that is free.
        pub(super) fn new(
            hint: usize,
            len: usize,
            protection: c_int,
            source: (c_int, c_int),
        ) -> io::Result<Self> {
            assert_eq!(source.0 & libc::MAP_FIXED, 0);
            // SAFETY: the system chooses pages that are free.
            Ok(Self { start: unsafe { map(hint, len, protection, source, 0) }?, len })
        }
    }

    impl Drop for Mapping {
        fn drop(&mut self) {
            // SAFETY: the pages are this mapping's.
            unsafe { libc::munmap(self.start as _, self.len) };
        }
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io;
    use std::ops::Range;
    use std::os::fd::{AsRawFd, FromRawFd};

    use libc::{MAP_ANON, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};
    use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};

    use super::mapping::{Mapping, map};

    #[derive(Debug)]
    pub(super) struct Pages {
        /// The code and then the variables.
        whole: Mapping,
        code_bytes: usize,
        alias: Mapping,
        file: File,
    }

    impl Pages {
        pub(super) fn new(
            [code_bytes, variable_bytes]: [usize; 2],
            is_native: bool,
        ) -> io::Result<Self> {
            // SAFETY: the name is a C string, and the descriptor is new.
            let file = match unsafe { libc::memfd_create(c"regsplit".as_ptr(), libc::MFD_CLOEXEC) }
            {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => unsafe { File::from_raw_fd(descriptor) },
            };
            file.set_len(code_bytes as u64)?;
            let (writable, descriptor) = (PROT_READ | PROT_WRITE, file.as_raw_fd());
            let private = (MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1);
            let whole = Mapping::new(0, code_bytes + variable_bytes, writable, private)?;
            let protection = if is_native { PROT_READ | PROT_EXEC } else { PROT_READ };
            // SAFETY: these pages were just mapped.
            unsafe {
                map(whole.start, code_bytes, protection, (MAP_SHARED | MAP_FIXED, descriptor), 0)
            }?;
            let alias = Mapping::new(0, code_bytes, writable, (MAP_SHARED, descriptor))?;
            Ok(Self { whole, code_bytes, alias, file })
        }

        pub(super) fn starts(&self) -> [usize; 2] {
            [self.whole.start, self.whole.start + self.code_bytes]
        }

        pub(super) fn with_code(&self, write: impl FnOnce(*mut u8)) {
            write(self.alias.start as *mut u8);
        }

        /// Maps the pages of `code` over themselves, which running threads do not notice. qemu before
        /// 8.1 ignores cache maintenance, and drops its translations only for this.
        pub(super) fn note_change(&self, code: Range<usize>) -> io::Result<()> {
            // SAFETY: the pages are the arena's, and keep their contents and their protection.
            unsafe {
                let start = code.start & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
                let source = (MAP_SHARED | MAP_FIXED, self.file.as_raw_fd());
                let offset = start - self.whole.start;
                map(start, code.end - start, PROT_READ | PROT_EXEC, source, offset).map(drop)
            }
        }
    }
}

#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod system {
    use std::io;
    use std::ops::Range;

    use libc::{MAP_ANON, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

    use super::mapping::Mapping;

    #[derive(Debug)]
    pub(super) struct Pages([Mapping; 2]);

    impl Pages {
        pub(super) fn new([code_bytes, variable_bytes]: [usize; 2], _: bool) -> io::Result<Self> {
            let (writable, flags) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON);
            let code = Mapping::new(0, code_bytes, writable | PROT_EXEC, (flags | MAP_JIT, -1))?;
            let variables =
                Mapping::new(code.start + code_bytes, variable_bytes, writable, (flags, -1))?;
            Ok(Self([code, variables]))
        }

        pub(super) fn starts(&self) -> [usize; 2] {
            self.0.each_ref().map(|mapping| mapping.start)
        }

        pub(super) fn with_code(&self, write: impl FnOnce(*mut u8)) {
            // SAFETY: this concerns only this thread, which runs no compiled code in between.
            unsafe { libc::pthread_jit_write_protect_np(0) };
            write(self.0[0].start as *mut u8);
            // SAFETY: likewise.
            unsafe { libc::pthread_jit_write_protect_np(1) };
        }

        pub(super) fn note_change(&self, _: Range<usize>) -> io::Result<()> {
            Ok(())
        }
    }
}

#[cfg(not(any(target_os = "linux", all(target_os = "macos", target_arch = "aarch64"))))]
mod system {
    use std::io;
    use std::ops::Range;

    #[derive(Debug)]
    pub(super) struct Pages {
        /// It is only ever reached by address.
        _memory: Vec<u8>,
        starts: [usize; 2],
    }

    impl Pages {
        pub(super) fn new([code_bytes, variable_bytes]: [usize; 2], _: bool) -> io::Result<Self> {
            let mut memory = vec![0; code_bytes + variable_bytes + 16];
            let start = (memory.as_mut_ptr() as usize).next_multiple_of(16);
            Ok(Self { _memory: memory, starts: [start, start + code_bytes] })
        }

        pub(super) fn starts(&self) -> [usize; 2] {
            self.starts
        }

        pub(super) fn with_code(&self, write: impl FnOnce(*mut u8)) {
            write(self.starts[0] as *mut u8);
        }

        pub(super) fn note_change(&self, _: Range<usize>) -> io::Result<()> {
            Ok(())
        }
    }
}
