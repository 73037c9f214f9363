//! Toy programs, from source to what they print.

mod errors;
mod examples;
mod language;
mod lowering;

use regsplit_jit::{Imports, toy};
use regsplit_machine_ir::aarch64::Abi;
use regsplit_sim::{Interpreter, Options, Simulator};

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

#[track_caller]
fn assert_prints(source: &str, expected: &str) {
    for abi in [Abi::Aapcs64, Abi::Apple] {
        assert_eq!(interpreted(source, abi), expected);
    }
}
