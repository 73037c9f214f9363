//! `wasm-runner FILE [--load-only]` runs the output of `precompile`.
//!
//! With `--load-only` it stops short of the program itself, which shows what loading costs.

use wasmtime::{Engine, Module, Result, bail};

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (file, start) = match &args[..] {
        [file] => (file, true),
        [file, flag] if flag == "--load-only" => (file, false),
        _ => bail!("usage: wasm-runner FILE [--load-only]"),
    };
    let engine = Engine::new(&wasm_runner::config())?;
    // SAFETY: the file is machine code that the user asks us to run, like any other program.
    #[expect(unsafe_code, reason = "this maps executable memory")]
    let module = unsafe { Module::deserialize_file(&engine, file) }?;
    wasm_runner::run(&module, start)
}
