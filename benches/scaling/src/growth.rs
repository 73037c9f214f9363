//! What ten times the size costs, in counted instructions and in peak memory.

use std::num::NonZero;
use std::sync::{Mutex, mpsc};
use std::thread;

use regsplit_testgen::Shape;

use crate::child;
use crate::probe::Probe;
use crate::table::{Row, Table, Target, list};

const TARGETS: &[Target] = &[
    Target { name: "Instruction growth", limit: 12.0 },
    Target { name: "Memory growth", limit: 12.0 },
    Target { name: "Checker's growth", limit: 12.0 },
];

/// The measurements of one function. Those that were given up are infinite.
struct Sample {
    size: f64,
    bytes: f64,
    edits: f64,
    allocator_instructions: f64,
    checker_instructions: f64,
}

/// Prints the table, with a shape on each core, and says whether all meet the targets.
pub(crate) fn print(shapes: &[Shape], sizes: &[usize]) -> bool {
    let mut table = Table::start(&["Instructions / size", "MB", "Edits"], TARGETS);
    let (senders, receivers): (Vec<_>, Vec<_>) = shapes.iter().map(|_| mpsc::channel()).unzip();
    let jobs = Mutex::new(shapes.iter().zip(senders));
    let next_job = || jobs.lock().expect("taking a job does not panic").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                while let Some((&shape, sender)) = next_job() {
                    sender.send(row(shape, sizes)).expect("the table waits");
                }
            });
        }
        for (&shape, receiver) in shapes.iter().zip(&receivers) {
            table.print_row(shape, receiver.recv().expect("the shape is measured"));
        }
    });
    table.finish()
}

fn row(shape: Shape, sizes: &[usize]) -> Row {
    let mut samples: Vec<Sample> = Vec::new();
    for &size in sizes {
        if samples.len() < 2 || samples.iter().all(|it| it.allocator_instructions.is_finite()) {
            samples.push(sample(shape, size));
        }
    }
    // Sizes are only about ten times apart, so each ratio is scaled to exactly ten.
    let growth = |cost: fn(&Sample) -> f64| {
        let pairs = samples.windows(2).map(|pair| [0, 1].map(|n| cost(&pair[n]) / pair[n].size));
        let ratio = |[less, more]: [f64; 2]| 10.0 * more / less;
        pairs.map(|pair| if pair[0].is_finite() { ratio(pair) } else { f64::INFINITY }).collect()
    };
    Row {
        notes: vec![
            list(samples.iter().map(|it| it.allocator_instructions / it.size), 0),
            list(samples.iter().map(|it| it.bytes / 1e6), 1),
            list(samples.iter().map(|it| it.edits), 0),
        ],
        ratios: vec![
            growth(|it| it.allocator_instructions),
            growth(|it| it.bytes),
            growth(|it| it.checker_instructions),
        ],
    }
}

fn sample(shape: Shape, wanted: usize) -> Sample {
    let given_up = [f64::INFINITY; 2];
    let memory = child::measure(Probe::Memory, shape, wanted);
    let [bytes, edits, size] = memory.unwrap_or([f64::INFINITY, f64::INFINITY, wanted as f64]);
    let [allocator_instructions, checker_instructions] =
        memory.map_or(given_up, |_| child::count_instructions(shape, wanted));
    Sample { size, bytes, edits, allocator_instructions, checker_instructions }
}
