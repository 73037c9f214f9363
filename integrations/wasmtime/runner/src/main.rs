//! `wasm-runner FILE [--load-only | --time]` runs the output of `wasm-compiler --for-runner`.
//!
//! With `--load-only` it stops short of the program itself, which shows what loading costs. With
//! `--time` it prints the seconds of processor time after loading on standard error.

use cpu_time::ThreadTime;
use wasmtime::{Engine, Module, Result, bail};

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (file, flag) = match &args[..] {
        [file] => (file, ""),
        [file, flag] if flag == "--load-only" || flag == "--time" => (file, flag.as_str()),
        _ => bail!("usage: wasm-runner FILE [--load-only | --time]"),
    };
    let engine = Engine::new(&wasm_runner::config())?;
    // SAFETY: the file is machine code that the user asks us to run, like any other program.
    #[expect(unsafe_code, reason = "this maps executable memory")]
    let module = unsafe { Module::deserialize_file(&engine, file) }?;
    let start = ThreadTime::now();
    wasm_runner::run(&module, flag != "--load-only")?;
    if flag == "--time" {
        eprintln!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
