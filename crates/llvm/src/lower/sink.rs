//! Moves an addition down to the copy of its result, where that lets the two share a register.
//!
//! ```text
//!   %1 = ADDXri %0, 1              store %0
//!   store %0               ==>     %1 = ADDXri %0, 1
//!   %0 = COPY %1                   %0 = COPY %1          coalescing now removes it
//! ```

use crate::machine::{MachineFunction, MachineOperand, Virtual};
use crate::opcodes;

/// The most instructions that one moves past. Too low, and copies in long loop bodies stay; too
/// high, and inputs live much longer than they did.
const MAX_DISTANCE: usize = 24;

/// Reorders the instructions of `machine`, and returns where each of them was.
pub(super) fn sink_to_copies(machine: &mut MachineFunction) -> Vec<usize> {
    let mut ids = Vec::from_iter(0..machine.insts.len());
    for block in 0..machine.blocks.len() {
        let insts = machine.blocks[block].insts.clone();
        for copy in insts.clone() {
            let Some((def, result)) = sinkable_source(machine, insts.start, copy) else { continue };
            // Debug instructions that speak of the result go along, in their order.
            let mut end = copy;
            for index in (def..copy).rev() {
                if index == def || names(machine, index, result) {
                    machine.insts[index..end].rotate_left(1);
                    ids[index..end].rotate_left(1);
                    end -= 1;
                }
            }
        }
    }
    ids
}

fn names(machine: &MachineFunction, index: usize, register: Virtual) -> bool {
    let mut operands = machine.operands(&machine.insts[index]).iter();
    operands.any(|operand| operand.virtual_register().is_some_and(|(other, _)| other == register))
}

/// What `copy` reads and the definition of that, if it is better off just in front of the copy, and
/// may go there.
fn sinkable_source(
    machine: &MachineFunction,
    first: usize,
    copy: usize,
) -> Option<(usize, Virtual)> {
    let inst = &machine.insts[copy];
    let ("COPY", [to, from]) = (inst.opcode, machine.operands(inst)) else { return None };
    let ((to, _), (from, _)) = (to.virtual_register()?, from.virtual_register()?);
    let earlier = (first..copy).rev().filter(|&index| !machine.insts[index].is_debug);
    let def = earlier.clone().take(MAX_DISTANCE).find(|&index| names(machine, index, from))?;
    let mut between = earlier.take_while(|&index| index > def);

    let (inst, operands) = (&machine.insts[def], machine.operands(&machine.insts[def]));
    let is_virtual = |operand: &MachineOperand| {
        !matches!(operand, MachineOperand::Register(..)) || operand.virtual_register().is_some()
    };
    let is_movable = opcodes::is_addition(inst.opcode)
        && operands.iter().all(is_virtual)
        && operands[0]
            .virtual_register()
            .is_some_and(|(result, flags)| result == from && flags.def);
    let blocks = |index: usize| {
        let inst = &machine.insts[index];
        let mut virtuals = machine.operands(inst).iter().filter_map(|it| it.virtual_register());
        inst.preserved.is_some()
            || virtuals.any(|(register, flags)| flags.def && names(machine, def, register))
    };
    (is_movable && between.clone().any(|index| names(machine, index, to)) && !between.any(blocks))
        .then_some((def, from))
}
