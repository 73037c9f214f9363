//! Compares regsplit with the published regalloc2 on the corpus that `scripts/corpus` makes.
//!
//! ```sh
//! cargo run --release -p regsplit-compare -- --help
//! ```

#![forbid(unsafe_code)]

mod listing;
mod measure;
mod optimum;
mod report;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use listing::Listing;
use measure::Module;
use regsplit_peer::{Contender, Runner, corpus, synthetic};

/// Compares regsplit with the published regalloc2 on functions from Wasmtime.
#[derive(Parser)]
struct Args {
    /// Modules of the corpus, or paths of `.functions` files
    #[arg(short, long, value_delimiter = ',', default_values = corpus::MODULES)]
    modules: Vec<String>,
    /// Take the synthetic functions instead, which need no corpus
    #[arg(long, conflicts_with_all = ["modules", "function"])]
    synthetic: bool,
    /// Take the modules that nothing is tuned on instead
    #[arg(long, conflicts_with_all = ["modules", "synthetic"])]
    held_out: bool,
    /// The allocators to run; ratios are to ion
    #[arg(short, long, value_delimiter = ',', default_values_t = Contender::ALL)]
    allocators: Vec<Contender>,
    /// Take only this function of each module
    #[arg(short, long, value_name = "NUMBER")]
    function: Option<usize>,
    /// Timed passes, of which the quickest counts; 0 skips time and memory
    #[arg(short, long, default_value_t = 5)]
    rounds: usize,
    /// Put each of regsplit's allocations through its own checker and the published one
    #[arg(short, long)]
    check: bool,
    /// List the functions on which the first allocator loses most overhead to ion
    #[arg(short, long, value_name = "COUNT")]
    worst: Option<usize>,
    /// Print the table as comma-separated values
    #[arg(long, conflicts_with_all = ["show", "worst", "stats", "spin"])]
    csv: bool,
    /// Print regsplit's counters
    #[arg(long)]
    stats: bool,
    /// Print the function as each allocator leaves it, side by side, instead of the table
    #[arg(short, long, requires = "function")]
    show: bool,
    /// Only run the first allocator, this many times, for a profiler
    #[arg(long, value_name = "PASSES", conflicts_with_all = ["show", "check", "worst", "stats"])]
    spin: Option<usize>,
    /// Compare with what this solver finds on small functions; scripts/optimum supplies it
    #[arg(long, value_name = "COMMAND", num_args = 1.., allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["allocators", "csv", "spin", "stats", "worst"])]
    optimum: Option<Vec<String>>,
}

fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("warn")).init();
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let modules: Vec<_> = if args.synthetic {
        let groups = synthetic::variations().into_iter();
        groups.map(|(name, cases)| Module { name, first_number: 0, cases }).collect()
    } else if args.held_out {
        corpus::HELD_OUT.iter().map(|name| load(name, args.function)).collect::<Result<_, _>>()?
    } else {
        args.modules.iter().map(|name| load(name, args.function)).collect::<Result<_, _>>()?
    };
    if let Some(passes) = args.spin {
        let mut runner = Runner::new(args.allocators[0]);
        for module in (0..passes).flat_map(|_| &modules) {
            measure::pass(&mut runner, module)?;
        }
        return Ok(());
    }
    if let Some(solver) = &args.optimum {
        return if args.show {
            optimum::show(&modules, solver)
        } else {
            optimum::report(&modules, solver)
        };
    }
    if args.show {
        for case in modules.iter().flat_map(|module| &module.cases) {
            let mut listings = Vec::new();
            for &contender in &args.allocators {
                let output = Runner::new(contender).output(case)?;
                listings.push(Listing::new(contender.name(), case, &output));
            }
            listing::print(&listings);
        }
        return Ok(());
    }
    if args.worst.is_some() && !args.allocators[1..].contains(&Contender::Ion) {
        return Err("--worst needs ion after the first allocator".into());
    }

    let results = measure::all(&modules, &args.allocators, args.rounds, args.check)?;
    if args.csv {
        report::csv(&results);
        return Ok(());
    }
    report::table(&results);
    if args.check {
        let count: usize = modules.iter().map(|module| module.cases.len()).sum();
        for contender in args.allocators.iter().filter(|contender| contender.is_ours()) {
            println!("{contender}: all {count} functions pass both checkers");
        }
    }
    if let Some(count) = args.worst {
        report::worst(&results, count);
    }
    if args.stats {
        report::stats(&results);
    }
    Ok(())
}

fn load(name: &str, only: Option<usize>) -> Result<Module, Box<dyn Error>> {
    let is_known = corpus::MODULES.contains(&name) || corpus::HELD_OUT.contains(&name);
    let path = if is_known { corpus::path(name) } else { PathBuf::from(name) };
    let mut cases = corpus::load(&path)?;
    let needed = only.unwrap_or(0);
    if needed >= cases.len() {
        return Err(format!("{name} has no function {needed}").into());
    } else if only.is_some() {
        cases = vec![cases.swap_remove(needed)];
    }
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Module { name, first_number: needed, cases })
}
