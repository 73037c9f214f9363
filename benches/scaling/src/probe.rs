//! Single measurements. Each gets a process of its own, so that a blow-up can be cut short.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::ValueEnum;
use cpu_time::ThreadTime;
use regsplit_greedy::{Allocator, Options};
use regsplit_machine_ir::Function;
use regsplit_peer::{Case, Contender, Runner};
use regsplit_testgen::Shape;

/// Gives up after 30 seconds of processor time, or at 4 GiB of address space.
const LIMITED: &str = r#"ulimit -c 0 && ulimit -t 30 && ulimit -v 4194304 && exec "$@""#;
/// Runs are repeated until they have taken this long together.
const TIME_TO_FILL: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Probe {
    /// Seconds that regsplit takes
    Time,
    /// Bytes by which a new allocator raises the peak of resident memory; also checks the result
    Memory,
    /// Seconds that regsplit takes behind regalloc2's API
    DropIn,
    /// Seconds that Ion takes
    Ion,
    /// Instructions that regsplit inserts
    Edits,
    /// Instructions that regsplit inserts behind regalloc2's API
    DropInEdits,
    /// Instructions that Ion inserts
    IonEdits,
}

impl Probe {
    pub(crate) fn take(self, function: &Function) -> f64 {
        let (mut allocator, options) = (Allocator::new(), Options::default());
        let contender = match self {
            Self::Time => {
                return quickest(|| {
                    _ = allocator.allocate(function, &options).expect("it allocates")
                });
            }
            Self::Memory => {
                fs::write("/proc/self/clear_refs", "5").expect("Linux resets the peak");
                let before = peak_bytes();
                let allocation = allocator.allocate(function, &options).expect("it allocates");
                let used = peak_bytes() - before;
                regsplit_check::check(function, allocation).expect("the allocation is correct");
                return used;
            }
            Self::Edits => {
                return allocator.allocate(function, &options).expect("it allocates").edits.len()
                    as f64;
            }
            Self::DropIn | Self::DropInEdits => Contender::Regsplit,
            Self::Ion | Self::IonEdits => Contender::Ion,
        };
        let case = Case::from_ssa(function).expect("regalloc2 can express the shape");
        let mut runner = Runner::new(contender);
        if matches!(self, Self::DropInEdits | Self::IonEdits) {
            return runner.output(&case).expect("it allocates").edits.len() as f64;
        }
        quickest(|| runner.run(&case).expect("it allocates"))
    }

    /// The measurement, unless the process that takes it fails or runs into a limit.
    pub(crate) fn take_in_child(self, shape: Shape, insts: usize) -> Option<f64> {
        let mut command = Command::new("sh");
        command.args(["-c", LIMITED, "sh"]).arg(std::env::current_exe().expect("there is a path"));
        command.args([shape.name(), "--insts", &insts.to_string(), "--probe"]);
        command.arg(self.to_possible_value()?.get_name());
        command.env("RUST_BACKTRACE", "0");
        if self == Self::Memory {
            // Otherwise glibc would serve the allocator from pages that building the function left.
            command.env("MALLOC_MMAP_THRESHOLD_", "4096").env("MALLOC_TOP_PAD_", "0");
        }
        let output = command.stderr(Stdio::inherit()).output().expect("sh runs");
        String::from_utf8(output.stdout).ok()?.trim().parse().ok()
    }
}

/// The processor time of the quickest of at least two runs; or of the first, if that is very slow.
fn quickest(mut run: impl FnMut()) -> f64 {
    let mut times = Vec::new();
    while times.iter().sum::<Duration>() < TIME_TO_FILL * if times.len() < 2 { 20 } else { 1 } {
        let start = ThreadTime::now();
        run();
        times.push(start.elapsed());
    }
    times.iter().map(Duration::as_secs_f64).fold(f64::INFINITY, f64::min)
}

fn peak_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("this is Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.and_then(|kib| kib.trim().parse::<f64>().ok()).expect("the status has a peak") * 1024.0
}
