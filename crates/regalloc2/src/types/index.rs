//! Blocks, instructions, and the points between instructions.

use core::fmt;

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name(pub u32);

        impl $name {
            /// The one at `index`.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// Its position.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// A placeholder.
            #[inline]
            pub fn invalid() -> Self {
                Self(u32::MAX)
            }

            /// Whether it is the placeholder.
            #[inline]
            pub fn is_invalid(self) -> bool {
                self.0 == u32::MAX
            }

            /// Whether it is not the placeholder.
            #[inline]
            pub fn is_valid(self) -> bool {
                !self.is_invalid()
            }

            /// The one after it.
            #[inline]
            pub fn next(self) -> Self {
                Self(self.0 + 1)
            }

            /// The one before it.
            #[inline]
            pub fn prev(self) -> Self {
                Self(self.0 - 1)
            }

            /// Its position, as stored.
            #[inline]
            pub fn raw_u32(self) -> u32 {
                self.0
            }
        }
    };
}

index_type! {
    /// An instruction, numbered from 0.
    Inst
}

index_type! {
    /// A basic block, numbered from 0.
    Block
}

/// Consecutive instructions.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct InstRange(pub(crate) Inst, pub(crate) Inst);

#[expect(clippy::len_without_is_empty, reason = "the interface is regalloc2's")]
impl InstRange {
    /// The instructions from `from` up to, but without, `to`.
    #[inline]
    pub fn new(from: Inst, to: Inst) -> Self {
        Self(from, to)
    }

    /// The first instruction of a range that has one.
    #[inline]
    pub fn first(self) -> Inst {
        self.0
    }

    /// The last instruction of a range that has one.
    #[inline]
    pub fn last(self) -> Inst {
        self.1.prev()
    }

    /// All but the first instruction.
    #[inline]
    pub fn rest(self) -> InstRange {
        Self(self.0.next(), self.1)
    }

    /// The number of instructions.
    #[inline]
    pub fn len(self) -> usize {
        self.1.index().saturating_sub(self.0.index())
    }

    /// The instructions in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Inst> {
        (self.0.0..self.1.0).map(Inst)
    }
}

/// The side of an instruction on which an edit goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(u8)]
pub enum InstPosition {
    /// In front of it.
    Before = 0,
    /// Behind it.
    After = 1,
}

/// The point just before or just after an instruction. Points compare in program order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ProgPoint {
    bits: u32,
}

impl ProgPoint {
    /// The point on side `pos` of `inst`.
    #[inline]
    pub fn new(inst: Inst, pos: InstPosition) -> Self {
        Self::from_index(inst.0.wrapping_mul(2) + pos as u32)
    }

    /// The point before `inst`.
    #[inline]
    pub fn before(inst: Inst) -> Self {
        Self::new(inst, InstPosition::Before)
    }

    /// The point after `inst`.
    #[inline]
    pub fn after(inst: Inst) -> Self {
        Self::new(inst, InstPosition::After)
    }

    /// The instruction.
    #[inline]
    pub fn inst(self) -> Inst {
        if self.bits >= Self::invalid().bits { Inst::invalid() } else { Inst(self.bits / 2) }
    }

    /// The side of the instruction.
    #[inline]
    pub fn pos(self) -> InstPosition {
        if self.bits & 1 == 0 { InstPosition::Before } else { InstPosition::After }
    }

    /// The following point.
    #[inline]
    pub fn next(self) -> ProgPoint {
        Self::from_index(self.bits + 1)
    }

    /// The preceding point.
    #[inline]
    pub fn prev(self) -> ProgPoint {
        Self::from_index(self.bits - 1)
    }

    /// The point's position among all points.
    #[inline]
    pub fn to_index(self) -> u32 {
        self.bits
    }

    /// The inverse of [`ProgPoint::to_index`].
    #[inline]
    pub fn from_index(index: u32) -> Self {
        Self { bits: index }
    }

    /// A placeholder.
    #[inline]
    pub fn invalid() -> Self {
        Self::before(Inst::invalid())
    }
}

impl fmt::Debug for ProgPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "progpoint{}-{}", self.inst().0, ["pre", "post"][self.pos() as usize])
    }
}
