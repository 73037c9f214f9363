//! Sorts copies into those that the allocator may take over, and those that must stay.
//!
//! A write to a W register zeroes the upper half, and code relies on it: after
//! `undef %2.sub_32 = COPY %1`, all of `%2` may be read. Such a copy is exact only if the upper
//! half of `%1` is zero already, or if nothing reads that of `%2`.

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Bank, InstKind};

use super::links::Role;
use crate::machine::MachineOperand::{self, Immediate};
use crate::machine::{Class, MachineFunction, MachineInst, Part, Register, Virtual};
use crate::opcodes::Family;

/// What happens to bits 32 to 63 of each virtual integer register, anywhere in the function.
pub(super) struct UpperHalves {
    may_be_set: BitVec,
    is_read: BitVec,
    drops_extensions: bool,
}

impl UpperHalves {
    pub(super) fn new(machine: &MachineFunction, drops_extensions: bool) -> Self {
        let mut may_be_set: BitVec =
            machine.classes.values().map(|class| !class.is_single_integer()).collect();
        let mut is_read = BitVec::repeat(false, machine.classes.len());
        let mut copies = Vec::new();
        for inst in machine.insts.iter().filter(|inst| !inst.is_debug) {
            let operands = machine.operands(inst);
            let copy = copied_virtual(inst, operands);
            copies.extend(copy);
            for operand in operands {
                let &MachineOperand::Register(Register::Virtual(register, part), flags) = operand
                else {
                    continue;
                };
                let is_wide = part.bytes > 4;
                if !flags.def {
                    if is_wide && !reads_low_half_only(inst.opcode.family, operands) {
                        is_read.set(register.index(), true);
                    }
                } else if match inst.opcode.family {
                    Family::Copy => !copies_zero(inst, operands) && copy.is_none(),
                    _ => is_wide || inst.opcode.may_keep_upper_half,
                } {
                    may_be_set.set(register.index(), true);
                }
            }
        }
        propagate(&mut may_be_set, copies);
        Self { may_be_set, is_read, drops_extensions }
    }

    /// Says what the allocator may assume about an instruction, and how it is written back.
    pub(super) fn classify(
        &self,
        machine: &MachineFunction,
        inst: &MachineInst,
    ) -> (InstKind, Role) {
        const PLAIN: (InstKind, Role) = (InstKind::Plain, Role::Plain);
        let operands = machine.operands(inst);
        let (to, from) = match (inst.opcode.family, operands) {
            (Family::Copy, &[to, from]) => (Side::new(machine, to), Side::new(machine, from)),
            (Family::OrWords, _) if self.is_needless_extension(machine, operands) => {
                return (InstKind::Copy, Role::Copy);
            }
            (Family::SubregToReg, _) => return (InstKind::Hinted, Role::Plain),
            _ => return PLAIN,
        };
        let Some(to) = to.filter(|to| to.is_written) else { return PLAIN };
        if copies_zero(inst, operands) && to.bank == Bank::INT {
            return (InstKind::Plain, Role::Zero);
        }
        let alike = |from: &Side| {
            (from.bank, from.part.count, from.part.bytes) == (to.bank, to.part.count, to.part.bytes)
        };
        let Some(from) = from.filter(|from| from.is_read && alike(from)) else { return PLAIN };

        let widens = to.value.is_some_and(|(register, class)| {
            to.bank == Bank::INT && to.part.bytes < class.bytes && self.is_read[register.index()]
        });
        let is_whole = to.is_whole() && from.is_whole();
        if widens && !(is_whole && self.is_zero_in(&from)) {
            (InstKind::Plain, Role::ZeroExtension)
        } else if is_whole && (to.value.is_some() || from.value.is_some()) {
            (InstKind::Copy, Role::Copy)
        } else {
            (InstKind::Hinted, Role::Copy)
        }
    }

    fn is_zero_in(&self, side: &Side) -> bool {
        side.value.is_some_and(|(register, _)| !self.may_be_set[register.index()])
    }

    /// Whether these are the operands of LLVM's zero extension, `%1 = ORRWrs $wzr, %0, 0`, and the
    /// upper half of its input is zero already.
    fn is_needless_extension(
        &self,
        machine: &MachineFunction,
        operands: &[MachineOperand],
    ) -> bool {
        let &[to, MachineOperand::Register(Register::Zero, _), from, Immediate(0)] = operands
        else {
            return false;
        };
        let single = |operand| {
            Side::new(machine, operand)
                .filter(|side| side.value.is_some_and(|(_, class)| class.is_single_integer()))
        };
        self.drops_extensions
            && single(to).is_some_and(|to| to.is_written)
            && single(from).is_some_and(|from| from.is_read && self.is_zero_in(&from))
    }
}

/// Carries set upper halves along `copies`, each of which is a source and a destination.
fn propagate(may_be_set: &mut BitVec, mut copies: Vec<(Virtual, Virtual)>) {
    copies.sort_unstable();
    let sources = copies.chunk_by(|a, b| a.0 == b.0).map(|same_source| same_source[0].0);
    let mut pending = Vec::from_iter(sources.filter(|source| may_be_set[source.index()]));
    while let Some(register) = pending.pop() {
        let first = copies.partition_point(|&(from, _)| from < register);
        for &(_, to) in copies[first..].iter().take_while(|(from, _)| *from == register) {
            if !may_be_set.replace(to.index(), true) {
                pending.push(to);
            }
        }
    }
}

/// The source and the destination, if the instruction copies one virtual register to another.
fn copied_virtual(inst: &MachineInst, operands: &[MachineOperand]) -> Option<(Virtual, Virtual)> {
    let (Family::Copy, [to, from]) = (inst.opcode.family, operands) else { return None };
    let ((to, to_flags), (from, from_flags)) = (to.virtual_register()?, from.virtual_register()?);
    (to_flags.def && from_flags.reads()).then_some((from, to))
}

fn reads_low_half_only(family: Family, operands: &[MachineOperand]) -> bool {
    match (family, operands) {
        (Family::BitfieldMove, [_, _, _, Immediate(top_bit), ..]) => (0..32).contains(top_bit),
        // Bit 12 says that the mask is one rotated run of ones across all 64 bits.
        (Family::AndImmediate, &[_, _, Immediate(code), ..]) => {
            let mask = (u64::MAX >> (63 - (code & 63))).rotate_right((code >> 6 & 63) as u32);
            code >> 12 == 1 && mask >> 32 == 0
        }
        _ => false,
    }
}

/// Whether the instruction is a `COPY` from the zero register.
pub(super) fn copies_zero(inst: &MachineInst, operands: &[MachineOperand]) -> bool {
    matches!(
        (inst.opcode.family, operands),
        (Family::Copy, [_, MachineOperand::Register(Register::Zero, _), ..])
    )
}

/// One side of a copy.
struct Side {
    bank: Bank,
    part: Part,
    is_read: bool,
    is_written: bool,
    /// `None` for a physical register.
    value: Option<(Virtual, Class)>,
}

impl Side {
    fn new(machine: &MachineFunction, operand: MachineOperand) -> Option<Self> {
        let MachineOperand::Register(register, flags) = operand else { return None };
        let (bank, part, value) = match register {
            Register::Physical(span) if span.count == 1 => {
                (span.first.bank(), Part { lane: 0, count: 1, bytes: span.bytes }, None)
            }
            Register::Virtual(register, part) => {
                let class = machine.classes[register];
                (class.bank, part, Some((register, class)))
            }
            _ => return None,
        };
        Some(Self { bank, part, is_read: flags.reads(), is_written: flags.def, value })
    }

    /// Whether the copy can be taken to cover the whole value.
    fn is_whole(&self) -> bool {
        self.value.is_none_or(|(_, class)| self.part == class.whole() || class.is_single_integer())
    }
}
