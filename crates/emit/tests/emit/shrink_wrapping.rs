//! The frame and its saves are only on the paths that need them.

use regsplit_machine_ir::sites::Patch;
use regsplit_testgen::{Dice, seeds};

use crate::branchy;
use crate::common::{Built, build, lines};

fn function(body: &str) -> Built {
    build(&format!("extern @add_one\nfunction @f {{\n{body}\n}}"))
}

/// Checks the result for each argument, and gives how often that run touched the stack.
fn stack_accesses<const N: usize>(built: &Built, args: [i64; N]) -> [u64; N] {
    args.map(|arg| {
        built.run(&[arg]);
        built.counts(&[arg]).stack_accesses
    })
}

#[test]
fn early_exit_has_no_frame() {
    let built = function(
        "%a:gpr64 = args
        cbz_x %a -> out, slow
        slow:
        %r:gpr64 = call @add_one(%a)
        return %r
        out:
        return %a",
    );
    assert_eq!(stack_accesses(&built, [0, 1]), [0, 2]);
    assert_eq!(built.counts(&[0]).instructions, 2);
}

#[test]
fn frame_is_taken_down_once_before_a_join_with_the_fast_path() {
    let built = function(
        "%a:gpr64 = args
        cbz_x %a -> join, slow
        slow: !cold
        %a = call @add_one(%a)
        tbz_x %a, 0 -> join, slower
        slower: !cold
        %a = call @add_one(%a)
        jump -> join
        join:
        %a = add_x_imm %a, 5
        return %a",
    );
    assert_eq!(stack_accesses(&built, [0, 1, 2]), [0, 2, 2]);
    assert_eq!((built.counts(&[0]).instructions, built.count("ldp x29")), (3, 1));
}

#[test]
fn loop_does_not_set_up_the_frame_in_each_round() {
    let built = function(
        "%a:gpr64 = args
        tbnz_x %a, 63 -> done, head
        head:
        tbz_x %a, 0 -> next, slow
        slow: !cold
        %a = call @add_one(%a)
        jump -> next
        next:
        %a = subs_x_imm %a, 3
        b_cond gt -> head, done
        done:
        return %a",
    );
    assert_eq!(stack_accesses(&built, [-1, 2, 100]), [0, 2, 2]);
}

#[test]
fn each_pair_is_saved_only_where_it_is_written() {
    let built = function(
        "%a:gpr64 = args
        x25 = mov_x %a
        x26 = mov_x %a
        tbz_x %a, 0 -> second, first
        first:
        x19 = mov_x %a
        x20 = mov_x %a
        jump -> second
        second:
        tbz_x %a, 1 -> done, float
        float:
        v8 = fmov_d_x %a
        jump -> done
        done:
        %r = add_x x25, x26
        return %r",
    );
    assert_eq!(stack_accesses(&built, [0, 1, 2, 3]), [2, 4, 4, 6]);
    assert_eq!(built.insts()[0], "stp x25, x26, [sp, #-48]!");
}

#[test]
fn frame_stays_while_a_pointer_to_it_may_be_used() {
    let built = function(
        "stack0 size 16 align 16
        %a:gpr64 = args
        cbz_x %a -> out, keep
        keep:
        %p:gpr64 = frame_address stack0
        %q = add_x_imm %p, 8
        str_x %a, %q, 0
        tbz_x %a, 0 -> out, use
        use:
        %a = ldr_x %q, 0
        jump -> out
        out:
        return %a",
    );
    assert_eq!([0, 1, 2].map(|a| built.run(&[a])), [0, 1, 2]);
    let insts = built.insts();
    let position = |text: &str| insts.iter().position(|inst| inst.starts_with(text)).unwrap();
    assert!(position("ldr x") < position("add sp"), "{insts:#?}");
}

#[test]
fn stack_arguments_are_found_with_and_without_the_frame() {
    let built = function(
        "incoming 16
        %a:gpr64 = args
        cbz_x %a -> out, slow
        slow:
        %r:gpr64 = call @add_one(%a)
        %b:gpr64 = frame_load.8 incoming !volatile
        return %b
        out:
        %c:gpr64 = frame_load.8 incoming+8 !volatile
        return %c",
    );
    assert_eq!([0, 1].map(|a| built.run(&[a, 0, 0, 0, 0, 0, 0, 0, 80, 90])), [90, 80]);
}

#[test]
fn far_stack_argument_gets_a_frame_for_its_scratch_register() {
    let built = function(
        "incoming 80000
        %a:gpr64 = args
        cbz_x %a -> out, slow
        slow:
        %r:gpr64 = call @add_one(%a)
        return %r
        out:
        %c:gpr64 = frame_load.8 incoming+70000 !volatile
        return %c",
    );
    assert!(built.insts()[0].starts_with("stp x29, x30"));
}

#[test]
fn whole_function_has_the_frame_if_it_cannot_be_moved_safely() {
    let exclusive = "%old = ldxr_x %a\n%failed = stxr_x %old, %a";
    let reserved = "allocatable x0-x15\nx27 = movz_x 1, 0";
    for (directive, slow) in
        [("", ""), ("", "x9 = mov_x x29"), ("", exclusive), ("returns_twice", "")]
            .into_iter()
            .chain(reserved.split_once('\n'))
    {
        let built = function(&format!(
            "{directive}
            %a:gpr64 = args
            cbz_x %a -> out, slow
            slow:
            {slow}
            %r:gpr64 = call @add_one(%a)
            return %r
            out:
            return %a"
        ));
        let is_movable = directive.is_empty() && slow.is_empty();
        assert_eq!(built.counts(&[0]).stack_accesses == 0, is_movable, "{directive} {slow}");
    }
}

#[test]
fn patched_branch_saves_what_its_target_needs() {
    let built = function(
        "%a:gpr64 = args
        x19 = mov_x %a
        x20 = mov_x %a
        patchable_branch -> slow, out !tag(1)
        slow:
        x21 = add_x x19, x20
        %r = mov_x x21
        return %r
        out:
        return %a",
    );
    assert_eq!(stack_accesses(&built, [4]), [2]);
    let site = built.code().sites().tagged(1).unwrap();
    let Some(Patch::Branch { target }) = site.patch else { panic!("{site:?}") };
    assert!(built.insts()[target as usize / 4].starts_with("str x21"));
}

#[test]
fn many_slow_paths_share_one_prologue() {
    let cases = Vec::from_iter((0..30).map(|n| format!("case{n}"))).join(", ");
    let arms = lines(30, |n| format!("case{n}:\n%r{n}:gpr64 = call @add_one(%a)\nreturn %r{n}"));
    let built = function(&format!(
        "%a:gpr64 = args
        tbnz_x %a, 63 -> out, table
        table:
        switch %a -> {cases}, plain
        {arms}plain:
        return %a
        out:
        return %a"
    ));
    assert_eq!(built.count("stp x29"), 1);
    assert_eq!(stack_accesses(&built, [-1, 7]), [0, 2]);
}

#[test]
fn generated_functions_keep_their_values_and_their_callers_on_every_path() {
    const FUNCTIONS: usize = 6;
    let (mut wrapped, mut all) = (0, 0);
    for seed in seeds(60) {
        let dice = &mut Dice::from_seed(seed);
        let built = build(&branchy::module(dice, FUNCTIONS, false));
        for n in 0..4 * FUNCTIONS {
            built.run(&[dice.below(1 << 30) as i64, (n % FUNCTIONS) as i64]);
        }
        for function in built.insts().split(|inst| inst == "bti c") {
            wrapped +=
                function.iter().position(|inst| inst.contains("sp")).map_or(0, |at| at.min(1));
        }
        all += FUNCTIONS;
    }
    assert!(4 * wrapped >= all, "only {wrapped} of {all} functions were shrink-wrapped");
}

#[test]
fn early_exit_of_a_function_with_values_live_across_calls_does_not_touch_the_stack() {
    let source =
        include_str!("cases/early_exit.rir").replace("rir 1", "").replace("@g", "@add_one");
    for (name, sum) in [("@early {", 47), ("@early_cold {", 46)] {
        let built = build(&source.replace(name, "@f {"));
        assert_eq!([0, 5].map(|a| built.run(&[a, 40])), [40, sum]);
        assert_eq!(built.counts(&[0, 40]).stack_accesses, 0, "{:#?}", built.insts());
        // The landing pad, the branch, the move of the result and the return.
        assert_eq!(built.counts(&[0, 40]).instructions, 4, "{:#?}", built.insts());
    }
}
