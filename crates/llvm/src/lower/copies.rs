//! Sorts copies into those that the allocator may take over, and those that must stay.
//!
//! A write to a W register zeroes the upper half, and code relies on it: after
//! `undef %2.sub_32 = COPY %1`, all of `%2` may be read. Such a copy is exact only if the upper
//! half of `%1` is zero already, or if nothing reads that of `%2`.

use cranelift_entity::PrimaryMap;
use regsplit_machine_ir::{Bank, InstKind};

use super::resolve::Facts;
use super::{Mention, Role};
use crate::aarch64::registers::Part;
use crate::mir::{Inst, MachineFunction, Operand, Register, Virtual};

/// What happens to bits 32 to 63 of an integer register, anywhere in the function.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct UpperHalf {
    may_be_set: bool,
    is_read: bool,
}

impl UpperHalf {
    /// Takes account of one mention of the register.
    pub(super) fn note(
        &mut self,
        machine: &MachineFunction,
        inst: &Inst,
        operand: &Operand,
        part: Part,
    ) {
        let operands = machine.operands(inst);
        let is_wide = part.bytes > 4;
        if operand.register().is_some_and(|operand| operand.flags.def) {
            self.may_be_set |= match inst.opcode {
                // `spread` settles a copy of a virtual register.
                "COPY" => !copies_zero(inst, operands) && copied_virtual(inst, operands).is_none(),
                "IMPLICIT_DEF" | "INIT_UNDEF" | "KILL" | "INLINEASM" => true,
                _ => is_wide,
            };
        } else if is_wide && !self.is_read {
            self.is_read = !reads_low_half_only(inst.opcode, operands);
        }
    }
}

/// Carries set upper halves along the copies between virtual registers.
pub(super) fn spread(machine: &MachineFunction, facts: &mut PrimaryMap<Virtual, Facts>) {
    let copies =
        machine.insts.iter().filter_map(|inst| copied_virtual(inst, machine.operands(inst)));
    let mut copies: Vec<_> = copies.collect();
    copies.sort_unstable_by_key(|(from, _)| from.as_u32());
    let is_set = |facts: &Facts| {
        facts.upper.may_be_set || (facts.class.bank, facts.class.lanes) != (Bank::INT, 1)
    };
    let mut pending: Vec<_> = facts.keys().filter(|&register| is_set(&facts[register])).collect();
    while let Some(register) = pending.pop() {
        let first = copies.partition_point(|(from, _)| from.as_u32() < register.as_u32());
        for &(_, to) in copies[first..].iter().take_while(|(from, _)| *from == register) {
            if !std::mem::replace(&mut facts[to].upper.may_be_set, true) {
                pending.push(to);
            }
        }
    }
}

/// The source and the destination, if the instruction copies one virtual register to another.
fn copied_virtual(inst: &Inst, operands: &[Operand]) -> Option<(Virtual, Virtual)> {
    let ("COPY", 1, [to, from]) = (inst.opcode, inst.result_count, operands) else { return None };
    let (to, from) =
        (to.register()?, from.register().filter(|from| !from.flags.undef && !from.flags.def)?);
    match (from.register, to.register) {
        (Register::Virtual(from), Register::Virtual(to)) => Some((from, to)),
        _ => None,
    }
}

/// Whether the instruction is LLVM's zero extension, `%1 = ORRWrs $wzr, %0, 0`, of a register whose
/// upper half is zero already.
fn is_needless_extension(
    operands: &[Operand],
    mentions: &[Mention],
    facts: &PrimaryMap<Virtual, Facts>,
) -> bool {
    let ([_, zero, read, shift], &[to @ Mention::Virtual { .. }, _, from, _]) =
        (operands, mentions)
    else {
        return false;
    };
    let single = |mention| {
        Side::new(mention, facts).filter(|side| side.bank == Bank::INT && side.is_whole())?.facts
    };
    zero.register().is_some_and(|zero| zero.register == Register::Physical("wzr"))
        && shift.text == "0"
        && read.register().is_some_and(|read| !read.flags.undef && !read.flags.def)
        && single(to).is_some()
        && single(from).is_some_and(|from| !from.upper.may_be_set)
}

fn reads_low_half_only(opcode: &str, operands: &[Operand]) -> bool {
    let immediate = |position: usize| operands.get(position)?.text.parse::<u32>().ok();
    match opcode {
        "SBFMXri" | "UBFMXri" => immediate(3).is_some_and(|top_bit| top_bit < 32),
        // Bit 12 says that the mask is one rotated run of ones across all 64 bits.
        "ANDXri" | "ANDSXri" => immediate(2).is_some_and(|code| {
            let mask = (u64::MAX >> (63 - code % 64)).rotate_right(code / 64 % 64);
            code >> 12 == 1 && mask >> 32 == 0
        }),
        _ => false,
    }
}

/// Whether the instruction is a `COPY` from the zero register.
pub(super) fn copies_zero(inst: &Inst, operands: &[Operand]) -> bool {
    let source = || Some(operands.get(1)?.register()?.register);
    inst.opcode == "COPY" && matches!(source(), Some(Register::Physical("xzr" | "wzr")))
}

/// One side of a copy.
struct Side {
    bank: Bank,
    part: Part,
    /// `None` for a physical register.
    facts: Option<Facts>,
}

impl Side {
    fn new(mention: Mention, facts: &PrimaryMap<Virtual, Facts>) -> Option<Self> {
        match mention {
            Mention::Ignored => None,
            Mention::Physical(span) => {
                let part = Part { lane: 0, count: span.count, bytes: span.bytes };
                (span.count == 1).then_some(Self { bank: span.first.bank(), part, facts: None })
            }
            Mention::Virtual { register, part, .. } => {
                let facts = facts[register];
                Some(Self { bank: facts.class.bank, part, facts: Some(facts) })
            }
        }
    }

    /// Whether the copy can be taken to cover the whole value.
    fn is_whole(&self) -> bool {
        self.facts.is_none_or(|Facts { class, .. }| {
            self.part == class.whole() || (class.bank, class.lanes) == (Bank::INT, 1)
        })
    }
}

/// Says what the allocator may assume about an instruction, and how it is written back.
pub(super) fn classify(
    inst: &Inst,
    operands: &[Operand],
    mentions: &[Mention],
    facts: &PrimaryMap<Virtual, Facts>,
) -> (InstKind, Role) {
    const PLAIN: (InstKind, Role) = (InstKind::Plain, Role::Plain);
    let (to, from) = match (inst.opcode, mentions) {
        _ if inst.result_count != 1 => return PLAIN,
        ("COPY", &[to, from]) => (Side::new(to, facts), Side::new(from, facts)),
        ("ORRWrs", _) if is_needless_extension(operands, mentions, facts) => {
            return (InstKind::Copy, Role::Copy);
        }
        ("SUBREG_TO_REG", _) => return (InstKind::Hinted, Role::Plain),
        _ => return PLAIN,
    };
    let Some(to) = to else { return PLAIN };
    if copies_zero(inst, operands) && to.bank == Bank::INT {
        return (InstKind::Plain, Role::Zero);
    }
    let is_read = operands[1].register().is_some_and(|from| !from.flags.undef && !from.flags.def);
    let alike = |from: &Side| {
        (from.bank, from.part.count, from.part.bytes) == (to.bank, to.part.count, to.part.bytes)
    };
    let Some(from) = from.filter(|from| is_read && alike(from)) else { return PLAIN };

    let widens = to.facts.is_some_and(|facts| {
        to.bank == Bank::INT && to.part.bytes < facts.class.bytes && facts.upper.is_read
    });
    let is_whole = to.is_whole() && from.is_whole();
    let is_zero_already = is_whole && from.facts.is_some_and(|from| !from.upper.may_be_set);
    if widens && !is_zero_already {
        (InstKind::Plain, Role::ZeroExtension)
    } else if is_whole && (to.facts.is_some() || from.facts.is_some()) {
        (InstKind::Copy, Role::Copy)
    } else {
        (InstKind::Hinted, Role::Copy)
    }
}
