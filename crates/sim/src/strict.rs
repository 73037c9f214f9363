//! Strict mode: every callee is as destructive as the convention allows, and is held to it.

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::{Abi, LR, SP, v, x};

use crate::calls::ARG_REGS;
use crate::memory::STACK_TOP;
use crate::semantics::Machine;
use crate::{Cpu, Fault, Options};

/// How many bytes below the stack pointer a call overwrites. More would find a value that is kept
/// further down, and slow every return.
const TRASHED_STACK: usize = 128;

/// What a function must leave as it found it, or as for the link register, return to. The last
/// counts only where it belongs to the platform.
const PRESERVED: [PReg; 22] = {
    let mut regs = [LR; 22];
    (regs[1], regs[21]) = (SP, x(18));
    let mut index = 0;
    while index < 19 {
        regs[2 + index as usize] = if index < 11 { x(19 + index) } else { v(index - 3) };
        index += 1;
    }
    regs
};

/// An endless supply of numbers that are neither valid addresses nor alike.
#[derive(Debug, Default)]
pub(crate) struct Junk(u32);

impl Junk {
    pub(crate) fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9);
        0xdead_beef << 32 | u64::from(self.0)
    }

    pub(crate) fn vector(&mut self) -> u128 {
        u128::from(self.word()) << 64 | u128::from(self.word())
    }

    fn fill(&mut self, cpu: &mut Cpu, regs: impl Iterator<Item = PReg>) {
        regs.for_each(|reg| cpu.set(reg, self.vector()));
        cpu.set_nzcv((self.word() >> 28) as u8);
    }
}

/// The calls in progress, each with what it must preserve.
#[derive(Debug)]
pub(crate) struct Strict {
    frames: Vec<[u64; PRESERVED.len()]>,
    reserves_x18: bool,
    junk: Junk,
}

impl Strict {
    pub(crate) fn new(options: &Options) -> Self {
        Self { frames: Vec::new(), reserves_x18: options.abi == Abi::Apple, junk: Junk::default() }
    }

    /// Forgets the calls that a fault cut short.
    pub(crate) fn reset(&mut self) {
        self.frames.clear();
    }

    /// Leaves nothing of an earlier run in the registers.
    pub(crate) fn trash_all(&mut self, cpu: &mut Cpu) {
        self.junk.fill(cpu, (0..31).map(x).chain((0..32).map(v)));
    }

    /// Notes a call, once the link register is set.
    pub(crate) fn enter(&mut self, machine: &mut Machine) -> Result<(), Fault> {
        let cpu = &mut machine.cpu;
        if !cpu.sp().is_multiple_of(16) {
            return Err(Fault::MisalignedStack { sp: cpu.sp() });
        }
        // Each caller but the host has to keep its link register on the stack.
        if self.frames.len() as u64 > (STACK_TOP - machine.memory.stack_bottom()) / 8 + 1 {
            return Err(Fault::StackOverflow);
        }
        self.frames.push(PRESERVED.map(|reg| cpu.get(reg) as u64));
        // x8 may carry the address of a result.
        self.junk.fill(cpu, (9..=17).map(x));
        Ok(())
    }

    /// Checks a return, and trashes all but the first `results` registers of each bank.
    pub(crate) fn leave(&mut self, machine: &mut Machine, results: u8) -> Result<(), Fault> {
        let Machine { cpu, memory } = machine;
        let checked = PRESERVED.len() - usize::from(!self.reserves_x18);
        let frame = self.frames.pop();
        for (&reg, &expected) in PRESERVED[..checked].iter().zip(frame.iter().flatten()) {
            let found = cpu.get(reg) as u64;
            if found != expected {
                return Err(Fault::NotPreserved { reg, expected, found });
            }
        }

        let results = results.min(ARG_REGS);
        let general = (results..=18 - u8::from(self.reserves_x18)).chain([LR.number()]);
        self.junk.fill(cpu, general.map(x).chain((results..8).chain(16..32).map(v)));
        for number in 8..16 {
            let low = cpu.v(number) as u64;
            cpu.set_v(number, u128::from(self.junk.word()) << 64 | u128::from(low));
        }
        // Close to the bottom of the stack there is less to trash, and no fault.
        let below = cpu.sp().wrapping_sub(TRASHED_STACK as u64);
        if let Ok(dead) = memory.writable(below, TRASHED_STACK) {
            dead.fill(0xdd);
        }
        Ok(())
    }
}
