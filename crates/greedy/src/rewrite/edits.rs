//! Turns single moves into edits, and scavenges a register where one edit is not enough.

use alloc::vec::Vec;

use regsplit_contract::limits::MAX_REMAT_INPUTS;
use regsplit_contract::{
    ClassInfo, Edit, EditKind, Function, Inst, Location, PReg, RegMask, Shape, SlotInfo, SpillSlot,
};
use regsplit_liveness::SlotIndex;

use super::spill_slots::SlotTable;
use crate::error::AllocError;
use crate::interference::RegMatrix;
use crate::state::{AllocState, ExclusiveRegions, accepted_regs};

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

impl Move {
    /// Whether it reads or writes `reg`.
    fn touches(self, reg: PReg) -> bool {
        self.to == reg.into()
            || match self.from {
                Source::At(from) => from == reg.into(),
                Source::Remat(_, inputs) => inputs.contains(&Some(reg)),
            }
    }
}

/// Writes single moves as edits, finding temporaries for those that no instruction can make.
pub(super) struct EditWriter<'a> {
    function: &'a Function,
    matrix: &'a RegMatrix,
    exclusive: &'a ExclusiveRegions,
    slots: &'a mut SlotTable,
    edits: &'a mut Vec<Edit>,
    boundary: SlotIndex,
    /// The registers that the moves of this boundary read.
    sources: RegMask,
    /// The register that holds a part of a cycle.
    cycle_temp: RegMask,
    /// The spill slots for a part of a cycle.
    cycle_slots: Vec<SpillSlot>,
    /// The spill slot for a borrowed register's contents.
    borrow_slot: Option<SpillSlot>,
    /// The registers that the moves of this boundary write.
    targets: RegMask,
    /// The register whose contents wait in the borrow slot.
    borrowed: Option<PReg>,
    /// The first edit that could not be made.
    error: Option<AllocError>,
}

impl<'a> EditWriter<'a> {
    pub(super) fn new(
        function: &'a Function,
        state: &'a AllocState,
        slots: &'a mut SlotTable,
        edits: &'a mut Vec<Edit>,
    ) -> Self {
        Self {
            function,
            matrix: &state.matrix,
            exclusive: &state.exclusive,
            slots,
            edits,
            boundary: SlotIndex::default(),
            sources: RegMask::EMPTY,
            cycle_temp: RegMask::EMPTY,
            cycle_slots: Vec::new(),
            borrow_slot: None,
            targets: RegMask::EMPTY,
            borrowed: None,
            error: None,
        }
    }

    pub(super) fn finish(self) -> Result<(), AllocError> {
        debug_assert_eq!(self.borrowed, None, "a register was not given back");
        self.error.map_or(Ok(()), Err)
    }

    /// Starts on one parallel move. [`EditWriter::give_back`] ends it.
    #[inline]
    pub(super) fn start(&mut self, boundary: SlotIndex, moves: &[Move]) {
        let mask =
            |it: Location| it.reg().map_or(RegMask::EMPTY, |reg| RegMask::single(reg.number()));
        (self.boundary, self.sources, self.targets) = (boundary, RegMask::EMPTY, RegMask::EMPTY);
        for it in moves {
            self.targets |= mask(it.to);
            if let Source::At(from) = it.from {
                self.sources |= mask(from);
            }
        }
    }

    #[inline]
    fn is_memory(&self, location: Location) -> bool {
        location.reg().is_none_or(|reg| self.function.reg_file().memory.contains(reg))
    }

    #[inline]
    fn push(&mut self, kind: EditKind) {
        let inst = self.boundary.inst();
        if self.exclusive.forbids_memory_before(inst)
            && !matches!(kind, EditKind::Move { from, to, .. } if !self.is_memory(from) && !self.is_memory(to))
        {
            self.error.get_or_insert(AllocError::ExclusiveSpill { inst });
        }
        self.edits.push(Edit { before: inst, kind });
    }

    #[inline]
    pub(super) fn emit(&mut self, it: Move) {
        if self.borrowed.is_some_and(|reg| it.touches(reg)) {
            self.give_back();
        }
        match self.as_edit(it) {
            Some(kind) => self.push(kind),
            None => self.emit_through_reg(it),
        }
    }

    /// The one edit that makes the move, if there is one.
    #[inline]
    fn as_edit(&self, Move { from, to, bytes }: Move) -> Option<EditKind> {
        match from {
            Source::At(from) => (!(self.is_memory(from) && self.is_memory(to)))
                .then_some(EditKind::Move { from, to, bytes }),
            Source::Remat(inst, inputs) => {
                let accepted = accepted_regs(self.function, inst, 0);
                let to = to.reg().filter(|reg| accepted.contains(reg.number()))?;
                Some(EditKind::Remat { inst, to, inputs })
            }
        }
    }

    /// Makes a move in two steps, through a free register or a borrowed one.
    #[cold]
    fn emit_through_reg(&mut self, it: Move) {
        let usable = match it.from {
            Source::At(_) => RegMask::ALL,
            Source::Remat(inst, _) => accepted_regs(self.function, inst, 0),
        };
        let Some(reg) = self.free_reg(usable).or_else(|| self.borrow(usable)) else {
            self.error.get_or_insert(AllocError::Unsolvable { inst: self.boundary.inst() });
            return;
        };
        for half in [Move { to: reg.into(), ..it }, Move { from: Source::At(reg.into()), ..it }] {
            self.push(self.as_edit(half).expect("a register reaches every location"));
        }
    }

    /// Saves one of the `usable` registers in a spare slot, until a move needs it or all are made.
    fn borrow(&mut self, usable: RegMask) -> Option<PReg> {
        if self.borrowed.is_none_or(|reg| !usable.contains(reg.number())) {
            self.give_back();
            let regs = self.matrix.allocatable & usable;
            let idle = regs - self.sources - self.targets - self.cycle_temp;
            let reg = PReg::new(self.matrix.bank, idle.first().or(regs.first())?);
            let (to, bytes) = self.borrow_slot();
            self.push(EditKind::Move { from: reg.into(), to, bytes });
            self.borrowed = Some(reg);
        }
        self.borrowed
    }

    /// Restores the borrowed register, if there is one.
    #[inline]
    pub(super) fn give_back(&mut self) {
        if let Some(reg) = self.borrowed.take() {
            let (from, bytes) = self.borrow_slot();
            self.push(EditKind::Move { from, to: reg.into(), bytes });
        }
    }

    /// Copies `from` to a place of its own, to open a cycle.
    pub(super) fn save_to_temp(&mut self, from: Location, bytes: u16) -> Location {
        let reg = self.free_reg(RegMask::ALL);
        self.cycle_temp = reg.map_or(RegMask::EMPTY, |reg| RegMask::single(reg.number()));
        let to = reg.map_or_else(|| self.cycle_slot(bytes), Location::from);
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
        let unit = Shape::single(1);
        let free = self.matrix.free(self.boundary, self.boundary.next(), unit) | scratch;
        let free = (free & usable) - self.sources - self.cycle_temp;
        let number = (free - self.matrix.unused_callee_saved).first().or(free.first())?;
        Some(PReg::new(self.matrix.bank, number))
    }

    /// The slot for a borrowed register's contents, and its size, which is that of a whole
    /// register.
    fn borrow_slot(&mut self) -> (Location, u16) {
        let bytes = self.widest_bytes(|_| true);
        let slot =
            self.borrow_slot.get_or_insert_with(|| self.slots.push(SlotInfo { offset: 0, bytes }));
        ((*slot).into(), bytes)
    }

    /// The slot for `bytes` of a cycle. One serves all fixed sizes, and each scalable size has its
    /// own.
    fn cycle_slot(&mut self, bytes: u16) -> Location {
        let is_scalable = self.function.reg_file().is_scalable(bytes);
        let bytes = if is_scalable { bytes } else { self.widest_bytes(|class| !class.scalable) };
        let known = self.cycle_slots.iter().find(|&&slot| self.slots[slot].bytes == bytes).copied();
        let slot = known.unwrap_or_else(|| {
            let slot = self.slots.push(SlotInfo { offset: 0, bytes });
            self.cycle_slots.push(slot);
            slot
        });
        slot.into()
    }

    /// The size of the widest of the bank's classes that `counts` accepts.
    fn widest_bytes(&self, counts: impl Fn(&ClassInfo) -> bool) -> u16 {
        let classes = self.function.reg_file().classes.iter();
        let classes = classes.filter(|class| class.bank == self.matrix.bank && counts(class));
        classes.map(|class| class.lane_bytes).max().unwrap_or(1)
    }
}
