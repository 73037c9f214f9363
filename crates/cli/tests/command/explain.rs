//! `regsplit explain`

use std::fs;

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

/// `@f` in `f.c` has inlined `@near` from the same file, and that `@far` from a header.
const MIR_WITH_LINES: &str = r#"--- |
  define void @f() !dbg !2 {
    ret void
  }
  !0 = !DIFile(filename: "f\2Ec", directory: "")
  !1 = !DIFile(filename: "far.h", directory: "")
  !2 = distinct !DISubprogram(name: "f", scope: !0, file: !0, line: 1)
  !3 = distinct !DISubprogram(name: "near", scope: !0, file: !0, line: 3)
  !4 = distinct !DISubprogram(name: "far", scope: !1, file: !1, line: 1)
  !5 = distinct !DILocation(line: 2, column: 1, scope: !2)
  !6 = distinct !DILocation(line: 3, column: 1, scope: !3, inlinedAt: !5)
  !7 = !DILocation(line: 1, column: 1, scope: !4, inlinedAt: !6)
...
---
name: f
body: |
  bb.0:
    liveins: $x0
    %0:gpr64 = COPY $x0
    %1:gpr64 = ADDXrr %0, %0, debug-location !7
    $x0 = COPY %1
    RET_ReallyLR implicit $x0, debug-location !DILocation(line: 4, scope: !2)
...
"#;

#[test]
fn source_lines_come_from_the_file_that_the_input_names() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &[u8]| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let explain = |args: &[&str]| regsplit(&[&["explain", "-o", "-"], args].concat());
    let rir = write("f.rir", b"rir 1\nfunction @f {\nsource \"f.c\"\nreturn !loc(2:1)\n}");
    let mir = write("f.mir", MIR_WITH_LINES.as_bytes());

    let missing = explain(&[&rir]).ok();
    assert!(missing.stderr.contains("f.c: warning: cannot read: "), "{}", missing.stderr);
    assert!(missing.stdout.contains(r#""source":"f.c","lines":{}"#));

    write("f.c", b"one\ntwo\nthree\nf\xf6ur\n");
    assert!(explain(&[&rir]).ok().stdout.contains(r#""lines":{"2":"two"}"#));
    let page = explain(&[&mir]).ok().stdout;
    assert!(page.contains("\"lines\":{\"3\":\"three\",\"4\":\"f\u{fffd}ur\"}"));
    assert!(page.contains("RET_ReallyLR %1"), "an argument takes the place of its register");

    let moved = write("moved.c", b"\nzwei");
    assert!(explain(&[&rir, "--source", &moved]).ok().stdout.contains(r#"{"2":"zwei"}"#));
    explain(&[&rir, "--source", "."]).assert_refused(".: error: cannot read: it is not a regular");
}

#[test]
fn a_toy_program_is_its_own_source() {
    let page = piped(&["explain", "-", "-o", "-"], TOY).ok().stdout;
    assert!(page.contains(&format!("\"lines\":{{\"1\":\"{TOY}\"}}")));
}
