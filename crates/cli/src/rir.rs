//! Allocates the functions of a `.rir` file.

use regsplit_machine_ir::Allocation;
use regsplit_machine_ir::editable::{Frozen, Symbol};
use regsplit_machine_ir::text::{self, Document};

use crate::allocate::{AllocArgs, Worker};
use crate::error::Result;
use crate::input::Input;
use crate::stats::Counters;

/// The text of the allocated file, in parts.
pub(crate) fn allocate(
    input: &Input,
    args: &AllocArgs,
    counters: &mut Counters,
) -> Result<Vec<String>> {
    let document = parse(input, args)?;
    let module = &document.module;
    let symbols = module.functions().map(|(symbol, _)| symbol).collect();
    let mut parts = args.map(symbols, counters, |worker, symbol| {
        let (frozen, allocation) = allocate_function(input, &document, symbol, worker)?;
        Ok(text::print_allocated(module, symbol, &frozen, &allocation))
    })?;
    parts.insert(0, text::print_declarations(module));
    Ok(parts)
}

/// Reads `input`, and leaves its functions the registers that `args` allow.
pub(crate) fn parse(input: &Input, args: &AllocArgs) -> Result<Document> {
    let mut document = input.parse_rir()?;
    args.regs.inspect(|&count| document.module.limit_regs(count));
    Ok(document)
}

/// Freezes and allocates the function `symbol`. Errors point into `input`.
pub(crate) fn allocate_function(
    input: &Input,
    document: &Document,
    symbol: Symbol,
    worker: &mut Worker,
) -> Result<(Frozen, Allocation)> {
    let frozen = document.freeze(symbol).map_err(|error| input.rir_error(&error))?;
    let allocation = (worker.allocate(document.module.name(symbol), frozen.function()))
        .map_err(|e| input.rir_error(&document.locate(symbol, &frozen, e.place, &e.cause)))?;
    Ok((frozen, allocation))
}
