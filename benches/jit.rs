//! The time from builder to callable code beside Cranelift's. Then, for each toy example, the time
//! from source to linked code by phase, and the simulator's speed.
//!
//! Run it with `cargo bench --bench jit`. The first part is the package in `benches/cranelift`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use regsplit::jit::{CompileOptions, Compiler, HOST_ABI, Imports, Simulated, toy};

const PHASES: [&str; 8] =
    ["front end", "optimise", "freeze", "allocate", "check", "emit", "link", "total"];
/// Each figure is the median of this many compilations, or of this many runs.
const COMPILATIONS: usize = 201;
const RUNS: usize = 5;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag, and should not build Cranelift.
    if std::env::args().any(|arg| arg == "--bench") {
        beside_cranelift()?;
    }
    println!(
        "| Program | {} | Executed (M) | Simulated (M/s) |",
        PHASES.map(|name| format!("{name} (µs)")).join(" | ")
    );
    println!("|---|{}", "--:|".repeat(PHASES.len() + 2));
    for path in examples()? {
        let source = fs::read_to_string(&path)?;
        let samples = compilations(&source)?;
        print!("| {} |", path.file_stem().unwrap_or_default().display());
        for phase in 0..PHASES.len() {
            print!(" {} |", median(samples.iter().map(|times| times[phase]).collect()).as_micros());
        }
        let (millions, time) = simulation(&source)?;
        println!(" {millions:.1} | {:.0} |", millions / time.as_secs_f64());
    }
    Ok(())
}

fn beside_cranelift() -> Result<()> {
    let status = Command::new(env!("CARGO"))
        .args([
            "run",
            "--release",
            "--target-dir",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/cranelift"),
        ])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cranelift"))
        .status()?;
    println!();
    if status.success() { Ok(()) } else { Err("the comparison with Cranelift failed".into()) }
}

/// A compiler as `regsplit run` sets it up for a toy program.
fn toy_compiler() -> Compiler {
    let mut options = CompileOptions::default();
    options.memory_opts = true;
    Compiler::new(options)
}

fn examples() -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toy"));
    paths.sort();
    Ok(paths)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

/// The time of each of [`PHASES`], in each compilation by one compiler.
fn compilations(source: &str) -> Result<Vec<[Duration; PHASES.len()]>> {
    let (mut compiler, imports) = (toy_compiler(), Imports::c_library());
    let sample = |_| {
        let (before, start) = (compiler.stats().clone(), Instant::now());
        let module = toy::lower(source, HOST_ABI)?;
        let front_end = start.elapsed();
        let compiled = compiler.compile(&module)?;
        let linking = Instant::now();
        compiled.program().link(1 << 32, |name| imports.address(name), &Default::default())?;
        let after = compiler.stats();
        Ok([
            front_end,
            after.optimizing - before.optimizing,
            after.freezing - before.freezing,
            after.allocating - before.allocating,
            after.checking - before.checking,
            after.emitting - before.emitting,
            linking.elapsed(),
            start.elapsed(),
        ])
    };
    (0..COMPILATIONS).map(sample).collect()
}

/// How many million instructions `main` runs, and how long the simulator takes for them.
fn simulation(source: &str) -> Result<(f64, Duration)> {
    let module = toy::lower(source, HOST_ABI)?;
    let main = module.symbol_named("main").ok_or("the example has no `main`")?;
    let (compiled, imports) = (toy_compiler().compile(&module)?, Imports::c_library());
    let (mut instructions, mut times) = (0, Vec::new());
    for _ in 0..RUNS {
        let mut code = Simulated::load(&compiled, &imports, Default::default(), io::sink())?;
        let start = Instant::now();
        code.call::<()>(main, ())?;
        times.push(start.elapsed());
        instructions = code.simulator().counts().instructions;
    }
    Ok((instructions as f64 / 1e6, median(times)))
}
