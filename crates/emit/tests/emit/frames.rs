use regsplit_emit::Obstacle;
use regsplit_machine_ir::aarch64::{FP, LR, SP};
use regsplit_sim::{Arg, Options, Protection, Simulator};

use crate::common::{BASE, build, lines, load, try_build};

#[test]
fn leaf_that_needs_no_frame_has_none() {
    let built = build("function @f {\n%a:gpr64 = args\n%b = mul_x %a, %a\nreturn %b\n}");
    assert_eq!(built.insts(), ["mul x0, x0, x0", "ret"]);
    assert_eq!((built.code().frame_bytes(), built.run(&[9])), (0, 81));
}

#[test]
fn only_written_registers_are_saved_and_in_pairs() {
    let built = build(
        "function @f {
            x19 = mov_x x0
            x22 = mov_x x21
            x28 = mov_x x0
            v9 = fmov_d_x x0
            return x0
        }",
    );
    let insts = built.insts();
    assert_eq!(insts[..3], ["str d9, [sp, #-32]!", "stp x19, x22, [sp, #8]", "str x28, [sp, #24]"]);
    assert_eq!(
        insts[7..],
        ["ldr x28, [sp, #24]", "ldp x19, x22, [sp, #8]", "ldr d9, [sp], #32", "ret"]
    );
    assert_eq!(built.run(&[5]), 5);
}

#[test]
fn every_register_of_a_tuple_is_saved() {
    let built = build(
        "function @f {
            allocatable x0, v7-v10
            stack0 size 64 align 16
            %p:gpr64 = frame_address stack0
            %t = ld4_4s %p
            %one:gpr64 = const 1
            return %one
        }",
    );
    assert_eq!(built.insts()[..2], ["stp d8, d9, [sp, #-32]!", "str d10, [sp, #16]"]);
    assert_eq!(built.run(&[]), 1);
}

#[test]
fn frame_records_form_a_chain() {
    let built = build(
        "function @f {
            %a:gpr64 = args
            %own = mov_x x29
            %found:gpr64 = call @inner()
            %difference = sub_x %own, %found
            %sum = add_x %difference, %a
            return %sum
        }
        function @inner {
            stack0 size 48 align 16
            call @leaf()
            %callers = ldr_x x29, 0
            return %callers
        }
        function @leaf {\nreturn\n}",
    );
    assert_eq!(load(&built.image()).call(BASE, &[Arg::I64(3)]).unwrap().x(0), 3);
}

/// Stores and loads each size at the far end of a stack object, and reads a stack argument.
pub(crate) fn far_accesses(size: u32, skew: u32, calls: bool) -> String {
    let args = Vec::from_iter((0..10).map(|n| format!("%a{n}:gpr64"))).join(", ");
    let at = |back: u32| format!("stack0+{}", size - back - skew);
    let call = if calls { "%r:gpr64 = call @add_one(%a0)" } else { "" };
    let (byte, half, word, double, quad) = (at(1), at(4), at(8), at(16), at(32));
    format!(
        "extern @add_one
        function @f {{
            stack0 size {size} align 16
            {args} = args
            %v = dup_2d %a9
            frame_store.1 %a1, {byte}
            frame_store.2 %a2, {half}
            frame_store.4 %a3, {word}
            frame_store.8 %a8, {double}
            frame_store.16 %v, {quad}
            {call}
            %b:gpr64 = frame_load.1 {byte}
            %h:gpr64 = frame_load.2 {half}
            %w:gpr64 = frame_load.4 {word}
            %p:gpr64 = frame_address {double}
            %d = ldr_x %p, 0
            %q:fpr128 = frame_load.16 {quad}
            %s = umov_d %q, 1
            %s = add_x %s, %b
            %s = add_x %s, %h
            %s = add_x %s, %w
            %s = add_x %s, %d
            return %s
        }}"
    )
}

#[test]
fn frames_of_any_size_are_reached_at_any_alignment() {
    for size in [48, 304, 1040, 3072, 3088, 4096, 4112, 8208, 12304, 70_000, 17 << 20] {
        for (skew, calls) in [(0, false), (3, false), (0, true), (3, true)] {
            let built = build(&far_accesses(size, skew, calls));
            assert_eq!(built.run(&[0, 1, 2, 3, 4, 5, 6, 7, 80, 900]), 986, "{size} {skew}");
        }
    }
}

#[test]
fn growing_stack_touches_every_page() {
    for size in [3072, 4096, 5000, 8192, 9500, 12288, 100_000] {
        let built = build(&format!(
            "function @f {{\nstack0 size {size} align 16\n%p:gpr64 = frame_address stack0\ncall @g(%p)\nreturn\n}}
             function @g {{
                stack0 size {size} align 16
                %p:gpr64 = frame_address stack0
                str_x %p, %p, 0
                return %p
             }}"
        ));
        let mut simulator = Simulator::new(Options::default());
        simulator.map(BASE, &built.image().segments()[0].bytes[..], Protection::Execute).unwrap();
        let (top, depth) = (simulator.cpu().sp(), 2 * size + 64);
        simulator.memory_mut().write(top - depth, &vec![0xa5; depth as usize]).unwrap();
        simulator.call(BASE, &[]).unwrap();
        let stack = simulator.memory().read(top - depth, depth as usize).unwrap();
        let untouched = stack.split(|&byte| byte != 0xa5).map(<[u8]>::len).max();
        assert!(untouched.unwrap() < 4096, "{size}: {untouched:?}");
    }
}

#[test]
fn neighbouring_spills_and_reloads_are_paired_in_any_order() {
    let built = build(
        "extern @add_one
        function @f allocated {
            slot0 size 8 offset 0
            slot1 size 8 offset 8
            slot2 size 8 offset 16
            %a:gpr64[x0], %b:gpr64[x1], %c:gpr64[x2] = args
          + spill.8 x1 -> slot1
          + spill.8 x2 -> slot2
          + spill.8 x0 -> slot0
            %r:gpr64[x0] = call @add_one(%a[x0])
          + reload.8 slot2 -> x3
          + reload.8 slot1 -> x2
            %s@x0 = madd_x %b@x2, %c@x3, %r@x0
          + reload.8 slot1 -> x1
          + reload.8 slot0 -> x1
            %t@x0 = sub_x %s@x0, %a@x1
            return %t[x0]
        }",
    );
    let insts = built.insts();
    assert_eq!(insts[3..5], ["stp x0, x1, [sp]", "str x2, [sp, #16]"]);
    assert_eq!(insts[6], "ldp x2, x3, [sp, #8]");
    assert_eq!(insts[8..10], ["ldr x1, [sp, #8]", "ldr x1, [sp]"]);
    assert_eq!(built.run(&[7, 10, 20]), 201);
}

#[test]
fn stores_to_a_stack_object_keep_their_order() {
    let built = build(
        "function @f {
            stack0 size 32 align 16
            %a:gpr64, %b:gpr64 = args
            frame_store.8 %a, stack0+4
            frame_store.8 %b, stack0
            frame_store.8 %a, stack0+24
            frame_store.8 %b, stack0+16
            %r:gpr64 = frame_load.8 stack0
            return %r
        }",
    );
    assert_eq!(built.insts()[3..5], ["str x0, [sp, #24]", "str x1, [sp, #16]"]);
    assert_eq!(built.run(&[-1, 6]), 6);
}

/// Keeps `count` integers and as many vectors alive across a call.
pub(crate) fn crowded(count: usize) -> String {
    let define = lines(count, |n| format!("%i{n} = add_x_imm %a, {n}\n%v{n} = dup_2d %i{n}"));
    let sum = lines(count, |n| format!("%e{n} = umov_d %v{n}, 1\n%s = madd_x %i{n}, %e{n}, %s"));
    format!(
        "extern @add_one
        function @f {{\n%a:gpr64 = args\n{define}%s:gpr64 = call @add_one(%a)\n{sum}return %s\n}}"
    )
}

#[test]
fn spill_slots_beyond_every_offset_field_are_reached() {
    for count in [30, 3000] {
        let squares: i64 = (0..count).map(|n| (n + 2) * (n + 2)).sum();
        assert_eq!(build(&crowded(count as usize)).run(&[2]), squares + 3);
    }
}

#[test]
fn tail_call_takes_the_frame_down_and_passes_stack_arguments() {
    let args = |prefix: &str| Vec::from_iter((0..10).map(|n| format!("%a{n}{prefix}"))).join(", ");
    let built = build(&format!(
        "extern @add_one
        function @f {{
            stack0 size 5000 align 8
            {0} = args
            frame_store.8 %a0, stack0
            %r:gpr64 = call @add_one(%a0)
            %to:gpr64 = address @g
            tail_call %to(%a1, %a1, %a1, %a1, %a1, %a1, %a1, %a9, %r, %a8)
        }}
        function @g {{\n{0} = args\n%s = madd_x %a7, %a8, %a9\ntail_call @add_one(%s)\n}}",
        args(":gpr64")
    ));
    assert_eq!(built.run(&[1, 0, 0, 0, 0, 0, 0, 0, 5, 100]), 206);
}

#[test]
fn registers_of_the_frame_are_refused() {
    let cases = [("sp = add_x_imm sp, 16", SP), ("x29 = mov_x x0", FP), ("x0 = mov_x x30", LR)];
    for (line, reg) in cases {
        let error = try_build(&format!("function @f {{\n{line}\nreturn\n}}")).err().unwrap();
        assert_eq!(error.obstacle, Obstacle::FrameRegister(reg));
    }
}

#[test]
fn dead_constants_and_unused_stack_objects_are_dropped() {
    let built = build(
        "extern @add_one
        function @f {
            stack0 size 5000 align 16
            stack1 size 64 align 16
            %a:gpr64 = args
            %big:gpr64 = const 0x123456789abcdef
            %float:fpr64 = const 1e10
            %symbol:gpr64 = address @add_one
            %object:gpr64 = frame_address stack1
            %copy = copy %object
            return %a
        }",
    );
    assert_eq!(built.insts(), ["ret"]);
    assert_eq!(
        (built.code().bytes().len(), built.code().frame_bytes(), built.run(&[4])),
        (4, 0, 4)
    );
}

#[test]
fn unused_stack_object_stays_where_sp_is_read() {
    let built = build(
        "function @f {\nstack0 size 32 align 16\nstr_x x0, sp, 24\nx0 = ldr_x sp, 24\nreturn x0\n}",
    );
    assert_eq!((built.code().frame_bytes(), built.run(&[4])), (32, 4));
}

/// Returns in three places, the second of which has `mark`.
fn three_returns(first: &str, mark: &str) -> String {
    format!(
        "extern @add_one
        function @f {{
            %a:gpr64 = args
            {first}
            tbz_x %b, 0 -> even, odd
        even:
            %c = add_x_imm %b, 10
            return %c
        odd:
            tbz_x %b, 1 -> one, three
        one:
            %d = add_x_imm %b, 20
            return %d
        three: {mark}
            %e = add_x_imm %b, 30
            return %e
        }}"
    )
}

#[test]
fn returns_share_an_epilogue_that_follows_a_hot_one() {
    let first = "%r:gpr64 = call @add_one(%a)\n%b = add_x %r, %a\n%b = lsr_x_imm %b, 1";
    let built = build(&three_returns(first, "!cold"));
    assert_eq!((built.count("ret"), built.count("ldp x29"), built.count("b ")), (1, 1, 2));
    assert_eq!([0, 1, 3].map(|a| built.run(&[a])), [10, 21, 33]);
    let [hot, cold] = [1, 3].map(|a| built.counts(&[a]).instructions);
    assert_eq!(hot + 1, cold);
}

#[test]
fn epilogue_of_one_instruction_is_not_worth_a_jump() {
    let built = build(&three_returns("%b:gpr64 = call @add_one(%a)", ""));
    assert_eq!((built.count("ret"), built.count("b ")), (3, 0));
}
