//! Where everything lies in a function's frame, in the blocks that have it.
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
use regsplit_machine_ir::{Allocation, Bank, PReg, RegMask, RegSet, SlotInfo};

use crate::unwind::Cfi;
use crate::usage::{Usage, preserved_bytes, saves_whole_vectors};
use crate::{EmitError, Obstacle};

/// How far a load or a store of one register reaches below its base, or moves it, in bytes.
const MAX_SINGLE_OFFSET: u32 = 240;
/// How far a load or a store of a pair reaches from its base, in bytes.
const MAX_PAIR_OFFSET: u32 = 504;

/// The smallest guard below a stack, in bytes. No two touches of a growing stack are further apart.
pub(crate) const GUARD_BYTES: u32 = 4096;
/// The bytes above sp that a caller may leave untouched, as GCC and LLVM agree.
pub(crate) const UNPROBED_BYTES: u32 = 1024;

/// The parts of a frame that are in place at some point: sp if the frame is there at all, and each
/// register whose contents on entry it holds.
pub(crate) type Parts = RegSet;

/// One or two registers that the prologue stores with one instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Save {
    pub(crate) first: PReg,
    pub(crate) second: Option<PReg>,
    /// Bytes from the bottom of the saved registers: downwards for whole vectors, and else upwards.
    pub(crate) offset: u32,
}

impl Save {
    pub(crate) fn regs(self) -> impl Iterator<Item = PReg> {
        [self.first].into_iter().chain(self.second)
    }

    pub(crate) fn is_in(self, parts: Parts) -> bool {
        parts.contains(self.first)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    /// From the lowest address up. The lowest moves sp past them all.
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
    /// With `needs_scratch`, it has a record even if nothing else asks for one.
    pub(crate) fn new(
        frozen: &Frozen,
        allocation: &Allocation,
        usage: &Usage,
        needs_scratch: bool,
    ) -> Result<Self, EmitError> {
        let spill_start = frozen.outgoing_bytes();
        let mut end = spill_start + allocation.spill_bytes();
        let mut by_size = Vec::from_iter(frozen.body().stack_objects.iter());
        by_size.retain(|&(object, _)| usage.sees_frame || usage.objects.contains(object));
        by_size.sort_by_key(|(_, data)| data.size);
        let mut objects = SecondaryMap::new();
        for (object, data) in by_size {
            objects[object] = end.next_multiple_of(data.align);
            end = objects[object] + data.size;
        }
        let local_bytes = end.next_multiple_of(16);

        let mut saved = usage.written & preserved_regs(frozen, allocation)?;
        let mut wide = RegSet::EMPTY;
        if saves_whole_vectors(frozen.function().reg_file()) {
            wide[Bank::FLOAT] = std::mem::replace(&mut saved[Bank::FLOAT], RegMask::EMPTY);
        }
        // Storing the record is also the touch that lets the locals take a whole page.
        let has_record = needs_scratch
            || usage.calls
            || !wide.is_empty()
            || local_bytes > GUARD_BYTES - UNPROBED_BYTES;
        let mut saves = pair_up(saved);
        let mut save_bytes = (8 * saved.iter().count() as u32).next_multiple_of(16);
        if has_record {
            saves.push(Save { first: FP, second: Some(LR), offset: save_bytes });
            save_bytes += 16;
        }
        let (mut wide_saves, mut depth) = (pair_up(wide), 0);
        for save in &mut wide_saves {
            depth += 16 * save.regs().count() as u32;
            save.offset = depth;
        }
        Ok(Self { saves, save_bytes, wide_saves, local_bytes, has_record, spill_start, objects })
    }

    /// All that it has; nothing if it takes no stack.
    pub(crate) fn parts(&self) -> Parts {
        let saved = self.saves.iter().chain(&self.wide_saves).flat_map(|save| save.regs());
        saved.chain((self.bytes() > 0).then_some(SP)).collect()
    }

    /// The saves that one instruction can make and undo anywhere within the frame's extent.
    pub(crate) fn separable_saves(&self) -> &[Save] {
        let is_in_reach = match self.has_record {
            true => self.save_bytes <= MAX_SINGLE_OFFSET,
            false => self.bytes() <= MAX_PAIR_OFFSET,
        };
        if is_in_reach {
            &self.saves[..self.saves.len() - usize::from(self.has_record)]
        } else {
            &[]
        }
    }

    /// Makes the save that `rank` puts highest the one that moves sp, and gives it.
    pub(crate) fn choose_lowest_save(&mut self, rank: impl Fn(Save) -> usize) -> Option<Save> {
        let count = self.saves.len() - usize::from(self.has_record);
        let (saves, is_small) = (&mut self.saves[..count], self.save_bytes <= MAX_SINGLE_OFFSET);
        let able = (0..count).filter(|&index| is_small || saves[index].second.is_some());
        let chosen = able.rev().max_by_key(|&index| rank(saves[index]))?;
        saves[..=chosen].rotate_right(1);
        let mut offset = 0;
        for save in &mut *saves {
            save.offset = offset;
            offset += 8 * save.regs().count() as u32;
        }
        Some(saves[0])
    }

    /// Each register of `save`, with its distance below the caller's sp.
    pub(crate) fn depths_of(&self, save: Save) -> impl Iterator<Item = (PReg, u32)> + use<> {
        let is_wide = save.first.bank() == Bank::FLOAT && !self.wide_saves.is_empty();
        let (depth, bytes) = match is_wide {
            true => (self.save_bytes + save.offset, 16),
            false => (self.save_bytes - save.offset, 8),
        };
        save.regs().zip([depth, depth - bytes])
    }

    /// What tells the unwinder that `to` is in place, where it takes `from` to be.
    pub(crate) fn describe(&self, from: Parts, to: Parts) -> impl Iterator<Item = Cfi> {
        let base = match to.contains(SP) {
            true if self.has_record => Cfi::Frame { base: FP, offset: 16 },
            true => Cfi::Frame { base: SP, offset: self.bytes() },
            false => Cfi::Frame { base: SP, offset: 0 },
        };
        let differs = move |reg| from.contains(reg) != to.contains(reg);
        let depths = self.saves.iter().chain(&self.wide_saves).flat_map(|&it| self.depths_of(it));
        let regs = depths.filter(move |&(reg, _)| differs(reg)).map(move |(reg, depth)| {
            if to.contains(reg) { Cfi::Saved { reg, depth } } else { Cfi::Restored(reg) }
        });
        differs(SP).then_some(base).into_iter().chain(regs)
    }

    /// How far the function moves sp.
    pub(crate) fn bytes(&self) -> u32 {
        self.save_bytes + self.wide_bytes() + self.local_bytes
    }

    pub(crate) fn wide_bytes(&self) -> u32 {
        16 * self.wide_saves.iter().flat_map(|save| save.regs()).count() as u32
    }

    /// The distance of `place` from sp, while `parts` are in place.
    pub(crate) fn offset_of(&self, place: FramePlace, parts: Parts) -> u32 {
        place.offset
            + match place.area {
                FrameArea::Object(object) => self.objects[object],
                FrameArea::Incoming if parts.contains(SP) => self.bytes(),
                FrameArea::Incoming | FrameArea::Outgoing => 0,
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

/// The saves for `regs`, which have no offsets yet.
fn pair_up(regs: RegSet) -> Vec<Save> {
    let mut saves = Vec::new();
    for bank in [Bank::FLOAT, Bank::INT] {
        let mut regs = regs[bank].iter().map(|number| PReg::new(bank, number));
        while let Some(first) = regs.next() {
            saves.push(Save { first, second: regs.next(), offset: 0 });
        }
    }
    saves
}

/// The callee-saved registers, but for the frame record and those that carry the function's results.
fn preserved_regs(frozen: &Frozen, allocation: &Allocation) -> Result<RegSet, EmitError> {
    let (function, file) = (frozen.function(), frozen.function().reg_file());
    let exits = |op| {
        let last = function.blocks().filter(|&block| function.cfg().succs(block).is_empty());
        last.map(|block| function.terminator(block)).filter(move |&inst| frozen.data(inst).op == op)
    };
    let regs_of = |inst| allocation.locations_of(function, inst).iter().filter_map(|at| at.reg());
    let preserved =
        file.callee_saved - exits(Op::Return).flat_map(regs_of).chain([FP, LR]).collect();

    for inst in exits(Op::TailCall) {
        let clobbers = frozen.data(inst).clobbers().unwrap_or_else(call_clobbers);
        let lost = clobbers.destroying(preserved_bytes(file)) | regs_of(inst).collect();
        if let Some(reg) = (lost & preserved).iter().next() {
            let site = Site::Inst(frozen.inst_id(inst));
            return Err(EmitError { site, obstacle: Obstacle::TailCallClobbers(reg) });
        }
    }
    Ok(preserved)
}

/// The registers that belong to the runtime, though the standard convention preserves them.
pub(crate) fn pinned(module: &Module, frozen: &Frozen) -> RegSet {
    let file = frozen.function().reg_file();
    let usual = RegSet::new(RegMask::range(19, 28), RegMask::range(8, 15), RegMask::EMPTY);
    (usual - file.allocatable - file.callee_saved) | module.pinned()
}
