//! `regsplit-generated COUNT [FIRST_SEED]` tries that many generated functions, on every core.
//!
//! To replay a failure, run its seed alone with `REGSPLIT_DUMP` set to a folder.

#![forbid(unsafe_code)]

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;

use regsplit_generated::{Outcome, trial};
use regsplit_peer::dropin::{Algorithm, Ctx};
use regsplit_testgen::Dice;

/// The generator gets between 2^8 and 2^16 bytes. Where they run out, its instructions are trivial.
const LOG_BYTES: std::ops::RangeInclusive<usize> = 8..=15;
/// One seed in this many is also tried at low effort, and one without the impossible instructions.
const EXTRA_PERIOD: u64 = 8;
/// The run stops after this many failures.
const MAX_FAILURES: usize = 10;

/// The ways to try a seed: a name, whether to leave out impossible instructions, and the algorithm.
const WAYS: [(&str, bool, Algorithm); 3] = [
    ("Ion's options", false, Algorithm::Ion),
    ("only possible functions", true, Algorithm::Ion),
    ("only possible functions, low effort", true, Algorithm::Fastalloc),
];

#[derive(Clone, Copy, Default)]
struct Counts {
    checked: u64,
    insts: usize,
    refused: u64,
}

#[derive(Default)]
struct Totals {
    by_way: [Counts; WAYS.len()],
    failures: usize,
}

/// Draws bytes from `seed` until the generator makes a function of them, and tries that.
fn draw(
    seed: u64,
    only_possible: bool,
    algorithm: Algorithm,
    ctx: &mut Ctx,
) -> Result<Outcome, String> {
    let mut dice = Dice::from_seed(seed);
    loop {
        let least = 1 << dice.within(LOG_BYTES);
        let count = dice.within(least..=2 * least);
        let bytes: Vec<_> = (0..count).map(|_| dice.below(256) as u8).collect();
        if let Some(outcome) = trial(&bytes, only_possible, algorithm, ctx) {
            return outcome;
        }
    }
}

fn try_seed(seed: u64, ctx: &mut Ctx, totals: &Mutex<Totals>) {
    for (way, (name, only_possible, algorithm)) in WAYS.into_iter().enumerate() {
        if way > 0 && seed % EXTRA_PERIOD != way as u64 {
            continue;
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| draw(seed, only_possible, algorithm, ctx)));
        let totals = &mut *totals.lock().unwrap();
        let counts = &mut totals.by_way[way];
        match outcome.unwrap_or_else(|_| Err("panicked".into())) {
            Ok(Outcome::Checked { insts }) => {
                counts.checked += 1;
                counts.insts += insts;
            }
            Ok(Outcome::Refused) => counts.refused += 1,
            Err(error) => {
                eprintln!("seed {seed} ({name}): {error:.400}");
                totals.failures += 1;
                *ctx = Ctx::default();
            }
        }
    }
}

fn main() -> ExitCode {
    let numbers: Result<Vec<u32>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let (count, first) = match numbers.as_deref() {
        Ok(&[count @ (1..)]) => (count, 0),
        Ok(&[count @ (1..), first]) => (count, u64::from(first)),
        _ => {
            eprintln!("usage: regsplit-generated COUNT [FIRST_SEED]");
            return ExitCode::from(2);
        }
    };
    let (seeds, totals) = (Mutex::new(first..first + u64::from(count)), Mutex::<Totals>::default());
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                let mut ctx = Ctx::default();
                while let Some(seed) = next() {
                    try_seed(seed, &mut ctx, &totals);
                    if totals.lock().unwrap().failures >= MAX_FAILURES {
                        break;
                    }
                }
            });
        }
    });
    let totals = totals.into_inner().unwrap();
    for ((name, ..), Counts { checked, insts, refused }) in WAYS.into_iter().zip(totals.by_way) {
        println!(
            "{name}: {checked} functions ({insts} instructions) pass both checkers; \
             {refused} that Ion cannot allocate are refused"
        );
    }
    println!("{} failures", totals.failures);
    if totals.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
