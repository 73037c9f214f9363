//! The AArch64 target.

mod calls;
mod convention;
mod isa;
mod regs;

pub(crate) use calls::{ArgCursor, ArgShape, reg_shape};
pub use calls::{ArgLayout, ArgPlace, ArgType, RESULT_ADDRESS};
pub use convention::{CALL_SCRATCH, Convention};
pub use isa::{
    AddrMode, BarrierScope, Cond, Control, Desc, EncodeError, Extend, ImmField, ImmKind,
    MachineInst, MemEffect, MemKind, Opcode, RegField, Reloc, Shift, Syntax, SystemRegister,
    Template, View, ViewKind, move_constant,
};
pub use regs::{
    Abi, DD, DDD, DDDD, FP, FPR8, FPR16, FPR32, FPR64, FPR128, FPR128_LO, GPR32, GPR64, LR, QQ,
    QQQ, QQQQ, SP, TAIL_CALL, WPAIR, XPAIR, ZR, call_clobbers, reg_file, v, x,
};
pub(crate) use regs::{has_classes, is_usual_file};
