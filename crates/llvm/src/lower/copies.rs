//! Sorts copies into those that the allocator may take over, and those that must stay.
//!
//! A write to a W register zeroes the upper half, and code relies on it: after
//! `undef %2.sub_32 = COPY %1`, all of `%2` may be read. Such a copy is exact only if the upper
//! half of `%1` is zero already, or if nothing reads that of `%2`.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Bank, InstKind};

use super::links::Role;
use crate::machine::{
    Class, MachineFunction, MachineInst, MachineOperand, Part, Register, Virtual,
};
use crate::opcodes::Family;

const PLAIN: (InstKind, Role) = (InstKind::Plain, Role::Plain);

/// What happens to bits 32 to 63 of each virtual integer register, anywhere in the function.
#[derive(Default)]
pub(super) struct UpperHalves {
    halves: Vec<Half>,
    drops_extensions: bool,
    /// The source and the destination of each copy between virtual registers.
    copies: Vec<(Virtual, Virtual)>,
    pending: Vec<Virtual>,
}

#[derive(Clone, Copy)]
struct Half {
    may_be_set: bool,
    is_read: bool,
}

impl UpperHalves {
    pub(super) fn compute(&mut self, machine: &MachineFunction, drops_extensions: bool) {
        let half = |class: &Class| Half { may_be_set: !class.is_single_integer(), is_read: false };
        self.halves.clear();
        self.halves.extend(machine.classes.values().map(half));
        self.copies.clear();
        self.drops_extensions = drops_extensions;
        for inst in machine.insts.iter().filter(|inst| !inst.is_debug) {
            // Whether a write sets the upper half if it is narrow, and if it is wide.
            let (mut narrow_sets, mut wide_sets) = (inst.opcode.may_keep_upper_half, true);
            if inst.opcode.family == Family::Copy {
                let copy = copied_virtual(machine, inst);
                self.copies.extend(copy);
                narrow_sets = copy.is_none() && !inst.copies_zero();
                wide_sets = narrow_sets;
            }
            let wide_reads = !reads_low_half_only(inst);
            for operand in machine.operands(inst) {
                let Some(register) = operand.virtual_register.expand() else { continue };
                let (half, is_wide) = (&mut self.halves[register.index()], operand.part.bytes > 4);
                half.is_read |= !operand.flags.def & is_wide & wide_reads;
                half.may_be_set |= operand.flags.def & (narrow_sets | is_wide & wide_sets);
            }
        }
        self.propagate();
    }

    /// Carries set upper halves along the copies.
    fn propagate(&mut self) {
        let Self { halves, copies, pending, .. } = self;
        copies.retain(|(_, to)| !halves[to.index()].may_be_set);
        copies.sort_unstable();
        let sources = copies.chunk_by(|a, b| a.0 == b.0).map(|same_source| same_source[0].0);
        pending.extend(sources.filter(|source| halves[source.index()].may_be_set));
        while let Some(register) = pending.pop() {
            let first = copies.partition_point(|&(from, _)| from < register);
            for &(_, to) in copies[first..].iter().take_while(|(from, _)| *from == register) {
                if !std::mem::replace(&mut halves[to.index()].may_be_set, true) {
                    pending.push(to);
                }
            }
        }
    }

    /// Says what the allocator may assume about an instruction, and how it is written back.
    #[inline]
    pub(super) fn classify(
        &self,
        machine: &MachineFunction,
        inst: &MachineInst,
    ) -> (InstKind, Role) {
        match inst.opcode.family {
            Family::Copy if inst.operand_count == 2 => self.classify_copy(machine, inst),
            Family::OrWords if self.is_needless_extension(machine, inst) => {
                (InstKind::Copy, Role::Copy)
            }
            Family::SubregToReg => (InstKind::Hinted, Role::Plain),
            _ => PLAIN,
        }
    }

    fn classify_copy(&self, machine: &MachineFunction, inst: &MachineInst) -> (InstKind, Role) {
        let side = |index| Side::new(machine, machine.operands(inst).get(index)?);
        let Some(to) = side(0).filter(|to| to.is_written) else { return PLAIN };
        if inst.copies_zero() && to.bank == Bank::INT {
            return (InstKind::Plain, Role::Zero);
        }
        let alike = |from: &Side| {
            (from.bank, from.part.count, from.part.bytes) == (to.bank, to.part.count, to.part.bytes)
        };
        let Some(from) = side(1).filter(|from| from.is_read && alike(from)) else { return PLAIN };

        let widens = to.value.is_some_and(|(register, class)| {
            to.bank == Bank::INT
                && to.part.bytes < class.bytes
                && self.halves[register.index()].is_read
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
        side.value.is_some_and(|(register, _)| !self.halves[register.index()].may_be_set)
    }

    /// Whether this `ORRWrs` is LLVM's zero extension, `%1 = ORRWrs $wzr, %0, 0`, and the upper half
    /// of its input is zero already.
    fn is_needless_extension(&self, machine: &MachineFunction, inst: &MachineInst) -> bool {
        let ([to, from], 4, true, Some(0)) =
            (machine.operands(inst), inst.operand_count, inst.starts_from_zero, inst.immediate())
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

/// The source and the destination, if the instruction copies one virtual register to another.
fn copied_virtual(machine: &MachineFunction, inst: &MachineInst) -> Option<(Virtual, Virtual)> {
    let [to, from] = machine.copy_sides(inst)?;
    let registers = from.virtual_register.expand().zip(to.virtual_register.expand());
    registers.filter(|_| to.flags.def && from.flags.reads())
}

fn reads_low_half_only(inst: &MachineInst) -> bool {
    match (inst.opcode.family, inst.immediate()) {
        (Family::BitfieldMove, Some(top_bit)) => (0..32).contains(&top_bit),
        // Bit 12 says that the mask is one rotated run of ones across all 64 bits.
        (Family::AndImmediate, Some(code)) => {
            let mask = (u64::MAX >> (63 - (code & 63))).rotate_right((code >> 6 & 63) as u32);
            code >> 12 == 1 && mask >> 32 == 0
        }
        _ => false,
    }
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
    fn new(machine: &MachineFunction, operand: &MachineOperand) -> Option<Self> {
        let (bank, part, value) = match operand.register() {
            Register::Physical(span) if span.count == 1 => {
                (span.first.bank(), Part { lane: 0, count: 1, bytes: span.bytes }, None)
            }
            Register::Virtual(register, part) => {
                let class = machine.classes[register];
                (class.bank, part, Some((register, class)))
            }
            Register::Physical(_) => return None,
        };
        Some(Self {
            bank,
            part,
            is_read: operand.flags.reads(),
            is_written: operand.flags.def,
            value,
        })
    }

    /// Whether the copy can be taken to cover the whole value.
    fn is_whole(&self) -> bool {
        self.value.is_none_or(|(_, class)| self.part == class.whole() || class.is_single_integer())
    }
}
