//! Finds the constants and addresses that nothing reads.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::editable::{Frozen, Op};
use regsplit_machine_ir::{Allocation, Inst, InstKind, Operand, Value};

/// The instructions that need no code, ascending: those that `allocation` deletes, and the dead
/// constants. A copy to a value that nothing reads is no reader.
pub(crate) fn omitted_insts(frozen: &Frozen, allocation: &Allocation) -> Vec<Inst> {
    let (function, mut omitted) = (frozen.function(), allocation.deleted.clone());
    // A constant that is a site has no remat.
    let mut constants = (function.remats().iter().map(|remat| remat.inst))
        .filter(|&inst| {
            matches!(frozen.data(inst).op, Op::Const(_) | Op::Address | Op::FrameAddress(_))
        })
        .peekable();
    if constants.peek().is_none() {
        return omitted;
    }

    let mut readers = vec![0_u32; function.value_count()];
    for operand in function.all_operands() {
        let Some(value) = operand.value() else { continue };
        readers[value.index()] += u32::from(operand.access().reads());
    }
    let mut note = |value: Value| readers[value.index()] += 1;
    for block in function.blocks() {
        function.edges(block).for_each(|(_, args)| args.iter().copied().for_each(&mut note));
    }
    function.debug_values().iter().for_each(|watch| note(watch.value));

    let is_dead = |readers: &[u32], result: Operand| {
        result.value().is_some_and(|value| readers[value.index()] == 0)
    };
    for &copy in allocation.deleted.iter().rev() {
        if let (InstKind::Copy, &[to, from]) = (function.kind(copy), function.operands(copy))
            && let Some(from) = from.value().filter(|_| is_dead(&readers, to))
        {
            readers[from.index()] -= 1;
        }
    }
    omitted.extend(constants.filter(|&inst| is_dead(&readers, function.operands(inst)[0])));
    omitted.sort();
    omitted.dedup();
    omitted
}
