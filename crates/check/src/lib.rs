//! Proves that an [`Allocation`] implements its [`Function`].
//!
//! The checker shares no analysis with the allocator, and trusts nothing in the allocation. It
//! first applies the rules that concern one slot, edit or instruction at a time. Then it proves,
//! for every read and on every path, that the place read holds the value wanted: most reads by
//! value numbering in one pass forwards, and the rest by a search backwards.
//!
//! ```
//! use regsplit_check::check;
//! use regsplit_machine_ir::aarch64::{self, x};
//! use regsplit_machine_ir::{Allocation, FunctionBuilder, Operand};
//!
//! let mut builder = FunctionBuilder::new();
//! let value = builder.new_value(aarch64::GPR64);
//! builder.push_inst([Operand::def(value)]);
//! builder.push_inst([Operand::read(value)]);
//! builder.end_block();
//! let function = builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into())?;
//!
//! let mut allocation = Allocation::default();
//! allocation.locations = vec![x(3).into(), x(3).into()];
//! assert_eq!(check(&function, &allocation), Ok(()));
//!
//! allocation.locations[1] = x(4).into();
//! assert_eq!(
//!     check(&function, &allocation).unwrap_err().to_string(),
//!     "inst1, operand 0: x4 does not hold %0: inst0 writes it to x3, and x4 keeps older contents",
//! );
//! # Ok::<(), regsplit_contract::ValidationError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod arrivals;
mod clobbers;
mod debug;
mod edits;
mod error;
mod exclusive;
mod gates;
mod groups;
mod known;
mod memory;
mod operands;
mod order;
mod point;
mod proof;
mod safepoints;
mod scan;
mod schedule;
mod sharing;
mod tables;
mod timeline;
mod variables;

pub use error::{Cause, CheckError, Content, Fault, Site};
use regsplit_contract::{Allocation, Function};

/// Checks that running `function` as `allocation` says gives every instruction the right inputs.
///
/// It takes time close to linear in the size of the function and the number of edits. A value also
/// costs a step at each join where its definitions or the writes to its place meet, as it would
/// take a phi there. No allocation, however malformed, makes it panic.
///
/// # Errors
/// The first fault found.
pub fn check(function: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    tables::check_tables(function, allocation)?;
    operands::check_operands(function, allocation)?;
    safepoints::check_bases(function)?;
    edits::check_edits(function, allocation)?;
    exclusive::check_exclusives(function, allocation)?;

    let variables = &variables::Variables::new(function);
    let order = &order::Order::new(function, schedule::schedule(function));
    let gates = &gates::Gates::new(order);
    let subject = scan::Subject { function, allocation, variables, order, gates };
    let scan::Findings { events, arrivals, reads } = scan::scan(subject);
    if reads.is_empty() && allocation.debug_ranges.is_empty() && !function.returns_twice() {
        return Ok(());
    }
    let timeline = timeline::Timeline::new(function, variables, order, events);
    let mut prover = proof::Prover::new(subject, timeline, arrivals);
    prover.prove(reads)?;
    debug::prove_debug_ranges(&mut prover)
}
