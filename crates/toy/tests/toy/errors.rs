//! Programs that are refused.

use regsplit_machine_ir::aarch64::Abi;
use regsplit_toy::{self as toy, ToyError};

fn error_of(source: &str) -> ToyError {
    toy::lower(source, Abi::Aapcs64).expect_err(source)
}

/// A one-line program with `§` before the place of its mistake, and a part of the cause.
const MISTAKES: &[(&str, &str)] = &[
    ("fn main() { §@ }", "unexpected character '@'"),
    ("const A = §9223372036854775808;", "fits an `int`"),
    ("const A = §1e999;", "finite"),
    ("const A = §12ab;", "`12ab` is not"),
    ("const A = §'ab';", "one ASCII character"),
    ("fn main() { print(§\"a); }", "not closed"),
    ("fn main() { print(\"a§\\q\"); }", "escapes"),
    ("fn main() { let a = 1 §}", "expected `;`, found `}`"),
    ("fn main() {§", "found the end of the program"),
    ("§let a = 1;", "expected `fn`"),
    ("fn f(§a) {}", "needs a type"),
    ("fn f(a: §long) {}", "no type"),
    ("fn f(a: §byte) {}", "only arrays"),
    ("fn f(a: int, §a: int) {}", "parameter twice"),
    ("fn f(a: [int; §3]) {}", "only a global array"),
    ("fn f() {} var §f = 1;", "defined twice"),
    ("fn §printf() {}", "built in"),
    ("fn §main(a: int) {}", "no parameters"),
    ("var §main = 1;", "must be a function"),
    ("var §a: [int; 0];", "length of 1 or more"),
    ("var §a: [int; 1] = [1, 2];", "room for 1"),
    ("var §a: [int; 1 << 62];", "globals take more than"),
    ("var a: [byte] = [§256];", "does not fit a byte"),
    ("var a = 1; const B = §a;", "must be a constant"),
    ("const A: u32 = §-1;", "does not fit a `u32`"),
    ("fn main() { §a = 1; }", "`a` is not defined"),
    ("fn main() { let a = 1; §a = 2; }", "not declared with `var`"),
    ("fn main() { for i in 0..2 { §i += 1; } }", "not declared with `var`"),
    ("fn f(a: [int]) { §a[0] = 1; }", "not declared with `var`"),
    ("const A: [int] = [1]; fn f(var a: [int]) { f(§A); }", "not declared with `var`"),
    ("var a: [u32; 1]; fn f(b: [int]) { f(§a); }", "expected `[int]`, found `[u32]`"),
    ("var a: [int; 2]; fn main() { a[§2] = 1; }", "outside an array of 2"),
    ("var a: [int; 2]; fn main() { §a = 1; }", "expected a scalar"),
    ("fn main() { let a = 1 §+ 2.0; }", "`int` and `float`"),
    ("fn main() { let a = 1.0 §% 2.0; }", "does not apply to `float`"),
    ("fn main() { if §1 {} }", "expected `bool`, found `int`"),
    ("fn main() { §break; }", "not inside a loop"),
    ("fn main() { match 1 { 2, §2 => {} } }", "matched twice"),
    ("fn main() { §main(1); }", "takes 0 argument(s), not 1"),
    ("fn main() { let a = §main(); }", "has no result"),
    ("fn §f(a: int) -> int { if a > 0 { return 1; } }", "without returning `int`"),
    ("fn f() -> int { §return; }", "must return `int`"),
    ("fn main() { print(§\"{}\"); }", "more `{}`"),
    ("fn main() { print(\"\", §1); }", "no `{}` for this value"),
    ("fn main() { print(\"{:x}\", §1.0); }", "no format for `float`"),
    ("fn main() { print(§\"}\"); }", "lone `}`"),
];

#[test]
fn each_mistake_is_reported_at_its_place() {
    for (marked, cause) in MISTAKES {
        let error = error_of(&marked.replace('§', ""));
        assert!(error.cause.contains(cause), "{error}");
        assert_eq!(
            (error.line, error.column as usize),
            (1, marked.find('§').unwrap() + 1),
            "{error}"
        );
    }
}

#[test]
fn an_error_shows_its_source_line() {
    assert_eq!(
        error_of("fn main() {\r\n\tprint(\"é{}\", oops);\r\n}").to_string(),
        "2:15: `oops` is not defined\n   print(\"é{}\", oops);\n                ^"
    );
}

#[test]
fn nesting_is_refused_past_its_limit_and_works_up_to_it() {
    let shapes =
        [("(", "a", ")"), ("-", "a", ""), ("f(", "a", ")"), ("", "a", " + a"), ("a * (", "a", ")")];
    let expressions = shapes.map(|shape| ("return ", shape, ";"));
    let statements =
        ["if a > 0 {", "while a > 0 {"].map(|open| ("", (open, "a += 1;", "}"), "return a;"));
    for (before, (open, core, close), after) in expressions.into_iter().chain(statements) {
        let lower = |depth: usize| {
            let (open, close) = (open.repeat(depth), close.repeat(depth));
            let source =
                format!("fn f(var a: int) -> int {{ {before}{open}{core}{close}{after} }}");
            toy::lower(&source, Abi::Aapcs64).map(drop)
        };
        assert!(lower(20_000).unwrap_err().cause.contains("nest more than"));
        let deepest = (0..=toy::MAX_NESTING as usize).rev().find(|&depth| lower(depth).is_ok());
        assert!(deepest >= Some(90), "{open}");
    }
}

#[test]
fn a_program_whose_joins_are_quadratic_is_refused() {
    let declarations: String = (0..5000).map(|n| format!("var v{n} = 0;")).collect();
    let arms: String = (0..5000).map(|n| format!("{n} => {{ v{n} = 1; }}")).collect();
    let error = error_of(&format!("fn f(a: int) {{ {declarations} match a {{ {arms} }} }}"));
    assert!(error.cause.contains("times branches"), "{error}");
}

#[test]
fn every_prefix_and_every_deletion_of_a_program_is_refused_or_valid() {
    let source = include_str!("../../../../examples/queens.toy");
    for cut in 0..source.len() {
        for text in [source[..cut].to_string(), [&source[..cut], &source[cut + 1..]].concat()] {
            match toy::lower(&text, Abi::Aapcs64) {
                Ok(module) => assert!(module.functions().all(|(_, f)| f.clone().freeze().is_ok())),
                Err(error) => assert!(error.to_string().ends_with('^')),
            }
        }
    }
}
