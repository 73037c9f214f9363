//! Puts regsplit in the place of LLVM's register allocator for AArch64.
//!
//! ```text
//!   MIR text ──┐                                                   ┌── MIR text
//!              ├─ MachineFunction ─ Lowering ─ Allocation ─ Code ──┤
//!   plug-in ───┘                                                   └── plug-in
//! ```
//!
//! The plug-in and the reader of [`mir`] each describe a [`machine::MachineFunction`]. Its
//! [`Lowering`] is a flat function for the allocator, and turns the result into [`rewrite::Code`].
//! [`Lowered`] takes a function of MIR through these steps. Functions are independent, so they can
//! be taken on any thread. A [`Lowerer`] and a [`rewrite::Rewriter`] keep their memory from one to
//! the next.
//!
//! ```
//! use regsplit_llvm::{Lowered, Options, mir::Module};
//! # use regsplit_machine_ir::{Allocation, Function, aarch64::x};
//! # fn allocate(function: &Function) -> Allocation {
//! #     let mut allocation = Allocation::default();
//! #     allocation.locations = vec![x(0).into(); function.all_operands().len()];
//! #     allocation
//! # }
//!
//! let module = Module::parse(
//!     "---
//! name: double
//! body: |
//!   bb.0:
//!     liveins: $x0
//!     %0:gpr64 = ADDXrr $x0, $x0
//!     $x0 = ADDXrr %0, %0
//!     RET_ReallyLR implicit $x0
//! ...",
//! )?;
//! let mut out = String::new();
//! module.write_ir(&mut out);
//! for text in module.functions() {
//!     let lowered = Lowered::new(text.parse()?, &Options::default())?;
//!     lowered.write(&allocate(lowered.function()), &mut out);
//! }
//! assert!(out.contains("renamable $x0 = ADDXrr killed $x0, killed $x0"));
//! # Ok::<(), regsplit_llvm::Error>(())
//! ```

#![forbid(unsafe_code)]

mod lower;
pub mod machine;
pub mod mir;
mod opcodes;
mod range;
mod registers;
pub mod rewrite;
pub mod target;

pub use lower::{Lowerer, Lowering, Options};
pub use mir::error::Error;
pub use mir::linker_hints::hint_listing;
pub use mir::lowered::{Lowered, Origin};
pub use range::IndexRange;
