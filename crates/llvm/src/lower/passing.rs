//! Finds the copies that only pass arguments and results, so that they become fixed operands.
//!
//! LLVM makes them one after another, and holds each physical register from its copy to the call. As
//! operands they happen at once, and a value can wait in any register until then.
//!
//! ```text
//!   %0 = COPY $x0
//!   %1 = COPY $x1                  entry  def %0 in x0, def %1 in x1
//!   $x0 = COPY %1          ==>     store  read %0, read %1
//!   store %0, %1                   call   read %1 in x0
//!   call implicit $x0
//! ```

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{InstKind, PReg, RegSet};

use super::copies::UpperHalves;
use super::links::refill;
use crate::machine::{
    MachineBlock, MachineFunction, MachineInst, Register, RegisterFlags, Virtual,
};
use crate::opcodes::Family;
use crate::registers::ALL_REGS;

/// A copy between a virtual register and a physical one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passing {
    /// Its position among the instructions.
    pub(super) copy: usize,
    /// That of the call or return that reads the register; for an incoming argument, 0.
    pub(super) reader: usize,
    pub(super) register: Virtual,
    pub(super) reg: PReg,
}

#[derive(Default)]
pub(super) struct Passings {
    /// The copies of incoming arguments that can move to the function's start.
    pub(super) incoming: Vec<Passing>,
    /// The copies that can move down to the call or return that reads them, in the readers' order.
    pub(super) outgoing: Vec<Passing>,
    /// For each virtual register, whether the entry block has named it so far.
    is_used: Vec<bool>,
    /// Going backwards, the nearest write of each virtual register.
    next_write: Vec<u32>,
}

impl Passings {
    pub(super) fn compute(&mut self, machine: &MachineFunction, upper_halves: &UpperHalves) {
        let code = Inspector { machine, upper_halves };
        self.incoming.clear();
        if machine.successors.iter().all(|edge| edge.block != 0) {
            self.find_incoming(code);
        }
        self.outgoing.clear();
        refill(&mut self.next_write, machine.classes.len(), u32::MAX);
        machine.blocks.iter().rev().for_each(|block| self.find_outgoing(code, block));
        self.outgoing.reverse();
    }

    fn find_incoming(&mut self, code: Inspector) {
        let (machine, entry) = (code.machine, &code.machine.blocks[0]);
        refill(&mut self.is_used, machine.classes.len(), false);
        // Shared are the arguments that something else reads too.
        let (mut shared, mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        for (copy, inst) in entry.insts.indices().zip(&machine.insts[entry.insts]) {
            if let Some([Register::Virtual(register, _), Register::Physical(span)]) =
                code.sides(inst)
                && !self.is_used[register.index()]
                && !written.contains(span.first)
                && code.is_exact(inst)
            {
                self.incoming.push(Passing { copy, reader: 0, register, reg: span.first });
            }
            let [reads, writes] =
                code.accesses(inst, |register, _| self.is_used[register.index()] = true);
            shared |= (reads & read) - written;
            (read, written) = (read | reads, written | writes);
        }
        let edges = machine.successors[entry.successors].iter();
        let successors = edges.map(|edge| &machine.blocks[edge.block as usize]);
        for block in successors.filter(|block| block.landing_pad.is_none()) {
            for span in &machine.live_ins[block.live_ins] {
                shared[span.first.bank()] |= span.mask() - written[span.first.bank()];
            }
        }
        self.incoming.retain(|passing| !shared.contains(passing.reg));
    }

    /// Adds those of `block`, the last one first.
    fn find_outgoing(&mut self, code: Inspector, block: &MachineBlock) {
        let (mut reader, mut wanted) = (0, RegSet::EMPTY);
        for (copy, inst) in block.insts.indices().zip(&code.machine.insts[block.insts]).rev() {
            if let Some(destroyed) = code.destroyed_by(block, inst) {
                let [reads, writes] = code.accesses(inst, |_, _| {});
                (reader, wanted) = (copy, reads & (destroyed | writes));
                continue;
            } else if wanted.is_empty() || inst.is_terminator {
                // Several terminators are one flat instruction, which takes nothing for the later ones.
                wanted = RegSet::EMPTY;
                continue;
            }
            if let Some([Register::Physical(span), Register::Virtual(register, _)]) =
                code.sides(inst)
                && wanted.contains(span.first)
                && self.next_write[register.index()] as usize > reader
                && code.is_exact(inst)
            {
                self.outgoing.push(Passing { copy, reader, register, reg: span.first });
            }
            let [reads, writes] = code.accesses(inst, |register, flags| {
                if flags.def {
                    self.next_write[register.index()] = copy as u32;
                }
            });
            wanted -= reads | writes;
        }
    }
}

/// Answers questions about single instructions.
#[derive(Clone, Copy)]
struct Inspector<'i> {
    machine: &'i MachineFunction,
    upper_halves: &'i UpperHalves,
}

impl Inspector<'_> {
    /// What nobody can read after `inst`, if it is a call or a return.
    fn destroyed_by(self, block: &MachineBlock, inst: &MachineInst) -> Option<RegSet> {
        if inst.opcode.family == Family::Return
            && inst.is_terminator
            && block.successors.indices().is_empty()
        {
            return Some(ALL_REGS);
        }
        inst.mask.map(|mask| self.machine.masks[mask].clobbers(true).whole)
    }

    /// The destination and the source, if `inst` is a copy.
    fn sides(self, inst: &MachineInst) -> Option<[Register; 2]> {
        self.machine.copy_sides(inst).map(|[to, from]| [to.register(), from.register()])
    }

    fn is_exact(self, copy: &MachineInst) -> bool {
        self.upper_halves.classify(self.machine, copy).0 == InstKind::Copy
    }

    /// The physical registers that `inst` reads and writes. It visits the virtual ones.
    fn accesses(
        self,
        inst: &MachineInst,
        mut visit: impl FnMut(Virtual, RegisterFlags),
    ) -> [RegSet; 2] {
        let mut sets = [RegSet::EMPTY; 2];
        for operand in self.machine.operands(inst).iter().filter(|_| !inst.is_debug) {
            let flags = operand.flags;
            match operand.register() {
                Register::Virtual(register, _) => visit(register, flags),
                Register::Physical(span) if flags.def || !flags.undef => {
                    sets[usize::from(flags.def)][span.first.bank()] |= span.mask();
                }
                Register::Physical(_) => {}
            }
        }
        sets
    }
}
