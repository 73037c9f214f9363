//! The shape of the IR that programs become.

use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::{InstData, MemoryMarks};
use regsplit_toy as toy;

/// The machine instructions of the function `f`, block by block.
fn blocks_of(source: &str) -> Vec<Vec<InstData>> {
    let module = toy::lower(source, Abi::Aapcs64).unwrap();
    let body = module.body(module.symbol_named("f").unwrap()).unwrap();
    let insts = |block| body.insts(block).map(|inst| body[inst].clone());
    body.blocks().map(|block| insts(block).filter(|it| it.opcode().is_some()).collect()).collect()
}

fn listing(source: &str) -> Vec<String> {
    let names = |insts: Vec<InstData>| {
        let names: Vec<_> = insts.iter().filter_map(|it| Some(it.opcode()?.to_string())).collect();
        names.join(" ")
    };
    blocks_of(source).into_iter().map(names).collect()
}

#[test]
fn a_loop_is_rotated_and_computes_no_invariant() {
    let source = "fn f(a: [int], row: int, n: int) -> int {
        var sum = 0;
        for k in 0..n { sum += a[row * n + k] * 1000; }
        return sum;
    }";
    let body = "ldr_x_reg madd_x add_x_imm cmp_x b_cond";
    assert_eq!(listing(source), ["cmp_x_imm b_cond", "mul_x add_x_shift", body, ""]);
}

#[test]
fn neighbouring_elements_share_a_base() {
    let source = "fn f(a: [u32], i: int) -> u32 { return a[i + 1] ^ a[i - 1] >> 3; }";
    assert_eq!(listing(source), ["add_x_shift ldr_w ldur_w eor_w_shift"]);
}

#[test]
fn a_variable_that_is_never_read_leaves_no_code() {
    let source = "fn f(n: int) { var unread = 1; for i in 0..n { unread *= n; } }";
    assert_eq!(listing(source), ["cmp_x_imm b_cond", "", "add_x_imm cmp_x b_cond", ""]);
}

#[test]
fn only_arrays_that_may_overlap_share_a_region() {
    let source = "var passed: [int; 4]; var private: [int; 4]; var count = 0; const TABLE: [int] = [1];
    fn f(a: [int], b: [float], i: int) { print(\"{}{}{}{}{}{}\", a[0], passed[i], b[0], private[1], count, TABLE[i]); }
    fn g(b: [float]) { f(passed, b, 0); }";
    let insts = blocks_of(source).concat();
    let loads =
        insts.iter().filter(|it| it.opcode().is_some_and(|op| op.desc().memory().is_some()));
    let marks: Vec<MemoryMarks> = loads.map(|load| load.memory).collect();
    let first_alike =
        |of: &MemoryMarks| marks.iter().position(|it| it.region == of.region).unwrap();
    assert_eq!(marks.iter().map(first_alike).collect::<Vec<_>>(), [0, 0, 2, 3, 4, 5]);
    let having =
        |mark: fn(&MemoryMarks) -> bool| (0..6).filter(|&n| mark(&marks[n])).collect::<Vec<_>>();
    assert_eq!(having(|it| it.cannot_fault), [3, 4]);
    assert_eq!(having(|it| it.read_only), [5]);
}

#[test]
fn a_large_function_keeps_a_bounded_number_of_results_for_later() {
    let sums: String = (1..=2000).map(|n| format!("sum ^= a + {n};")).collect();
    let additions = |block: &str| block.matches("add_x_imm").count();

    let looping = format!("fn f(a: int, var sum: int) {{ while sum != 0 {{ {sums} }} }}");
    assert_eq!(additions(&listing(&looping)[1]), 64);
    let twice = format!("fn f(a: int, var sum: int) -> int {{ {sums} {sums} return sum; }}");
    assert_eq!(additions(&listing(&twice)[0]), 4000);
}
