//! The allocator's contract: a flat [`Function`] in, an [`Allocation`] out.
//!
//! It knows no target. A [`RegFile`] describes the registers, and an instruction is its operands.
//!
//! ```
//! use regsplit_contract::{Bank, ClassInfo, FunctionBuilder, Operand, RegFile, RegMask};
//!
//! let mut file = RegFile::default();
//! file.allocatable[Bank::INT] = RegMask::range(0, 7);
//! let word = file.add_class(ClassInfo::new("word", Bank::INT, 8, RegMask::ALL)).unwrap();
//!
//! let mut builder = FunctionBuilder::new();
//! let value = builder.new_value(word);
//! builder.push_inst([Operand::def(value)]);
//! builder.push_inst([Operand::read(value)]);
//! builder.end_block();
//! let function = builder.finish(file.into())?;
//! assert_eq!(function.inst_count(), 2);
//! # Ok::<(), regsplit_contract::ValidationError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod allocation;
pub mod analysis;
mod entities;
mod function;
mod function_builder;
pub mod limits;
mod lists;
mod memory;
mod operand;
mod references;
mod reg;
mod reg_file;
mod shape;
mod validate;

pub use allocation::{Allocation, DebugRange, Edit, EditKind, Location, SlotInfo};
pub use entities::{Block, Inst, InstRange, SpillSlot, Value};
pub use function::{Clobbers, DebugValue, Function, InstKind, Remat, RematCost};
pub use function_builder::FunctionBuilder;
pub use memory::{Exclusive, Extent, Footprint, MemoryEffect, Storage};
pub use operand::{Access, Constraint, Lanes, Operand};
pub use references::Reference;
pub use reg::{Bank, PReg, RegMask, RegSet};
pub use reg_file::{ClassInfo, RegClass, RegFile};
pub use shape::Shape;
pub use validate::{Place, Problem, ValidationError};
