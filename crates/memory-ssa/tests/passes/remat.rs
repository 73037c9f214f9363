//! Loads that the allocator repeats.

use regsplit_greedy::Allocator;
use regsplit_machine_ir::editable::Module;
use regsplit_machine_ir::{EditKind, text};
use regsplit_memory_ssa::optimize_module;

use crate::case::module;

/// Takes two registers at once, and ends in `%r`.
const SQUEEZE: &str = "%x = mul_x %p, %p; %y = mul_x %x, %p; %r = madd_x %x, %y, %p";

/// The repeated loads, the spill stores and the slots of the function with three registers.
fn allocate(mut module: Module) -> [usize; 3] {
    module.limit_regs(3);
    optimize_module(&mut module);
    let frozen = module.functions().next().unwrap().1.clone().freeze().unwrap();
    let mut allocator = Allocator::new();
    let allocation = allocator.allocate(frozen.function(), &Default::default()).unwrap();
    assert_eq!(regsplit_check::check(frozen.function(), allocation), Ok(()));
    let count =
        |is: &dyn Fn(EditKind) -> bool| allocation.edits.iter().filter(|it| is(it.kind)).count();
    [
        count(
            &|kind| matches!(kind, EditKind::Remat { inst, .. } if frozen.data(inst).memory_role().is_some()),
        ),
        count(&|kind| matches!(kind, EditKind::Move { to, .. } if to.slot().is_some())),
        allocation.slots.len(),
    ]
}

const REPEATED: [usize; 3] = [1, 0, 0];
const SPILLED: [usize; 3] = [0, 1, 1];

fn across(between: &str) -> [usize; 3] {
    allocate(module(&format!("%v = ldr_x %p, 8; {SQUEEZE}; {between}; %r = madd_x %r, %v, %p")))
}

#[test]
fn a_repeated_load_needs_no_store_and_no_slot_until_a_store_comes_between() {
    assert_eq!(across("nop"), REPEATED);
    assert_eq!(across("str_x %r, %p, 16"), REPEATED);
    assert_eq!(across("strb %r, %p, 15"), SPILLED);
    assert_eq!(across("str_x %r, %r, 0"), SPILLED);
    assert_eq!(across("dmb ish"), SPILLED);
}

#[test]
fn a_load_is_repeated_after_a_loop_that_misses_it() {
    let cycle = |offset| {
        format!(
            "jump -> head; head:; str_x %r, %p, {offset}; {}; cbnz_x %r -> head, done; done:",
            SQUEEZE.replace("%x = mul_x %p", "%x = mul_x %r")
        )
    };
    assert_eq!([across(&cycle(0)), across(&cycle(8))], [REPEATED, SPILLED]);
}

#[test]
fn a_stack_argument_is_reloaded_from_where_it_came() {
    let across = |between: &str| {
        let lines = format!(
            "%v:gpr64 = frame_load.8 incoming; {SQUEEZE}; {between}; %r = madd_x %r, %v, %p"
        );
        let source =
            format!("rir 1\nfunction @f {{; incoming 16; %p:gpr64 = args; {lines}; return %r; }}");
        allocate(text::parse(&source.replace("; ", "\n")).unwrap().module)
    };
    assert_eq!(across("str_x %r, %r, 0"), REPEATED);
    assert_eq!(across("frame_store.8 %r, incoming+8"), REPEATED);
    assert_eq!(across("frame_store.8 %r, incoming"), SPILLED);
}
