//! Builds the frame and takes it down, and describes each step to the unwinder.

use regsplit_machine_ir::Bank;
use regsplit_machine_ir::aarch64::{AddrMode, FP, Opcode, SP, ZR};

use super::Lowering;
use super::access::{Direction, in_mode};
use crate::frame::{GUARD_BYTES, Save, UNPROBED_BYTES};
use crate::item::{AsmInst, Item};
use crate::unwind::Cfi;

/// The most pages that are probed without a loop, which has five instructions to their two each.
const MAX_UNROLLED_PROBES: u32 = 2;

impl Lowering<'_> {
    pub(super) fn prologue(&mut self) {
        let frame = self.frame;
        for &save in &frame.saves {
            self.save_or_restore(Direction::Store, save);
            if save.offset == 0 {
                self.describe(Cfi::Frame { base: SP, offset: frame.save_bytes });
            }
            for (reg, offset) in save.regs().zip([save.offset, save.offset + 8]) {
                self.describe(Cfi::Saved { reg, depth: frame.save_bytes - offset });
            }
        }
        if frame.has_record {
            self.add_constant(FP, SP, (frame.save_bytes - 16).into());
            self.describe(Cfi::Frame { base: FP, offset: 16 });
        }
        let mut depth = frame.save_bytes;
        for &save in &frame.wide_saves {
            depth += self.push_or_pop_vectors(Direction::Store, save);
            for (reg, offset) in save.regs().zip([0, 16]) {
                self.describe(Cfi::Saved { reg, depth: depth - offset });
            }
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
        self.push(AsmInst::new(Opcode::CBNZ_X, &[counter], &[]).to(again));
    }

    fn probe_page(&mut self) {
        self.put(Opcode::SUB_X_IMM, &[SP, SP], &[GUARD_BYTES.into()]);
        self.put(Opcode::STR_X, &[ZR, SP], &[0]);
    }

    pub(super) fn epilogue(&mut self) {
        let frame = self.frame;
        if frame.has_record && frame.local_bytes > 0 {
            self.add_constant(SP, FP, 16 - i64::from(frame.save_bytes + frame.wide_bytes()));
        } else {
            self.add_constant(SP, SP, frame.local_bytes.into());
        }
        for &save in frame.wide_saves.iter().rev() {
            self.push_or_pop_vectors(Direction::Load, save);
            save.regs().for_each(|reg| self.describe(Cfi::Restored(reg)));
        }
        self.describe(Cfi::Frame { base: SP, offset: frame.save_bytes });
        for &save in frame.saves.iter().rev() {
            self.save_or_restore(Direction::Load, save);
            if save.offset == 0 {
                self.describe(Cfi::Frame { base: SP, offset: 0 });
            }
            save.regs().for_each(|reg| self.describe(Cfi::Restored(reg)));
        }
    }

    /// Gives the bytes by which that moves sp.
    fn push_or_pop_vectors(&mut self, direction: Direction, save: Save) -> u32 {
        let (opcodes, bytes) = match save.second {
            Some(_) => ([Opcode::LDP_Q, Opcode::STP_Q], 32),
            None => ([Opcode::LDR_Q, Opcode::STR_Q], 16),
        };
        self.transfer_saved(moving_sp(opcodes[direction as usize], direction, bytes), save);
        bytes
    }

    /// The lowest save also moves sp, past all of them.
    fn save_or_restore(&mut self, direction: Direction, save: Save) {
        let opcode = match (save.first.bank(), save.second) {
            (Bank::INT, Some(_)) => [Opcode::LDP_X, Opcode::STP_X],
            (Bank::INT, None) => [Opcode::LDR_X, Opcode::STR_X],
            (_, Some(_)) => [Opcode::LDP_D, Opcode::STP_D],
            (_, None) => [Opcode::LDR_D, Opcode::STR_D],
        }[direction as usize];
        let access = match save.offset {
            0 => moving_sp(opcode, direction, self.frame.save_bytes),
            offset => (opcode, offset.into()),
        };
        self.transfer_saved(access, save);
    }

    fn transfer_saved(&mut self, (opcode, offset): (Opcode, i64), save: Save) {
        match save.second {
            Some(second) => self.put(opcode, &[save.first, second, SP], &[offset]),
            None => self.put(opcode, &[save.first, SP], &[offset]),
        }
    }
}

/// The form of a store that pushes `bytes`, or of a load that pops them, with its offset.
fn moving_sp(opcode: Opcode, direction: Direction, bytes: u32) -> (Opcode, i64) {
    match direction {
        Direction::Store => (in_mode(opcode, AddrMode::PreIndex), -i64::from(bytes)),
        Direction::Load => (in_mode(opcode, AddrMode::PostIndex), bytes.into()),
    }
}
