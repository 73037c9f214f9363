//! The machine IR: [AArch64's](aarch64) registers, conventions and instructions, an [editable] form of
//! functions, and its [text]. It re-exports the allocator's contract, to which that form is frozen.
//!
//! ```
//! use regsplit_machine_ir::{FunctionBuilder, Operand, aarch64};
//!
//! let mut builder = FunctionBuilder::new();
//! let value = builder.new_value(aarch64::GPR64);
//! builder.push_inst([Operand::def(value).fixed(aarch64::x(0))]);
//! builder.push_inst([Operand::read(value).fixed(aarch64::x(1))]);
//! builder.end_block();
//! let function = builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into())?;
//! assert_eq!(function.inst_count(), 2);
//! # Ok::<(), regsplit_machine_ir::ValidationError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod aarch64;
pub mod editable;
pub mod limits;
pub mod sites;
pub mod text;

pub use regsplit_contract::*;
