//! MemorySSA for the editable form, and the passes that use it to load less.
//!
//! [`optimize`] removes redundant loads, hoists invariant ones, keeps reductions in registers and
//! checks address ranges in front of loops. Then it tells the allocator where each load can be
//! rematerialised, so that a hoisted value is reloaded from its source when registers run short.
//! [`optimize_marked`] does only what the marks of each load allow, and suits any program. To
//! compile many functions, keep an [`Optimizer`].
//!
//! ```
//! use regsplit_machine_ir::text;
//!
//! let mut module = text::parse(
//!     "rir 1
//!      function @sum_of_first {
//!        %p:gpr64, %n:gpr64 = args
//!        %zero:gpr64 = const 0
//!        jump -> head(%n, %zero)
//!      head(%left:gpr64, %sum:gpr64):
//!        %first = ldr_x %p, 0
//!        %more = add_x %sum, %first
//!        %fewer = sub_x_imm %left, 1
//!        cbnz_x %fewer -> head(%fewer, %more), done
//!      done:
//!        return %more
//!      }",
//! )?
//! .module;
//! assert_eq!(regsplit_memory_ssa::optimize_module(&mut module).loads_hoisted, 1);
//! # Ok::<(), text::TextError>(())
//! ```
//!
//! The parts are public too: the graph, [`MemorySsa`], its [`Updater`], the [`Aliases`] of
//! addresses, the [`Walker`] that combines the two, and a [`Listing`] of it all.
//!
//! # What the program promises
//!
//! A *fence* is a call, a barrier, an opaque instruction, or an atomic, ordered or volatile access.
//! [`optimize`] is right for a program in which:
//!
//! 1. an address that is computed by adding to that of a symbol or a stack object stays within it,
//!    and different symbols are different memory;
//! 2. memory that another thread or a signal handler changes is read by a fence, or after one;
//! 3. nothing else reads or writes a stack object whose address is never taken;
//! 4. a fault ends the function, and nobody looks at the plain stores since the last fence; and
//! 5. nothing patches an instruction, or relies on its being there once.

#![forbid(unsafe_code)]

mod alias;
mod flags;
mod flow;
mod graph;
mod groups;
mod listing;
mod passes;
mod reach;
mod stats;
mod tables;
mod values;
mod walker;

pub use alias::Aliases;
pub use flow::Flow;
pub use graph::{AccessId, AccessKind, MemorySsa, Updater, VerifyError};
pub use listing::Listing;
pub use passes::{Optimizer, optimize, optimize_marked, optimize_module};
pub use reach::Pred;
pub use stats::Stats;
pub use walker::{Analyses, Walker};
