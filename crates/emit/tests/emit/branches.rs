use crate::common::{build, lines};

#[test]
fn only_a_module_that_exports_for_elf_has_landing_pads() {
    let pads = |start: &str| {
        let body = "%i:gpr64 = args\nswitch %i -> a, a, b\na:\nreturn %i\nb:\nbrk 0";
        let built = build(&format!("{start} function @f {{\n{body}\n}}"));
        assert_eq!(built.run(&[1]), 1);
        Vec::from_iter(built.insts().into_iter().filter(|inst| inst.starts_with("bti")))
    };
    assert_eq!(pads("export"), ["bti c", "bti j", "bti j"]);
    assert!(pads("").is_empty() && pads("target aarch64-macos\nexport").is_empty());
}

#[test]
fn empty_edges_vanish_and_branches_fall_through() {
    let built = build(
        "function @f {
            %n:gpr64 = args
            jump -> head
        head:
            %n = subs_x_imm %n, 3
            b_cond le -> done, again
        again:
            jump -> head
        done:
            return %n
        }",
    );
    assert_eq!(built.insts(), ["subs x0, x0, #3", "b.gt .L0_at1", "ret"]);
    assert_eq!(built.run(&[10]), -2);
}

#[test]
fn cold_blocks_go_last() {
    let built = build(
        "function @f {
            %n:gpr64 = args
            cbnz_x %n -> usual, rare
        rare: !cold
            brk 1
        usual:
            return %n
        }",
    );
    assert_eq!(built.insts(), ["cbz x0, .L0_at1", "ret", "brk #1"]);
}

#[test]
fn circle_of_jumps_keeps_one() {
    let built = build("function @f {\njump -> a\na:\njump -> b\nb:\njump -> c\nc:\njump -> b\n}");
    assert_eq!(built.insts(), ["b .L0_at2"]);
}

/// Skips `distance` instructions if `test` says so, and otherwise loops back over them once.
pub(crate) fn long_way(test: &str, distance: usize) -> String {
    let filler = lines(distance, |_| "%n = add_x_imm %n, 2".into());
    format!(
        "function @f {{
            %n:gpr64, %again:gpr64 = args
            %early:fpr64 = const 1e10
            %n = fcvtzs_x_d %early
            {test} %again{bit} -> done, long
        long:
            {filler}
            %again = eor_x_imm %again, 1
            {test} %again{bit} -> long, done
        done:
            return %n
        }}",
        bit = if test.starts_with("tb") { ", 0" } else { "" }
    )
}

#[test]
fn bit_test_is_relaxed_only_at_its_limit() {
    for distance in 8186..8194 {
        let built = build(&long_way("tbz_x", distance));
        let jumps = built.insts().iter().filter(|inst| inst.starts_with("b ")).count();
        assert!(jumps == 0 || distance > 8187, "{distance}");
        assert!(jumps == 2 || distance < 8192, "{distance}");
        assert_eq!(built.run(&[0, 0]), 10_000_000_000);
        assert_eq!(built.run(&[0, 1]), 10_000_000_000 + 4 * distance as i64);
    }
}

#[test]
fn branches_and_constants_reach_across_a_megabyte() {
    let built = build(&long_way("cbz_x", 1 << 18));
    assert_eq!(built.run(&[0, 0]), 10_000_000_000);
    assert_eq!(built.run(&[0, 1]), 10_000_000_000 + (4 << 18));
}

pub(crate) const SWITCH: &str = "
    function @f {
        %i:gpr64 = args
        %sum:gpr64 = const 0
        %w:gpr32 = move %i
        switch %w -> zero, one, one, again
    zero:
        return %sum
    one:
        %sum = add_x_imm %sum, 10
        return %sum
    again:
        %sum = add_x_imm %sum, 100
        %i = lsr_x_imm %i, 32
        switch %i -> one, zero
    }";

#[test]
fn jump_tables_lead_both_ways_by_either_width() {
    let built = build(SWITCH);
    let results = [0, 1, 2, 3, 1 << 32 | 3].map(|index| built.run(&[index]));
    assert_eq!(results, [0, 10, 10, 110, 100]);
}
