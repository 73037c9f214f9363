//! Physical and virtual registers.

use core::fmt;

/// A group of registers that shares none with the other groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum RegClass {
    /// General-purpose registers.
    Int = 0,
    /// Floating-point registers, and vector registers where the two are the same.
    Float = 1,
    /// Vector registers, where they are separate.
    Vector = 2,
}

impl RegClass {
    pub(crate) const ALL: [Self; 3] = [Self::Int, Self::Float, Self::Vector];

    /// Decodes the low two bits. The fourth pattern has no meaning, and reads as the third.
    #[inline]
    pub(crate) const fn from_low_bits(bits: u32) -> Self {
        match bits & 3 {
            0 => Self::Int,
            1 => Self::Float,
            _ => Self::Vector,
        }
    }

    pub(crate) const fn suffix(self) -> char {
        ['i', 'f', 'v'][self as usize]
    }
}

/// A physical register: a class, and a number below 64 within it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PReg {
    bits: u8,
}

impl PReg {
    /// The width of a register's number.
    pub const MAX_BITS: usize = 6;
    /// The largest register number.
    pub const MAX: usize = 63;
    /// The length of a table that [`PReg::index`] can index.
    pub const NUM_INDEX: usize = 256;
    /// The index of [`PReg::invalid`].
    pub const INVALID: u8 = 63;

    /// Register `hw_enc` of `class`.
    #[inline]
    pub const fn new(hw_enc: usize, class: RegClass) -> Self {
        debug_assert!(hw_enc <= Self::MAX, "a class has at most 64 registers");
        Self::from_index(class as usize * (Self::MAX + 1) + hw_enc)
    }

    /// The number within the class.
    #[inline]
    pub const fn hw_enc(self) -> usize {
        self.index() & Self::MAX
    }

    /// The class.
    #[inline]
    pub const fn class(self) -> RegClass {
        RegClass::from_low_bits(self.bits as u32 >> Self::MAX_BITS)
    }

    /// A number that is unique across all classes.
    #[inline]
    pub const fn index(self) -> usize {
        self.bits as usize
    }

    /// The inverse of [`PReg::index`].
    #[inline]
    pub const fn from_index(index: usize) -> Self {
        Self { bits: index as u8 }
    }

    /// A placeholder, which is also integer register 63.
    #[inline]
    pub const fn invalid() -> Self {
        Self { bits: Self::INVALID }
    }

    /// The register, unless it is the placeholder.
    #[inline]
    pub const fn as_valid(self) -> Option<Self> {
        match self.bits {
            Self::INVALID => None,
            _ => Some(self),
        }
    }
}

impl Default for PReg {
    fn default() -> Self {
        Self::invalid()
    }
}

impl fmt::Debug for PReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, class, index) = (self.hw_enc(), self.class(), self.index());
        write!(f, "PReg(hw = {number}, class = {class:?}, index = {index})")
    }
}

impl fmt::Display for PReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{}{}", self.hw_enc(), self.class().suffix())
    }
}

/// A virtual register: an SSA value's number, and its class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct VReg {
    bits: u32,
}

impl VReg {
    /// The width of a virtual register's number.
    pub const MAX_BITS: usize = 30;
    /// The largest number, which marks placeholders.
    pub const MAX: usize = (u32::MAX >> 2) as usize;

    /// Virtual register `virt_reg`, of `class`.
    #[inline]
    pub const fn new(virt_reg: usize, class: RegClass) -> Self {
        debug_assert!(virt_reg <= Self::MAX, "a virtual register's number has 30 bits");
        Self::from_bits(virt_reg as u32 * 4 + class as u32)
    }

    /// The number.
    #[inline]
    pub const fn vreg(self) -> usize {
        self.bits() / 4
    }

    /// The class.
    #[inline]
    pub const fn class(self) -> RegClass {
        RegClass::from_low_bits(self.bits)
    }

    /// A placeholder.
    #[inline]
    pub const fn invalid() -> Self {
        Self::new(Self::MAX, RegClass::Int)
    }

    /// The encoding: the number above two bits of class.
    #[inline]
    pub const fn bits(self) -> usize {
        self.bits as usize
    }

    /// The inverse of [`VReg::bits`].
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self { bits }
    }
}

impl From<u32> for VReg {
    #[inline]
    fn from(bits: u32) -> Self {
        Self::from_bits(bits)
    }
}

impl fmt::Debug for VReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VReg(vreg = {}, class = {:?})", self.vreg(), self.class())
    }
}

impl fmt::Display for VReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.vreg())
    }
}
