//! Exclusive loads and stores under pressure. The checker refuses a spill or reload between them.

use regsplit_greedy::AllocError;
use regsplit_machine_ir::{Bank, ClassInfo, Exclusive, RegMask, Value};
use regsplit_testgen::Sketch;

use crate::outcome::{allocate, refusals};

fn exclusive(sketch: &mut Sketch, half: Exclusive, inputs: &[Value]) -> Value {
    let result = sketch.op(inputs);
    sketch.set_exclusive(half);
    result
}

/// A hot loop over `live` values, with a rare compare-and-swap and a rare atomic addition.
fn publishing_loop(mut sketch: Sketch, live: usize) -> Sketch {
    let ([cell, expected, new, addend], hot) = (sketch.arguments(), sketch.ints(live));
    let [header, swap, store, add, latch] = [1, 2, 3, 4, 5].map(|n| sketch.ahead(n));
    sketch.jump(header, &[]);
    (0..3).for_each(|_| sketch.read_each(&hot));
    sketch.branch(hot[0], [swap, latch]);

    sketch.set_cold();
    let old = exclusive(&mut sketch, Exclusive::Load, &[cell]);
    let differs = sketch.op(&[old, expected]);
    sketch.branch(differs, [add, store]);
    sketch.set_cold();
    let failed = exclusive(&mut sketch, Exclusive::Store, &[new, cell]);
    sketch.branch(failed, [swap, add]);

    sketch.set_cold();
    let before = exclusive(&mut sketch, Exclusive::Load, &[cell]);
    let sum = sketch.op(&[before, addend]);
    let failed = exclusive(&mut sketch, Exclusive::Store, &[sum, cell]);
    sketch.read(&[old, before]);
    sketch.branch(failed, [add, latch]);

    sketch.branch(hot[0], [header, sketch.ahead(1)]);
    sketch.ret(&[]);
    sketch
}

#[test]
fn nothing_is_spilled_between_a_load_and_its_store_at_any_pressure() {
    for live in 1..60 {
        allocate(publishing_loop(Sketch::new(), live));
        let reloads = allocate(publishing_loop(Sketch::with_regs(5), live)).inserted().reloads;
        assert!(reloads > 0, "{live} values do not fit");
    }
}

#[test]
fn more_values_than_registers_between_a_load_and_its_store_are_refused() {
    let mut sketch = Sketch::with_regs(4);
    let values = sketch.ints(5);
    exclusive(&mut sketch, Exclusive::Load, &values[..1]);
    sketch.read_each(&values);
    exclusive(&mut sketch, Exclusive::Store, &values[..1]);
    sketch.ret(&[]);
    for error in refusals(sketch) {
        assert!(matches!(error, AllocError::ExclusiveSpill { .. }), "{error}");
    }
}

#[test]
fn a_call_between_a_load_and_a_store_lifts_the_rule() {
    let mut sketch = Sketch::with_regs(4);
    let values = sketch.ints(5);
    exclusive(&mut sketch, Exclusive::Load, &values[..1]);
    sketch.call(&[]);
    sketch.read_each(&values);
    exclusive(&mut sketch, Exclusive::Store, &values[..1]);
    sketch.ret(&[]);
    assert!(allocate(sketch).inserted().reloads >= 4);
}

#[test]
fn arguments_on_the_edge_that_skips_the_store_may_be_in_memory() {
    let mut sketch = Sketch::with_regs(4);
    let values = sketch.ints(8);
    let old = exclusive(&mut sketch, Exclusive::Load, &values[..1]);
    let [fail, store] = [1, 2].map(|n| sketch.ahead(n));
    sketch.read(&[old]);
    sketch.add_edge(fail, values.iter().copied());
    sketch.add_edge(store, []);
    sketch.end_block();
    let params = sketch.params(values.len());
    sketch.read_each(&params);
    sketch.ret(&[]);
    exclusive(&mut sketch, Exclusive::Store, &values[..1]);
    sketch.ret(&[]);
    assert!(allocate(sketch).inserted().reloads >= 4);
}

#[test]
fn a_value_of_a_narrow_class_gets_its_register_before_one_that_is_hinted_there() {
    let mut sketch = Sketch::new();
    let only_x0 = ClassInfo::new("only_x0", Bank::INT, 8, RegMask::single(0));
    let only_x0 = sketch.file.add_class(only_x0).unwrap();
    let [cell] = sketch.arguments();
    exclusive(&mut sketch, Exclusive::Load, &[cell]);
    let narrow = sketch.op_of(only_x0, &[]);
    exclusive(&mut sketch, Exclusive::Store, &[narrow, cell]);
    sketch.ret(&[]);
    assert_eq!(allocate(sketch).inserted().moves, 1);
}
