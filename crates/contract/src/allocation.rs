//! The allocator's answer.

use alloc::vec::Vec;
use core::fmt;

use cranelift_entity::PrimaryMap;

use crate::limits::MAX_REMAT_INPUTS;
use crate::{Function, Inst, InstRange, PReg, SpillSlot};

/// A register, a spill slot, or nowhere, in 32 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(u32);

impl Location {
    /// The location of the operands of a deleted instruction.
    pub const NONE: Self = Self(u32::MAX);
    const FIRST_SLOT: u32 = PReg::COUNT as u32;

    /// The register, if it is one.
    #[inline]
    pub fn reg(self) -> Option<PReg> {
        let bank = *crate::Bank::ALL.get(self.0 as usize / PReg::PER_BANK)?;
        Some(PReg::new(bank, (self.0 as usize % PReg::PER_BANK) as u8))
    }

    /// The spill slot, if it is one.
    #[inline]
    pub fn slot(self) -> Option<SpillSlot> {
        let is_slot = (Self::FIRST_SLOT..u32::MAX).contains(&self.0);
        is_slot.then(|| SpillSlot::from_u32(self.0 - Self::FIRST_SLOT))
    }

    /// A dense index for tables: the registers come first, and then the slots.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<PReg> for Location {
    #[inline]
    fn from(reg: PReg) -> Self {
        Self(reg.index() as u32)
    }
}

impl From<SpillSlot> for Location {
    #[inline]
    fn from(slot: SpillSlot) -> Self {
        Self(slot.as_u32().saturating_add(Self::FIRST_SLOT))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.reg(), self.slot()) {
            (Some(reg), _) => write!(f, "{reg}"),
            (_, Some(slot)) => write!(f, "{slot}"),
            _ => f.write_str("none"),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What an inserted instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    /// A register move, a spill or a reload of one register; never from memory to memory, and never
    /// between banks. Tuples move lane by lane.
    Move {
        /// The source.
        from: Location,
        /// The destination. In a register, what lies above the moved bytes is lost.
        to: Location,
        /// How many low bytes to move. A slot may be larger.
        bytes: u16,
    },
    /// Rematerialises an instruction that has a [`Remat`](crate::Remat).
    Remat {
        /// The instruction.
        inst: Inst,
        /// The register for its result.
        to: PReg,
        /// The registers for its inputs, in operand order.
        inputs: [Option<PReg>; MAX_REMAT_INPUTS],
    },
}

/// An inserted instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The instruction that it goes in front of, in the same block. That one may be deleted.
    pub before: Inst,
    /// What it does.
    pub kind: EditKind,
}

/// A spill slot's place in the spill area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotInfo {
    /// Bytes from the start of the area; a multiple of the size.
    pub offset: u32,
    /// The size, a power of two.
    pub bytes: u16,
}

/// Where a [`DebugValue`](crate::DebugValue) can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugRange {
    /// The label of the request.
    pub label: u32,
    /// The instructions before whose edits the value is there.
    pub insts: InstRange,
    /// Where it is; for a tuple, its first lane.
    pub location: Location,
}

/// Where every operand of a [`Function`] goes, and the code to insert and to delete.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// One location for each of [`Function::all_operands`].
    pub locations: Vec<Location>,
    /// The inserted instructions, in the order in which they appear.
    pub edits: Vec<Edit>,
    /// The instructions to delete, ascending: all copies, and definitions that are only ever
    /// rematerialised.
    pub deleted: Vec<Inst>,
    /// The spill slots. No two overlap.
    pub slots: PrimaryMap<SpillSlot, SlotInfo>,
    /// The answers to the function's debug values, by label and then by position.
    pub debug_ranges: Vec<DebugRange>,
}

impl Allocation {
    /// The locations of the operands of `inst`.
    #[inline]
    pub fn locations_of(&self, function: &Function, inst: Inst) -> &[Location] {
        &self.locations[function.operand_range(inst)]
    }

    /// The edits in front of `inst`, found by binary search.
    pub fn edits_before(&self, inst: Inst) -> &[Edit] {
        let rest = &self.edits[self.edits.partition_point(|edit| edit.before < inst)..];
        &rest[..rest.partition_point(|edit| edit.before == inst)]
    }

    /// Whether `inst` is deleted, found by binary search.
    pub fn is_deleted(&self, inst: Inst) -> bool {
        self.deleted.binary_search(&inst).is_ok()
    }

    /// The size of the spill area in bytes.
    pub fn spill_bytes(&self) -> u32 {
        let ends = self.slots.values().map(|slot| slot.offset.saturating_add(slot.bytes.into()));
        ends.max().unwrap_or(0)
    }

    /// Empties the allocation and keeps its memory.
    pub fn clear(&mut self) {
        self.locations.clear();
        self.edits.clear();
        self.deleted.clear();
        self.slots.clear();
        self.debug_ranges.clear();
    }
}
