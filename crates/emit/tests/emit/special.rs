//! Exclusives, computed jumps, raw instructions and aggregates, from text to running code.

use regsplit_greedy::{AllocError, Allocator};
use regsplit_machine_ir::text;
use regsplit_sim::Arg;

use crate::common::{ADD_ONE, build, lines, load};

/// An atomic maximum, whose store is in another block than its load, among `live` other values.
fn exclusive_maximum(live: usize) -> String {
    let defined = lines(live, |n| format!("%v{n} = add_x_imm %n, {n}"));
    let summed = lines(live, |n| format!("%old = add_x %old, %v{n}"));
    format!(
        "data @cell align 8 = i64 40
        function @f {{
            %n:gpr64 = args
            %cell = address @cell
            {defined}
            jump -> retry
        retry:
            %old = ldaxr_x %cell
            cmp_x %old, %n
            b_cond lt -> larger, keep
        larger:
            %new = add_x %v0, %v1
            %failed = stlxr_x %new, %cell
            cbnz_w %failed -> retry, done
        keep:
            clrex
            jump -> done
        done:
            %old = ldr_x %cell, 0
            {summed}
            return %old
        }}"
    )
}

#[test]
fn nothing_touches_the_frame_between_an_exclusive_load_and_its_store() {
    for live in [2, 26, 27, 28, 29, 60] {
        let built = build(&exclusive_maximum(live as usize));
        let sum = |n: i64| live * n + live * (live - 1) / 2;
        assert_eq!([built.run(&[7]), built.run(&[50])], [40 + sum(7), 101 + sum(50)]);

        let insts = built.insts();
        let position = |name| insts.iter().position(|inst| inst.starts_with(name)).unwrap();
        let between = &insts[position("ldaxr")..position("stlxr")];
        assert!(between.iter().all(|inst| !inst.contains("[sp")), "{insts:#?}");
        assert!(
            live < 60 || insts.iter().any(|inst| inst.starts_with("ldr") && inst.contains("[sp"))
        );
    }
}

#[test]
fn more_values_than_registers_between_exclusives_is_an_error() {
    let defined = lines(40, |n| format!("%v{n} = add_x_imm %p, {n}"));
    let summed = lines(40, |n| format!("%old = add_x %old, %v{n}"));
    let source = format!(
        "rir 1\nfunction @f {{\n%p:gpr64 = args\n{defined}%old = ldxr_x %p\njump -> next\n\
         next:\n{summed}%failed = stxr_x %old, %p\nreturn %failed\n}}"
    );
    let (function, _) = text::parse_function(&source).unwrap();
    let error = Allocator::new().allocate(&function, &Default::default()).map(drop).unwrap_err();
    assert!(matches!(error, AllocError::ExclusiveSpill { .. }), "{error}");

    let dumped = text::print_function(&function, None);
    assert_eq!(text::parse_function(&dumped).unwrap().0.exclusives(), function.exclusives());
}

#[test]
fn an_exclusive_store_needs_an_open_monitor() {
    let status = |between: &str| {
        let source = format!(
            "data @cell size 16 align 16\nfunction @f {{\n%p = address @cell\n\
             %a, %b = ldxp_x %p\n{between}\n%failed:gpr64 = stxp_x %b, %a, %p\nreturn %failed\n}}"
        );
        build(&source).run(&[])
    };
    let others = ["", "clrex", "%first = stxp_x %a, %b, %p", "str_x %p, %p, 8"];
    assert_eq!(others.map(status), [0, 1, 1, 1]);
}

/// Threaded code: it adds `%n` down to 1, doubling what is odd. `odd` only jumps.
pub(crate) const THREADED: &str = "
    export function @f {
        %n:gpr64 = args
        %sum:gpr64 = const 0
        jump -> next
    next:
        %even = block_address even
        %odd = block_address odd
        %done = block_address done
        tst_x_imm %n, 1
        %step = csel_x %even, %odd, eq
        cmp_x_imm %n, 0
        %target = csel_x %done, %step, eq
        br %target -> even, odd, done(%sum)
    odd:
        jump -> twice
    twice:
        %sum = add_x %sum, %n
        jump -> even
    even:
        %sum = add_x %sum, %n
        %n = sub_x_imm %n, 1
        jump -> next
    done(%result:gpr64):
        return %result
    }";

#[test]
fn br_reaches_the_block_whose_address_it_is_given() {
    let built = build(THREADED);
    assert_eq!([0, 1, 4].map(|n| built.run(&[n])), [0, 2, 14]);
    assert_eq!(built.insts().iter().filter(|inst| *inst == "bti j").count(), 3);
}

/// `crc32cx`; `movk`, once tied and once in place; `mov x3, #9`; and a clobber of x1 and x2.
pub(crate) const RAW: &str = "
    export function @f {
        %a:gpr64, %b:gpr64 = args
        %sum:gpr64 = raw 0x9ac05c00, %a, %b !fields(0, 5, 16)
        %high:gpr64[tied 1] = raw 0xf2e00020, %sum !fields(none, 0)
        raw 0xf2c00040, %high[modify] !fields(0)
        %nine:gpr64[x3] = raw 0xd2800123 !fields(none)
        raw 0xd2800001 !clobbers(x1-x2)
        %more = add_x %high, %nine
        %all = add_x %more, %b
        return %all
    }";

#[test]
fn a_raw_word_gets_the_registers_of_its_operands() {
    let digits = i64::from_le_bytes(*b"12345678");
    // The CRC-32C of "12345678", before its last inversion.
    let checksum = i64::from(!0x6087_809a_u32);
    assert_eq!(
        build(RAW).run(&[0xffff_ffff, digits]),
        (1 << 48) + (2 << 32) + checksum + 9 + digits
    );
}

/// One instruction of each extension, which the assembler must be told of.
pub(crate) const EXTENSIONS: &str = "
    export function @f {
        %a:gpr64, %v:fpr128 = args
        %sums = udot_4s_lane %v, %v, %v, 3
        %wrapped = fjcvtzs %sums
        %thread = mrs tpidr_el0
        %crc = crc32x %wrapped, %thread
        return %crc
    }";

#[test]
fn no_linker_hint_drops_a_write_that_a_raw_word_or_a_preserving_call_keeps_alive() {
    let hints = |rest: &str| {
        let source = format!(
            "target aarch64-macos\nextern @g\ndata @cell size 8\nfunction @f {{\n\
             allocatable x9-x10\n%p = address @cell\n%v = ldr_x %p, 0\n{rest}\nreturn %v\n}}"
        );
        build(&source).program.assembly().unwrap().contains("AdrpAddLdr")
    };
    assert!(hints(""));
    assert!(!hints("raw 0xf9000000, %v, %p !fields(0, 5)"));
    assert!(!hints("call @g() !preserve_most\nstr_x %v, %p, 0"));
}

#[test]
fn a_struct_that_finds_one_register_goes_to_the_stack_whole() {
    let built = build(
        "extern @add_one
        function @f {
            %z:gpr64 = const 0
            %lo:gpr64 = const 11
            %hi:gpr64 = const 22
            %taken = address @add_one
            %taken = add_x_imm %taken, 4
            %both:gpr64 = call %taken(%z, %z, %z, %z, %z, %z, %z, {%lo, %hi})
            return %both
        }",
    );
    let image = built.image();
    let mut simulator = load(&image);
    let take = |call: &mut regsplit_sim::HostCall| {
        (0..8).try_for_each(|_| call.next_i64().map(drop))?;
        Ok(Some(Arg::I64(100 * call.next_i64()? + call.next_i64()?)))
    };
    simulator.define_host(ADD_ONE + 4, take).unwrap();
    assert_eq!(simulator.call(image.address(built.f()).unwrap(), &[]).unwrap().x(0), 1122);
}
