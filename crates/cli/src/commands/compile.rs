//! `regsplit compile`

use std::path::PathBuf;

use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::text;

use crate::error::Result;
use crate::input::{Format, Input};
use crate::output;
use crate::pipeline::{PipelineArgs, Source};
use crate::stats::{Counters, StatsArgs};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Target {
    /// AAPCS64 and ELF
    Aarch64Linux,
    /// Apple's calling convention and Mach-O
    Aarch64Macos,
}

impl Target {
    fn abi(self) -> Abi {
        match self {
            Self::Aarch64Linux => Abi::Aapcs64,
            Self::Aarch64Macos => Abi::Apple,
        }
    }
}

/// Compile a .toy or .rir program to an object file or to assembly
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  regsplit compile examples/nbody.toy -o nbody.o && aarch64-linux-gnu-gcc nbody.o -lm
  regsplit compile examples/nbody.toy -o nbody.s --target aarch64-macos
  regsplit compile examples/nbody.toy -o nbody.rir")]
pub(crate) struct Args {
    /// A .toy or .rir file, or - for standard input
    file: PathBuf,
    /// Where to write: assembly if it ends in .s, unallocated IR if in .rir, and else an object
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The platform [default: aarch64-linux, or the one that a .rir file states]
    #[arg(long)]
    target: Option<Target>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    stats: StatsArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (input, mut counters) = (Input::load(&args.file)?, Counters::default());
    let abi = args.target.map(Target::abi);
    let source = Source::read(&input, &args.pipeline, abi.unwrap_or(Abi::Aapcs64), &mut counters)?;
    if input.format == Format::Toy {
        source.main()?;
    }
    if abi.is_some_and(|abi| abi != source.module().abi()) {
        return Err(input.error("the file's `target` is not the one that --target names"));
    }
    let bytes = match args.output.extension().and_then(|extension| extension.to_str()) {
        Some("rir") => Ok(text::print(source.module()).into()),
        Some("s" | "S") => source.compile(&mut counters)?.program().assembly().map(Vec::from),
        _ => source.compile(&mut counters)?.program().object(),
    };
    output::write(Some(&args.output), &[bytes.map_err(|error| input.error(error))?])?;
    args.stats.print(&counters)
}
