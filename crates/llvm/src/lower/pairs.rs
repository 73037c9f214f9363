//! Moves a load up to that of its neighbour in memory, so that LLVM can join them into an `ldp`.
//!
//! LLVM pairs loads after allocation, and fails if the code between them uses the second's register.
//!
//! ```text
//!   %1 = LDRXui %0, 0              %1 = LDRXui %0, 0
//!   %2 = UMULHrr %1, %9    ==>     %3 = LDRXui %0, 1
//!   %3 = LDRXui %0, 1              %2 = UMULHrr %1, %9
//! ```

use crate::machine::{InstId, MachineFunction, MachineInst, Memory, Virtual};
use crate::opcodes::Family;

/// The most instructions that a load moves past. Too low, and pairs are missed; too high, and its
/// result takes a register for much longer than it did.
const MAX_DISTANCE: usize = 12;
/// The highest offset of an `ldp`, in units of one register.
const MAX_OFFSET: i64 = 63;

/// Reorders the instructions of `machine`, and their `ids` alike.
pub(super) fn hoist_to_neighbours(machine: &mut MachineFunction, ids: &mut [InstId]) {
    for block in 0..machine.blocks.len() {
        let mut rest = machine.blocks[block].insts.indices();
        while let Some(first) = rest.next() {
            if let Some(second) = neighbour(machine, first, rest.end) {
                machine.insts[first + 1..=second].rotate_right(1);
                ids[first + 1..=second].rotate_right(1);
                rest.next();
            }
        }
    }
}

/// A later load, before `end`, that pairs with `first` and may directly follow it.
fn neighbour(machine: &MachineFunction, first: usize, end: usize) -> Option<usize> {
    let load = Load::new(machine, &machine.insts[first]).filter(|it| it.result != it.base)?;
    let later = || (first + 1..end).filter(|&index| !machine.insts[index].is_debug);
    let operands = |index: usize| machine.operands(&machine.insts[index]).iter();
    for index in later().take(MAX_DISTANCE) {
        let inst = &machine.insts[index];
        if let Some(other) = Load::new(machine, inst).filter(|other| load.pairs_with(other)) {
            let mut passed = later().take_while(|&it| it < index).flat_map(operands);
            return passed.all(|operand| !operand.names(other.result)).then_some(index);
        }
        let only_loads = inst.opcode.family == Family::PlainLoad && inst.memory != Memory::Ordered;
        if !(inst.opcode.is_pure || only_loads)
            || operands(index).any(|operand| operand.flags.def & operand.names(load.base))
        {
            break;
        }
    }
    None
}

/// A load of a kind that `ldp` has.
struct Load {
    result: Virtual,
    bytes: u16,
    base: Virtual,
    offset: i64,
    is_integer: bool,
}

impl Load {
    fn new(machine: &MachineFunction, inst: &MachineInst) -> Option<Self> {
        if !inst.opcode.is_pairable || inst.memory == Memory::Ordered || inst.operand_count != 3 {
            return None;
        }
        let [loaded, base] = machine.operands(inst) else { return None };
        let (result, base) = (loaded.virtual_register.expand()?, base.virtual_register.expand()?);
        let is_integer = machine.classes[result].is_single_integer();
        Some(Self { result, bytes: loaded.part.bytes, base, offset: inst.immediate()?, is_integer })
    }

    fn pairs_with(&self, other: &Self) -> bool {
        (self.base, self.bytes, self.is_integer) == (other.base, other.bytes, other.is_integer)
            && self.offset.abs_diff(other.offset) == 1
            && self.offset.min(other.offset) <= MAX_OFFSET
    }
}
