//! `regsplit check`

use std::path::PathBuf;

use regsplit_machine_ir::editable::Site;

use crate::error::Result;
use crate::input::{Format, Input};
use crate::stats::{Counters, StatsArgs};
use crate::{output, parallel};

/// Prove that the allocation in a .rir file implements its functions
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  regsplit check allocated.rir
  regsplit alloc examples/loop_call.rir | regsplit check -")]
pub(crate) struct Args {
    /// An allocated .rir file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    stats: StatsArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let input = Input::load(&args.file)?;
    if input.format == Format::Mir {
        return Err(input.error("`check` reads .rir; `alloc` checks LLVM MIR as it allocates it"));
    }
    let document = input.parse_rir()?;
    let symbols = document.module.functions().map(|(symbol, _)| symbol).collect();
    let sizes = parallel::map(symbols, &mut vec![(); parallel::cores()], |(), symbol| {
        let frozen = document.freeze(symbol).map_err(|error| input.rir_error(&error))?;
        let allocation = document.allocation(symbol, &frozen).ok_or_else(|| {
            let cause = "the function is not marked `allocated`; `regsplit alloc` allocates it";
            input.rir_error(&document.error_at(symbol, Site::Function, &cause))
        })?;
        regsplit_check::check(frozen.function(), &allocation)
            .map_err(|e| input.rir_error(&document.locate(symbol, &frozen, e.place(), &e)))?;
        Ok(frozen.function().inst_count() as u64)
    })?;
    output::write(None, &[format!("{}: {} function(s) correct\n", input.name, sizes.len())])?;

    let mut counters = Counters::default();
    counters.add_all([("functions", sizes.len() as u64), ("instructions", sizes.iter().sum())]);
    args.stats.print(&counters)
}
