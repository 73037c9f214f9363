//! The address space.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use crate::{Fault, MapError};

/// The address just above the stack.
pub(crate) const STACK_TOP: u64 = 0x7fff_0000_0000;
/// How far below the stack an access counts as its overflow, in bytes: further than a frame reaches.
const STACK_GUARD: u64 = 1 << 32;
/// The same for a stack on a bus. A large frame is touched page by page, so none jumps over it.
pub(crate) const BUS_STACK_GUARD: u64 = 1 << 16;
/// How many pages remember their region. Too few, and a program's hot pages displace one another.
const HINTS: usize = 256;

/// The bits of an address that select memory. As on Linux and macOS, the top byte is ignored.
const ADDRESS_MASK: u64 = (1 << 56) - 1;

/// What lies outside every region of a [`Memory`]. It is asked once for each access, in order, and
/// gives exactly `len` bytes, or `None` for a bad address.
pub trait Bus {
    /// The bytes to read at `address`.
    fn read(&self, address: u64, len: usize) -> Option<&[u8]>;
    /// The bytes to write at `address`. An atomic instruction reads them first.
    fn write(&mut self, address: u64, len: usize) -> Option<&mut [u8]>;
}

/// What a program may do with a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protection {
    /// Read it.
    ReadOnly,
    /// Read and write it.
    ReadWrite,
    /// Read it and run it.
    Execute,
}

struct Region {
    start: u64,
    bytes: Vec<u8>,
    protection: Protection,
}

impl Region {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    #[inline]
    fn range(&self, address: u64, len: usize) -> Option<Range<usize>> {
        let start = usize::try_from((address & ADDRESS_MASK).wrapping_sub(self.start)).ok()?;
        let end = start.checked_add(len)?;
        (end <= self.bytes.len()).then_some(start..end)
    }
}

/// Regions of bytes at fixed addresses. Their bounds are exact, not rounded to pages, and one
/// access must lie within one region.
pub struct Memory {
    /// In the order of their addresses.
    regions: Vec<Region>,
    /// The last region, or else a part of the bus.
    stack: Range<u64>,
    /// For each page, hashed, the region that was last found in it.
    hints: [Cell<u32>; HINTS],
    bus: Option<Box<dyn Bus>>,
}

impl Memory {
    /// Regions and host functions lie below this address. The stack lies above it.
    pub const LIMIT: u64 = 0x7000_0000_0000;

    pub(crate) fn new(stack_bytes: u32) -> Self {
        let size = u64::from(stack_bytes).next_multiple_of(16);
        let stack = Region {
            start: STACK_TOP - size,
            bytes: vec![0; size as usize],
            protection: Protection::ReadWrite,
        };
        Self { regions: vec![stack], ..Self::without_regions(STACK_TOP - size..STACK_TOP) }
    }

    pub(crate) fn without_regions(stack: Range<u64>) -> Self {
        Self { regions: Vec::new(), stack, hints: [const { Cell::new(0) }; HINTS], bus: None }
    }

    /// Sends the accesses that no region takes to `bus`.
    pub fn attach(&mut self, bus: impl Bus + 'static) {
        self.bus = Some(Box::new(bus));
    }

    /// Makes those accesses faults again.
    pub fn detach(&mut self) {
        self.bus = None;
    }

    /// Where the host finds the byte at `address`. What lies in no region keeps its address.
    pub fn host_address(&mut self, address: u64) -> u64 {
        self.locate(address, 1).map_or(address, |(region, range)| {
            self.regions[region].bytes.as_mut_ptr().wrapping_add(range.start) as u64
        })
    }

    /// The inverse of [`Memory::host_address`].
    pub fn simulated_address(&self, host: u64) -> u64 {
        let within = |region: &Region| {
            let offset = host.wrapping_sub(region.bytes.as_ptr() as u64);
            (offset < region.bytes.len() as u64).then(|| region.start + offset)
        };
        self.regions.iter().find_map(within).unwrap_or(host)
    }

    /// The address just above the stack.
    pub(crate) fn stack_top(&self) -> u64 {
        self.stack.end
    }

    /// The lowest address of the stack.
    pub(crate) fn stack_bottom(&self) -> u64 {
        self.stack.start
    }

    /// The position for a new region of `len` bytes at `address`.
    pub(crate) fn find_room(&self, address: u64, len: usize) -> Result<usize, MapError> {
        let end = address.checked_add(len as u64).filter(|&end| end <= Self::LIMIT);
        let end = end.ok_or(MapError::OutOfRange { address })?;
        let position = self.regions.partition_point(|region| region.end() <= address);
        match self.regions.get(position) {
            Some(next) if next.start < end => Err(MapError::Occupied { address: next.start }),
            _ => Ok(position),
        }
    }

    pub(crate) fn map(
        &mut self,
        start: u64,
        bytes: Vec<u8>,
        protection: Protection,
    ) -> Result<(), MapError> {
        let position = self.find_room(start, bytes.len())?;
        if !bytes.is_empty() {
            self.regions.insert(position, Region { start, bytes, protection });
        }
        Ok(())
    }

    pub(crate) fn unmap(&mut self, start: u64) -> Option<Vec<u8>> {
        let position = self.regions.binary_search_by_key(&start, |region| region.start).ok()?;
        (start < Self::LIMIT).then(|| self.regions.remove(position).bytes)
    }

    /// The `len` bytes at `address`.
    #[inline]
    pub fn read(&self, address: u64, len: usize) -> Result<&[u8], Fault> {
        match self.locate(address, len) {
            Some((region, range)) => Ok(&self.regions[region].bytes[range]),
            None => (self.bus.as_ref())
                .and_then(|bus| bus.read(address & ADDRESS_MASK, len))
                .ok_or_else(|| self.fault(address, len, false)),
        }
    }

    /// The `N` bytes at `address`, as for `u64::from_le_bytes`.
    #[inline]
    pub fn read_array<const N: usize>(&self, address: u64) -> Result<[u8; N], Fault> {
        let mut array = [0; N];
        array.copy_from_slice(self.read(address, N)?);
        Ok(array)
    }

    /// The bytes from `address` up to the next zero, which is left out.
    pub fn read_c_string(&self, address: u64) -> Result<&[u8], Fault> {
        let Some((region, range)) = self.locate(address, 1) else {
            let mut len = 0;
            while self.read(address.wrapping_add(len as u64), 1)? != [0] {
                len += 1;
            }
            return self.read(address, len);
        };
        let rest = &self.regions[region].bytes[range.start..];
        match rest.iter().position(|&byte| byte == 0) {
            Some(len) => Ok(&rest[..len]),
            None => Err(self.fault(address, rest.len() + 1, false)),
        }
    }

    /// Stores `bytes` at `address`, which must be writable.
    #[inline]
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.writable(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    pub(crate) fn writable(&mut self, address: u64, len: usize) -> Result<&mut [u8], Fault> {
        match self.locate(address, len) {
            Some((region, range)) if self.regions[region].protection == Protection::ReadWrite => {
                Ok(&mut self.regions[region].bytes[range])
            }
            Some(_) => Err(self.fault(address, len, true)),
            None => {
                let fault = self.fault(address, len, true);
                self.bus
                    .as_mut()
                    .and_then(|bus| bus.write(address & ADDRESS_MASK, len))
                    .ok_or(fault)
            }
        }
    }

    #[inline]
    fn locate(&self, address: u64, len: usize) -> Option<(usize, Range<usize>)> {
        let hint = &self.hints[(address >> 12 ^ address >> 20 ^ address >> 28) as usize % HINTS];
        let within =
            |position: usize| Some((position, self.regions.get(position)?.range(address, len)?));
        within(hint.get() as usize).or_else(|| {
            hint.set(self.search(address & ADDRESS_MASK));
            within(hint.get() as usize)
        })
    }

    #[inline(never)]
    fn search(&self, address: u64) -> u32 {
        self.regions.partition_point(|region| region.start <= address).saturating_sub(1) as u32
    }

    /// On a bus, other memory may lie close below the stack.
    fn guard_bytes(&self) -> u64 {
        if self.regions.is_empty() { BUS_STACK_GUARD } else { STACK_GUARD }
    }

    #[cold]
    fn fault(&self, address: u64, bytes: usize, write: bool) -> Fault {
        let bottom = self.stack_bottom();
        if (bottom.saturating_sub(self.guard_bytes())..bottom).contains(&address) {
            Fault::StackOverflow
        } else {
            Fault::BadAddress { address, bytes, write }
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let regions = self.regions.iter().map(|it| (it.start..it.end(), it.protection));
        f.debug_map().entries(regions).finish()
    }
}
