//! Runs each probe in a process of its own, so that a blow-up can be cut short.

use std::fs;
use std::process::{Command, Stdio};

use clap::ValueEnum;
use regsplit_testgen::Shape;

use crate::probe::Probe;

/// Takes the seconds of processor time first. Address space is limited to 4 GiB.
const LIMITED: &str = r#"ulimit -c 0 && ulimit -t "$0" && ulimit -v 4194304 && exec "$@""#;
/// A probe gets a second, and another for each this much size: some thirty times the usual.
const SIZE_PER_SECOND: usize = 100_000;
/// How many times as long a race may take, which repeats the runs of two probes.
const RACE_SLOWDOWN: usize = 4;
/// How many times as long a probe may take under callgrind.
const CALLGRIND_SLOWDOWN: usize = 30;

pub(crate) fn require_valgrind() -> Result<(), String> {
    let outcome = Command::new("valgrind").arg("--version").output();
    outcome.map(drop).map_err(|error| format!("valgrind counts the instructions: {error}"))
}

/// The figures of `probe`, unless it fails or runs into a limit.
pub(crate) fn measure<const N: usize>(probe: Probe, shape: Shape, size: usize) -> Option<[f64; N]> {
    let is_race = probe == Probe::Race;
    let mut command = limited(size, if is_race { RACE_SLOWDOWN } else { 1 });
    if !is_race {
        // Otherwise glibc would serve the allocator from pages that building the function left.
        command.env("MALLOC_MMAP_THRESHOLD_", "4096").env("MALLOC_TOP_PAD_", "0");
    }
    let printed = run(command, probe, shape, size)?;
    let figures: Result<Vec<f64>, _> = printed.split_whitespace().map(str::parse).collect();
    figures.ok()?.try_into().ok()
}

/// The instructions that a new allocator executes, and then the checker. A count is infinite if
/// its step fails or runs into a limit.
pub(crate) fn count_instructions(shape: Shape, size: usize) -> [f64; 2] {
    let name = format!("regsplit-scaling-{}-{}-{size}", std::process::id(), shape.name());
    let folder = std::env::temp_dir().join(name);
    fs::create_dir(&folder).expect("there is a folder for temporary files");
    let mut command = limited(size, CALLGRIND_SLOWDOWN);
    command.current_dir(&folder).args(["valgrind", "--quiet", "--tool=callgrind"]);
    command.args(["--callgrind-out-file=step", "--dump-before=*probe::end_step"]);
    run(command, Probe::Steps, shape, size);
    // The first step builds the function.
    let counts = ["step.2", "step.3"].map(|dump| {
        let text = fs::read_to_string(folder.join(dump)).unwrap_or_default();
        let total = text.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
        total.unwrap_or(f64::INFINITY)
    });
    fs::remove_dir_all(&folder).expect("the folder is ours");
    counts
}

fn limited(size: usize, slowdown: usize) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", LIMITED, &((1 + size / SIZE_PER_SECOND) * slowdown).to_string()]);
    command
}

/// Has `command` start this program on one probe, and returns what that prints.
fn run(mut command: Command, probe: Probe, shape: Shape, size: usize) -> Option<String> {
    command.arg(std::env::current_exe().expect("there is a path"));
    command.args([shape.name(), "--size", &size.to_string(), "--probe"]);
    command.arg(probe.to_possible_value()?.get_name()).env("RUST_BACKTRACE", "0");
    let output = command.stderr(Stdio::inherit()).output().expect("sh runs");
    String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
}
