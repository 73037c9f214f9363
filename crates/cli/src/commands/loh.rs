//! `regsplit loh`

use std::path::PathBuf;

use regsplit_loh::{Hint, Report};
use regsplit_machine_ir::aarch64::Abi;

use crate::error::Result;
use crate::input::{Format, Input};
use crate::pipeline::{PipelineArgs, Source};
use crate::stats::{Counters, StatsArgs};
use crate::{mir, output, parallel};

/// List the linker optimization hints of a program, one a line
#[derive(Debug, clap::Args)]
#[command(after_help = "\
A .toy or .rir program is compiled first, and its hints name offsets into their functions.
Those of LLVM's MIR name its lines.

Examples:
  regsplit loh examples/nbody.toy --why
  llc-22 -O2 -mtriple=arm64-apple-macosx -stop-before=aarch64-collect-loh prog.ll -o prog.mir
  regsplit loh prog.mir")]
pub(crate) struct Args {
    /// A .toy, .rir or .mir file, or - for standard input
    file: PathBuf,
    /// Also list the hints that are withheld, with the reason, on lines that start with #
    #[arg(long)]
    why: bool,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    stats: StatsArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (input, mut counters) = (Input::load(&args.file)?, Counters::default());
    let reports = match input.format {
        Format::Mir => of_mir(&input)?,
        Format::Rir | Format::Toy => of_program(&input, &args.pipeline, &mut counters)?,
    };
    let mut lines = Vec::new();
    for (name, report) in &reports {
        let describe = |hint| describe(hint, name, input.format);
        lines.extend(report.hints.iter().map(|hint| describe(hint) + "\n"));
        let refusals = report.refusals.iter().filter(|_| args.why);
        lines.extend(refusals.map(|it| format!("# no {}: {}\n", describe(&it.hint), it.reason)));
    }
    output::write(None, &lines)?;

    let total = |count: fn(&Report) -> usize| reports.iter().map(|it| count(&it.1) as u64).sum();
    counters.add("hints", total(|report| report.hints.len()));
    counters.add("withheld-hints", total(|report| report.refusals.len()));
    args.stats.print(&counters)
}

fn of_mir(input: &Input) -> Result<Vec<(String, Report)>> {
    let module = mir::parse(input)?;
    let functions = module.functions().iter().collect();
    parallel::map(functions, &mut vec![(); parallel::cores()], |(), text| {
        let listing = text.parse().and_then(|function| regsplit_llvm::hint_listing(&function));
        let listing = listing.map_err(|error| mir::located(input, &error))?;
        Ok((text.name().into(), regsplit_loh::find(&listing)))
    })
}

fn of_program(
    input: &Input,
    args: &PipelineArgs,
    counters: &mut Counters,
) -> Result<Vec<(String, Report)>> {
    let source = Source::read(input, args, Abi::Apple, counters)?;
    let (module, compiled) = (source.module(), source.compile(counters)?);
    let report =
        |symbol| Some((module.name(symbol).into(), compiled.program().code(symbol)?.hints()));
    Ok(module.symbols().filter_map(report).collect())
}

fn describe(hint: &Hint, function: &str, format: Format) -> String {
    let (unit, show): (_, fn(&u32) -> String) = match format {
        Format::Mir => ("lines", u32::to_string),
        Format::Rir | Format::Toy => ("offsets", |offset| format!("{offset:#x}")),
    };
    let positions = Vec::from_iter(hint.positions().iter().map(show)).join(", ");
    format!("{} in {} at {unit} {positions}", hint.kind(), function.escape_debug())
}
