//! `regsplit cc`
//!
//! Clang's driver makes sense of the arguments, and lists the jobs that it would run. Each job that
//! generates code is replaced by four steps, and the others, such as linking, run as they are.
//!
//! ```text
//! clang -cc1 ── IR ──> llc ── MIR ──> allocation ── MIR ──> llc ──> object or assembly
//! ```

mod jobs;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use self::jobs::Job;
use crate::allocate::AllocArgs;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::output;
use crate::stats::{Counters, StatsArgs};

/// Compile C or C++ for AArch64 as clang does, with regsplit allocating the registers
#[derive(Debug, clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "\
Examples:
  regsplit cc -O2 hello.c -o hello
  make CC='regsplit cc'
  make CXX='regsplit cc --clang clang++-22 -fno-exceptions'

It needs clang and llc of LLVM 22. The target is aarch64-linux-gnu, unless --target names another."
)]
pub(crate) struct Args {
    /// The compiler driver
    #[arg(long, value_name = "PROGRAM", default_value = "clang-22")]
    clang: OsString,
    /// LLVM's code generator
    #[arg(long, value_name = "PROGRAM", default_value = "llc-22")]
    llc: OsString,
    #[command(flatten)]
    alloc: AllocArgs,
    #[command(flatten)]
    stats: StatsArgs,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: (),
    /// Arguments for clang; they follow regsplit's own
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let scratch =
        tempfile::tempdir().map_err(|error| Error::writing("a temporary folder", &error))?;
    let driver = |extra: &[&str]| {
        let mut command = Command::new(&args.clang);
        command.arg("--target=aarch64-linux-gnu").args(extra).args(&args.arguments);
        command.env("TMPDIR", scratch.path());
        command
    };
    let listing = driver(&["-###"]).output().map_err(|error| cannot_run(&args.clang, &error))?;
    let text = String::from_utf8(listing.stderr);
    let text = text.map_err(|_| Error::about(args.clang.display(), "a path is not UTF-8"))?;
    let (jobs, messages) = jobs::parse(&text);
    if jobs.iter().any(|job| job.has("-cc1") && job.has_prefix("-flto")) {
        return Err(Error::about("-flto", "the linker would allocate the registers, not regsplit"));
    }
    let is_listing = args.arguments.iter().any(|argument| argument == "-###");
    if is_listing || !jobs.iter().any(Job::generates_code) {
        return execute(&mut driver(&[]));
    }
    let is_diagnostic = |line: &&str| line.contains("warning: ") || line.contains("error: ");
    messages.into_iter().filter(is_diagnostic).for_each(|line| eprintln!("{line}"));
    if !listing.status.success() {
        return Err(Error::about(args.clang.display(), listing.status));
    }

    let mut counters = Counters::default();
    for job in &jobs {
        match job.generates_code() {
            true => compile(args, job, scratch.path(), &mut counters)?,
            false => execute(&mut command_of(job))?,
        }
    }
    args.stats.print(&counters)
}

fn compile(args: &Args, job: &Job, scratch: &Path, counters: &mut Counters) -> Result<()> {
    let [ir, mir, allocated] =
        ["unit.ll", "unit.mir", "allocated.mir"].map(|name| scratch.join(name));
    execute(&mut command_of(&job.writing_ir(&ir.to_string_lossy())))?;

    let llc = |input: &Path, output: &OsStr, stage: &[&str]| {
        let mut command = Command::new(&args.llc);
        execute(command.args(job.llc_options()).args(stage).arg(input).arg("-o").arg(output))
    };
    // LLVM cannot read back a jump table in a function with inline assembly.
    let text = fs::read(&ir).map_err(|error| Error::about(ir.display(), error))?;
    let has_assembly = String::from_utf8_lossy(&text).contains(" asm ");
    let stage = ["-stop-before=greedy", "-aarch64-min-jump-table-entries=4294967295"];
    llc(&ir, mir.as_os_str(), &stage[..1 + usize::from(has_assembly)])?;

    let mut input = Input::load(&mir)?;
    input.name = format!("MIR of {}", job.value("-main-file-name").unwrap_or("the input"));
    output::write(Some(&allocated), &crate::mir::allocate(&input, &args.alloc, counters)?)?;

    let kind = if job.has("-S") { "-filetype=asm" } else { "-filetype=obj" };
    llc(
        &allocated,
        job.value("-o").unwrap_or("-").as_ref(),
        &["-start-after=virtregrewriter", kind],
    )
}

fn command_of(Job(words): &Job) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Runs a tool, which prints its own diagnostics.
fn execute(command: &mut Command) -> Result<()> {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::about(command.get_program().display(), status)),
        Err(error) => Err(cannot_run(command.get_program(), &error)),
    }
}

fn cannot_run(program: &OsStr, error: &io::Error) -> Error {
    let advice = "install clang and llc of LLVM 22, or name them with --clang and --llc";
    Error::about(program.display(), format_args!("cannot run it: {error}; {advice}"))
}
