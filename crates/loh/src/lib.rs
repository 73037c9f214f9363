//! Linker optimization hints: promises that let a linker shorten the instructions that build an
//! address from `adrp`.
//!
//! Linkers check no liveness, so a wrong hint is a miscompile. [`find`] gives only hints that are
//! safe whichever of them a linker applies, and says why it refused the others. It reads a
//! [`Listing`] of finished code, whatever produced that. [`apply`] does the linker's part, for a JIT.
//!
//! ```
//! use regsplit_loh::{Address, Inst, Kind, Listing, find};
//! use regsplit_machine_ir::aarch64::{MachineInst, Opcode, x};
//!
//! let counter = Some(Address { symbol: 7, addend: 0 });
//! let code = [
//!     (MachineInst::new(Opcode::ADRP, &[x(8)], &[])?, counter),
//!     (MachineInst::new(Opcode::ADD_LO12, &[x(8), x(8)], &[])?, counter),
//!     (MachineInst::new(Opcode::STR_X, &[x(0), x(8)], &[16])?, None),
//!     (MachineInst::new(Opcode::RET, &[], &[])?, None),
//! ];
//! let mut listing = Listing::new();
//! for ((inst, address), offset) in code.iter().zip((0..).step_by(4)) {
//!     listing.push(offset, Inst::of(inst, *address));
//! }
//! listing.end_block([]);
//!
//! let hint = find(&listing).hints[0];
//! assert_eq!((hint.kind(), hint.positions()), (Kind::AdrpAddStr, &[0, 4, 8][..]));
//! # Ok::<(), regsplit_machine_ir::aarch64::EncodeError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod apply;
mod find;
mod flow;
mod hint;
mod listing;
mod liveness;
mod reaching;

pub use apply::apply;
pub use find::find;
pub use hint::{Hint, Kind, Reason, Refusal, Report};
pub use listing::{Address, Inst, Listing, Role};
