//! A splitting register allocator and back end for AArch64.
//!
//! Describe a [`Function`] by its operands, and an [`Allocator`] answers with an [`Allocation`]: a
//! location for each operand, and the moves, spills and reloads to insert. [`check`] proves it
//! correct.
//!
//! ```
//! use regsplit::ir::{FunctionBuilder, Operand, aarch64};
//! use regsplit::{Allocator, Options};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     // A vector is defined, lives across a call, and is read.
//!     let mut builder = FunctionBuilder::new();
//!     let vector = builder.new_value(aarch64::FPR128);
//!     builder.push_inst([Operand::def(vector)]);
//!     builder.push_clobbering_inst([], aarch64::call_clobbers());
//!     builder.push_inst([Operand::read(vector)]);
//!     builder.end_block();
//!     let function = builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into())?;
//!
//!     let mut allocator = Allocator::new(); // Reuse it: it keeps its buffers.
//!     let allocation = allocator.allocate(&function, &Options::default())?;
//!     regsplit::check(&function, allocation)?;
//!
//!     // No register keeps 128 bits across a call, so there is a spill and a reload.
//!     assert_eq!(allocation.edits.len(), 2);
//!     println!("{}", regsplit::ir::text::print_function(&function, Some(allocation)));
//!     Ok(())
//! }
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Allocate for an IR of your own | [`ir::FunctionBuilder`] |
//! | Write AArch64 instructions on virtual registers | [`ir::editable`], or [`ir::text`] for `.rir` |
//! | Read their stack maps, state tables and patch sites | [`ir::sites`] |
//! | Hoist and remove their loads | `memory_ssa` |
//! | Turn those into assembly or an object file | `emit` |
//! | Compile and call them in this process | `jit` |
//! | Split live intervals by a policy of your own | [`split`], on [`liveness`] |
//!
//! `memory_ssa`, `emit`, `jit` and `sim` need the default feature `std`. Without it, the crate
//! needs only `alloc`.

#![no_std]
#![forbid(unsafe_code)]

pub use regsplit_check::{CheckError, check};
#[cfg(feature = "std")]
pub use regsplit_emit as emit;
pub use regsplit_greedy::{AllocError, Allocator, Effort, Options, Stats};
pub use regsplit_liveness as liveness;
pub use regsplit_loh as loh;
pub use regsplit_machine_ir as ir;
pub use regsplit_machine_ir::{Allocation, Function};
#[cfg(feature = "std")]
pub use regsplit_memory_ssa as memory_ssa;
#[cfg(feature = "std")]
pub use regsplit_sim as sim;
pub use regsplit_split as split;

/// From a module of machine IR to functions that can be called.
#[cfg(feature = "std")]
pub mod jit {
    pub use regsplit_jit::*;
    pub use regsplit_toy as toy;
}

/// The allocator's decisions, which it keeps under [`Options::record`].
pub mod history {
    pub use regsplit_greedy::{Assignment, Event, History, Piece, PieceId, SplitKind};
}

/// Runs the code of the tutorial as tests.
#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../docs/jit.md")]
struct JitTutorial;

/// Runs the code of the manual on safepoints as tests.
#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../docs/safepoints.md")]
struct SafepointsManual;

/// Runs the code of the manual on the builder as tests.
#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../docs/builder.md")]
struct BuilderManual;
