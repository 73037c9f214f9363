//! Between regalloc2's terms and the core's.
//!
//! ```text
//! Function ─────────────> Lowering ─> ir::Function ─> allocator ─> ir::Allocation ─> Raising ─> Output
//!     └─> Relaid (rare) ─┘
//! ```
//!
//! Blocks and instructions keep their numbers on the way. A function for which that cannot work
//! goes through [`Relaid`] first.

mod lone;
mod lower;
mod operands;
mod raise;
mod registers;
mod relaid;

pub(crate) use lone::Lone;
pub(crate) use lower::{Lowering, Refusal};
pub(crate) use operands::Echo;
pub(crate) use raise::Raising;
pub(crate) use registers::{UNIT_BYTES, lower_reg};
pub(crate) use relaid::Relaid;
