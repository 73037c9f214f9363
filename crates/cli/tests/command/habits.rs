//! What every subcommand shares: help, streams, files, counters and threads.

use std::fs;
use std::io::Write;

use crate::harness::{EXAMPLE, command, finish, many_functions, piped, read, regsplit};

#[test]
fn every_subcommand_has_help_with_examples() {
    let overview = regsplit(&["--help"]).ok().stdout;
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let names = Vec::from_iter(listed.map_while(|line| line.split_whitespace().next()));
    assert!(names.contains(&"alloc") && overview.contains("Examples:"), "{overview}");
    for name in names.into_iter().filter(|&name| name != "help") {
        let help = regsplit(&["help", name]).ok().stdout;
        let examples = help.split_once("Example").unwrap_or_else(|| panic!("{help}")).1;
        assert!(examples.contains(&format!("regsplit {name}")), "{help}");
    }
}

#[test]
fn bad_usage_has_status_2() {
    for args in [
        &[][..],
        &["alloc"],
        &["allocate", EXAMPLE],
        &["alloc", EXAMPLE, "--regs", "0"],
        &["alloc", EXAMPLE, "--stats=xml"],
    ] {
        let outcome = regsplit(args);
        assert_eq!((outcome.status, &*outcome.stdout), (Some(2), ""), "{args:?}");
    }
}

#[test]
fn standard_input_is_read_in_any_encoding_that_has_a_mark() {
    let (expected, text) = (regsplit(&["alloc", EXAMPLE]).ok(), read(EXAMPLE));
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let latin_1 = [text.as_bytes(), b"; caf\xe9\n"].concat();
    for bytes in [text.into_bytes(), marked.into_bytes(), little, big, latin_1] {
        assert_eq!(piped(&["alloc", "-", "-o", "-"], bytes), expected);
    }
}

#[test]
fn unreadable_input_is_refused_by_name() {
    regsplit(&["alloc", "missing.rir"]).assert_refused("missing.rir: error: cannot read: ");
    regsplit(&["alloc", "examples"]).assert_refused("examples: error: cannot read: ");
    piped(&["alloc", "-"], b"rir 1\nextern @\"caf\xe9\"")
        .assert_refused("<stdin>:2:13: error: the file is not UTF-8");
    piped(&["alloc", "-"], "").assert_refused("<stdin>:1:1: error: expected `rir 1`");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(regsplit_machine_ir::limits::MAX_TEXT_BYTES as u64 + 1).unwrap();
    let path = file.path().to_str().unwrap();
    regsplit(&["alloc", path])
        .assert_refused(&format!("{path}: error: cannot read: it has more than"));
}

#[test]
fn only_a_successful_run_replaces_the_output() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.rir");
    let out = path.to_str().unwrap();
    fs::write(out, "precious").unwrap();
    regsplit(&["alloc", EXAMPLE, "--regs", "1", "-o", out]).assert_refused(EXAMPLE);
    assert_eq!(read(out), "precious");

    assert_eq!(regsplit(&["alloc", EXAMPLE, "-o", out]).ok().stdout, "");
    assert_eq!(read(out), regsplit(&["alloc", EXAMPLE]).ok().stdout);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let nowhere = format!("{out}/out.rir");
    regsplit(&["alloc", EXAMPLE, "-o", &nowhere])
        .assert_refused(&format!("{nowhere}: error: cannot write: "));
}

#[test]
fn counters_are_the_same_as_text_and_as_json() {
    let text = regsplit(&["alloc", "--stats", EXAMPLE]).ok();
    let json = regsplit(&["alloc", "--stats=json", EXAMPLE]).ok();
    let fields: serde_json::Map<_, _> = serde_json::from_str(&json.stderr).unwrap();
    assert_eq!(fields.len(), text.stderr.lines().count());
    for (name, count) in fields.iter().filter(|(name, _)| !name.ends_with("-microseconds")) {
        assert_eq!(count.as_u64(), Some(text.counter(name)), "{name}");
    }
    assert_eq!((text.counter("functions"), text.stdout), (1, json.stdout));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut child = command(&["alloc", "-"]).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(read(EXAMPLE).as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn rust_log_writes_to_standard_error_only() {
    let quiet = regsplit(&["alloc", EXAMPLE]).ok();
    let logged = finish(command(&["alloc", EXAMPLE]).env("RUST_LOG", "debug"), "").ok();
    assert!(logged.stderr.contains("sum_squares"), "{}", logged.stderr);
    assert_eq!((logged.stdout, &*quiet.stderr), (quiet.stdout, ""));
}

#[test]
fn output_and_errors_do_not_depend_on_the_number_of_threads() {
    let module = many_functions(200);
    let broken = module.replace("x0-x6", "x0");
    for (source, status) in [(module, 0), (broken, 1)] {
        let alone = piped(&["alloc", "-", "--jobs", "1"], &source);
        assert_eq!(alone.status, Some(status), "{}", alone.stderr);
        for jobs in ["2", "7"] {
            assert_eq!(piped(&["alloc", "-", "--jobs", jobs], &source), alone);
        }
    }
}
