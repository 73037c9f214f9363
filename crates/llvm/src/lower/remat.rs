//! Which instructions may be rematerialised in place of a spill and a reload.

use regsplit_machine_ir::RematCost;

use super::copies::copies_zero;
use crate::machine::MachineOperand::{self, Immediate};
use crate::machine::{MachineFunction, MachineInst, Memory, Register};
use crate::opcodes::Family;

/// What must be known about a whole function to rematerialise its loads.
pub(super) struct Remats {
    /// Whether nothing stores among its arguments on the stack, as a tail call does.
    keeps_arguments: bool,
    /// Whether it has an invariant load, and nothing after which that memory may be gone.
    keeps_memory: bool,
}

impl Remats {
    pub(super) fn new(machine: &MachineFunction) -> Self {
        let has = |memory| machine.insts.iter().any(|inst| inst.memory == memory);
        Self {
            keeps_arguments: !has(Memory::ArgumentStore),
            keeps_memory: has(Memory::InvariantLoad)
                && !machine.insts.iter().any(may_release_memory),
        }
    }

    /// What it costs to rematerialise `inst`, whose one result is in a virtual register, if that
    /// gives the same result wherever its virtual inputs are the same.
    pub(super) fn cost(
        &self,
        inst: &MachineInst,
        operands: &[MachineOperand],
    ) -> Option<RematCost> {
        let cost = match (inst.opcode.family, operands.get(1)) {
            (Family::Copy, _) if copies_zero(inst, operands) => RematCost::Move,
            (Family::Integer(bits), Some(&Immediate(value))) => {
                constant_cost(value as u64, bits.into())?
            }
            (Family::PlainLoad, _) => self.is_constant(inst.memory).then_some(RematCost::Load)?,
            (Family::Constant(cost), _) => cost,
            (Family::Copy, _) => return None,
            _ if inst.opcode.is_pure => RematCost::Move,
            _ => return inst.remat,
        };
        let is_stable = |operand: &MachineOperand| match operand {
            MachineOperand::Register(Register::Zero, flags) => !flags.def,
            MachineOperand::Register(register, _) => matches!(register, Register::Virtual(..)),
            _ => true,
        };
        operands.iter().all(is_stable).then_some(cost)
    }

    fn is_constant(&self, memory: Memory) -> bool {
        match memory {
            Memory::ConstantLoad => true,
            Memory::InvariantLoad => self.keeps_memory,
            Memory::ArgumentLoad => self.keeps_arguments,
            _ => false,
        }
    }
}

/// Whether `inst` may free memory, or let another thread do so.
fn may_release_memory(inst: &MachineInst) -> bool {
    inst.memory == Memory::Ordered || inst.opcode.may_release_memory
}

/// The cost of building an integer. One that takes over two instructions is cheaper to reload.
fn constant_cost(value: u64, bits: u32) -> Option<RematCost> {
    let halfwords_unlike =
        |filler| (0..bits).step_by(16).filter(|shift| (value >> shift) as u16 != filler).count();
    let pattern = if bits == 32 { value << 32 | value & 0xffff_ffff } else { value };
    match halfwords_unlike(0).min(halfwords_unlike(0xffff)) {
        0 | 1 => Some(RematCost::Move),
        _ if is_logical_immediate(pattern) => Some(RematCost::Move),
        2 => Some(RematCost::Load),
        _ => None,
    }
}

/// Whether `value` repeats one rotated run of ones, which a single ORR can build.
fn is_logical_immediate(value: u64) -> bool {
    let runs = (value & !value.rotate_left(1)).count_ones();
    runs.is_power_of_two() && value.rotate_left(64 / runs) == value
}
