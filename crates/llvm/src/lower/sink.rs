//! Moves an addition down to the copy of its result, where that lets the two share a register.
//!
//! ```text
//!   %1 = ADDXri %0, 1              store %0
//!   store %0               ==>     %1 = ADDXri %0, 1
//!   %0 = COPY %1                   %0 = COPY %1          coalescing now removes it
//! ```

use std::ops::Range;

use super::Mention;
use crate::aarch64::opcodes;
use crate::mir::{MachineFunction, OperandKind, Virtual};

/// The most instructions that one moves past. Too low, and copies in long loop bodies stay; too
/// high, and inputs live much longer than they did.
const MAX_DISTANCE: usize = 24;

/// Reorders the instructions of `machine`, and `mentions` with their operands.
pub(super) fn sink_to_copies(machine: &mut MachineFunction, mentions: &mut [Mention]) {
    for block in 0..machine.blocks.len() {
        let insts = machine.blocks[block].insts.clone();
        for copy in insts.clone() {
            if let Some(def) = sinkable_source(machine, mentions, insts.start, copy) {
                move_first_to_end(machine, mentions, def..copy);
            }
        }
    }
}

/// The definition of what `copy` reads, if it is better off just in front of it, and may go there.
fn sinkable_source(
    machine: &MachineFunction,
    mentions: &[Mention],
    first: usize,
    copy: usize,
) -> Option<usize> {
    let inst = &machine.insts[copy];
    let ("COPY", &[Mention::Virtual { register: to, .. }, Mention::Virtual { register: from, .. }]) =
        (inst.opcode, &mentions[inst.operands.clone()])
    else {
        return None;
    };
    // Each virtual register of an instruction, and whether it is written.
    let virtuals = |index: usize| {
        machine.insts[index].operands.clone().filter_map(|position| match mentions[position] {
            Mention::Virtual { register, .. } => {
                Some((register, machine.operands[position].register()?.flags.def))
            }
            _ => None,
        })
    };
    let names = |index, register: Virtual| virtuals(index).any(|(other, _)| other == register);
    let earlier = (first..copy).rev().filter(|&index| !machine.insts[index].is_debug());
    let def = earlier.clone().take(MAX_DISTANCE).find(|&index| names(index, from))?;
    let between = earlier.take_while(|&index| index > def);

    let inst = &machine.insts[def];
    let is_virtual = |position: usize| {
        machine.operands[position].register().is_none()
            || matches!(mentions[position], Mention::Virtual { .. })
    };
    let is_movable = opcodes::is_addition(inst.opcode)
        && inst.operands.clone().all(is_virtual)
        && virtuals(def).next() == Some((from, true));
    let blocks = |index: usize| {
        let operands = machine.operands(&machine.insts[index]);
        operands.iter().any(|operand| matches!(operand.kind, OperandKind::RegisterMask))
            || virtuals(index).any(|(register, is_written)| is_written && names(def, register))
    };
    (is_movable && between.clone().any(|index| names(index, to)) && !between.clone().any(blocks))
        .then_some(def)
}

fn move_first_to_end(machine: &mut MachineFunction, mentions: &mut [Mention], insts: Range<usize>) {
    let insts = &mut machine.insts[insts];
    let (mut start, count) = (insts[0].operands.start, insts[0].operands.len());
    let operands = start..insts[insts.len() - 1].operands.end;
    machine.operands[operands.clone()].rotate_left(count);
    mentions[operands].rotate_left(count);
    insts.rotate_left(1);
    for inst in insts {
        inst.operands = start..start + inst.operands.len();
        start = inst.operands.end;
    }
}
