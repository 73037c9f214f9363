//! `regsplit memory`, `--memory-opts` and `--no-memory-opts`.

use std::io::Write;

use crate::harness::{command, piped, read, regsplit};

/// The fenced block of the manual's page that starts with `start`.
fn block_of_page(start: &str) -> String {
    let page = read("docs/memory-ssa.md");
    let mut blocks = page.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'));
    blocks.find(|block| block.1.starts_with(start)).unwrap().1.into()
}

#[test]
fn the_listing_is_the_one_in_the_manual() {
    let (source, listing) = (block_of_page("rir 1"), block_of_page("function @"));
    assert_eq!(piped(&["memory", "-", "--clobbers"], &source).ok().stdout, listing);
    assert!(!piped(&["memory", "-"], &source).ok().stdout.contains("clobber"));
    let optimized = piped(&["memory", "-", "--optimized", "--stats"], &source).ok();
    assert_eq!(optimized.counter("loads-hoisted"), 1);
}

#[test]
fn the_graph_has_every_block_and_edge_and_keeps_names_as_text() {
    let source = block_of_page("rir 1").replace("@scale", r#"@"a\"]; b""#);
    let graph = piped(&["memory", "-", "--graphviz"], source).ok().stdout;
    assert!(graph.starts_with(r#"digraph "a\"]; b" {"#), "{graph}");
    assert_eq!(graph.lines().filter(|line| line.contains("[label=")).count(), 3);
    assert_eq!(graph.lines().filter(|line| !line.contains('"') && line.contains("->")).count(), 3);
    assert!(graph.contains(r"; 2 = def(1)\l"), "{graph}");
}

#[test]
fn an_unknown_or_invalid_function_is_refused() {
    regsplit(&["memory", "examples/sieve.toy", "-f", "nothing"])
        .assert_refused("examples/sieve.toy: error: there is no function \"nothing\"");
    let invalid = block_of_page("rir 1").replace("jump -> head(%n)", "jump -> head");
    piped(&["memory", "-", "--optimized"], invalid).assert_refused("<stdin>:");
}

#[test]
fn the_passes_run_on_a_toy_program_unless_they_are_turned_off() {
    let source =
        "var total = 0;\nfn main() { for i in 0..100 { total += i; } println(\"{}\", total); }";
    let run = |options: &[&str]| {
        let outcome =
            piped(&[&["run", "-", "--simulate", "--stats"], options].concat(), source).ok();
        assert_eq!(outcome.stdout, "4950\n");
        outcome.counter("executed-loads")
    };
    assert_eq!(run(&["--no-memory-opts"]) - run(&[]), 100);
}

#[test]
fn the_passes_run_on_rir_only_if_they_are_asked_for() {
    let hoisted = |options: &[&str]| {
        let args = [&["compile", "-", "-o", "-", "--stats"], options].concat();
        let mut child = command(&args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(block_of_page("rir 1").as_bytes()).unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
    };
    assert!(hoisted(&[]).contains("loads-hoisted 0"));
    assert!(hoisted(&["--memory-opts"]).contains("loads-hoisted 1"));
    assert!(hoisted(&["--memory-opts", "--no-memory-opts"]).contains("loads-hoisted 0"));
}
