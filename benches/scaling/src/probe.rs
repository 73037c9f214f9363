//! Single measurements of one function.

use std::fs;
use std::hint::black_box;
use std::time::Duration;

use clap::ValueEnum;
use cpu_time::ThreadTime;
use regsplit_greedy::{Allocator, Options};
use regsplit_machine_ir::Function;
use regsplit_peer::{Case, Contender, Runner};

/// A race has at least two rounds, and goes on until it has taken this long.
const TIME_TO_FILL: Duration = Duration::from_millis(200);
/// A first round that takes this long is the only one.
const LONG_ROUND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Probe {
    /// Allocates once and checks the result; prints the function's size
    Steps,
    /// The bytes by which a new allocator raises the peak of resident memory, the instructions that
    /// it inserts, and the function's size
    Memory,
    /// The same behind regalloc2's API
    DropInMemory,
    /// The same for Ion
    IonMemory,
    /// The seconds of regsplit's quickest run behind regalloc2's API, and of Ion's, taking turns
    Race,
}

impl Probe {
    pub(crate) fn take(self, function: &Function) -> Result<Vec<f64>, String> {
        let (mut allocator, options) = (Allocator::new(), Options::default());
        let case = || Case::from_ssa(function).ok_or("regalloc2 cannot express the shape");
        let size = function.size() as f64;
        Ok(match self {
            Self::Steps => {
                end_step();
                let allocation = allocator.allocate(function, &options).expect("it allocates");
                end_step();
                regsplit_check::check(function, allocation).expect("the allocation is correct");
                end_step();
                vec![size]
            }
            Self::Memory => {
                let (bytes, edits) = rise_in_memory(|| {
                    allocator.allocate(function, &options).expect("it allocates").edits.len()
                });
                vec![bytes, edits as f64, size]
            }
            Self::DropInMemory | Self::IonMemory => {
                let who =
                    if self == Self::IonMemory { Contender::Ion } else { Contender::Regsplit };
                let (case, mut runner) = (case()?, Runner::new(who));
                let (bytes, ()) = rise_in_memory(|| runner.run(&case).expect("it allocates"));
                vec![bytes, runner.edit_count() as f64, size]
            }
            Self::Race => race(&case()?).map(|time| time.as_secs_f64()).into(),
        })
    }
}

/// Callgrind writes out its counts whenever this is called.
#[inline(never)]
fn end_step() {
    black_box("end of a step");
}

fn race(case: &Case) -> [Duration; 2] {
    let mut runners = [Contender::Regsplit, Contender::Ion].map(Runner::new);
    let (mut quickest, start) = ([Duration::MAX; 2], ThreadTime::now());
    let mut enough = LONG_ROUND;
    loop {
        for (runner, quickest) in runners.iter_mut().zip(&mut quickest) {
            let turn = ThreadTime::now();
            runner.run(case).expect("it allocates");
            *quickest = turn.elapsed().min(*quickest);
        }
        if start.elapsed() >= enough {
            return quickest;
        }
        enough = TIME_TO_FILL;
    }
}

fn rise_in_memory<T>(run: impl FnOnce() -> T) -> (f64, T) {
    fs::write("/proc/self/clear_refs", "5").expect("Linux resets the peak");
    let before = peak_bytes();
    let result = run();
    (peak_bytes() - before, result)
}

fn peak_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("this is Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.and_then(|kib| kib.trim().parse::<f64>().ok()).expect("the status has a peak") * 1024.0
}
