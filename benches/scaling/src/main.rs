//! Prints how regsplit's time and memory grow on each blow-up shape, and its time and inserted code
//! beside Ion's. It needs Linux, and exits with status 1 if a shape misses a target.

#![forbid(unsafe_code)]

mod probe;

use std::process::ExitCode;

use clap::Parser;
use probe::Probe;
use regsplit_peer::Case;
use regsplit_testgen::Shape;

/// The instructions in the smallest function. Each further one has ten times as many.
const SMALLEST: usize = 10_000;
/// The most that ten times the input may cost.
const MAX_TIME_GROWTH: f64 = 15.0;
const MAX_MEMORY_GROWTH: f64 = 12.0;
/// The most inserted code, as a multiple of Ion's.
const MAX_CODE_RATIO: f64 = 1.5;
/// The sizes are timed in turns, this many times over, because a machine's speed drifts.
const ROUNDS: usize = 3;

#[derive(Parser)]
#[command(about)]
struct Args {
    /// The shapes to measure [default: all]
    #[arg(value_parser = shape)]
    shapes: Vec<Shape>,
    /// The instructions in the largest function
    #[arg(long, default_value_t = 1_000_000)]
    insts: usize,
    /// Leave out the comparison with Ion
    #[arg(long)]
    no_ion: bool,
    /// Take one measurement of each shape at --insts in this process, say for a profiler
    #[arg(long)]
    probe: Option<Probe>,
}

fn shape(name: &str) -> Result<Shape, String> {
    let names: Vec<_> = Shape::ALL.iter().map(|shape| shape.name()).collect();
    Shape::named(name).ok_or_else(|| format!("expected one of {}", names.join(", ")))
}

fn main() -> ExitCode {
    let args = Args::parse();
    let shapes = if args.shapes.is_empty() { Shape::ALL } else { &args.shapes };
    if let Some(probe) = args.probe {
        shapes.iter().for_each(|shape| println!("{}", probe.take(&shape.build(args.insts))));
        return ExitCode::SUCCESS;
    }

    let sizes = std::iter::successors(Some(SMALLEST), |size| size.checked_mul(10));
    let sizes: Vec<_> = sizes.take_while(|&size| size <= args.insts).collect();
    println!(
        "Each list is for {sizes:?} instructions. Growth is the worst for ten times as many.\n"
    );
    println!(
        "| Shape | ms | MB | Edits | Time growth | Memory growth | Time / Ion's | Edits / Ion's | Missed |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|---|");
    let failures = shapes.iter().filter(|&&shape| !print_row(shape, &sizes, !args.no_ion)).count();
    ExitCode::from(u8::from(failures > 0))
}

/// Measures one shape, and says whether it meets the targets.
fn print_row(shape: Shape, sizes: &[usize], races_ion: bool) -> bool {
    let series = |probe: Probe| -> Vec<_> {
        sizes.iter().map_while(|&size| probe.take_in_child(shape, size)).collect()
    };
    let rounds = std::iter::repeat_with(|| series(Probe::Time)).take(ROUNDS);
    let seconds = rounds.reduce(least_of_each).unwrap_or_default();
    let bytes = series(Probe::Memory);
    let races_ion = races_ion && Case::from_ssa(&shape.build(SMALLEST)).is_some();
    let [ours, ion, our_edits, ion_edits] =
        [Probe::DropIn, Probe::Ion, Probe::DropInEdits, Probe::IonEdits]
            .map(|probe| if races_ion { series(probe) } else { vec![] });
    let (ratios, code_ratios) = (divide(&ours, &ion), divide(&our_edits, &ion_edits));

    let targets = [
        ("completion", seconds.len().min(bytes.len()) < sizes.len()),
        ("time", growth(&seconds) > MAX_TIME_GROWTH),
        ("memory", growth(&bytes) > MAX_MEMORY_GROWTH),
        ("Ion", ours.len() < ion.len() || ratios.iter().any(|&ratio| ratio > 1.0)),
        ("code", code_ratios.iter().any(|&ratio| ratio > MAX_CODE_RATIO)),
    ];
    let missed: Vec<_> = targets.iter().filter(|target| target.1).map(|target| target.0).collect();
    let list = |numbers: &[f64], unit: f64, digits: usize| {
        let texts = numbers.iter().map(|number| format!("{:.digits$}", number / unit));
        let texts = texts.chain(std::iter::repeat("gave up".into())).take(sizes.len());
        texts.collect::<Vec<_>>().join(", ")
    };
    println!(
        "| `{}` | {} | {} | {} | {:.1} | {:.1} | {} | {} | {} |",
        shape.name(),
        list(&seconds, 1e-3, 1),
        list(&bytes, 1e6, 1),
        list(&series(Probe::Edits), 1.0, 0),
        growth(&seconds),
        growth(&bytes),
        if races_ion { list(&ratios, 1.0, 2) } else { "-".into() },
        if races_ion { list(&code_ratios, 1.0, 2) } else { "-".into() },
        missed.join(", "),
    );
    missed.is_empty()
}

/// The lesser measurement of each size that both series reached.
fn least_of_each(one: Vec<f64>, other: Vec<f64>) -> Vec<f64> {
    one.into_iter().zip(other).map(|(one, other)| one.min(other)).collect()
}

/// The ratio at each size that both series reached. Nothing against nothing counts as 1.
fn divide(ours: &[f64], theirs: &[f64]) -> Vec<f64> {
    ours.iter()
        .zip(theirs)
        .map(|(ours, theirs)| if ours == theirs { 1.0 } else { ours / theirs })
        .collect()
}

fn growth(series: &[f64]) -> f64 {
    series.windows(2).map(|pair| pair[1] / pair[0]).fold(0.0, f64::max)
}
