//! Puts regsplit in the place of LLVM's register allocator for AArch64.
//!
//! It reads the MIR that `llc -stop-before=greedy` writes, and writes MIR for
//! `llc -start-after=virtregrewriter`. In between, each function is [`Lowered`] to a flat function
//! for the allocator. Functions are independent, so they can be taken on any thread.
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

mod aarch64;
mod error;
mod hints;
mod lower;
pub mod mir;
mod write;

pub use error::Error;
pub use hints::hint_listing;
pub use lower::{Lowered, Options, Origin};
