//! Where everything lies in a function's frame.
//!
//! ```text
//!   incoming arguments
//!   ------------------  <- sp on entry
//!   x29, x30            <- x29: the frame record, if there is one
//!   saved registers
//!   saved whole vectors
//!   ------------------
//!   stack objects          the largest highest, so that the rest stay in reach of sp
//!   spill slots
//!   outgoing arguments
//!   ------------------  <- sp
//! ```

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::aarch64::{FP, LR, SP, call_clobbers};
use regsplit_machine_ir::editable::{FrameArea, FramePlace, Frozen, Module, Op, Site, StackObject};
use regsplit_machine_ir::{
    Allocation, Bank, EditKind, Inst, PReg, RegFile, RegMask, RegSet, Shape, SlotInfo,
};

use crate::{EmitError, Obstacle};

/// The vector registers of which the standard conventions preserve the low halves. A function that
/// preserves any other, as under `preserve_all`, preserves whole registers.
const HALF_SAVED_VECTORS: RegMask = RegMask::range(8, 15);
/// The most general-purpose registers that are saved above the others. With more, the one
/// instruction that moves sp might not reach.
const MAX_UPPER_GPRS: usize = 10;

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

impl Save {
    pub(crate) fn regs(self) -> impl Iterator<Item = PReg> {
        [self.first].into_iter().chain(self.second)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    /// From the lowest address up.
    pub(crate) saves: Vec<Save>,
    pub(crate) save_bytes: u32,
    /// The vector registers that are saved whole, below the others. Each save moves sp by itself.
    pub(crate) wide_saves: Vec<Save>,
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

        let mut saved = saved_regs(frozen, allocation)?;
        let mut wide = RegSet::EMPTY;
        if saves_whole_vectors(frozen.function().reg_file()) {
            wide[Bank::FLOAT] = std::mem::replace(&mut saved[Bank::FLOAT], RegMask::EMPTY);
        }
        let ((saves, save_bytes), (wide_saves, _)) = (pair_up(saved), pair_up(wide));
        let local_bytes = end.next_multiple_of(16);
        let mut frame = Self {
            saves,
            save_bytes,
            wide_saves,
            local_bytes,
            has_record: false,
            spill_start,
            objects,
        };
        let calls = frozen.body().all_insts().map(|inst| &frozen.body()[inst]).any(|data| {
            data.op == Op::Call || data.site.as_ref().is_some_and(|site| site.exit.is_some())
        });
        // Storing the record is also the touch that lets the locals take a whole page.
        if calls || !wide.is_empty() || local_bytes > GUARD_BYTES - UNPROBED_BYTES {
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
        self.save_bytes + self.wide_bytes() + self.local_bytes
    }

    pub(crate) fn wide_bytes(&self) -> u32 {
        16 * self.wide_saves.iter().flat_map(|save| save.regs()).count() as u32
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

    /// The distance from x29 of what is `offset` bytes from sp, in a frame with a record.
    pub(crate) fn offset_from_record(&self, offset: u32) -> i64 {
        i64::from(offset) + 16 - i64::from(self.bytes())
    }

    /// The distance of `slot` from sp.
    pub(crate) fn offset_of_slot(&self, slot: SlotInfo) -> u32 {
        self.spill_start + slot.offset
    }
}

/// The saves for `regs`, and their size.
fn pair_up(regs: RegSet) -> (Vec<Save>, u32) {
    let (mut saves, mut offset) = (Vec::new(), 0);
    let has_many = regs[Bank::INT].len() > MAX_UPPER_GPRS;
    for bank in if has_many { [Bank::INT, Bank::FLOAT] } else { [Bank::FLOAT, Bank::INT] } {
        let mut regs = regs[bank].iter().map(|number| PReg::new(bank, number));
        while let Some(first) = regs.next() {
            let second = regs.next();
            saves.push(Save { first, second, offset });
            offset += if second.is_some() { 16 } else { 8 };
        }
    }
    (saves, offset.next_multiple_of(16))
}

fn saves_whole_vectors(file: &RegFile) -> bool {
    !(file.callee_saved[Bank::FLOAT] - HALF_SAVED_VECTORS).is_empty()
}

/// The callee-saved registers that the function or its callees change, but for the frame record and
/// those that carry its results.
fn saved_regs(frozen: &Frozen, allocation: &Allocation) -> Result<RegSet, EmitError> {
    let (function, file) = (frozen.function(), frozen.function().reg_file());
    let exits = || function.blocks().map(|block| function.terminator(block));
    let regs_of = |inst| allocation.locations_of(function, inst).iter().filter_map(|at| at.reg());
    let returns = exits().filter(|&inst| frozen.data(inst).op == Op::Return);
    let preserved = file.callee_saved - returns.flat_map(regs_of).chain([FP, LR]).collect();

    let bytes = if saves_whole_vectors(file) { 16 } else { 8 };
    for inst in exits().filter(|&inst| frozen.data(inst).op == Op::TailCall) {
        let clobbers = frozen.data(inst).clobbers().unwrap_or_else(call_clobbers);
        let lost = clobbers.destroying(bytes) | regs_of(inst).collect();
        if let Some(reg) = (lost & preserved).iter().next() {
            let site = Site::Inst(frozen.inst_id(inst));
            return Err(EmitError { site, obstacle: Obstacle::TailCallClobbers(reg) });
        }
    }
    let clobbered = function.all_clobbers().map(|(_, clobbers)| clobbers.destroying(bytes));
    Ok(clobbered.fold(written_regs(frozen, allocation)?, |all, regs| all | regs) & preserved)
}

/// The registers that the allocated function writes, but for those that calls destroy.
fn written_regs(frozen: &Frozen, allocation: &Allocation) -> Result<RegSet, EmitError> {
    let function = frozen.function();
    let mut written = RegSet::EMPTY;
    let mut note = |inst: Inst, reg: PReg, shape: Shape, writes: bool| {
        let mut regs = RegSet::EMPTY;
        regs[reg.bank()] = shape.units(RegMask::single(reg.number()));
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
            note(inst, reg, function.operand_shape(*operand), operand.access().writes())?;
        }
    }
    for edit in &allocation.edits {
        let (to, from) = match edit.kind {
            EditKind::Move { from, to, .. } => (to.reg(), from.reg()),
            EditKind::Remat { to, .. } => (Some(to), None),
        };
        to.map_or(Ok(()), |reg| note(edit.before, reg, Shape::single(1), true))?;
        from.map_or(Ok(()), |reg| note(edit.before, reg, Shape::single(1), false))?;
    }
    Ok(written)
}

/// The registers that belong to the runtime, though the standard convention preserves them.
pub(crate) fn pinned(module: &Module, frozen: &Frozen) -> RegSet {
    let file = frozen.function().reg_file();
    let usual = RegSet::new(RegMask::range(19, 28), RegMask::range(8, 15), RegMask::EMPTY);
    (usual - file.allocatable - file.callee_saved) | module.pinned()
}
