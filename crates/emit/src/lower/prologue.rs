//! Builds the frame and takes it down, and describes each step to the unwinder.

use regsplit_machine_ir::aarch64::{AddrMode, FP, Opcode, SP, ZR};
use regsplit_machine_ir::editable::Op;
use regsplit_machine_ir::{Bank, Inst, PReg};

use super::Lowering;
use super::access::{Direction, in_mode, reaches};
use crate::frame::{GUARD_BYTES, Parts, Save, UNPROBED_BYTES};
use crate::item::{AsmInst, Item, Target};
use crate::unwind::Cfi;

/// The most pages that are probed without a loop, which has five instructions to their two each.
const MAX_UNROLLED_PROBES: u32 = 2;

impl Lowering<'_> {
    /// Starts the function. An exit stub is entered with x16 and x17 pushed.
    pub(super) fn entry_point(&mut self, has_landing_pad: bool) {
        if matches!(self.frozen.data(Inst::from_u32(0)).op, Op::ExitStub) {
            self.describe(Cfi::Frame { base: SP, offset: 16 });
        }
        if has_landing_pad {
            self.put(Opcode::BTI_C, &[], &[]);
        }
    }

    /// Sets up and takes down what it takes for `to` to be in place.
    pub(super) fn change_frame(&mut self, to: Parts) {
        self.flush_accesses();
        let from = std::mem::replace(&mut self.parts, to);
        match (from.contains(SP), to.contains(SP)) {
            (false, false) => {}
            (false, true) => self.prologue(to),
            (true, false) => self.epilogue(from),
            (true, true) => {
                for &save in self.frame.separable_saves() {
                    match (save.is_in(from), save.is_in(to)) {
                        (false, true) => self.save_or_restore_in_frame(Direction::Store, save),
                        (true, false) => self.save_or_restore_in_frame(Direction::Load, save),
                        _ => {}
                    }
                }
            }
        }
    }

    /// Takes the frame down, and ends with `last`.
    pub(super) fn leave(&mut self, last: AsmInst) {
        self.change_frame(Parts::EMPTY);
        self.push(last);
    }

    /// About how many instructions that takes before `last`.
    pub(super) fn epilogue_length(&self) -> usize {
        let (frame, parts) = (self.frame, self.parts);
        let restores = frame.saves.iter().chain(&frame.wide_saves).filter(|save| save.is_in(parts));
        restores.count() + usize::from(parts.contains(SP) && frame.local_bytes > 0)
    }

    fn prologue(&mut self, parts: Parts) {
        let frame = self.frame;
        for &save in frame.saves.iter().filter(|save| save.is_in(parts)) {
            self.save_or_restore(Direction::Store, save);
            if save.offset == 0 {
                self.describe(Cfi::Frame { base: SP, offset: frame.save_bytes });
            }
            self.describe_save(Direction::Store, save);
        }
        if frame.has_record {
            self.add_constant(FP, SP, (frame.save_bytes - 16).into());
            self.describe(Cfi::Frame { base: FP, offset: 16 });
        }
        for &save in &frame.wide_saves {
            self.push_or_pop_vectors(Direction::Store, save);
        }

        self.probe_pages(frame.local_bytes / GUARD_BYTES);
        let rest = frame.local_bytes % GUARD_BYTES;
        self.add_constant(SP, SP, -i64::from(rest));
        if !frame.has_record && rest > 0 {
            self.describe(Cfi::Frame { base: SP, offset: frame.bytes() });
        }
        if rest > UNPROBED_BYTES {
            self.put(Opcode::STR_X, &[ZR, SP], &[0]);
        }
    }

    /// Moves sp down a page at a time and touches each, so that it cannot step over the guard.
    fn probe_pages(&mut self, pages: u32) {
        if pages <= MAX_UNROLLED_PROBES {
            return (0..pages).for_each(|_| self.probe_page());
        }
        let (counter, again) = (self.scratch(), self.labels.fresh());
        self.constant(counter, pages.into(), 8);
        self.items.push(Item::Label(again));
        self.probe_page();
        self.put(Opcode::SUB_X_IMM, &[counter, counter], &[1]);
        self.put_referring(Opcode::CBNZ_X, &[counter], Target::Label(again));
    }

    fn probe_page(&mut self) {
        self.put(Opcode::SUB_X_IMM, &[SP, SP], &[GUARD_BYTES.into()]);
        self.put(Opcode::STR_X, &[ZR, SP], &[0]);
    }

    fn epilogue(&mut self, parts: Parts) {
        let frame = self.frame;
        if frame.has_record && frame.local_bytes > 0 {
            self.add_constant(SP, FP, 16 - i64::from(frame.save_bytes + frame.wide_bytes()));
        } else {
            self.add_constant(SP, SP, frame.local_bytes.into());
        }
        for &save in frame.wide_saves.iter().rev() {
            self.push_or_pop_vectors(Direction::Load, save);
        }
        self.describe(Cfi::Frame { base: SP, offset: frame.save_bytes });
        for &save in frame.saves.iter().rev().filter(|save| save.is_in(parts)) {
            self.save_or_restore(Direction::Load, save);
            if save.offset == 0 {
                self.describe(Cfi::Frame { base: SP, offset: 0 });
            }
            self.describe_save(Direction::Load, save);
        }
    }

    fn describe_save(&mut self, direction: Direction, save: Save) {
        for (reg, depth) in self.frame.depths_of(save) {
            self.describe(match direction {
                Direction::Store => Cfi::Saved { reg, depth },
                Direction::Load => Cfi::Restored(reg),
            });
        }
    }

    fn push_or_pop_vectors(&mut self, direction: Direction, save: Save) {
        let (opcodes, bytes) = match save.second {
            Some(_) => ([Opcode::LDP_Q, Opcode::STP_Q], 32),
            None => ([Opcode::LDR_Q, Opcode::STR_Q], 16),
        };
        self.transfer_saved(moving_sp(opcodes[direction as usize], direction, bytes), save, SP);
        self.describe_save(direction, save);
    }

    /// While sp is at the bottom of the saved registers. The lowest save also moves it past them all.
    fn save_or_restore(&mut self, direction: Direction, save: Save) {
        let opcode = opcode_of(direction, save);
        let access = match save.offset {
            0 => moving_sp(opcode, direction, self.frame.save_bytes),
            offset => (opcode, offset.into()),
        };
        self.transfer_saved(access, save, SP);
    }

    /// While the rest of the frame is in place.
    fn save_or_restore_in_frame(&mut self, direction: Direction, save: Save) {
        let (frame, opcode) = (self.frame, opcode_of(direction, save));
        let offset = frame.bytes() - frame.save_bytes + save.offset;
        if reaches(opcode, offset.into()) {
            self.transfer_saved((opcode, offset.into()), save, SP);
        } else {
            let opcode =
                save.second.map_or_else(|| in_mode(opcode, AddrMode::Unscaled), |_| opcode);
            self.transfer_saved((opcode, frame.offset_from_record(offset)), save, FP);
        }
        self.describe_save(direction, save);
    }

    fn transfer_saved(&mut self, (opcode, offset): (Opcode, i64), save: Save, base: PReg) {
        match save.second {
            Some(second) => self.put(opcode, &[save.first, second, base], &[offset]),
            None => self.put(opcode, &[save.first, base], &[offset]),
        }
    }
}

fn opcode_of(direction: Direction, save: Save) -> Opcode {
    let opcodes = match (save.first.bank(), save.second) {
        (Bank::INT, Some(_)) => [Opcode::LDP_X, Opcode::STP_X],
        (Bank::INT, None) => [Opcode::LDR_X, Opcode::STR_X],
        (_, Some(_)) => [Opcode::LDP_D, Opcode::STP_D],
        (_, None) => [Opcode::LDR_D, Opcode::STR_D],
    };
    opcodes[direction as usize]
}

/// The form of a store that pushes `bytes`, or of a load that pops them, with its offset.
fn moving_sp(opcode: Opcode, direction: Direction, bytes: u32) -> (Opcode, i64) {
    match direction {
        Direction::Store => (in_mode(opcode, AddrMode::PreIndex), -i64::from(bytes)),
        Direction::Load => (in_mode(opcode, AddrMode::PostIndex), bytes.into()),
    }
}
