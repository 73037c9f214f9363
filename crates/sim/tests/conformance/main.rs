//! Holds every row of the instruction table to the simulator, to LLVM's assembler and to qemu.

mod cases;
mod effects;
mod encoding;
mod interpreter;
mod llvm;
mod qemu;
mod samples;

use std::path::{Path, PathBuf};
use std::process::Command;

/// A place for a file that a tool reads or writes.
fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// The standard output of a tool, which must be there and must succeed without a word.
fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    let first: Vec<_> = complaints.lines().take(60).collect();
    assert!(output.status.success() && first.is_empty(), "{command:?}:\n{}", first.join("\n"));
    output.stdout
}
