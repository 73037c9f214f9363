//! The command, run as a process.

mod alloc;
mod explain;
mod habits;
mod harness;
mod loh;
mod memory;
mod reduce;
mod run;
