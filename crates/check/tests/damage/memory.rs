//! Repeated loads, whose remats claim to be valid everywhere.

use regsplit_check::{Cause, Fault, check};
use regsplit_machine_ir::text;

/// Checks a function in which `between` lies between `load` and its rematerialisation.
fn repeat_after(load: &str, between: &str) -> Result<(), Fault> {
    let inputs = if load.contains("%p") { "(x0)" } else { "" };
    let source = format!(
        "rir 1
         extern @g
         function @f allocated {{
           stack0 size 16 align 8
         entry:
           %p:gpr64[x0], %q:gpr64[x1] = args
           %v:gpr64@x2 = {load} !repeat(load)
           {between}
         + remat %v{inputs} -> x0
           return %v[x0]
         }}"
    );
    let (function, allocation) = text::parse_function(&source).unwrap();
    let reprinted = text::print_function(&function, allocation.as_ref());
    assert_eq!(text::parse_function(&reprinted).unwrap().0, function);
    check(&function, &allocation.unwrap()).map_err(|error| error.fault)
}

#[track_caller]
fn assert_refuted(load: &str, harmless: &str, harmful: &str) {
    assert_eq!(repeat_after(load, harmless), Ok(()));
    let fault = repeat_after(load, harmful).unwrap_err();
    assert!(
        matches!(fault, Fault::WrongValue { cause: Cause::SourceOverwritten(..), .. }),
        "{fault}"
    );
}

const LOAD: &str = "ldr_x %p@x0, 8";

#[test]
fn a_store_refutes_a_rematerialised_load_unless_it_provably_misses() {
    assert_refuted(LOAD, "str_x %q@x1, %p@x0, 16", "strb %q@x1, %p@x0, 15");
    assert_refuted(LOAD, "str_x %q@x1, %p@x0, 0", "stur_x %q@x1, %p@x0, 1");
    assert_refuted(LOAD, "frame_store.8 %q@x1, stack0", "str_x %q@x1, %q@x1, 16");
    assert_refuted(
        "ldr_x %p@x0, 8 !region(1)",
        "str_x %q@x1, %q@x1, 0 !region(2)",
        "str_x %q@x1, %q@x1, 0 !region(1)",
    );
}

#[test]
fn fences_overwrite_all_but_private_and_constant_memory() {
    for fence in ["dmb ish", "\"unknown\"", "%w@x3 = ldr_x %q@x1, 0 !volatile"] {
        assert_refuted(LOAD, "%w@x3 = ldr_x %q@x1, 0", fence);
        assert_eq!(repeat_after("ldr_x %p@x0, 8 !read_only", fence), Ok(()));
        let exposed = format!("%a@x4 = frame_address stack0\n{fence}");
        assert_refuted("frame_load.8 stack0", fence, &exposed);
    }
    let store = |offset| format!("frame_store.8 %q@x1, stack0+{offset}");
    assert_refuted("frame_load.8 stack0", &store(8), &store(0));
}

#[test]
fn a_store_on_one_path_or_later_in_a_loop_is_enough() {
    let arm = |offset| {
        format!(
            "cbz_x %q@x1 -> a, b\na:\nstr_x %q@x1, %p@x0, {offset}\njump -> c\nb:\njump -> c\nc:"
        )
    };
    assert_refuted(LOAD, &arm(0), &arm(8));
    let cycle = |offset| {
        format!(
            "jump -> a\na:\n+ remat %v(x0) -> x2\ncbz_x %v@x2 -> b, c\n\
             b:\nstr_x %q@x1, %p@x0, {offset}\njump -> a\nc:"
        )
    };
    assert_refuted(LOAD, &cycle(0), &cycle(8));
}

#[test]
fn a_store_is_seen_among_those_to_another_region_unless_its_block_returns() {
    let store = |region| format!("str_x %q@x1, %q@x1, 0 !region({region})\n");
    let others = store(2).repeat(3);
    let row = |end| {
        let guilty = store(1);
        format!("{others}cbz_x %q@x1 -> a, b\na:\n{others}{guilty}{others}{end}\nb:\n{others}")
    };
    assert_refuted("ldr_x %p@x0, 8 !region(1)", &row("return"), &row("jump -> b"));
}

#[test]
fn a_load_that_may_fault_is_not_deleted() {
    let deleted = |marks| {
        let source = format!(
            "rir 1
             function @f allocated {{
               %p:gpr64[x0] = args
             - %v = ldr_x %p, 0 !repeat(load) {marks}
               return
             }}"
        );
        let (function, allocation) = text::parse_function(&source).unwrap();
        check(&function, &allocation.unwrap()).map_err(|error| error.fault)
    };
    assert_eq!(deleted("!cannot_fault"), Ok(()));
    assert_eq!(deleted(""), Err(Fault::FaultDeleted));
}
