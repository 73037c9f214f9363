//! Toy programs, from source to what they print.

mod errors;
mod examples;
mod language;
mod lowering;

use regsplit_jit::{CompileOptions, Compiler, Imports, Simulated};
use regsplit_machine_ir::aarch64::Abi;
use regsplit_sim::{Interpreter, Options, Simulator};
use regsplit_toy as toy;

/// What `source` prints before allocation.
fn interpreted(source: &str, abi: Abi) -> String {
    let module = toy::lower(source, abi).unwrap_or_else(|error| panic!("{error}"));
    let (imports, mut output) = (Imports::c_library(), Vec::new());
    let mut simulator = Simulator::new(Options::default());
    let addresses = imports.install(&mut simulator, &mut output).unwrap();
    Interpreter::new(&module, simulator, |name| addresses.get(name).copied())
        .unwrap_or_else(|error| panic!("{error}"))
        .call(module.symbol_named("main").unwrap(), &[])
        .unwrap_or_else(|error| panic!("{error}"));
    String::from_utf8(output).unwrap()
}

/// What `source` prints once it is compiled for `regs` registers in each bank, in strict mode.
fn simulated(source: &str, abi: Abi, regs: usize) -> String {
    let mut module = toy::lower(source, abi).unwrap_or_else(|error| panic!("{error}"));
    module.limit_regs(regs);
    let mut options = CompileOptions::default();
    options.memory_opts = true;
    let compiled =
        Compiler::new(options).compile(&module).unwrap_or_else(|error| panic!("{error}"));
    let (mut options, mut output) = (Options::strict(), Vec::new());
    options.result_regs = 1;
    let status = Simulated::load(&compiled, &Imports::c_library(), options, &mut output)
        .unwrap()
        .call::<i32>(module.symbol_named("main").unwrap(), ());
    assert_eq!(status.map_err(|error| error.to_string()), Ok(0));
    String::from_utf8(output).unwrap()
}

#[track_caller]
fn assert_prints(source: &str, expected: &str) {
    assert_eq!(interpreted(source, Abi::Aapcs64), expected);
    assert_eq!(simulated(source, Abi::Aapcs64, 32), expected);
    assert_eq!(simulated(source, Abi::Apple, 4), expected);
}
