//! Turns single moves into edits, and scavenges a register where one edit is not enough.

use alloc::vec::Vec;

use regsplit_contract::limits::MAX_REMAT_INPUTS;
use regsplit_contract::{
    Edit, EditKind, Function, Inst, Location, PReg, RegMask, SlotInfo, SpillSlot,
};
use regsplit_liveness::SlotIndex;

use super::spill_slots::SlotTable;
use crate::interference::{RegMatrix, Shape};
use crate::state::accepted_regs;

/// The registers of a rematerialised instruction's inputs.
pub(super) type Inputs = [Option<PReg>; MAX_REMAT_INPUTS];

/// Where a move gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    At(Location),
    Remat(Inst, Inputs),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) from: Source,
    pub(super) to: Location,
    pub(super) bytes: u16,
}

/// Writes single moves as edits, finding temporaries for those that no instruction can make.
pub(super) struct EditWriter<'a> {
    function: &'a Function,
    matrix: &'a RegMatrix,
    slots: &'a mut SlotTable,
    edits: &'a mut Vec<Edit>,
    boundary: SlotIndex,
    /// The registers that the moves of this boundary read.
    sources: RegMask,
    /// The register that holds a part of a cycle.
    cycle_temp: RegMask,
    /// Spill slots for a part of a cycle, and for a borrowed register's contents.
    spare_slots: [Option<SpillSlot>; 2],
    /// An instruction in front of which a move found no register at all.
    pub(super) stuck: Option<Inst>,
}

impl<'a> EditWriter<'a> {
    pub(super) fn new(
        function: &'a Function,
        matrix: &'a RegMatrix,
        slots: &'a mut SlotTable,
        edits: &'a mut Vec<Edit>,
    ) -> Self {
        let (boundary, sources, cycle_temp) =
            (SlotIndex::default(), RegMask::EMPTY, RegMask::EMPTY);
        let (spare_slots, stuck) = ([None; 2], None);
        Self { function, matrix, slots, edits, boundary, sources, cycle_temp, spare_slots, stuck }
    }

    #[inline]
    pub(super) fn start(&mut self, boundary: SlotIndex, moves: &[Move]) {
        (self.boundary, self.sources) = (boundary, RegMask::EMPTY);
        for it in moves {
            if let Source::At(from) = it.from
                && let Some(reg) = from.reg()
            {
                self.sources |= RegMask::single(reg.number());
            }
        }
    }

    #[inline]
    fn is_memory(&self, location: Location) -> bool {
        location.reg().is_none_or(|reg| self.function.reg_file().memory.contains(reg))
    }

    #[inline]
    fn push(&mut self, kind: EditKind) {
        self.edits.push(Edit { before: self.boundary.inst(), kind });
    }

    #[inline]
    pub(super) fn emit(&mut self, it: Move) {
        let Move { from, to, bytes } = it;
        match (from, to.reg()) {
            (Source::At(from), _) if !(self.is_memory(from) && self.is_memory(to)) => {
                self.push(EditKind::Move { from, to, bytes });
            }
            (Source::Remat(inst, inputs), Some(to))
                if accepted_regs(self.function, inst, 0).contains(to.number()) =>
            {
                self.push(EditKind::Remat { inst, to, inputs });
            }
            _ => self.emit_through_reg(it),
        }
    }

    /// Makes a move in two steps. If no register is free, it borrows one and gives it back.
    #[cold]
    fn emit_through_reg(&mut self, it: Move) {
        let usable = match it.from {
            Source::At(_) => RegMask::ALL,
            Source::Remat(inst, _) => accepted_regs(self.function, inst, 0),
        };
        let free = self.free_reg(usable);
        let any =
            (self.matrix.allocatable & usable).first().map(|it| PReg::new(self.matrix.bank, it));
        let Some(reg) = free.or(any).map(Location::from) else {
            self.stuck.get_or_insert(self.boundary.inst());
            return;
        };
        let saved = free.is_none().then(|| self.spare_slot(1));
        if let Some((slot, bytes)) = saved {
            self.push(EditKind::Move { from: reg, to: slot, bytes });
        }
        self.emit(Move { to: reg, ..it });
        self.emit(Move { from: Source::At(reg), ..it });
        if let Some((slot, bytes)) = saved {
            self.push(EditKind::Move { from: slot, to: reg, bytes });
        }
    }

    /// Copies `from` to a place of its own, to open a cycle.
    pub(super) fn save_to_temp(&mut self, from: Location, bytes: u16) -> Location {
        let reg = self.free_reg(RegMask::ALL);
        self.cycle_temp = reg.map_or(RegMask::EMPTY, |reg| RegMask::single(reg.number()));
        let to = reg.map_or_else(|| self.spare_slot(0).0, Location::from);
        self.emit(Move { from: Source::At(from), to, bytes });
        to
    }

    /// Ends the move out of the place that [`EditWriter::save_to_temp`] gave.
    pub(super) fn restore_from_temp(&mut self, it: Move) {
        self.emit(it);
        self.cycle_temp = RegMask::EMPTY;
    }

    /// A register that holds nothing during this boundary's moves; if possible, one that needs no
    /// saving.
    fn free_reg(&self, usable: RegMask) -> Option<PReg> {
        let scratch = self.function.reg_file().scratch[self.matrix.bank];
        let unit = Shape { lanes: 1, lane_bytes: 1 };
        let free = self.matrix.free(self.boundary, self.boundary.next(), unit) | scratch;
        let free = (free & usable) - self.sources - self.cycle_temp;
        let number = (free - self.matrix.unused_callee_saved).first().or(free.first())?;
        Some(PReg::new(self.matrix.bank, number))
    }

    /// One of the spare slots, and its size, which is that of a whole register.
    fn spare_slot(&mut self, which: usize) -> (Location, u16) {
        let classes =
            self.function.reg_file().classes.iter().filter(|it| it.bank == self.matrix.bank);
        let bytes = classes.map(|class| class.lane_bytes).max().unwrap_or(1);
        let slot = self.spare_slots[which]
            .get_or_insert_with(|| self.slots.push(SlotInfo { offset: 0, bytes }));
        ((*slot).into(), bytes)
    }
}
