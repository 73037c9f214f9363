//! `regsplit reduce`

use crate::harness::{EXAMPLE, piped, regsplit};

#[test]
fn reduced_function_is_small_and_is_refused_for_the_same_cause() {
    for file in [EXAMPLE, "tests/support/properties/samples/features.mir"] {
        let cause = "its operands need more registers than they may use";
        assert!(regsplit(&["alloc", file, "--regs", "1"]).stderr.contains(cause));
        let small = regsplit(&["reduce", file, "--regs", "1"]).ok().stdout;
        assert!(small.lines().next().unwrap().ends_with(cause), "{small}");
        assert!(small.matches("\"op\"").count() <= 4, "{small}");

        let replay = piped(&["alloc", "-"], &small);
        replay.assert_refused("<stdin>:");
        assert!(replay.stderr.contains(cause), "{}", replay.stderr);
    }
}

#[test]
fn input_that_does_not_fail_is_refused() {
    regsplit(&["reduce", EXAMPLE])
        .assert_refused("examples/loop_call.rir: error: nothing to reduce");
}
