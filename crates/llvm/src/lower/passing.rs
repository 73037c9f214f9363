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

use bitvec::vec::BitVec;
use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::{InstKind, PReg, RegSet};

use super::copies::UpperHalves;
use crate::machine::{
    MachineBlock, MachineFunction, MachineOperand, Register, RegisterFlags, Virtual,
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

#[derive(Clone, Copy)]
pub(super) struct Finder<'f> {
    pub(super) machine: &'f MachineFunction,
    pub(super) upper_halves: &'f UpperHalves,
}

impl Finder<'_> {
    /// The copies of incoming arguments that can move to the function's start.
    pub(super) fn incoming(self) -> Vec<Passing> {
        let blocks = &self.machine.blocks;
        if blocks.iter().flat_map(|block| &block.successors).any(|edge| edge.block == 0) {
            return Vec::new();
        }
        // Shared are the arguments that something else reads too.
        let (mut shared, mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        let mut is_used: BitVec = BitVec::repeat(false, self.machine.classes.len());
        let mut found = Vec::new();
        for copy in blocks[0].insts.clone() {
            if let Some([Register::Virtual(register, _), Register::Physical(span)]) =
                self.sides(copy)
                && !is_used[register.index()]
                && !written.contains(span.first)
            {
                found.push(Passing { copy, reader: 0, register, reg: span.first });
            }
            let [reads, writes] =
                self.accesses(copy, |register, _| is_used.set(register.index(), true));
            shared |= (reads & read) - written;
            (read, written) = (read | reads, written | writes);
        }
        let successors = blocks[0].successors.iter().map(|edge| &blocks[edge.block]);
        let live_outs =
            successors.filter(|it| it.landing_pad.is_none()).flat_map(|it| &it.live_ins);
        shared |= live_outs.flat_map(|span| span.units()).collect::<RegSet>() - written;
        found.retain(|passing| !shared.contains(passing.reg));
        found
    }

    /// The copies that can move down to the call or return that reads them, in the readers' order.
    pub(super) fn outgoing(self) -> Vec<Passing> {
        // Going backwards, the nearest write of each virtual register.
        let mut next_write = SecondaryMap::<Virtual, usize>::with_default(usize::MAX);
        let mut found = Vec::new();
        for block in self.machine.blocks.iter().rev() {
            let (mut reader, mut wanted) = (0, RegSet::EMPTY);
            for copy in block.insts.clone().rev() {
                if let Some(destroyed) = self.destroyed_by(block, copy) {
                    let [reads, writes] = self.accesses(copy, |_, _| {});
                    (reader, wanted) = (copy, reads & (destroyed | writes));
                    continue;
                } else if wanted.is_empty() || self.machine.insts[copy].is_terminator {
                    // Several terminators are one flat instruction, which takes nothing for the later ones.
                    wanted = RegSet::EMPTY;
                    continue;
                }
                if let Some([Register::Physical(span), Register::Virtual(register, _)]) =
                    self.sides(copy)
                    && wanted.contains(span.first)
                    && next_write[register] > reader
                {
                    found.push(Passing { copy, reader, register, reg: span.first });
                }
                let [reads, writes] = self.accesses(copy, |register, flags| {
                    if flags.def {
                        next_write[register] = copy;
                    }
                });
                wanted -= reads | writes;
            }
        }
        found.reverse();
        found
    }

    /// What nobody can read after the instruction, if it is a call or a return.
    fn destroyed_by(self, block: &MachineBlock, index: usize) -> Option<RegSet> {
        let inst = &self.machine.insts[index];
        if inst.is_terminator && inst.opcode.family == Family::Return && block.successors.is_empty()
        {
            return Some(ALL_REGS);
        }
        Some(inst.preserved?.clobbers(true).whole)
    }

    /// The destination and the source, if the instruction is an exact copy.
    fn sides(self, index: usize) -> Option<[Register; 2]> {
        let inst = &self.machine.insts[index];
        let &[MachineOperand::Register(to, _), MachineOperand::Register(from, _)] =
            self.machine.operands(inst)
        else {
            return None;
        };
        (self.upper_halves.classify(self.machine, inst).0 == InstKind::Copy).then_some([to, from])
    }

    /// The physical registers that an instruction reads and writes. It visits the virtual ones.
    fn accesses(self, index: usize, mut visit: impl FnMut(Virtual, RegisterFlags)) -> [RegSet; 2] {
        let inst = &self.machine.insts[index];
        let mut sets = [RegSet::EMPTY; 2];
        for &operand in self.machine.operands(inst).iter().filter(|_| !inst.is_debug) {
            match operand {
                MachineOperand::Register(Register::Virtual(register, _), flags) => {
                    visit(register, flags)
                }
                MachineOperand::Register(Register::Physical(span), flags)
                    if flags.def || !flags.undef =>
                {
                    sets[usize::from(flags.def)] |= span.units().collect();
                }
                _ => {}
            }
        }
        sets
    }
}
