//! `regsplit alloc`

use std::path::PathBuf;

use crate::allocate::AllocArgs;
use crate::error::Result;
use crate::input::{Format, Input};
use crate::stats::{Counters, StatsArgs};
use crate::{mir, output, rir};

/// Allocate the registers of a .rir or LLVM .mir file, check the result, and write it in the same format
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  regsplit alloc examples/loop_call.rir --stats
  regsplit alloc examples/loop_call.rir --regs 3 -o allocated.rir
  llc-22 -O2 -stop-before=greedy prog.ll -o - | regsplit alloc - -o allocated.mir")]
pub(crate) struct Args {
    /// A .rir or .mir file, or - for standard input
    file: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    alloc: AllocArgs,
    #[command(flatten)]
    stats: StatsArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (input, mut counters) = (Input::load(&args.file)?, Counters::default());
    let parts = match input.format {
        Format::Mir => mir::allocate(&input, &args.alloc, &mut counters)?,
        Format::Rir | Format::Toy => rir::allocate(&input, &args.alloc, &mut counters)?,
    };
    output::write(args.output.as_deref(), &parts)?;
    args.stats.print(&counters)
}
