//! AArch64 fetches instructions through a cache that stores do not update.

use std::io;
use std::ops::Range;

/// Makes every thread see the instructions that were written at these addresses.
///
/// # Safety
/// They must be readable.
pub(crate) unsafe fn flush_instructions(addresses: Range<usize>) -> io::Result<()> {
    // SAFETY: as the caller promises.
    unsafe { flush(addresses) };
    flush_pipelines()
}

/// Invalidating the cache does not reach what another core has fetched already. This has each core
/// that runs a thread of the process execute an instruction barrier.
#[cfg(target_os = "linux")]
fn flush_pipelines() -> io::Result<()> {
    // Registering again costs next to nothing.
    let commands = [
        libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
        libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
    ];
    // SAFETY: these commands take no pointer.
    let run =
        |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    if commands.into_iter().all(run) { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// `sys_icache_invalidate` is all that macOS offers.
#[cfg(not(target_os = "linux"))]
fn flush_pipelines() -> io::Result<()> {
    Ok(())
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
