//! Builds the frame and takes it down, and describes each step to the unwinder.

use regsplit_machine_ir::aarch64::{AddrMode, FP, Opcode, SP, ZR};
use regsplit_machine_ir::{Bank, PReg};

use super::Lowering;
use super::access::{Direction, in_mode};
use crate::frame::{GUARD_BYTES, Save, UNPROBED_BYTES};
use crate::item::{Item, Line};
use crate::unwind::Unwind;

/// The most pages that are probed without a loop, which has five instructions to their two each.
const MAX_UNROLLED_PROBES: u32 = 2;

impl Save {
    fn regs(self) -> impl Iterator<Item = PReg> {
        [self.first].into_iter().chain(self.second)
    }
}

impl Lowering<'_> {
    pub(super) fn prologue(&mut self) {
        let frame = self.frame;
        for &save in &frame.saves {
            self.save_or_restore(Direction::Store, save);
            if save.offset == 0 {
                self.describe(Unwind::Frame { base: SP, offset: frame.save_bytes });
            }
            for (reg, offset) in save.regs().zip([save.offset, save.offset + 8]) {
                self.describe(Unwind::Saved { reg, depth: frame.save_bytes - offset });
            }
        }
        if frame.has_record {
            self.add_constant(FP, SP, (frame.save_bytes - 16).into());
            self.describe(Unwind::Frame { base: FP, offset: 16 });
        }

        self.probe_pages(frame.local_bytes / GUARD_BYTES);
        let rest = frame.local_bytes % GUARD_BYTES;
        self.add_constant(SP, SP, -i64::from(rest));
        if !frame.has_record && rest > 0 {
            self.describe(Unwind::Frame { base: SP, offset: frame.bytes() });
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
        self.push(Line::new(Opcode::CBNZ_X, &[counter], &[]).to(again));
    }

    fn probe_page(&mut self) {
        self.put(Opcode::SUB_X_IMM, &[SP, SP], &[GUARD_BYTES.into()]);
        self.put(Opcode::STR_X, &[ZR, SP], &[0]);
    }

    pub(super) fn epilogue(&mut self) {
        let frame = self.frame;
        if frame.has_record && frame.local_bytes > 0 {
            self.add_constant(SP, FP, 16 - i64::from(frame.save_bytes));
        } else {
            self.add_constant(SP, SP, frame.local_bytes.into());
        }
        self.describe(Unwind::Frame { base: SP, offset: frame.save_bytes });
        for &save in frame.saves.iter().rev() {
            self.save_or_restore(Direction::Load, save);
            if save.offset == 0 {
                self.describe(Unwind::Frame { base: SP, offset: 0 });
            }
            save.regs().for_each(|reg| self.describe(Unwind::Restored(reg)));
        }
    }

    /// The lowest save also moves sp, past all of them.
    fn save_or_restore(&mut self, direction: Direction, save: Save) {
        let opcode = match (save.first.bank(), save.second) {
            (Bank::INT, Some(_)) => [Opcode::LDP_X, Opcode::STP_X],
            (Bank::INT, None) => [Opcode::LDR_X, Opcode::STR_X],
            (_, Some(_)) => [Opcode::LDP_D, Opcode::STP_D],
            (_, None) => [Opcode::LDR_D, Opcode::STR_D],
        }[direction as usize];
        let all = i64::from(self.frame.save_bytes);
        let (opcode, offset) = match (save.offset, direction) {
            (0, Direction::Store) => (in_mode(opcode, AddrMode::PreIndex), -all),
            (0, Direction::Load) => (in_mode(opcode, AddrMode::PostIndex), all),
            (offset, _) => (opcode, offset.into()),
        };
        match save.second {
            Some(second) => self.put(opcode, &[save.first, second, SP], &[offset]),
            None => self.put(opcode, &[save.first, SP], &[offset]),
        }
    }
}
