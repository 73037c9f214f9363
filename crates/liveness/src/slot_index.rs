//! Program points. The type has LLVM's name for them, `SlotIndex`; it has nothing to do with spill
//! slots.

use core::fmt;

use regsplit_contract::Inst;

/// One of the four points that each instruction has.
///
/// ```text
///        results       params      reloads,
///        arrive        arrive      arguments    a copy instruction
///   ... Late | Entry   |   Gap     |   Early    |   Late | Entry ...
/// ```
///
/// Inserted code runs at the boundaries between points: all copies at one boundary read the point
/// before it and write the point after it, in parallel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointKind {
    /// After the previous instruction's results have been moved out of fixed registers. In a
    /// block's first instruction, the state that all edges into the block agree on.
    Entry,
    /// Between the copies that follow the previous instruction and those that precede this one.
    Gap,
    /// The instruction reads, and an early definition starts.
    Early,
    /// The instruction writes and clobbers, and a late read ends.
    Late,
}

/// A point, and also the boundary at its start. Indices never change while a function is allocated.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotIndex(u32);

impl SlotIndex {
    /// The number of points in each instruction.
    pub const PER_INST: u32 = 4;
    /// A position after every function's end.
    pub const MAX: Self = Self(u32::MAX);

    /// The point of `inst` at `kind`.
    #[inline]
    pub fn new(inst: Inst, kind: PointKind) -> Self {
        Self(inst.as_u32() * Self::PER_INST + kind as u32)
    }

    /// The [`PointKind::Entry`] point of `inst`.
    #[inline]
    pub fn entry(inst: Inst) -> Self {
        Self::new(inst, PointKind::Entry)
    }

    /// The [`PointKind::Gap`] point of `inst`.
    #[inline]
    pub fn gap(inst: Inst) -> Self {
        Self::new(inst, PointKind::Gap)
    }

    /// The [`PointKind::Early`] point of `inst`.
    #[inline]
    pub fn early(inst: Inst) -> Self {
        Self::new(inst, PointKind::Early)
    }

    /// The [`PointKind::Late`] point of `inst`.
    #[inline]
    pub fn late(inst: Inst) -> Self {
        Self::new(inst, PointKind::Late)
    }

    /// The boundary after `inst`.
    #[inline]
    pub fn after(inst: Inst) -> Self {
        Self::late(inst).next()
    }

    /// The instruction that the point belongs to.
    #[inline]
    pub fn inst(self) -> Inst {
        Inst::from_u32(self.0 / Self::PER_INST)
    }

    /// Which of the instruction's points this is.
    #[inline]
    pub fn kind(self) -> PointKind {
        [PointKind::Entry, PointKind::Gap, PointKind::Early, PointKind::Late]
            [(self.0 % Self::PER_INST) as usize]
    }

    /// The following point.
    #[inline]
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// The preceding point. The first point has none, and gives itself.
    #[inline]
    #[must_use]
    pub fn prev(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    /// The point that has `index` others before it.
    #[inline]
    pub fn from_u32(index: u32) -> Self {
        Self(index)
    }

    /// The number of points before this one.
    #[inline]
    pub fn as_u32(self) -> u32 {
        self.0
    }
}

/// Prints the instruction's number and a letter: `e`ntry, `g`ap, `r`ead or `w`rite.
impl fmt::Display for SlotIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0 / Self::PER_INST, ['e', 'g', 'r', 'w'][self.kind() as usize])
    }
}

impl fmt::Debug for SlotIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
