//! The whole way from MIR to allocated MIR, through the checker.

use regsplit_greedy::Allocator;
use regsplit_llvm::mir::Module;
use regsplit_llvm::{Error, Lowered, Options};

/// Two functions as `llc` wrote them.
pub(crate) const SAMPLE: &str = include_str!("../../../../examples/sum.mir");

/// Allocates every function in `text`, with at most `regs` registers in each bank.
pub(crate) fn allocate(text: &str, regs: Option<usize>) -> Result<String, Error> {
    let module = Module::parse(text)?;
    let (mut allocator, mut options, mut out) =
        (Allocator::new(), Options::default(), String::new());
    options.regs = regs;
    module.write_ir(&mut out);
    for text in module.functions() {
        let lowered = Lowered::new(text.parse()?, &options)?;
        let allocation = allocator
            .allocate(lowered.function(), &Default::default())
            .map_err(|error| lowered.error_at(error.place(), error.to_string()))?;
        if let Err(error) = regsplit_check::check(lowered.function(), allocation) {
            panic!("{}\n{text:?}", lowered.error_at(error.place(), error.to_string()));
        }
        lowered.write(allocation, &mut out);
    }
    Ok(out)
}
