//! The memory of this process, by address.

use std::ops::Range;
use std::slice;

use regsplit_sim::Bus;

/// No system maps the first 64 KiB for a program that does not ask, nor anything past 48 bits. So a
/// null pointer, and the junk of strict mode, are faults that the simulator can report.
const MAPPABLE: Range<u64> = 1 << 16..1 << 48;

pub(crate) struct HostMemory(());

impl HostMemory {
    /// # Safety
    /// Each access through it must be one that native code could soundly make, or else be outside
    /// what can be mapped.
    pub(crate) unsafe fn new() -> Self {
        Self(())
    }
}

impl Bus for HostMemory {
    fn read(&self, address: u64, len: usize) -> Option<&[u8]> {
        // SAFETY: as whoever made this has promised.
        MAPPABLE.contains(&address).then(|| unsafe { slice::from_raw_parts(address as _, len) })
    }

    fn write(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        // SAFETY: likewise.
        MAPPABLE.contains(&address).then(|| unsafe { slice::from_raw_parts_mut(address as _, len) })
    }
}
