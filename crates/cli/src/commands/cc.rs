//! `regsplit cc`: one run of clang, with the plug-in that makes regsplit its register allocator.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use regsplit_greedy::Effort;

use crate::allocate::AllocArgs;
use crate::error::{Error, Result};
use crate::stats::{Counters, StatsArgs};

const LIBRARY: &str = "libregsplit_llvm.so";

/// Compile C or C++ for AArch64 as clang does, with regsplit allocating the registers
#[derive(Debug, clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "\
Examples:
  regsplit cc -O2 hello.c -o hello
  make CC='regsplit cc' CXX='regsplit cc --clang clang++-22'

It needs clang 22, and the plug-in that scripts/install-plugin builds. The target is
aarch64-linux-gnu, unless --target names another. At -O0 clang keeps its own fast allocator."
)]
pub(crate) struct Args {
    /// The compiler driver
    #[arg(long, value_name = "PROGRAM", default_value = "clang-22")]
    clang: OsString,
    #[command(flatten)]
    alloc: AllocArgs,
    #[command(flatten)]
    stats: StatsArgs,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: (),
    /// Arguments for clang; they follow regsplit's own
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let plugin = find_plugin()?;
    let mut clang = args.driver();
    clang.arg("--start-no-unused-arguments").arg(joined("-fpass-plugin=", &plugin));
    clang.arg("--end-no-unused-arguments");
    // A GNU linker gives a `-plugin-opt` to the latest plug-in, so ours follows the user's options.
    let end = args.arguments.iter().position(|it| it == "--").unwrap_or(args.arguments.len());
    clang.args(&args.arguments[..end]);
    if let Some(option) = linker_option(args)? {
        clang.arg("-Xlinker").arg(joined(option, &plugin));
    }
    clang.args(&args.arguments[end..]);

    let options = args.alloc.options();
    clang.envs(args.alloc.regs.map(|count| ("REGSPLIT_REGS", count.to_string())));
    clang.envs((options.effort == Effort::Low).then_some(("REGSPLIT_EFFORT", "low")));
    clang.envs((!options.region_splitting).then_some(("REGSPLIT_NO_REGION_SPLITTING", "1")));
    if !args.stats.is_wanted() {
        return execute(&mut clang);
    }
    let file = tempfile::NamedTempFile::new();
    let file = file.map_err(|error| Error::writing("a temporary file", &error))?;
    execute(clang.env("REGSPLIT_STATS", file.path()))?;
    args.stats.print(&read_counters(file.path())?)
}

impl Args {
    fn driver(&self) -> Command {
        let mut command = Command::new(&self.clang);
        command.arg("--target=aarch64-linux-gnu");
        command
    }
}

/// The library that `REGSPLIT_PLUGIN` names, the one beside this program, or the installed one.
fn find_plugin() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let candidates = match variable("REGSPLIT_PLUGIN") {
        Some(named) => vec![named],
        None => {
            let beside = env::current_exe().ok().map(|program| program.with_file_name(LIBRARY));
            let data =
                variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
            let folder = data.map(|data| data.join("regsplit").join(env!("CARGO_PKG_VERSION")));
            beside.into_iter().chain(folder.map(|folder| folder.join(LIBRARY))).collect()
        }
    };
    let found = candidates.iter().find(|path| path.is_file());
    found.and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
        let place = candidates.last().map_or(Path::new(LIBRARY), PathBuf::as_path);
        let advice =
            "run `scripts/install-plugin` in regsplit's source tree to build and install it";
        Error::about(place.display(), format_args!("the LLVM plug-in is missing; {advice}"))
    })
}

/// The option that loads the plug-in into the linker, if that may generate code.
///
/// Only the driver knows which linker it takes, so it is asked wherever an argument bears on that.
fn linker_option(args: &Args) -> Result<Option<&'static str>> {
    let words = || args.arguments.iter().map(|argument| argument.to_string_lossy());
    let bears = |word: &str| {
        ["-flto", "-fuse-ld", "--ld-path", "--target", "-target", "--config", "@"]
            .iter()
            .any(|prefix| word.starts_with(prefix))
    };
    if words().any(|word| matches!(&*word, "-c" | "-S" | "-E")) || !words().any(|it| bears(&it)) {
        return Ok(None);
    }
    let listing = args.driver().arg("-###").args(&args.arguments).stdin(Stdio::null()).output();
    let listing = listing.map_err(|error| cannot_run(&args.clang, &error))?;
    let jobs = String::from_utf8_lossy(&listing.stderr);
    let link = jobs.lines().rfind(|line| line.starts_with(" \"")).unwrap_or_default();
    let linker =
        link.split('"').nth(1).and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    Ok(if linker.contains("lld") {
        Some("--load-pass-plugin=")
    } else {
        link.contains("LLVMgold").then_some("--plugin=")
    })
}

fn joined(option: &str, path: &Path) -> OsString {
    OsString::from_iter([option.as_ref(), path.as_os_str()])
}

/// Adds up the `name value` lines that the plug-in wrote for each module.
fn read_counters(path: &Path) -> Result<Counters> {
    let text = fs::read_to_string(path).map_err(|error| Error::about(path.display(), error))?;
    let mut counters = Counters::default();
    counters.add("functions", 0);
    // The names of counters last as long as the program.
    let pairs = text.leak().lines().filter_map(|line| line.split_once(' '));
    counters.add_all(pairs.filter_map(|(name, count)| Some((name, count.parse().ok()?))));
    Ok(counters)
}

/// Runs clang, which prints its own diagnostics.
fn execute(command: &mut Command) -> Result<()> {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::about(command.get_program().display(), status)),
        Err(error) => Err(cannot_run(command.get_program(), &error)),
    }
}

fn cannot_run(program: &OsStr, error: &io::Error) -> Error {
    let advice = "install clang 22, or name it with --clang";
    Error::about(program.display(), format_args!("cannot run it: {error}; {advice}"))
}
