//! Building an integer constant in a register.

use smallvec::SmallVec;

use super::{MachineInst, Opcode};
use crate::PReg;

/// One to four instructions that set all 64 bits of `reg` to `value`, and leave the flags alone.
/// The first defines the register, and the rest modify it.
///
/// ```
/// use regsplit_machine_ir::aarch64::{move_constant, x};
///
/// let text: Vec<_> = move_constant(x(0), 0x7_0000_002a).map(|inst| inst.to_string()).collect();
/// assert_eq!(text, ["movz x0, #42", "movk x0, #7, lsl #32"]);
/// ```
pub fn move_constant(reg: PReg, value: u64) -> impl ExactSizeIterator<Item = MachineInst> + Clone {
    // A write to a W register zeroes the upper half for nothing.
    let (halves, [movz, movn, movk, mov_mask]) = if value >> 32 == 0 {
        (2, [Opcode::MOVZ_W, Opcode::MOVN_W, Opcode::MOVK_W, Opcode::MOV_W_MASK])
    } else {
        (4, [Opcode::MOVZ_X, Opcode::MOVN_X, Opcode::MOVK_X, Opcode::MOV_X_MASK])
    };
    let inst = |opcode, imm, shift| {
        let mut inst = MachineInst::blank(opcode);
        (inst.regs[0], inst.imms) = (reg, [imm, shift, 0]);
        inst
    };
    let half = |shift: i64| (value >> shift & 0xffff) as i64;
    let differing = |fill| (0..halves).map(|n| 16 * n).filter(move |&shift| half(shift) != fill);

    let (start, fill) =
        if differing(0xffff).count() < differing(0).count() { (movn, 0xffff) } else { (movz, 0) };
    let mut shifts = differing(fill);
    let first = shifts.next().unwrap_or(0);
    let mut insts = SmallVec::<[_; 4]>::new();
    insts.push(inst(start, half(first) ^ fill, first));
    insts.extend(shifts.map(|shift| inst(movk, half(shift), shift)));
    if insts.len() > 1 && mov_mask.desc().imms()[0].accepts(value as i64) {
        insts.clear();
        insts.push(inst(mov_mask, value as i64, 0));
    }
    insts.into_iter()
}
