//! What the allocator reads and writes: a flat [`Function`] in, an [`Allocation`] out.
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
mod allocation;
pub mod analysis;
pub mod editable;
mod entities;
mod function;
mod function_builder;
pub mod limits;
mod lists;
mod memory;
mod operand;
mod reg;
mod reg_file;
pub mod text;
mod validate;

pub use allocation::{Allocation, DebugRange, Edit, EditKind, Location, SlotInfo};
pub use entities::{Block, Inst, InstRange, SpillSlot, Value};
pub use function::{Clobbers, DebugValue, Function, InstKind, Recipe, RecipeCost};
pub use function_builder::FunctionBuilder;
pub use memory::{Extent, Footprint, MemoryEffect, Storage};
pub use operand::{Access, Constraint, Lanes, Operand};
pub use reg::{Bank, PReg, RegMask, RegSet};
pub use reg_file::{ClassInfo, RegClass, RegFile};
pub use validate::{Place, Problem, ValidationError};
