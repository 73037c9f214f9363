//! `regsplit explain`

use crate::harness::{EXAMPLE, many_functions, piped, regsplit};

const TOY: &str = "fn square(n: int) -> int { return n * n; }";
const MIR: &str = "---
name: double
body: |
  bb.0:
    liveins: $x0
    %0:gpr64 = COPY $x0
    $x0 = ADDXrr %0, %0
    RET_ReallyLR implicit $x0
...";

#[test]
fn every_language_gives_a_page_with_its_own_instructions() {
    assert!(regsplit(&["explain", EXAMPLE, "-o", "-"]).ok().stdout.contains("%sum = madd_x %item"));
    assert!(piped(&["explain", "-", "-o", "-"], TOY).ok().stdout.contains("mul_x"));
    assert!(piped(&["explain", "-", "-o", "-"], MIR).ok().stdout.contains("$x0 = ADDXrr %0, %0"));
}

#[test]
fn function_selects_one_and_suggests_names_for_a_wrong_one() {
    let module = many_functions(20);
    let explain =
        |options: &[&str]| piped(&[&["explain", "-", "-o", "-"], options].concat(), &module);
    let reports = |options| explain(options).ok().stdout.matches("class=\"report\"").count();
    assert_eq!([reports(&[]), reports(&["--function", "f7"])], [20, 1]);
    explain(&["--function", "F7"])
        .assert_refused("<stdin>: error: there is no function \"F7\"; try \"f7\", ");
    piped(&["explain", "-", "-o", "-"], "rir 1")
        .assert_refused("<stdin>: error: there is no function");
}

#[test]
fn errors_point_into_the_toy_source() {
    let explain = |source: &str, regs| piped(&["explain", "-", "-o", "-", "--regs", regs], source);
    explain(&TOY.replace("n * n", "n * m"), "8").assert_refused("<stdin>:1:39: error: ");
    explain("\nfn f(n: int) -> int {\n return (n + 1) * (n + 2);\n}", "1")
        .assert_refused("<stdin>:3:");
}
