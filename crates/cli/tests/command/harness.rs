//! Runs the command as a user would.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) const EXAMPLE: &str = "examples/loop_call.rir";

/// How a run ended.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    /// The same outcome, which must be a success.
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts that the input was refused with a message that starts with `start`.
    #[track_caller]
    pub(crate) fn assert_refused(&self, start: &str) {
        assert_eq!((self.status, &*self.stdout), (Some(1), ""), "{}", self.stderr);
        assert!(self.stderr.starts_with(start), "{}", self.stderr);
    }

    /// A counter of `--stats`.
    #[track_caller]
    pub(crate) fn counter(&self, name: &str) -> u64 {
        let value = self.stderr.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no `{name}` in\n{}", self.stderr)).parse().unwrap()
    }
}

pub(crate) fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// The text of a file of the repository.
pub(crate) fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The command, in the root of the repository, with all three streams piped.
pub(crate) fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_regsplit"));
    command.args(args).current_dir(root()).env_remove("RUST_LOG");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) fn finish(command: &mut Command, stdin: impl AsRef<[u8]>) -> Outcome {
    let mut child = command.spawn().unwrap();
    // A command that refuses its arguments reads nothing.
    _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        status: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub(crate) fn regsplit(args: &[&str]) -> Outcome {
    piped(args, "")
}

pub(crate) fn piped(args: &[&str], stdin: impl AsRef<[u8]>) -> Outcome {
    finish(&mut command(args), stdin)
}

/// A module of `count` copies of the example's function, with differing numbers of registers.
pub(crate) fn many_functions(count: usize) -> String {
    let example = read(EXAMPLE);
    let (head, function) = example.split_at(example.find("export function").unwrap());
    let copy = |n: usize| {
        function
            .replace("@sum_squares", &format!("@f{n}"))
            .replace("x0-x4", &format!("x0-x{}", 2 + n % 5))
    };
    head.to_owned() + &String::from_iter((0..count).map(copy))
}
