//! AArch64 fetches instructions through a cache that stores do not update.

use std::ops::Range;

/// Makes the processor see the instructions that were written at these addresses.
///
/// # Safety
/// They must be readable.
pub(super) unsafe fn flush_instructions(addresses: Range<usize>) {
    // SAFETY: as the caller promises.
    unsafe { flush(addresses) }
}

#[cfg(all(target_arch = "aarch64", target_os = "macos"))]
unsafe fn flush(addresses: Range<usize>) {
    unsafe extern "C" {
        fn sys_icache_invalidate(start: *mut std::ffi::c_void, len: usize);
    }
    // SAFETY: the addresses are readable.
    unsafe { sys_icache_invalidate(addresses.start as *mut _, addresses.len()) }
}

#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
unsafe fn flush(addresses: Range<usize>) {
    use std::arch::asm;

    // SAFETY: Linux lets programs read the cache type, and clean the lines that they can read.
    unsafe {
        let cache_type: usize;
        asm!("mrs {}, ctr_el0", out(reg) cache_type, options(nomem, nostack));
        // Each field is the logarithm of the smallest line, in words.
        let lines = |field: usize| {
            let bytes = 4 << (cache_type >> field & 0xf);
            (addresses.start & !(bytes - 1)..addresses.end).step_by(bytes)
        };
        lines(16).for_each(|line| asm!("dc cvau, {}", in(reg) line, options(nostack)));
        asm!("dsb ish", options(nostack));
        lines(0).for_each(|line| asm!("ic ivau, {}", in(reg) line, options(nostack)));
        asm!("dsb ish", "isb", options(nostack));
    }
}

/// Other hosts never run the code.
#[cfg(not(all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos"))))]
unsafe fn flush(_: Range<usize>) {}
