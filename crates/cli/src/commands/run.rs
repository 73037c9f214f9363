//! `regsplit run`

use std::path::PathBuf;
use std::time::Instant;

use regsplit_jit::{Executable, HOST_ABI, Imports, RunError};
use regsplit_machine_ir::Bank;
use regsplit_machine_ir::editable::{Body, Op};
use regsplit_sim::{Counts, Options};

use crate::error::{Error, Result};
use crate::input::Input;
use crate::pipeline::{PipelineArgs, Source};
use crate::stats::{Counters, StatsArgs};

/// Compile a .toy or .rir program and run its `main`: natively on AArch64, else in the simulator
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  regsplit run examples/nbody.toy
  regsplit run examples/sha256.toy --regs 8 --simulate --stats")]
pub(crate) struct Args {
    /// A .toy or .rir file, or - for standard input
    file: PathBuf,
    /// Use the simulator on AArch64 too, so that --stats counts what ran
    #[arg(long)]
    simulate: bool,
    /// Simulate, and hold every call to the calling convention
    #[arg(long)]
    strict: bool,
    /// Simulate, and fail after N instructions
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    stats: StatsArgs,
}

impl Args {
    /// The simulator's settings, if the user has asked for it.
    fn simulation(&self) -> Option<Options> {
        let mut options = Options::default();
        options.strict = self.strict;
        options.step_limit = self.step_limit.unwrap_or(options.step_limit);
        (self.simulate || self.strict || self.step_limit.is_some()).then_some(options)
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (input, mut counters) = (Input::load(&args.file)?, Counters::default());
    let source = Source::read(&input, &args.pipeline, HOST_ABI, &mut counters)?;
    let main = source.main()?;
    let compiled = source.compile(&mut counters)?;

    let imports = Imports::c_library();
    let executable = match args.simulation() {
        Some(options) => Executable::simulated(&compiled, &imports, options),
        None => Executable::load(&compiled, &imports),
    };
    let offered = || Vec::from_iter(imports.names()).join(", ");
    let mut executable =
        executable.map_err(|error| input.error(format!("{error}; the host has {}", offered())))?;

    let start = Instant::now();
    let outcome = executable.run_main(main);
    counters.add("run-microseconds", start.elapsed().as_micros() as u64);
    counters.add_all(executable.counts().into_iter().flat_map(executed));
    args.stats.print(&counters)?;
    match outcome {
        Ok(status) if status != 0 && source.module().body(main).is_some_and(returns_status) => {
            Err(input.error(format!("`main` returned {status}")))
        }
        Ok(_) => Ok(()),
        Err(RunError::Fault { fault, origin: Some(origin) }) => {
            Err(source.error_at(&origin, fault))
        }
        Err(RunError::Io(error)) => Err(Error::writing("<stdout>", &error)),
        Err(error @ RunError::Signal(_)) => {
            Err(input.error(format!("{error}; --simulate says where")))
        }
        Err(error) => Err(input.error(error)),
    }
}

/// Whether `main` returns an integer itself, which is then a status as in C.
fn returns_status(main: &Body) -> bool {
    let mut returns = main.all_insts().map(|inst| &main[inst]).filter(|data| data.op == Op::Return);
    let is_integer = |value| main.reg_file.class(main.class(value)).bank == Bank::INT;
    returns.any(|data| data.read_values().any(is_integer))
}

fn executed(counts: Counts) -> [(&'static str, u64); 5] {
    [
        ("executed-instructions", counts.instructions),
        ("executed-loads", counts.loads),
        ("executed-stores", counts.stores),
        ("executed-moves", counts.moves),
        ("executed-stack-accesses", counts.stack_accesses),
    ]
}
