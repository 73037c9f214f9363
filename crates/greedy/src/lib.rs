//! A greedy register allocator, with live-range splitting by minimum cut.
//!
//! `allocator.rs` lists the passes, and `cost.rs` has their prices. Each folder uses only those
//! above it:
//!
//! | Folder | Its job |
//! |---|---|
//! | `interference` | Which registers are free where, and who is in the others |
//! | `min_cut` | Minimum cut, by maximum flow |
//! | `state` | Each interval's assignment and spill weight |
//! | `policy` | The choices: assign, evict, split, recolour, precolour |
//! | `rewrite` | Spill slots, stores, rematerialisation and parallel moves |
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
mod cost;
mod error;
mod history;

mod interference;
mod min_cut;
mod options;
mod policy;
mod report;
mod rewrite;
mod state;
mod stats;

pub use allocator::Allocator;
pub use error::AllocError;
pub use history::{Event, History, Piece, PieceId, Reason, SplitKind};
pub use options::{Effort, Options};
pub use regsplit_liveness::LivenessError;
pub use state::Assignment;
pub use stats::Stats;
