//! The instruction set: one table of descriptions, and everything that it drives.
//!
//! An [`Opcode`] names a row of the table. Its [`Desc`] lists the register fields and immediates in
//! the order of the assembly text, and says what the instruction does to the flags, to memory and
//! to control flow. A [`MachineInst`] fills the fields in, and encodes, decodes and prints.

mod constant;
mod decode;
mod desc;
mod error;
mod imm;
mod inst;
mod keywords;
mod lookup;
mod memory;
mod opcode;
mod reg_field;
mod reloc;
mod table;
mod template;
mod text;

pub use constant::move_constant;
pub use desc::{Control, Desc};
pub use error::EncodeError;
pub use imm::{ImmField, ImmKind};
pub use inst::MachineInst;
pub use keywords::{BarrierScope, Cond, Extend, Shift, SystemRegister};
pub use memory::{AddrMode, MemEffect, MemKind};
pub use opcode::Opcode;
pub use reg_field::{RegField, View, ViewKind};
pub use reloc::Reloc;
pub use template::Template;
pub use text::Syntax;
