//! Runs AArch64 code on any host, and counts what ran.
//!
//! A [`Simulator`] knows the instructions of [`Opcode`](regsplit_machine_ir::aarch64::Opcode). It
//! has no operating system: a program sees the memory that is mapped for it, a stack, and the host
//! functions that are given addresses. An [`Interpreter`] runs a module before allocation on the same
//! semantics, memory and host functions, as the reference for what its compiled code must do.
//!
//! ```
//! use regsplit_machine_ir::aarch64::{MachineInst, Opcode, x};
//! use regsplit_sim::{Arg, Options, Protection, Simulator};
//!
//! // Squares its argument, and ends by calling the function at 0x2000.
//! let insts = [
//!     MachineInst::new(Opcode::MUL_X, &[x(0), x(0), x(0)], &[])?,
//!     MachineInst::new(Opcode::TAIL_B, &[], &[])?.with_target(0x2000 - 0x1004),
//! ];
//! let mut code = Vec::new();
//! for inst in insts {
//!     code.extend(inst.encode()?.to_le_bytes());
//! }
//!
//! let mut simulator = Simulator::new(Options::strict());
//! simulator.map(0x1000, code, Protection::Execute)?;
//! simulator.define_host(0x2000, |call| Ok(Some(Arg::I64(call.next_i64()? + 1))))?;
//! assert_eq!(simulator.call(0x1000, &[Arg::I64(7)])?.x(0), 50);
//! assert_eq!(simulator.counts().instructions, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod bytes;
mod calls;
mod counts;
mod cpu;
mod error;
mod heap;
mod in_process;
mod interpreter;
mod memory;
mod options;
mod semantics;
mod simulator;
mod strict;

pub use calls::{Arg, HostCall};
pub use counts::Counts;
pub use cpu::Cpu;
pub use error::{Fault, MapError, SimError};
pub use in_process::{InProcess, Process};
pub use interpreter::{InterpretError, Interpreter, LoadError};
pub use memory::{Bus, Memory, Protection};
pub use options::Options;
pub use simulator::Simulator;
