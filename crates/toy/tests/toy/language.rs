//! What programs mean.

use std::fmt::Write;

use crate::assert_prints;

/// Checks that each operation gives the same result on constants, which the checker folds, on a
/// variable and a constant, which selects immediates, and on variables.
fn assert_folds_as_it_runs(ty: &str, operands: &[&str], operations: &[&str]) {
    let mut source = format!("fn hide(x: {ty}) -> {ty} {{ return x; }}\n");
    let mut main = String::from("fn main() {\n");
    for (number, operation) in operations.iter().enumerate() {
        writeln!(main, "test{number}();").unwrap();
        writeln!(source, "fn test{number}() {{").unwrap();
        for (a, b) in operands.iter().flat_map(|a| operands.iter().map(move |b| (a, b))) {
            let (a, b) = (format!("(({a}) as {ty})"), format!("(({b}) as {ty})"));
            let apply = |a: &str, b: &str| operation.replace('A', a).replace('B', b);
            let (hidden_a, hidden_b) = (format!("hide{a}"), format!("hide{b}"));
            let folded = apply(&a, &b);
            for run in [apply(&hidden_a, &b), apply(&a, &hidden_b), apply(&hidden_a, &hidden_b)] {
                let differs = format!("({run}) != ({folded}) && ({folded}) == ({folded})");
                writeln!(source, "if {differs} {{ println(\"{run}\"); }}").unwrap();
            }
        }
        source += "}\n";
    }
    assert_prints(&format!("{source}{main}println(\"done\"); }}"), "done\n");
}

const ON_ANY_NUMBER: &[&str] = &[
    "A + B",
    "A - B",
    "A * B",
    "A / B",
    "min(A, B)",
    "max(A, B)",
    "A == B",
    "A != B",
    "A < B",
    "A <= B",
    "A > B",
    "A >= B",
    "A < B || false",
    "A >= B || false",
    "A <= B && true",
    "-A * B",
    "A as int + B as u32 as int",
    "A as float",
    "A * B + A",
    "A - A * B",
];
const ON_INTEGERS: &[&str] = &[
    "A % B",
    "A & B",
    "A | B",
    "A ^ B",
    "!A & B",
    "A << B",
    "A >> B",
    "rotr(A, B)",
    "A + (A << B)",
    "(A >> B) - A",
    "A ^ rotr(A, B)",
    "A + rotr(A, B)",
];

#[test]
fn int_operations_agree_with_folding() {
    let operands = ["0", "-1", "8", "4097", "0x8000000000000000"];
    assert_folds_as_it_runs("int", &operands, &[ON_ANY_NUMBER, ON_INTEGERS, &["abs(A)"]].concat());
}

#[test]
fn u32_operations_agree_with_folding() {
    let operands = ["0", "33", "0x80000000", "0xffffffff"];
    assert_folds_as_it_runs("u32", &operands, &[ON_ANY_NUMBER, ON_INTEGERS].concat());
}

#[test]
fn float_operations_agree_with_folding() {
    let operands = ["0.0", "-2.5", "1e300", "0.0 / 0.0"];
    let operations = [ON_ANY_NUMBER, &["sqrt(A)", "abs(A)", "floor(A)"]].concat();
    assert_folds_as_it_runs("float", &operands, &operations);
}

#[test]
fn arithmetic_wraps_and_division_by_zero_gives_zero() {
    assert_prints(
        r#"fn main() {
            let big: u32 = 0xffff_ffff;
            println("{} {} {} {}", 0x7fff_ffff_ffff_ffff + 1, big + 2, -7 / 2, -7 % 2);
            println("{} {} {} {}", 5 / 0, 5 % 0, -8 >> 1, 1 + 2 * 3 << 1 | 1);
        }"#,
        "-9223372036854775808 1 -3 -1\n0 5 -4 15\n",
    );
}

#[test]
fn formats_follow_c() {
    assert_prints(
        r#"fn main() {
            println("{:5}|{:05}|{:x}|{:c}|{}|100% {{x}}", -42, -42, 255, 'A', true);
            print("{} {:.0} {:8.2} {}\t\"é\"\n", 0.5, 2.5, -3.14159, 1.0 / 0.0);
        }"#,
        "  -42|-0042|ff|A|1|100% {x}\n0.500000 2    -3.14 inf\t\"é\"\n",
    );
}

#[test]
fn logic_evaluates_only_what_it_needs_from_the_left() {
    assert_prints(
        r#"fn say(n: int, answer: bool) -> bool { print("{}", n); return answer; }
        fn main() {
            let a = say(1, false) && say(2, true);
            let b = say(3, true) || say(4, true);
            if !(say(5, true) && say(6, false)) || say(7, true) { println(" {} {}", a, b); }
        }"#,
        "1356 0 1\n",
    );
}

#[test]
fn loops_may_run_no_times_and_may_be_left_early() {
    assert_prints(
        r#"fn sum(from: int, to: int) -> int {
            var total = 0;
            for i in from..to {
                if i == 3 { continue; }
                var j = 0;
                while true {
                    if j >= i { break; }
                    j += 1;
                    total += j;
                }
                if total > 30 { total = -total; break; }
            }
            return total;
        }
        fn main() {
            for i in 2..2 { println("never"); }
            println("{} {} {}", sum(5, 1), sum(0, 5), sum(0, 100));
        }"#,
        "0 14 -50\n",
    );
}

#[test]
fn a_loop_can_swap_its_variables_and_its_bound_is_read_once() {
    assert_prints(
        r#"fn main() {
            var a = 0; var b = 1; var n = 10;
            for _ in 0..n { let t = a; a = b; b += t; n = 0; }
            println("{} {} {}", a, b, n);
        }"#,
        "55 89 0\n",
    );
}

#[test]
fn what_one_branch_computes_is_not_reused_by_another() {
    assert_prints(
        r#"fn f(a: int, b: int) -> int {
            var r = 0;
            if a > 0 && a * b > 4 { r = a * b; } else if a + b > 0 { r = a * b + 1; }
            for i in 0..a { r += b ^ 5; }
            return r + a * b + (a + b) + (b ^ 5);
        }
        fn main() { println("{} {} {}", f(2, 3), f(-1, 3), f(-4, 3)); }"#,
        "35 3 -7\n",
    );
}

#[test]
fn match_takes_the_arm_of_its_value_whether_dense_or_sparse() {
    assert_prints(
        r#"fn main() {
            for i in -3..5 {
                var dense = 9; var sparse = 9;
                match i { -2, 2 => { dense = 1; } -1 => { continue; } 0 => {} 3 => { dense = 2; } }
                match i * 1000 { 0 => { sparse = 0; } -3000 => { sparse = 1; } _ => { sparse = 2; } }
                print("{}{} ", dense, sparse);
            }
        }"#,
        "91 12 90 92 12 22 92 ",
    );
}

#[test]
fn array_parameters_may_overlap() {
    assert_prints(
        r#"var a: [int; 6] = [1, 2];
        fn smear(var to: [int], from: [int], n: int) { for i in 0..n { to[i] += 2 * from[i]; } }
        fn main() {
            smear(a[1..], a, 5);
            let tail = a[4..];
            println("{} {} {}", a[1], tail[-1], tail[1]);
        }"#,
        "4 16 64\n",
    );
}

#[test]
fn narrow_elements_keep_their_low_bits() {
    assert_prints(
        r#"var bytes: [byte; 5000] = "hi"; var words: [u32; 2]; var flag = true; var last: u32 = 7;
        fn main() {
            bytes[4999] = 0x1ff; bytes[0] += 1; words[1] -= 1; flag = !flag; last <<= 30;
            println("{} {:c}{:c} {} {} {}", bytes[4999], bytes[0], bytes[1], words[1], flag, last);
        }"#,
        "255 ii 4294967295 0 3221225472\n",
    );
}

#[test]
fn a_function_takes_any_number_of_arguments() {
    let list = |item: &dyn Fn(u32) -> String| (0..30).map(item).collect::<Vec<_>>().join(", ");
    let params = list(&|n| format!("i{n}: int, u{n}: u32, f{n}: float"));
    let (formats, names) =
        (list(&|_| "{} {} {:.1}".into()), list(&|n| format!("i{n}, u{n}, f{n}")));
    let args = list(&|n| format!("-{n} - 1, {n}, {n}.5"));
    assert_prints(
        &format!(
            "fn show({params}) {{ print(\"{formats}\", {names}); }} fn main() {{ show({args}); }}"
        ),
        &list(&|n| format!("-{} {n} {n}.5", n + 1)),
    );
}

#[test]
fn functions_may_recurse_and_call_the_host() {
    assert_prints(
        r#"extern fn pow(x: float, y: float) -> float;
        extern fn putchar(c: u32);
        fn main() { putchar('>'); println("{} {:.1}", is_even(9), pow(2.0, 10.0)); }
        fn is_even(n: int) -> bool { return n == 0 || is_odd(n - 1); }
        fn is_odd(n: int) -> bool { return n != 0 && is_even(n - 1); }"#,
        ">0 1024.0\n",
    );
}

#[test]
fn a_name_lasts_to_the_end_of_its_block() {
    assert_prints(
        r#"const x = 1;
        fn main() { if true { let x = x + 1; let x = x * 5; print("{} ", x); } print("{}", x); }"#,
        "10 1",
    );
}
