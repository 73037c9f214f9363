//! Moves a computation past the last use of the register that its result is copied to, which lets the
//! two share a register.
//!
//! ```text
//!   %1 = ADDXri %0, 1              store %0
//!   compare %1                     %1 = ADDXri %0, 1
//!   store %0               ==>     compare %1
//!   %0 = COPY %1                   %0 = COPY %1          coalescing now removes it
//! ```

use crate::machine::{InstId, MachineFunction, MachineInst};

/// The most instructions between a computation and its copy. Too low, and copies in long loop bodies
/// stay; too high, and inputs live much longer than they did.
const MAX_DISTANCE: usize = 24;

/// Reorders the instructions of `machine`, and their `ids` alike. `moved` is scratch.
pub(super) fn sink_to_copies(
    machine: &mut MachineFunction,
    ids: &mut [InstId],
    moved: &mut Vec<usize>,
) {
    for block in 0..machine.blocks.len() {
        let insts = machine.blocks[block].insts;
        for copy in insts.indices() {
            let Some([def, last_use]) = overlap(machine, insts.start(), copy) else { continue };
            if !find_dependants(machine, def, last_use, moved) {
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
    let [to, from] = machine.copy_sides(&machine.insts[copy])?;
    let (to, from) = (to.virtual_register.expand()?, from.virtual_register.expand()?);
    let mut last_use = None;
    let earlier = (first..copy).rev().filter(|&index| !machine.insts[index].is_debug);
    for index in earlier.take(MAX_DISTANCE) {
        let (mut defines, mut uses) = (false, false);
        for operand in machine.operands(&machine.insts[index]) {
            defines |= operand.names(from) & operand.flags.def;
            uses |= operand.names(to);
        }
        if defines {
            return Some([index, last_use?]);
        }
        last_use = last_use.or(uses.then_some(index));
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
        let depends = |&earlier: &usize| depends_on(machine, inst, &machine.insts[earlier]);
        if inst.mask.is_some() {
            return false;
        } else if index == def || moved.iter().any(depends) {
            let is_movable = inst.opcode.is_pure
                && machine.operands(inst).iter().all(|it| it.virtual_register.is_some());
            if index == last || !(is_movable || inst.is_debug) {
                return false;
            }
            moved.push(index);
        }
    }
    true
}

/// Whether the two share a virtual register, and one of them writes it. The flags and the other
/// reserved registers count as one more.
fn depends_on(machine: &MachineFunction, inst: &MachineInst, earlier: &MachineInst) -> bool {
    if earlier.is_debug {
        return false;
    }
    let shares_reserved = earlier.writes_reserved && inst.reads_reserved
        || inst.writes_reserved && (earlier.reads_reserved || earlier.writes_reserved);
    shares_reserved && !inst.is_debug
        || machine.operands(earlier).iter().any(|first| {
            first.virtual_register.expand().is_some_and(|register| {
                let mut same = machine.operands(inst).iter().filter(|it| it.names(register));
                same.any(|second| first.flags.def || second.flags.def)
            })
        })
}
