//! Allocates the functions of a file of LLVM's MIR.

use regsplit_llvm::mir::{FunctionText, Module};
use regsplit_llvm::{Lowered, Options};
use regsplit_machine_ir::Allocation;

use crate::allocate::{AllocArgs, Worker};
use crate::error::{Error, Result};
use crate::input::Input;
use crate::stats::Counters;

/// The text of the allocated file, in parts.
pub(crate) fn allocate(
    input: &Input,
    args: &AllocArgs,
    counters: &mut Counters,
) -> Result<Vec<String>> {
    let module = parse(input)?;
    let mut parts = args.map(module.functions().iter().collect(), counters, |worker, text| {
        let (lowered, allocation) = allocate_function(input, text, args, worker)?;
        let mut part = String::new();
        lowered.write(&allocation, &mut part);
        Ok(part)
    })?;
    parts.insert(0, String::new());
    module.write_ir(&mut parts[0]);
    Ok(parts)
}

/// Finds the functions of `input`.
pub(crate) fn parse(input: &Input) -> Result<Module<'_>> {
    Module::parse(&input.text).map_err(|error| located(input, &error))
}

/// Parses, lowers and allocates one function. Errors point into `input`.
pub(crate) fn allocate_function<'a>(
    input: &Input,
    text: &'a FunctionText<'a>,
    args: &AllocArgs,
    worker: &mut Worker,
) -> Result<(Lowered<'a>, Allocation)> {
    let lowered = lower(input, text, args)?;
    let allocation = (worker.allocate(text.name(), lowered.function()))
        .map_err(|refusal| located(input, &lowered.error_at(refusal.place, refusal.cause)))?;
    Ok((lowered, allocation))
}

/// Parses and lowers one function, with the registers that `args` allow.
pub(crate) fn lower<'a>(
    input: &Input,
    text: &'a FunctionText<'a>,
    args: &AllocArgs,
) -> Result<Lowered<'a>> {
    let mut options = Options::default();
    options.regs = args.regs;
    (text.parse().and_then(|machine| Lowered::new(machine, &options)))
        .map_err(|error| located(input, &error))
}

/// A failure in the text of `input`.
pub(crate) fn located(input: &Input, error: &regsplit_llvm::Error) -> Error {
    input.error_at(error.line, error.column, &error.cause)
}
