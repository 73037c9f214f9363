//! The `regsplit` command. Each subcommand is a file in `commands`; the rest is what they share.

#![forbid(unsafe_code)]

mod allocate;
mod commands;
mod error;
mod input;
mod mir;
mod output;
mod parallel;
mod pipeline;
mod rir;
mod stats;

use std::process::ExitCode;

use clap::Parser;

/// A splitting register allocator and back end for AArch64
#[derive(Debug, Parser)]
#[command(name = "regsplit", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const AFTER_HELP: &str = "\
Examples:
  regsplit run examples/nbody.toy
  regsplit alloc examples/loop_call.rir --stats
  regsplit alloc prog.mir -o allocated.mir
  regsplit help alloc

Exit status: 0 on success, 1 for bad input or a failed check, 2 for bad usage.
RUST_LOG=debug or RUST_LOG=trace logs to standard error.";

fn main() -> ExitCode {
    env_logger::init();
    Cli::parse().command.run().map_or_else(error::Error::report, |()| ExitCode::SUCCESS)
}
