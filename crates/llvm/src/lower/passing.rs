//! Finds the copies that only pass arguments and results, so that they become fixed operands.
//!
//! MIR makes them one after another, and holds each physical register from its copy to the call. As
//! operands they happen at once, and a value can wait in any register until then.
//!
//! ```text
//!   %0 = COPY $x0
//!   %1 = COPY $x1                  entry  def %0 in x0, def %1 in x1
//!   $x0 = COPY %1          ==>     store  read %0, read %1
//!   store %0, %1                   call   read %1 in x0
//!   call implicit $x0
//! ```

use cranelift_entity::{PrimaryMap, SecondaryMap};
use regsplit_machine_ir::{InstKind, PReg, RegMask, RegSet};

use super::resolve::Facts;
use super::{Mention, copies};
use crate::aarch64::{masks, opcodes};
use crate::mir::{Block, MachineFunction, OperandKind, RegisterFlags, Virtual};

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
    pub(super) machine: &'f MachineFunction<'f>,
    pub(super) mentions: &'f [Mention],
    pub(super) facts: &'f PrimaryMap<Virtual, Facts>,
}

impl Finder<'_> {
    /// The copies of incoming arguments that can move to the function's start.
    pub(super) fn incoming(self) -> Vec<Passing> {
        let blocks = &self.machine.blocks;
        let edges = || blocks.iter().flat_map(|block| &block.successors);
        if edges().any(|edge| edge.block == 0) {
            return Vec::new();
        }
        let live_outs = blocks[0].successors.iter().flat_map(|edge| &blocks[edge.block].live_ins);
        let mut shared: RegSet = live_outs
            .flat_map(|name| crate::aarch64::registers::units(name))
            .flat_map(RegSet::iter)
            .collect();
        let (mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
        let (mut found, mut is_mentioned) = (Vec::new(), SecondaryMap::<Virtual, bool>::new());
        for copy in blocks[0].insts.clone() {
            if let Some([Mention::Virtual { register, .. }, Mention::Physical(span)]) =
                self.sides(copy)
                && !is_mentioned[register]
                && !written.contains(span.first)
            {
                found.push(Passing { copy, reader: 0, register, reg: span.first });
            }
            let [reads, writes] = self.accesses(copy, |register, _| is_mentioned[register] = true);
            shared |= (reads & read) - written;
            (read, written) = (read | reads, written | writes);
        }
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
                } else if wanted.is_empty()
                    || opcodes::is_terminator(self.machine.insts[copy].opcode)
                {
                    // Several terminators are one flat instruction, which takes nothing for the later ones.
                    wanted = RegSet::EMPTY;
                    continue;
                }
                if let Some([Mention::Physical(span), Mention::Virtual { register, .. }]) =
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
    fn destroyed_by(self, block: &Block, index: usize) -> Option<RegSet> {
        let inst = &self.machine.insts[index];
        if inst.opcode.starts_with("RET") && block.successors.is_empty() {
            return Some(RegSet::new(RegMask::ALL, RegMask::ALL, RegMask::ALL));
        }
        let mut operands = self.machine.operands(inst).iter();
        let mask = operands.find(|operand| matches!(operand.kind, OperandKind::RegisterMask))?;
        Some(masks::clobbers(mask.text).unwrap_or_default().whole)
    }

    /// The destination and the source, if the instruction is an exact copy.
    fn sides(self, index: usize) -> Option<[Mention; 2]> {
        let inst = &self.machine.insts[index];
        let mentions = &self.mentions[inst.operands.clone()];
        let (kind, _) = copies::classify(inst, self.machine.operands(inst), mentions, self.facts);
        mentions.try_into().ok().filter(|_| kind == InstKind::Copy)
    }

    /// The physical registers that an instruction reads and writes. It visits the virtual ones.
    fn accesses(self, index: usize, mut visit: impl FnMut(Virtual, RegisterFlags)) -> [RegSet; 2] {
        let inst = &self.machine.insts[index];
        let mut sets = [RegSet::EMPTY; 2];
        for position in inst.operands.clone().filter(|_| !inst.is_debug()) {
            let Some(operand) = self.machine.operands[position].register() else { continue };
            match self.mentions[position] {
                Mention::Virtual { register, .. } => visit(register, operand.flags),
                Mention::Physical(span) if operand.flags.def || !operand.flags.undef => {
                    sets[usize::from(operand.flags.def)] |= span.units().collect();
                }
                _ => {}
            }
        }
        sets
    }
}
