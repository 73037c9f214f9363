//! The processor time from builder to callable code, in regsplit and in Cranelift, on the same functions.
//!
//! The compilers take turns on each function. Both make AArch64 code on any host, and the simulator
//! checks that it computes the same. `cargo bench --bench jit` runs this.

mod ours;
mod theirs;
mod workload;

use cpu_time::ThreadTime;
use regsplit::Effort;
use regsplit::jit::CompileOptions;
use regsplit::sim::{Arg, Protection, Simulator};

use crate::ours::Ours;
use crate::theirs::Theirs;
use crate::workload::{Backend, Result, WORDS};

/// Each size's loops and their steps, and how many functions of it are compiled.
const SIZES: [(usize, usize, u64); 2] = [(1, 16, 2001), (40, 33, 101)];

fn main() -> Result<()> {
    let with = |check, effort| {
        let mut options = CompileOptions::default();
        (options.check, options.allocator.effort) = (check, effort);
        Ours::new(options)
    };
    let mut backends: [(&str, Box<dyn Backend>); 4] = [
        ("Cranelift", Box::new(Theirs::new()?)),
        ("regsplit", Box::new(with(true, Effort::Full)?)),
        ("regsplit, no checker", Box::new(with(false, Effort::Full)?)),
        ("regsplit, no checker, low effort", Box::new(with(false, Effort::Low)?)),
    ];
    println!("| Compiler | Instructions | Builder to callable code (µs) | To Cranelift's |");
    println!("|---|--:|--:|--:|");
    for (loops, steps, count) in SIZES {
        let mut samples = backends.each_ref().map(|_| (Vec::new(), Vec::new()));
        for seed in 0..count {
            let (workload, mut expected) = (workload::generate(seed, loops, steps), None);
            for turn in 0..backends.len() {
                let index = (turn + seed as usize) % backends.len();
                let ((name, backend), start) = (&mut backends[index], ThreadTime::now());
                let code = backend.compile(&workload)?;
                samples[index].0.push(start.elapsed().as_secs_f64() * 1e6);
                samples[index].1.push((code.len() / 4) as f64);
                if seed < 8 && *expected.get_or_insert(run(code)?) != run(code)? {
                    return Err(format!("{name} computes something else for seed {seed}").into());
                }
            }
        }
        let medians = samples.map(|(times, sizes)| (median(times), median(sizes)));
        for ((name, _), (time, size)) in backends.iter().zip(medians) {
            println!("| {name} | {size} | {time:.1} | {:.2} |", time / medians[0].0);
        }
    }
    Ok(())
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The function's result, and its array afterwards.
fn run(code: &[u8]) -> Result<(u64, Vec<u8>)> {
    let (entry, array) = (0x1_0000, 0x100_0000);
    let mut simulator = Simulator::new(Default::default());
    simulator.map(entry, code, Protection::Execute)?;
    simulator.map(
        array,
        Vec::from_iter((0..8 * WORDS).map(|it| it as u8)),
        Protection::ReadWrite,
    )?;
    let result = simulator.call(entry, &[Arg::I64(array as i64), Arg::I64(7)])?.x(0);
    Ok((result, simulator.memory().read(array, 8 * WORDS)?.into()))
}
