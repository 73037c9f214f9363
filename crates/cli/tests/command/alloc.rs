//! `regsplit alloc` and `regsplit check` on `.rir`.

use crate::harness::{EXAMPLE, piped, read, regsplit};

/// The lines of the block `label`.
fn block<'a>(text: &'a str, label: &str) -> Vec<&'a str> {
    let lines = text.lines().skip_while(|line| !line.starts_with(&format!("{label}:")));
    lines.skip(1).take_while(|line| line.starts_with(' ')).collect()
}

#[test]
fn the_example_is_split_around_its_call_and_keeps_its_loop_clean() {
    let text = regsplit(&["alloc", EXAMPLE]).ok().stdout;
    assert!(block(&text, "too_big").iter().any(|line| line.contains("+ reload")), "{text}");
    for hot in ["loop", "block2", "next", "block5"] {
        let lines = block(&text, hot);
        assert!(!lines.is_empty() && lines.iter().all(|line| !line.contains('+')), "{text}");
    }
}

#[test]
fn check_accepts_what_alloc_wrote_and_refuses_it_once_damaged() {
    let text = regsplit(&["alloc", EXAMPLE]).ok().stdout;
    assert_eq!(piped(&["check", "-"], &text).ok().stdout, "<stdin>: 1 function(s) correct\n");

    let damaged = Vec::from_iter(text.lines().filter(|line| !line.contains("+ reload"))).join("\n");
    let outcome = piped(&["check", "-"], damaged);
    outcome.assert_refused("<stdin>:");
    assert!(outcome.stderr.contains("does not hold %"), "{}", outcome.stderr);
    regsplit(&["check", EXAMPLE])
        .assert_refused("examples/loop_call.rir:9:17: error: the function is not marked");
}

#[test]
fn allocated_text_is_allocated_afresh() {
    let once = regsplit(&["alloc", EXAMPLE]).ok().stdout;
    assert_eq!(piped(&["alloc", "-"], &once).ok().stdout, once);
}

#[test]
fn regs_limits_the_registers() {
    let source = read(EXAMPLE).replace("allocatable x0-x4", "");
    let all = piped(&["alloc", "-"], &source).ok().stdout;
    assert!(!all.contains("allocatable"), "{all}");
    let three = piped(&["alloc", "-", "--regs", "3"], &source).ok().stdout;
    assert!(three.contains("allocatable x0-x2, v0-v2") && !three.contains("x3"), "{three}");
}

#[test]
fn the_options_of_the_allocator_reach_it() {
    let reloads_in_loop = |options: &[&str]| {
        let text = regsplit(&[&["alloc", EXAMPLE], options].concat()).ok().stdout;
        block(&text, "loop").iter().any(|line| line.contains("+ reload"))
    };
    assert!(!reloads_in_loop(&["--effort", "full"]));
    assert!(reloads_in_loop(&["--no-region-splitting"]));
    assert!(reloads_in_loop(&["--effort", "low"]));
}

#[test]
fn what_cannot_be_allocated_is_refused_at_its_line() {
    regsplit(&["alloc", EXAMPLE, "--regs", "1"]).assert_refused("examples/loop_call.rir:1");
    let undefined = read(EXAMPLE).replace("%sum:gpr64 = const 0", "");
    let outcome = piped(&["alloc", "-"], undefined);
    outcome.assert_refused("<stdin>:17:5: error: %sum is not defined on every path\n");
    assert!(outcome.stderr.ends_with("%sum = madd_x %item, %item, %sum\n  |     ^\n"));
}

#[test]
fn the_examples_in_the_reference_are_correct() {
    let reference = read("docs/rir.md");
    let examples = Vec::from_iter(
        reference.split("```rir\n").skip(1).filter_map(|rest| rest.split("```").next()),
    );
    assert!(examples.len() >= 3);
    for example in examples {
        piped(&[if example.contains("allocated") { "check" } else { "alloc" }, "-"], example).ok();
    }
}

#[test]
fn undefined_argument_on_a_split_edge_is_refused_at_its_branch() {
    let text = "rir 1\nfunction @f {\nentry:\n%a:gpr64 = args\njump -> b(%a)\nb(%x:gpr64):\n\
        cbz_x %x -> b(%u), done\ndone:\n%u:gpr64 = const 1\nreturn %u\n}\n";
    piped(&["alloc", "-"], text)
        .assert_refused("<stdin>:7:1: error: %u is not defined on every path\n");
}
