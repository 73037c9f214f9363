//! Splits a live interval into pieces that can be given different locations.
//!
//! [`SplitAnalysis`] observes an interval and [`SplitEditor`] changes it. Neither decides anything.
//!
//! ```
//! use regsplit_liveness::{Analyses, Intervals, Liveness};
//! use regsplit_machine_ir::{FunctionBuilder, Operand, aarch64};
//! use regsplit_split::{Complement, SplitEditor};
//!
//! let mut builder = FunctionBuilder::new();
//! let value = builder.new_value(aarch64::GPR64);
//! builder.push_inst([Operand::def(value)]);
//! builder.push_clobbering_inst([], aarch64::call_clobbers());
//! let first = builder.push_inst([Operand::read(value)]);
//! let second = builder.push_inst([Operand::read(value)]);
//! builder.push_inst([]);
//! builder.end_block();
//! let function = builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into())?;
//! let (mut analyses, mut intervals) = (Analyses::default(), Intervals::default());
//! let cfg = analyses.compute(&function);
//! Liveness::default().compute(cfg, &[], &mut intervals)?;
//!
//! // Give the two reads after the call an interval of their own.
//! let mut editor = SplitEditor::default();
//! editor.reset(intervals.of_value(value).unwrap());
//! editor.open_intv();
//! let start = editor.enter_intv_before(first);
//! let end = editor.leave_intv_after(second);
//! editor.use_intv(start, end);
//! let children = editor.finish(cfg, &mut intervals, Complement::Exact)?;
//! assert_eq!(children.len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod analysis;
mod buckets;
mod components;
mod editor;
mod error;
mod hoist;
mod live_in;
mod script;
mod transfer;
mod verify;

pub use analysis::{SplitAnalysis, UseBlock, UseSite};
pub use editor::{Child, Complement, SplitEditor, SplitStats};
pub use error::SplitError;
pub use script::Piece;
