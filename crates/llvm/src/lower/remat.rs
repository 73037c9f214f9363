//! Which instructions may be rematerialised in place of a spill and a reload.

use regsplit_machine_ir::RematCost;

use super::survey::Survey;
use crate::machine::{MachineInst, MachineOperand, Memory};
use crate::opcodes::Family;

/// What it costs to rematerialise `inst`, if that gives the same result wherever its virtual inputs
/// are the same. Whether its operands have the shape for it is the caller's question.
pub(super) fn cost(
    survey: Survey,
    inst: &MachineInst,
    operands: &[MachineOperand],
) -> Option<RematCost> {
    let cost = match inst.opcode.family {
        Family::Copy => inst.copies_zero().then_some(RematCost::Move)?,
        Family::Integer(bits) if inst.has_immediate => {
            constant_cost(inst.immediate as u64, bits.into())?
        }
        Family::PlainLoad => is_constant(survey, inst.memory).then_some(RematCost::Load)?,
        Family::Constant(cost) => cost,
        _ if inst.opcode.is_pure => RematCost::Move,
        _ => return inst.remat(),
    };
    let is_stable = !(inst.reads_reserved | inst.writes_reserved | inst.writes_zero)
        && operands.iter().all(|operand| operand.virtual_register.is_some());
    is_stable.then_some(cost)
}

fn is_constant(survey: Survey, memory: Memory) -> bool {
    match memory {
        Memory::ConstantLoad => true,
        Memory::InvariantLoad => survey.keeps_memory,
        Memory::ArgumentLoad => survey.keeps_arguments,
        _ => false,
    }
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
