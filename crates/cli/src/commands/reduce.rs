//! `regsplit reduce`

use std::panic;
use std::path::PathBuf;

use regsplit_machine_ir::Function;
use regsplit_machine_ir::text::print_function;
use regsplit_reduce::{Failure, reduce};

use crate::allocate::AllocArgs;
use crate::error::Result;
use crate::input::{Format, Input};
use crate::{mir, output, rir};

/// Shrink the first function that `alloc` fails on to a small one that fails the same way
///
/// A failure is a refusal, a panic, or an allocation that the checker rejects. The result is .rir,
/// whatever the input was, and keeps nothing of the instructions but their operands.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  regsplit reduce failing.mir -o small.rir
  regsplit reduce examples/loop_call.rir --regs 1")]
pub(crate) struct Args {
    /// A .rir or .mir file, or - for standard input
    file: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    alloc: AllocArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let input = Input::load(&args.file)?;
    let (functions, options) = (flat_functions(&input, &args.alloc)?, args.alloc.options());
    // If the failure is a panic, it is about to happen hundreds of times.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let reduced = functions.iter().find_map(|function| {
        let failure = Failure::of(function, &options)?;
        let small = reduce(function, |candidate| failure.recurs(candidate, &options));
        Some((Failure::of(&small, &options)?, small))
    });
    panic::set_hook(hook);

    let (failure, small) = reduced
        .ok_or_else(|| input.error("nothing to reduce: every function is allocated correctly"))?;
    let comment = failure.to_string().lines().map(|line| format!("; {line}\n")).collect();
    output::write(args.output.as_deref(), &[comment, print_function(&small, None)])
}

fn flat_functions(input: &Input, args: &AllocArgs) -> Result<Vec<Function>> {
    if input.format == Format::Mir {
        let module = mir::parse(input)?;
        let flatten = |text| Ok(mir::lower(input, text, args)?.function().clone());
        return module.functions().iter().map(flatten).collect();
    }
    let document = rir::parse(input, args)?;
    let flatten = |(symbol, _)| match document.freeze(symbol) {
        Ok(frozen) => Ok(frozen.into_function()),
        Err(error) => Err(input.rir_error(&error)),
    };
    document.module.functions().map(flatten).collect()
}
