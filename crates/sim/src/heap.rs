//! The heap that strict mode moves at each safepoint.

use regsplit_machine_ir::sites;

use crate::{Fault, MapError, Memory, Protection};

/// The first of the addresses that the heap takes in turn.
const FIRST_ADDRESS: u64 = 0x5000_0000_0000;
/// The distance between them, which is more than a heap has.
const STRIDE: u64 = 1 << 33;
/// How many there are. With too few, a stale pointer would soon be good again.
const ADDRESS_COUNT: u64 = 1021;

impl sites::Memory for Memory {
    type Error = Fault;

    fn load(&self, address: u64) -> Result<u64, Fault> {
        self.read_array(address).map(u64::from_le_bytes)
    }

    fn store(&mut self, address: u64, bits: u64) -> Result<(), Fault> {
        self.write(address, &bits.to_le_bytes())
    }
}

/// Where the heap is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heap {
    pub(crate) address: u64,
    bytes: u64,
}

/// One move of the heap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    from: Heap,
    to: u64,
}

impl Move {
    /// Where `bits` points now, if it pointed into the heap or just past it.
    pub(crate) fn forward(self, bits: u64) -> u64 {
        let offset = bits.wrapping_sub(self.from.address);
        if offset <= self.from.bytes { self.to + offset } else { bits }
    }
}

impl Heap {
    pub(crate) fn map(memory: &mut Memory, bytes: u32) -> Result<Self, MapError> {
        memory.map(FIRST_ADDRESS, vec![0; bytes as usize], Protection::ReadWrite)?;
        Ok(Self { address: FIRST_ADDRESS, bytes: bytes.into() })
    }

    /// Takes the next address, and mends the words of the heap that point into it.
    pub(crate) fn advance(&mut self, memory: &mut Memory) -> Result<Move, Fault> {
        let turn = ((self.address - FIRST_ADDRESS) / STRIDE + 1) % ADDRESS_COUNT;
        let moved = Move { from: *self, to: FIRST_ADDRESS + turn * STRIDE };
        let mut contents = memory.unmap(self.address).unwrap_or_default();
        for word in contents.as_chunks_mut().0 {
            *word = moved.forward(u64::from_le_bytes(*word)).to_le_bytes();
        }
        let mapped = memory.map(moved.to, contents, Protection::ReadWrite);
        mapped.map_err(|error| Fault::Host(format!("the heap cannot move: {error}")))?;
        self.address = moved.to;
        Ok(moved)
    }
}
