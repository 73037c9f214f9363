//! The places that an operand can get.

use core::fmt;

use super::PReg;

/// A position in the spill area, in the units of
/// [`Function::spillslot_size`](crate::Function::spillslot_size).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SpillSlot {
    bits: u32,
}

impl SpillSlot {
    /// The largest position.
    pub const MAX: usize = 0xff_ffff;

    /// The slot at position `slot`.
    #[inline]
    pub fn new(slot: usize) -> Self {
        debug_assert!(slot <= Self::MAX, "a spill slot's position has 24 bits");
        Self { bits: slot as u32 }
    }

    /// The position.
    #[inline]
    pub fn index(self) -> usize {
        self.bits as usize & Self::MAX
    }

    /// The slot `offset` positions further on.
    #[inline]
    pub fn plus(self, offset: usize) -> Self {
        Self::new(self.index() + offset)
    }

    /// A placeholder.
    #[inline]
    pub fn invalid() -> Self {
        Self { bits: u32::MAX }
    }

    /// Whether it is the placeholder.
    #[inline]
    pub fn is_invalid(self) -> bool {
        self.bits == u32::MAX
    }

    /// Whether it is not the placeholder.
    #[inline]
    pub fn is_valid(self) -> bool {
        !self.is_invalid()
    }
}

impl fmt::Display for SpillSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stack{}", self.index())
    }
}

/// What sort of place an [`Allocation`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(u8)]
pub enum AllocationKind {
    /// Nowhere.
    None = 0,
    /// A register, or a fixed stack slot.
    Reg = 1,
    /// A spill slot.
    Stack = 2,
}

/// A register, a spill slot, or nowhere.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Allocation {
    /// The kind in the top three bits, and the index in the low 28.
    bits: u32,
}

const KIND_AT: u32 = 29;
const INDEX_MASK: u32 = 0xfff_ffff;

impl Allocation {
    #[inline]
    fn of_kind(kind: AllocationKind, index: usize) -> Self {
        Self::from_bits((kind as u32) << KIND_AT | index as u32)
    }

    /// Nowhere.
    #[inline]
    pub fn none() -> Allocation {
        Self::of_kind(AllocationKind::None, 0)
    }

    /// In `preg`.
    #[inline]
    pub fn reg(preg: PReg) -> Allocation {
        Self::of_kind(AllocationKind::Reg, preg.index())
    }

    /// In `slot`.
    #[inline]
    pub fn stack(slot: SpillSlot) -> Allocation {
        Self::of_kind(AllocationKind::Stack, slot.index())
    }

    /// The sort of place.
    #[inline]
    pub fn kind(self) -> AllocationKind {
        match self.bits >> KIND_AT {
            1 => AllocationKind::Reg,
            2 => AllocationKind::Stack,
            _ => AllocationKind::None,
        }
    }

    /// Whether it is nowhere.
    #[inline]
    pub fn is_none(self) -> bool {
        self.kind() == AllocationKind::None
    }

    /// Whether it is somewhere.
    #[inline]
    pub fn is_some(self) -> bool {
        !self.is_none()
    }

    /// Whether it is a register.
    #[inline]
    pub fn is_reg(self) -> bool {
        self.kind() == AllocationKind::Reg
    }

    /// Whether it is a spill slot.
    #[inline]
    pub fn is_stack(self) -> bool {
        self.kind() == AllocationKind::Stack
    }

    /// The register's or the slot's index.
    #[inline]
    pub fn index(self) -> usize {
        (self.bits & INDEX_MASK) as usize
    }

    /// The register, if it is one.
    #[inline]
    pub fn as_reg(self) -> Option<PReg> {
        self.is_reg().then(|| PReg::from_index(self.index()))
    }

    /// The spill slot, if it is one.
    #[inline]
    pub fn as_stack(self) -> Option<SpillSlot> {
        self.is_stack().then_some(SpillSlot { bits: self.bits & INDEX_MASK })
    }

    /// The encoding.
    #[inline]
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The inverse of [`Allocation::bits`].
    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        Self { bits }
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_reg(), self.as_stack()) {
            (Some(reg), _) => write!(f, "{reg}"),
            (_, Some(slot)) => write!(f, "{slot}"),
            _ => f.write_str("none"),
        }
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
