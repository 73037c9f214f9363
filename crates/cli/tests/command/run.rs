//! `regsplit run` and `regsplit compile`.

use std::fs;
use std::io::Read;

use crate::harness::{command, piped, read, regsplit};

const FFT: &str = "examples/fft.toy";

#[test]
fn run_prints_the_same_with_fewer_registers_and_counts_more_work() {
    let full = regsplit(&["run", FFT, "--simulate", "--stats"]).ok();
    let tight = regsplit(&["run", FFT, "--strict", "--stats", "--regs", "4"]).ok();
    assert_eq!(full.stdout, read("examples/expected/fft.txt"));
    assert_eq!(tight.stdout, full.stdout);
    for counter in ["executed-instructions", "executed-loads"] {
        assert!(0 < full.counter(counter) && full.counter(counter) < tight.counter(counter));
    }
}

#[test]
fn a_mistake_in_a_program_shows_its_line() {
    piped(&["run", "-"], "fn main() {\n  oops();\n}")
        .assert_refused("<stdin>:2:3: error: `oops` is not defined\n  |   oops();\n  |   ^");
    piped(&["run", "-"], "").assert_refused("<stdin>: error: the program has no function `main`");
    piped(&["run", "-"], "extern fn launch(); fn main() { launch(); }")
        .assert_refused("<stdin>: error: nothing defines the external symbol \"launch\"; the host");
}

#[test]
fn a_fault_keeps_what_was_printed_and_shows_its_line() {
    let source =
        "var a: [int; 1];\nfn main() {\n  let i = 1 << 40; print(\"so far\");\n  a[i] = 1;\n}";
    let outcome = piped(&["run", "-"], source);
    assert_eq!((outcome.status, &*outcome.stdout), (Some(1), "so far"));
    let stderr = piped(&["run", "-", "--simulate"], source).stderr;
    assert!(stderr.starts_with("<stdin>:4:3: error: bad address"), "{stderr}");
}

#[test]
fn a_program_that_never_ends_is_stopped() {
    let endless = piped(&["run", "-", "--step-limit", "1000"], "fn main() { while true {} }");
    endless.assert_refused("<stdin>:1:");
    assert!(endless.stderr.contains("step limit"), "{}", endless.stderr);
    let recursive = piped(&["run", "-", "--simulate"], "fn main() { main(); main(); }");
    assert!(recursive.stderr.contains("error: stack overflow"), "{}", recursive.stderr);
}

#[test]
fn a_program_ends_when_its_reader_has_seen_enough() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("yes.toy");
    fs::write(&path, "fn main() { while true { println(\"y\"); } }").unwrap();
    let mut child = command(&["run", path.to_str().unwrap()]).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_result_of_a_rir_main_is_its_status() {
    let returning = |n| format!("rir 1\nfunction @main {{\n %n:gpr32 = const {n}\n return %n\n}}");
    piped(&["run", "-"], returning(0)).ok();
    piped(&["run", "-"], returning(3)).assert_refused("<stdin>: error: `main` returned 3");
    piped(&["run", "-"], "rir 1\nfunction @main {\n  brk 7\n}").assert_refused("<stdin>:");
}

#[test]
fn compile_writes_the_format_that_the_target_and_the_extension_name() {
    let folder = tempfile::tempdir().unwrap();
    let compile = |name: &str, target| {
        let path = folder.path().join(name);
        regsplit(&["compile", FFT, "-o", path.to_str().unwrap(), "--target", target]).ok();
        fs::read(path).unwrap()
    };
    assert!(compile("a.o", "aarch64-linux").starts_with(b"\x7fELF"));
    assert!(compile("a.o", "aarch64-macos").starts_with(&0xfeed_facf_u32.to_le_bytes()));
    assert!(String::from_utf8(compile("a.s", "aarch64-macos")).unwrap().contains("\n_main:"));

    let rir = compile("a.rir", "aarch64-macos");
    assert_eq!(piped(&["run", "-"], &rir).ok().stdout, read("examples/expected/fft.txt"));
    piped(&["compile", "-", "-o", "-", "--target", "aarch64-linux"], rir)
        .assert_refused("<stdin>: error: the file's `target`");
}

#[test]
fn a_failed_compile_leaves_its_output_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.o");
    fs::write(&path, "old").unwrap();
    regsplit(&["compile", FFT, "--regs", "1", "-o", path.to_str().unwrap()]).assert_refused(FFT);
    assert_eq!(fs::read(path).unwrap(), b"old");
}
