//! Moves a computation past the last use of the register that its result is copied to, which lets the
//! two share a register.
//!
//! ```text
//!   %1 = ADDXri %0, 1              store %0
//!   compare %1                     %1 = ADDXri %0, 1
//!   store %0               ==>     compare %1
//!   %0 = COPY %1                   %0 = COPY %1          coalescing now removes it
//! ```

use crate::machine::{MachineFunction, MachineInst, MachineOperand, Register, Virtual};
use crate::opcodes::Family;

/// The most instructions between a computation and its copy. Too low, and copies in long loop bodies
/// stay; too high, and inputs live much longer than they did.
const MAX_DISTANCE: usize = 24;

/// Reorders the instructions of `machine`, and their `ids` alike.
pub(super) fn sink_to_copies(machine: &mut MachineFunction, ids: &mut [usize]) {
    let mut moved = Vec::new();
    for block in 0..machine.blocks.len() {
        let insts = machine.blocks[block].insts.clone();
        for copy in insts.clone() {
            let Some([def, last_use]) = overlap(machine, insts.start, copy) else { continue };
            if !find_dependants(machine, def, last_use, &mut moved) {
                continue;
            }
            for (count, &index) in moved.iter().rev().enumerate() {
                machine.insts[index..=last_use - count].rotate_left(1);
                ids[index..=last_use - count].rotate_left(1);
            }
        }
    }
}

/// If `copy` is one, the definition of its source and a later last use of its destination.
fn overlap(machine: &MachineFunction, first: usize, copy: usize) -> Option<[usize; 2]> {
    let inst = &machine.insts[copy];
    let (Family::Copy, [to, from]) = (inst.opcode.family, machine.operands(inst)) else {
        return None;
    };
    let ((to, _), (from, _)) = (to.virtual_register()?, from.virtual_register()?);
    let mut last_use = None;
    let earlier = (first..copy).rev().filter(|&index| !machine.insts[index].is_debug);
    for index in earlier.take(MAX_DISTANCE) {
        let accesses = || accesses(machine, &machine.insts[index]);
        if accesses().any(|access| access == (Some(from), true)) {
            return Some([index, last_use?]);
        } else if accesses().any(|(register, _)| register == Some(to)) {
            last_use.get_or_insert(index);
        }
    }
    None
}

/// Lists `def` and what must stay behind it up to `last`, and says whether they can all follow `last`.
fn find_dependants(
    machine: &MachineFunction,
    def: usize,
    last: usize,
    moved: &mut Vec<usize>,
) -> bool {
    moved.clear();
    for (index, inst) in (def..).zip(&machine.insts[def..=last]) {
        let depends_on = |&earlier: &usize| {
            let earlier = &machine.insts[earlier];
            !earlier.is_debug
                && accesses(machine, earlier).any(|(register, writes)| {
                    accesses(machine, inst).any(|it| it.0 == register && (writes || it.1))
                })
        };
        if inst.preserved.is_some() {
            return false;
        } else if index == def || moved.iter().any(depends_on) {
            let is_physical =
                |it: &_| matches!(it, MachineOperand::Register(Register::Physical(_), _));
            let is_movable = inst.opcode.is_pure && !machine.operands(inst).iter().any(is_physical);
            if index == last || !(is_movable || inst.is_debug) {
                return false;
            }
            moved.push(index);
        }
    }
    true
}

/// Each virtual register of `inst`, and whether it is written. The flags and the other reserved
/// registers count as one, which is `None`.
fn accesses<'a>(
    machine: &'a MachineFunction,
    inst: &'a MachineInst,
) -> impl Iterator<Item = (Option<Virtual>, bool)> {
    machine.operands(inst).iter().filter_map(|operand| match *operand {
        MachineOperand::Register(Register::Virtual(register, _), flags) => {
            Some((Some(register), flags.def))
        }
        MachineOperand::Register(Register::Reserved, flags) if !inst.is_debug => {
            Some((None, flags.def))
        }
        _ => None,
    })
}
