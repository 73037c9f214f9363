//! The command, run as a process.

mod alloc;
mod habits;
mod harness;
mod reduce;
