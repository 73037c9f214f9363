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
            let zeroes = match inst.opcode {
                "COPY" => copies_zero(inst, operands),
                "IMPLICIT_DEF" | "INIT_UNDEF" | "KILL" | "INLINEASM" => false,
                _ => true,
            };
            self.may_be_set |= is_wide || !zeroes;
        } else if is_wide && !self.is_read {
            self.is_read = !reads_low_half_only(inst.opcode, operands);
        }
    }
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
