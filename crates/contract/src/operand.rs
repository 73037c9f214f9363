//! How an instruction uses a value or a register.

use core::fmt;

use crate::{PReg, RegClass, Value};

/// What an instruction does with an operand, and when.
///
/// An instruction has an early and a late half. Two operands may share a register if they occupy
/// different halves, or if both only read the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Read in the early half: a result may take its register.
    Read,
    /// Read in both halves: it shares with no result, and avoids the clobbers.
    LateRead,
    /// Written in the late half.
    Def,
    /// Written in the early half and kept through the late one: an early clobber, or a temporary.
    EarlyDef,
    /// Read early and written late in one place. A write to part of a value that keeps the rest
    /// is one of these.
    Modify,
    /// Needs a register of its own in the early half, whose contents do not matter.
    Undef,
}

impl Access {
    /// Every access, in the order of their discriminants.
    pub const ALL: [Self; 6] =
        [Self::Read, Self::LateRead, Self::Def, Self::EarlyDef, Self::Modify, Self::Undef];

    /// Whether the operand's earlier contents matter.
    #[inline]
    pub const fn reads(self) -> bool {
        matches!(self, Self::Read | Self::LateRead | Self::Modify)
    }

    /// Whether the operand gets new contents.
    #[inline]
    pub const fn writes(self) -> bool {
        matches!(self, Self::Def | Self::EarlyDef | Self::Modify)
    }

    /// Whether the operand occupies its place in the early half.
    #[inline]
    pub const fn is_early(self) -> bool {
        !matches!(self, Self::Def)
    }

    /// Whether the operand occupies its place in the late half.
    #[inline]
    pub const fn is_late(self) -> bool {
        !matches!(self, Self::Read | Self::Undef)
    }
}

/// Prints the word of `.rir`.
impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::LateRead => "late",
            Self::Def => "def",
            Self::EarlyDef => "early",
            Self::Modify => "modify",
            Self::Undef => "undef",
        })
    }
}

/// Where an operand may be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// An allocatable register of the value's class.
    Reg,
    /// An allocatable register of this class instead, which has the shape of the value's.
    Class(RegClass),
    /// This register, allocatable or not. For a tuple it holds the first lane.
    Fixed(PReg),
    /// For an [`Access::Def`]: the register of the operand at this position. That operand is an
    /// [`Access::Read`] of the same shape in a register, fixed or not, and no other is tied to it.
    Tied(u8),
    /// A register of the value's class, or a spill slot. Not for tuples.
    Any,
    /// A spill slot. Not for tuples.
    Stack,
    /// Wherever the value happens to be, a register of its class or a spill slot, for a table that
    /// the runtime reads. It keeps the value alive, but attracts no register. Only for an operand
    /// that reads, and not for tuples.
    State,
    /// Likewise, but in a spill slot, where the runtime can find it during a call. Not on a
    /// terminator.
    StackState,
}

impl Constraint {
    /// Whether it is [`Constraint::State`] or [`Constraint::StackState`].
    #[inline]
    pub const fn is_state(self) -> bool {
        matches!(self, Self::State | Self::StackState)
    }
}

/// The consecutive lanes of a tuple that an operand touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lanes {
    /// The first lane touched.
    pub first: u8,
    /// How many are touched.
    pub count: u8,
}

/// One use of a value, or of a physical register, by an instruction.
///
/// The allocator places whole values. Reading the low bytes of a register, such as `w3` of `x3`, is
/// a plain read. Writing them is a definition if the rest becomes zero or does not matter, and a
/// modification if it is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The value's number, or [`NO_VALUE`].
    value: u32,
    constraint: Constraint,
    access: Access,
    /// The first lane in the high nibble and the count in the low one; 0 for the whole value.
    lanes: u8,
}

const NO_VALUE: u32 = u32::MAX;

impl Operand {
    /// An operand on the whole of `value`.
    #[inline]
    pub fn new(value: Value, access: Access, constraint: Constraint) -> Self {
        Self { value: value.as_u32(), constraint, access, lanes: 0 }
    }

    /// Reads `value` from a register.
    #[inline]
    pub fn read(value: Value) -> Self {
        Self::new(value, Access::Read, Constraint::Reg)
    }

    /// Defines `value` in a register.
    #[inline]
    pub fn def(value: Value) -> Self {
        Self::new(value, Access::Def, Constraint::Reg)
    }

    /// Updates `value` in a register.
    #[inline]
    pub fn modify(value: Value) -> Self {
        Self::new(value, Access::Modify, Constraint::Reg)
    }

    /// Names `reg` itself. The allocator keeps out of it from each write, or from the function's
    /// entry, to the reads that this reaches. A clobber counts as a write.
    #[inline]
    pub const fn physical(reg: PReg, access: Access) -> Self {
        Self { value: NO_VALUE, constraint: Constraint::Fixed(reg), access, lanes: 0 }
    }

    /// The same operand under another constraint.
    #[inline]
    #[must_use]
    pub const fn with_constraint(self, constraint: Constraint) -> Self {
        Self { constraint, ..self }
    }

    /// The same operand on another value.
    #[inline]
    #[must_use]
    pub fn with_value(self, value: Value) -> Self {
        Self { value: value.as_u32(), ..self }
    }

    /// The same operand, fixed in `reg`.
    #[inline]
    #[must_use]
    pub fn fixed(self, reg: PReg) -> Self {
        self.with_constraint(Constraint::Fixed(reg))
    }

    /// The same operand on some lanes only. Its location is still that of the whole tuple.
    /// A definition leaves the other lanes undefined, and a modification keeps them.
    #[inline]
    #[must_use]
    pub fn with_lanes(self, lanes: Lanes) -> Self {
        // Counts that do not fit become ones that the validator refuses.
        let count = if lanes.count == 0 { 15 } else { lanes.count.min(15) };
        Self { lanes: lanes.first.min(15) << 4 | count, ..self }
    }

    /// The value, or `None` for a physical register, which [`Operand::constraint`] then names.
    #[inline]
    pub fn value(self) -> Option<Value> {
        (self.value != NO_VALUE).then(|| Value::from_u32(self.value))
    }

    /// The number of its value; for a physical register, one that no value has.
    #[inline]
    pub fn value_index(&self) -> usize {
        self.value as usize
    }

    /// What the instruction does with it.
    #[inline]
    pub fn access(self) -> Access {
        self.access
    }

    /// Where it may be placed.
    #[inline]
    pub fn constraint(self) -> Constraint {
        self.constraint
    }

    /// The lanes touched, or `None` for the whole value.
    #[inline]
    pub fn lanes(self) -> Option<Lanes> {
        (self.lanes != 0).then_some(Lanes { first: self.lanes >> 4, count: self.lanes & 15 })
    }
}
