//! Compiles one module with Wasmtime on one thread, for the measurements.

#[path = "../../runner/src/config.rs"]
mod config;
#[cfg(feature = "patched")]
mod recording;
mod timer;

use std::path::{Path, PathBuf};

use clap::Parser;
use wasmtime::error::Context;
use wasmtime::{Config, Engine, Result};

/// Compiles a WebAssembly module with Wasmtime.
#[derive(Parser)]
struct Args {
    module: PathBuf,
    /// The triple to compile for, if not the host's
    #[arg(long)]
    target: Option<String>,
    /// Turn on Cranelift's regalloc_checker
    #[arg(long)]
    check: bool,
    /// Compile a WASI command for wasm-runner, and store it
    #[arg(long, value_name = "FILE")]
    for_runner: Option<PathBuf>,
    /// Print the seconds of processor time that register allocation takes on standard error
    #[arg(long)]
    time: bool,
    /// Store the functions that the allocator sees, for the benchmarks
    #[cfg(feature = "patched")]
    #[arg(long, value_name = "FILE", conflicts_with = "time")]
    functions: Option<PathBuf>,
    /// Store only one of this many functions
    #[cfg(feature = "patched")]
    #[arg(long, value_name = "COUNT", default_value = "1", requires = "functions")]
    every: std::num::NonZero<usize>,
}

fn engine(args: &Args) -> Result<Engine> {
    let mut config = if args.for_runner.is_some() { config::config() } else { Config::new() };
    if let Some(target) = &args.target {
        config.target(target)?;
    }
    if args.check {
        // SAFETY: the checker does not change the code.
        #[expect(unsafe_code, reason = "Wasmtime has no safe way to set this flag")]
        unsafe {
            config.cranelift_flag_enable("regalloc_checker");
        }
    }
    Engine::new(&config)
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn main() -> Result<()> {
    let args = Args::parse();
    let name = args.module.display();
    let module = std::fs::read(&args.module).with_context(|| format!("cannot read {name}"))?;
    #[cfg(feature = "patched")]
    if args.functions.is_some() {
        recording::start(args.every);
    }
    let timer = timer::AllocationTimer::install();
    let code = engine(&args)?.precompile_module(&module)?;
    #[cfg(feature = "patched")]
    {
        // An error on this line means that Cargo ignored the [patch] entry.
        let count = regalloc2::regsplit::functions_allocated();
        wasmtime::ensure!(count > 0, "no function of {name} reached regsplit");
        args.functions.iter().try_for_each(|file| write(file, &recording::serialise()?))?;
    }
    if args.time {
        eprintln!("{}", timer.total().as_secs_f64());
    }
    args.for_runner.iter().try_for_each(|file| write(file, &code))
}
