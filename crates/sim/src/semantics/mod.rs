//! What each instruction does.
//!
//! An instruction is translated once into a closure that holds its fields, ready to use. Only the
//! general forms are known here; decoding turns each alias into one of those.

mod fields;
mod float;
mod ieee;
mod integer;
mod lanes;
mod load_store;
mod op;
mod system;
mod vector;
mod width;

use regsplit_machine_ir::aarch64::{Control, MachineInst};

use self::fields::Fields;
use self::op::Target;
pub(crate) use self::op::{Access, Compute, Machine, Op, Test};
use self::width::Width;
use crate::cpu::Gpr;

/// Translates `word`, which lies at `pc`.
pub(crate) fn translate(word: u32, pc: u64) -> Option<Op> {
    let fields = Fields { inst: MachineInst::decode_general(word)?, pc };
    let desc = fields.inst.desc();
    if desc.control() != Control::Next {
        return control(&fields);
    }
    if let Some(action) = system::translate(&fields) {
        return Some(Op::Compute(action));
    }
    if let Some(effect) = desc.memory() {
        return load_store::translate(&fields, effect).map(Op::Access);
    }
    let action = if (0..fields.reg_count()).all(|index| fields.is_general(index)) {
        integer::translate(&fields)
    } else {
        float::translate(&fields)
            .or_else(|| lanes::translate(&fields))
            .or_else(|| vector::translate(&fields))
    };
    action.map(Op::Compute)
}

fn control(fields: &Fields) -> Option<Op> {
    let branch = |test| Op::Branch { test, target: fields.target() };
    let on_bits = |mask, want_zero| branch(Test::Bits { reg: fields.source(0), mask, want_zero });
    Some(match fields.mnemonic() {
        "b" if fields.inst.desc().reads_flags() => branch(Test::Flags(fields.condition()?)),
        "b" => Op::Jump(Target(Gpr::ZERO, fields.target())),
        "bl" => Op::Call(Target(Gpr::ZERO, fields.target())),
        "br" => Op::Jump(Target(fields.source(0), 0)),
        "blr" => Op::Call(Target(fields.source(0), 0)),
        "ret" => Op::Return,
        "cbz" => on_bits(fields.width(0).mask(), true),
        "cbnz" => on_bits(fields.width(0).mask(), false),
        "tbz" => on_bits(1 << fields.imm(0), true),
        "tbnz" => on_bits(1 << fields.imm(0), false),
        "brk" | "udf" => Op::Trap(fields.imm(0) as u16),
        _ => return None,
    })
}
