//! Live intervals: where each value is live, which definition it holds there, and its uses.
//!
//! [`Liveness::compute`] turns a function into [`Intervals`]. Every constraint that is more than
//! "some register" becomes a copy on the way, so later passes know only intervals, copies and
//! reserved registers. [`Coalescer::run`] then removes the copies that it can.
//!
//! ```
//! use regsplit_liveness::{Analyses, Intervals, Liveness, SlotIndex};
//! use regsplit_machine_ir::{FunctionBuilder, Operand, aarch64};
//!
//! let mut builder = FunctionBuilder::new();
//! let value = builder.new_value(aarch64::GPR64);
//! let def = builder.push_inst([Operand::def(value)]);
//! let read = builder.push_inst([Operand::read(value)]);
//! builder.end_block();
//! let function = builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into())?;
//!
//! let (mut analyses, mut intervals) = (Analyses::default(), Intervals::default());
//! Liveness::default().compute(analyses.compute(&function), &[], &mut intervals)?;
//! let [segment] = intervals.segments(intervals.of_value(value).unwrap()) else { panic!() };
//! assert_eq!((segment.start, segment.end), (SlotIndex::late(def), SlotIndex::late(read)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod arguments;
mod block_set;
mod budget;
mod build;
mod cfg_info;
mod coalesce;
mod coarse;
mod defined;
mod error;
mod extend;
mod interval;
mod lanes;
mod lower;
mod physical;
mod short;
mod single_def;
mod slot_index;
mod unbounded;
mod union_find;
mod uses;

pub use block_set::BlockSet;
pub use budget::Budget;
pub use build::Liveness;
pub use cfg_info::{Analyses, CfgInfo};
pub use coalesce::Coalescer;
pub use error::LivenessError;
pub use extend::{RangeCalc, Undefined};
pub use interval::{
    FixedRange, Interval, Intervals, LiveInterval, Segment, ValueInfo, ValueNumber,
};
pub use lanes::LaneLiveness;
pub use slot_index::{PointKind, SlotIndex};
pub use union_find::UnionFind;
pub use uses::{CopyId, CopyInfo, CopyKind, Effect, Requirement, UseKind, UsePosition};
