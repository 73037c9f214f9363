//! Asks where the registers of debug instructions end up.
//!
//! A `DBG_VALUE` is followed to the end of its block, unless its variable or its register is set
//! again first. LLVM's own analysis carries it on from there. The label of a request is the
//! position of the operand among all of the function's.

use std::collections::HashMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::{DebugValue, Inst, InstRange, Value};

use super::{Links, Mention, Role};
use crate::mir::{MachineFunction, Virtual};

pub(super) fn requests(
    machine: &MachineFunction,
    links: &Links,
    values: &SecondaryMap<Virtual, Option<Value>>,
    terminators: &[Inst],
    mut request: impl FnMut(DebugValue),
) {
    // Going backwards, these say where a request ends. Entries from later blocks lie past the end.
    let mut next_write = SecondaryMap::<Virtual, usize>::with_default(usize::MAX);
    let mut next_setting = HashMap::new();
    for (block, &terminator) in machine.blocks.iter().zip(terminators).rev() {
        let block_end = terminator.index() + 1;
        let is_fall_through = links.sources[terminator].is_none();
        let mut next = if is_fall_through { terminator.index() } else { block_end };
        for index in block.insts.clone().rev() {
            let (inst, step) = (&machine.insts[index], links.steps[index]);
            next = step.flat.map_or(next, Inst::index);
            let end = match (inst.opcode, machine.operands(inst)) {
                ("DBG_VALUE", [_, _, variable, ..]) => {
                    next_setting.insert(variable.text, next).unwrap_or(block_end)
                }
                ("DBG_VALUE_LIST", [variable, ..]) => {
                    next_setting.insert(variable.text, next);
                    next
                }
                _ => next,
            };
            for position in inst.operands.clone() {
                let Mention::Virtual { register, .. } = links.mentions[position] else { continue };
                if step.role != Role::Debug {
                    if machine.operands[position]
                        .register()
                        .is_some_and(|operand| operand.flags.def)
                    {
                        next_write[register] = next + 1;
                    }
                } else if let (Some(value), true) = (values[register], next < block_end) {
                    let end = end.min(next_write[register]).clamp(next + 1, block_end);
                    let insts = InstRange::new(Inst::new(next), Inst::new(end));
                    request(DebugValue { value, insts, label: position as u32 });
                }
            }
        }
    }
}
