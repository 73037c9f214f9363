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

/// Swaps two values on its back edge, which is critical.
const SWAPPING_LOOP: &str = "
    function @f {
        %n:gpr64, %a:gpr64, %b:gpr64 = args
        jump -> head(%a, %b)
    head(%x:gpr64, %y:gpr64):
        %n = subs_x_imm %n, 1
        b_cond ne -> head(%y, %x), done
    done:
        %r = sub_x %x, %y
        return %r
    }";

#[test]
fn moves_of_a_back_edge_run_on_it_alone_and_take_no_jump() {
    let built = build(SWAPPING_LOOP);
    assert_eq!([1, 2, 11].map(|n| built.run(&[n, 5, 3])), [2, -2, 2]);
    let [once, often] = [1, 11].map(|n| built.counts(&[n, 5, 3]));
    assert_eq!(once.moves, 0);
    assert_eq!(often.instructions - once.instructions, 10 * 2 + often.moves);
}

#[test]
fn loop_with_its_test_at_the_top_takes_one_branch_for_each_round() {
    let built = build(
        "function @f {
            %n:gpr64 = args
            jump -> head
        head:
            tbnz_x %n, 63 -> done, body
        body:
            %n = sub_x_imm %n, 1
            jump -> head
        done:
            return %n
        }",
    );
    assert_eq!(built.run(&[9]), -1);
    assert_eq!(built.counts(&[19]).instructions - built.counts(&[9]).instructions, 10 * 2);
}

#[test]
fn branch_that_cannot_fall_through_leads_to_the_top_of_the_loop_itself() {
    let built = build(
        "function @f {
            %n:gpr64 = args
            cbz_x %n -> other, head
        head:
            %n = subs_x_imm %n, 1
            b_cond eq -> done, head
        other:
            %n = add_x_imm %n, 7
            jump -> done
        done:
            return %n
        }",
    );
    assert_eq!([0, 9].map(|n| built.run(&[n])), [7, 0]);
    assert_eq!(built.counts(&[19]).instructions - built.counts(&[9]).instructions, 10 * 2);
}
