//! Prints how regsplit's work and memory grow on each blow-up shape, and its time, memory and
//! inserted code beside Ion's. It needs Linux and valgrind, and exits with status 1 if a shape
//! misses a target.

#![forbid(unsafe_code)]

mod against_ion;
mod child;
mod growth;
mod probe;
mod table;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use probe::Probe;
use regsplit_testgen::Shape;

/// Below this size, fixed costs hide the growth.
const SMALLEST: usize = 10_000;

/// Prints how regsplit scales. Size means instructions, operands and block arguments together.
#[derive(Parser)]
struct Args {
    /// The shapes to measure [default: all]
    #[arg(value_parser = shape)]
    shapes: Vec<Shape>,
    /// The size of the largest function, at least 100000. Each other one has a tenth of the next
    #[arg(long, default_value_t = 3_000_000)]
    size: usize,
    /// Print only this table
    #[arg(long)]
    only: Option<Part>,
    /// Take one measurement of each shape at --size in this process, say for a profiler
    #[arg(long, conflicts_with = "only")]
    probe: Option<Probe>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Counted instructions and peak memory, which the machine's load does not change
    Growth,
    /// Time, peak memory and inserted code against Ion, which needs a quiet machine
    Ion,
}

fn shape(name: &str) -> Result<Shape, String> {
    let names: Vec<_> = Shape::ALL.iter().map(|shape| shape.name()).collect();
    Shape::named(name).ok_or_else(|| format!("expected one of {}", names.join(", ")))
}

fn main() -> ExitCode {
    run(&Args::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run(args: &Args) -> Result<ExitCode, String> {
    let shapes = if args.shapes.is_empty() { Shape::ALL } else { &args.shapes };
    if let Some(probe) = args.probe {
        for shape in shapes {
            let figures = probe.take(&shape.build(shape.insts_for_size(args.size)))?;
            println!("{}", figures.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
        }
        return Ok(ExitCode::SUCCESS);
    }

    let sizes = std::iter::successors(Some(args.size), |size| Some(size / 10));
    let mut sizes: Vec<_> = sizes.take_while(|&size| size >= SMALLEST).collect();
    sizes.reverse();
    if sizes.len() < 2 {
        return Err(format!("--size must be at least {}", 10 * SMALLEST));
    }
    println!("Each list is for the sizes {sizes:?}.");
    let mut is_met = true;
    if args.only != Some(Part::Ion) {
        child::require_valgrind()?;
        is_met &= growth::print(shapes, &sizes);
    }
    if args.only != Some(Part::Growth) {
        is_met &= against_ion::print(shapes, &sizes);
    }
    Ok(ExitCode::from(u8::from(!is_met)))
}
