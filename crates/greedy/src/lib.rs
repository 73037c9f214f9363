//! The register allocator's policy: who gets a register, who steps aside, and where.
//!
//! 1. Each value becomes a live interval, and copies between intervals are coalesced.
//! 2. Intervals take a free register, or evict lighter ones.
//! 3. An interval that can do neither is split. A minimum cut finds the cheapest places at which to
//!    move it between registers and memory, and its pieces go back to step 2.
//! 4. A second minimum cut places the stores, and the copies between pieces become moves.
//!
//! ```text
//!   before                      after, when no register survives the call
//!     a = ...                     x0 = ...
//!     loop: read a                loop: read x0
//!     call                        store x0; call
//!     read a                      load x1; read x1
//! ```
//!
//! ```
//! use regsplit_greedy::{Allocator, Options};
//! use regsplit_machine_ir::{FunctionBuilder, Operand, aarch64};
//!
//! let mut builder = FunctionBuilder::new();
//! let value = builder.new_value(aarch64::GPR64);
//! builder.push_inst([Operand::def(value)]);
//! builder.push_clobbering_inst([], aarch64::call_clobbers());
//! builder.push_inst([Operand::read(value)]);
//! builder.end_block();
//! let function = builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into())?;
//!
//! let mut allocator = Allocator::new();
//! let allocation = allocator.allocate(&function, &Options::default())?;
//! regsplit_check::check(&function, allocation)?;
//! assert_eq!(allocation.locations, [aarch64::x(19).into(); 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod allocator;
mod assign;
mod board;
mod budget;
mod cost;
mod error;
mod history;
mod matrix;
mod min_cut;
mod occupants;
mod options;
mod pins;
mod plane;
mod rewrite;
mod splitter;
mod stats;

pub use allocator::Allocator;
pub use board::Home;
pub use error::AllocError;
pub use history::{Event, History, Piece, PieceId, SplitKind};
pub use options::{Effort, Options};
pub use stats::Stats;
