//! Typed indices into a function's tables.

use cranelift_entity::entity_impl;

/// A basic block. Blocks are numbered in layout order, and block 0 is the entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

impl Block {
    /// The block where execution starts.
    pub const ENTRY: Self = Self(0);
}

/// An instruction of a flat function, numbered in layout order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// A virtual register. It may be defined once, as in SSA form, or many times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// A stack slot that holds one register's worth of data.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpillSlot(u32);
entity_impl!(SpillSlot, "slot");

/// Consecutive instructions, which can be iterated from either end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstRange {
    start: u32,
    end: u32,
}

impl InstRange {
    /// The instructions from `start` up to, but without, `end`.
    #[inline]
    pub fn new(start: Inst, end: Inst) -> Self {
        Self { start: start.0, end: end.0 }
    }

    /// The first instruction.
    #[inline]
    pub fn start(self) -> Inst {
        Inst(self.start)
    }

    /// The instruction after the last.
    #[inline]
    pub fn end(self) -> Inst {
        Inst(self.end)
    }

    /// Whether `inst` is in the range.
    #[inline]
    pub fn contains(self, inst: Inst) -> bool {
        (self.start..self.end).contains(&inst.0)
    }

    /// The instructions in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Inst> + ExactSizeIterator + Clone {
        (self.start..self.end).map(Inst)
    }
}
