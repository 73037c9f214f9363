//! What instructions do to memory, as far as the proof of a rematerialised load needs to know.

use crate::Operand;

/// The piece of memory that an access stays in. The numbers are the client's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Whatever a pointer can reach.
    #[default]
    Unknown,
    /// One object, which a pointer may reach too.
    Shared(u32),
    /// One object that no pointer reaches.
    Private(u32),
    /// Memory that does not change while the function runs.
    Constant,
}

/// The very bytes that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    /// The position of the operand that holds the base address; `None` for the object's start.
    pub base: Option<u8>,
    /// Bytes from the base.
    pub offset: i32,
    /// The size.
    pub bytes: u8,
}

/// The memory that an access may touch. The default is all that a pointer can reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Footprint {
    /// What it stays in.
    pub storage: Storage,
    /// Its alias region. Different regions never overlap.
    pub region: Option<u32>,
    /// Its bytes, if they are known.
    pub extent: Option<Extent>,
}

impl Footprint {
    /// Whether this access may touch a byte that `other` does. Each comes with the operands of its
    /// instruction, and a base that both read is taken to be the same address in both.
    pub fn may_overlap(&self, operands: &[Operand], other: &Self, others: &[Operand]) -> bool {
        let is_same_object = match (self.storage, other.storage) {
            (Storage::Unknown, Storage::Unknown | Storage::Shared(_))
            | (Storage::Shared(_), Storage::Unknown) => false,
            (a, b) if a == b && a != Storage::Constant => true,
            _ => return false,
        };
        if self.region.zip(other.region).is_some_and(|(a, b)| a != b) {
            return false;
        }
        let Some((a, b)) = self.extent.zip(other.extent) else { return true };
        let value = |operands: &[Operand], position: u8| {
            operands.get(usize::from(position)).filter(|op| op.access().reads())?.value()
        };
        let is_same_base = match (a.base, b.base) {
            (None, None) => is_same_object,
            (Some(a), Some(b)) => value(operands, a).is_some_and(|a| value(others, b) == Some(a)),
            _ => false,
        };
        let distance = i64::from(b.offset) - i64::from(a.offset);
        !is_same_base || (distance < a.bytes.into() && -distance < b.bytes.into())
    }
}

/// What an instruction does to memory.
///
/// A function needs these only if a [`Remat`](crate::Remat) rematerialises a load. It then has one
/// for that load, and one for every instruction that writes. The checker proves from them that
/// nothing is overwritten between the load and its rematerialisation, whatever the remat says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryEffect {
    /// It reads.
    Read {
        /// What it reads.
        footprint: Footprint,
        /// Whether the address may be bad. The load then runs where it stands, even if its result
        /// is only ever rematerialised.
        may_fault: bool,
    },
    /// It may write.
    Write(Footprint),
}

/// One half of a load-linked and store-conditional pair, such as AArch64's `ldxr` and `stxr`.
///
/// Any access to memory between the two may make the store fail for ever. So on every path from a
/// load to a store, the allocator inserts only moves between registers. A path ends at another
/// exclusive instruction, and at a call: an instruction with [`Clobbers`](crate::Clobbers).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exclusive {
    /// The load.
    Load,
    /// The store.
    Store,
}
