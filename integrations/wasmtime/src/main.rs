//! Drives Wasmtime, with regsplit or with the published regalloc2 as its allocator.

mod spec;

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use wasmtime::error::Context;
use wasmtime::{Config, Engine, Module, RegallocAlgorithm, Result};

/// Compiles and runs WebAssembly with Wasmtime.
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    settings: Settings,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
struct Settings {
    /// The triple to compile for, if not the host's
    #[arg(long, global = true)]
    target: Option<String>,
    /// Turn on Cranelift's regalloc_checker
    #[arg(long, global = true)]
    check: bool,
    /// Choose the single-pass algorithm, which in regsplit is the low effort
    #[arg(long, global = true)]
    single_pass: bool,
    /// Produce debug information, for which the allocator follows values
    #[arg(long, global = true)]
    debug_info: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Compile a module with Wasmtime's default features
    Compile {
        module: PathBuf,
        /// Store the code
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Compile a WASI command and run it
    Run { module: PathBuf },
    /// Run the WebAssembly specification tests
    Spec(spec::Options),
}

impl Settings {
    fn engine(&self, mut config: Config) -> Result<Engine> {
        if let Some(target) = &self.target {
            config.target(target)?;
        }
        if self.single_pass {
            config.cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
        }
        let mut flags = Vec::from_iter(self.check.then_some("regalloc_checker"));
        if self.target.as_ref().is_some_and(|target| target.starts_with("riscv64")) {
            // Without the vector extension, Cranelift panics on SIMD before it allocates.
            flags.extend(["has_v", "has_zvl128b"]);
        }
        for flag in flags {
            // SAFETY: the checker does not change the code, and Wasmtime refuses to run code for
            // an extension that the host lacks.
            #[expect(unsafe_code, reason = "Wasmtime has no safe way to set these flags")]
            unsafe {
                config.cranelift_flag_enable(flag);
            }
        }
        Engine::new(config.debug_info(self.debug_info))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Fails unless Wasmtime's functions really arrive in regsplit.
#[cfg(feature = "patched")]
fn confirm_patch() -> Result<()> {
    Engine::default().precompile_module(b"(module (func (export \"f\")))")?;
    // An error on this line means that Cargo ignored the [patch] entry.
    let count = regalloc2::regsplit::functions_allocated();
    wasmtime::ensure!(count > 0, "no function reached regsplit: Cranelift has another regalloc2");
    Ok(())
}

fn main() -> Result<()> {
    let Cli { settings, command } = Cli::parse();
    #[cfg(feature = "patched")]
    confirm_patch()?;
    match &command {
        Command::Compile { module, output } => {
            let code = settings.engine(Config::new())?.precompile_module(&read(module)?)?;
            output.iter().try_for_each(|file| write(file, &code))
        }
        Command::Run { module } => {
            let engine = settings.engine(wasm_runner::config())?;
            wasm_runner::run(&Module::new(&engine, read(module)?)?, true)
        }
        Command::Spec(options) => spec::run(options, &settings),
    }
}
