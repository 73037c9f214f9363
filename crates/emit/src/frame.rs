//! Where everything lies in a function's frame.
//!
//! ```text
//!   incoming arguments
//!   ------------------  <- sp on entry
//!   x29, x30            <- x29: the frame record, if there is one
//!   saved registers
//!   ------------------
//!   stack objects          the largest highest, so that the rest stay in reach of sp
//!   spill slots
//!   outgoing arguments
//!   ------------------  <- sp
//! ```

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::aarch64::{FP, LR, SP};
use regsplit_machine_ir::editable::{FrameArea, FramePlace, Frozen, Op, Site, StackObject};
use regsplit_machine_ir::{Allocation, Bank, EditKind, Inst, PReg, RegMask, RegSet, SlotInfo};

use crate::{EmitError, Obstacle};

/// The registers that both conventions have a function preserve, besides the frame record. Of the
/// vector registers only the low halves count.
pub(crate) const PRESERVED: RegSet =
    RegSet::new(RegMask::range(19, 28), RegMask::range(8, 15), RegMask::EMPTY);

/// The smallest guard below a stack, in bytes. No two touches of a growing stack are further apart.
pub(crate) const GUARD_BYTES: u32 = 4096;
/// The bytes above sp that a caller may leave untouched, as GCC and LLVM agree.
pub(crate) const UNPROBED_BYTES: u32 = 1024;

/// One or two registers that the prologue stores with one instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Save {
    pub(crate) first: PReg,
    pub(crate) second: Option<PReg>,
    /// Bytes from the bottom of the saved registers.
    pub(crate) offset: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    /// From the lowest address up.
    pub(crate) saves: Vec<Save>,
    pub(crate) save_bytes: u32,
    /// The size of all that lies below the saved registers.
    pub(crate) local_bytes: u32,
    /// Whether x29 and x30 are saved. x30 is then free as a scratch register.
    pub(crate) has_record: bool,
    spill_start: u32,
    objects: SecondaryMap<StackObject, u32>,
}

impl Frame {
    pub(crate) fn new(frozen: &Frozen, allocation: &Allocation) -> Result<Self, EmitError> {
        let spill_start = frozen.outgoing_bytes();
        let mut end = spill_start + allocation.spill_bytes();
        let mut by_size = Vec::from_iter(frozen.body().stack_objects.iter());
        by_size.sort_by_key(|(_, data)| data.size);
        let mut objects = SecondaryMap::new();
        for (object, data) in by_size {
            objects[object] = end.next_multiple_of(data.align);
            end = objects[object] + data.size;
        }

        let (saves, save_bytes) = pair_up(written_regs(frozen, allocation)? & PRESERVED);
        let local_bytes = end.next_multiple_of(16);
        let mut frame =
            Self { saves, save_bytes, local_bytes, has_record: false, spill_start, objects };
        let mut clobbering = frozen.function().all_clobbers();
        let calls = clobbering.any(|(inst, _)| frozen.data(inst).op == Op::Call);
        // Storing the record is also the touch that lets the locals take a whole page.
        if calls || local_bytes > GUARD_BYTES - UNPROBED_BYTES {
            frame.add_record();
        }
        Ok(frame)
    }

    pub(crate) fn add_record(&mut self) {
        self.saves.push(Save { first: FP, second: Some(LR), offset: self.save_bytes });
        self.save_bytes += 16;
        self.has_record = true;
    }

    /// How far the function moves sp.
    pub(crate) fn bytes(&self) -> u32 {
        self.save_bytes + self.local_bytes
    }

    /// The distance of `place` from sp.
    pub(crate) fn offset_of(&self, place: FramePlace) -> u32 {
        place.offset
            + match place.area {
                FrameArea::Outgoing => 0,
                FrameArea::Object(object) => self.objects[object],
                FrameArea::Incoming => self.bytes(),
            }
    }

    /// The distance of `slot` from sp.
    pub(crate) fn offset_of_slot(&self, slot: SlotInfo) -> u32 {
        self.spill_start + slot.offset
    }
}

/// The saves for `regs`, and their size.
fn pair_up(regs: RegSet) -> (Vec<Save>, u32) {
    let (mut saves, mut offset) = (Vec::new(), 0);
    for bank in [Bank::FLOAT, Bank::INT] {
        let mut regs = regs[bank].iter().map(|number| PReg::new(bank, number));
        while let Some(first) = regs.next() {
            let second = regs.next();
            saves.push(Save { first, second, offset });
            offset += if second.is_some() { 16 } else { 8 };
        }
    }
    (saves, offset.next_multiple_of(16))
}

/// The registers that the allocated function writes, but for those that calls destroy.
fn written_regs(frozen: &Frozen, allocation: &Allocation) -> Result<RegSet, EmitError> {
    let function = frozen.function();
    let mut written = RegSet::EMPTY;
    let mut note = |inst: Inst, reg: PReg, lanes: u8, writes: bool| {
        let mut regs = RegSet::EMPTY;
        regs[reg.bank()] = RegMask::single(reg.number()).tuple_units(lanes);
        if writes {
            written |= regs;
        }
        let forbidden: &[PReg] = if writes { &[SP, FP, LR] } else { &[LR] };
        forbidden.iter().find(|&&reg| regs.contains(reg)).map_or(Ok(()), |&reg| {
            let site = Site::Inst(frozen.inst_id(inst));
            Err(EmitError { site, obstacle: Obstacle::FrameRegister(reg) })
        })
    };
    for inst in function.blocks().flat_map(|block| function.insts(block).iter()) {
        let locations = allocation.locations_of(function, inst);
        for (operand, location) in function.operands(inst).iter().zip(locations) {
            let Some(reg) = location.reg() else { continue };
            let lanes = operand.value().map_or(1, |value| function.class_info(value).lanes);
            note(inst, reg, lanes, operand.access().writes())?;
        }
    }
    for edit in &allocation.edits {
        let (to, from) = match edit.kind {
            EditKind::Move { from, to, .. } => (to.reg(), from.reg()),
            EditKind::Remat { to, .. } => (Some(to), None),
        };
        to.map_or(Ok(()), |reg| note(edit.before, reg, 1, true))?;
        from.map_or(Ok(()), |reg| note(edit.before, reg, 1, false))?;
    }
    Ok(written)
}
