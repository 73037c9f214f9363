//! The points at which an interval is read or written, and the copies between intervals.

use cranelift_entity::entity_impl;
use regsplit_contract::{Inst, PReg, RegClass};

use crate::{Interval, SlotIndex, ValueInfo};

/// What a use does to its interval: an [`Access`](regsplit_contract::Access), less the timing that
/// its point has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The value must be there during the point.
    Read,
    /// A new value starts with the point.
    Write,
    /// A new value starts with the point, and holds its place through the next one too.
    EarlyWrite,
    /// The value at the point before is read, and a new one starts in the same place.
    Update,
}

/// Where an operand must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// In a register of its class.
    Reg,
    /// There, or in a spill slot.
    Any,
    /// In a spill slot.
    Stack,
    /// Wherever the interval is anyway. A register gains it nothing.
    State,
    /// In a spill slot. Unlike [`Requirement::Stack`], its interval may have registers elsewhere.
    StackState,
}

/// What kind of use it is: an operand, one side of a copy, or a hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u8)]
pub enum UseKind {
    /// An instruction's operand, which gets the interval's location.
    Operand {
        /// The registers that the operand accepts.
        class: RegClass,
        /// Where it must be.
        requirement: Requirement,
        /// What the instruction does.
        effect: Effect,
        /// The position among all operands of the function.
        index: u32,
    },
    /// A copy into this register at the point's end.
    ToReg(PReg),
    /// A copy out of this register at the point's start.
    FromReg(PReg),
    /// The source of a copy.
    Source(CopyId),
    /// The destination of a copy.
    Dest(CopyId),
    /// The written side of a [`CopyKind::Hint`], whose read side is a [`UseKind::Source`].
    HintDest(CopyId),
    /// A hint for this register, which nothing enforces.
    RegHint(PReg),
    /// The definition of a parameter by [`CopyKind::Argument`]s, at the top of its block.
    Param,
}

/// One read or write of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UsePosition {
    /// Where.
    pub point: SlotIndex,
    /// By whom.
    pub kind: UseKind,
}

impl UsePosition {
    /// What the operand requires, if it is one.
    #[inline]
    pub fn requirement(&self) -> Option<Requirement> {
        match self.kind {
            UseKind::Operand { requirement, .. } => Some(requirement),
            _ => None,
        }
    }

    /// Whether it only has the value's location recorded, for a state table or a stack map.
    #[inline]
    pub fn is_state(&self) -> bool {
        matches!(self.requirement(), Some(Requirement::State | Requirement::StackState))
    }

    /// What it does to the interval.
    #[inline]
    pub fn effect(&self) -> Effect {
        match self.kind {
            UseKind::Operand { effect, .. } => effect,
            UseKind::FromReg(_) | UseKind::Dest(_) | UseKind::Param => Effect::Write,
            UseKind::ToReg(_) | UseKind::Source(_) | UseKind::HintDest(_) | UseKind::RegHint(_) => {
                Effect::Read
            }
        }
    }

    /// Whether a value starts here.
    #[inline]
    pub fn writes(&self) -> bool {
        self.effect() != Effect::Read
    }

    /// The value that starts here, if it [writes](Self::writes).
    #[inline]
    pub(crate) fn written(&self) -> ValueInfo {
        ValueInfo { def: self.point, is_phi: self.kind == UseKind::Param }
    }

    /// The point at which the value is read, if it is.
    #[inline]
    pub fn read_point(&self) -> Option<SlotIndex> {
        match self.effect() {
            Effect::Read => Some(self.point),
            Effect::Update => Some(self.point.prev()),
            Effect::Write | Effect::EarlyWrite => None,
        }
    }

    /// The boundary up to which the use alone keeps the interval live.
    #[inline]
    pub fn end(&self) -> SlotIndex {
        let end = self.point.next();
        if self.effect() == Effect::EarlyWrite { end.next() } else { end }
    }

    /// The order of an interval's uses: by point, and within one the write first.
    #[inline]
    pub fn sort_key(&self) -> u32 {
        self.point.as_u32() << 1 | u32::from(!self.writes())
    }
}

/// A copy between two intervals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CopyId(u32);
entity_impl!(CopyId, "copy");

/// Why a copy exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyKind {
    /// A copy instruction, a block argument or a tie, which coalescing may remove.
    Coalescable,
    /// A block argument that [is no copy yet](crate::Liveness::compute_for_coalescing). Its source is
    /// read at the end of the jump, and its destination has a [`UseKind::Param`].
    Argument {
        /// Whether anybody reads the parameter.
        is_read: bool,
    },
    /// It keeps an interval around one instruction small, and must stay.
    NoCoalesce,
    /// It passes a value between two pieces of one interval.
    Split,
    /// The destination is defined by rematerialising this instruction; the source is not read.
    Remat(Inst),
    /// No copy, but a hint that the destination start this many registers after the source.
    Hint(i8),
    /// Coalescing removed it, with its uses.
    Coalesced,
    /// Nobody reads its destination. Only its source's use remains.
    Dead,
}

/// The two sides of a copy. They follow the copy's uses through coalescing and splitting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyInfo {
    /// The interval that is read.
    pub source: Interval,
    /// The interval that is written.
    pub dest: Interval,
    /// The boundary at which the copy runs.
    pub at: SlotIndex,
    /// Why it exists.
    pub kind: CopyKind,
}
