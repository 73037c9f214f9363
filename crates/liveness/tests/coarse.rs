//! What liveness gives once its budget is spent.

use regsplit_liveness::{Analyses, Intervals, Liveness, LivenessError};
use regsplit_machine_ir::aarch64::GPR64;
use regsplit_machine_ir::{Operand, Value};
use regsplit_testgen::Sketch;

/// The segments of `value` as text, with no budget and with a full one.
fn segments(sketch: Sketch, value: Value) -> [Result<String, LivenessError>; 2] {
    let (function, mut analyses) = (sketch.finish(), Analyses::default());
    let mut intervals = Intervals::default();
    [0, 100].map(|percent| {
        analyses.set_budget_percent(percent);
        Liveness::default().compute(analyses.compute(&function), &[], &mut intervals)?;
        let segments = intervals.segments(intervals.of_value(value).unwrap()).iter();
        Ok(segments.map(|s| format!("{}..{}", s.start, s.end)).collect::<Vec<_>>().join(" "))
    })
}

#[test]
fn coarse_range_includes_an_early_return() {
    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    sketch.fork(value);
    sketch.ret(&[]);
    sketch.read(&[value]);
    sketch.ret(&[]);
    assert_eq!(segments(sketch, value).map(Result::unwrap), ["0w..3w", "0w..2e 3e..3w"]);
}

#[test]
fn coarse_range_reaches_the_end_of_a_loop_that_reads_the_value() {
    let mut sketch = Sketch::new();
    let (value, header) = (sketch.op(&[]), sketch.ahead(1));
    sketch.jump(header, &[]);
    sketch.repeat(value, header, &[]);
    sketch.ret(&[]);
    assert_eq!(segments(sketch, value).map(Result::unwrap), ["0w..4e", "0w..4e"]);
}

#[test]
fn range_is_unbounded_where_a_coarse_one_would_include_a_block_without_the_definition() {
    let mut sketch = Sketch::new();
    let condition = sketch.op(&[]);
    sketch.fork(condition);
    let value = sketch.op(&[]);
    sketch.jump(sketch.ahead(2), &[]);
    sketch.ret(&[]);
    sketch.read(&[value]);
    sketch.ret(&[]);
    assert_eq!(segments(sketch, value).map(Result::unwrap), ["0e..2e 2w..7e", "2w..4e 5e..5w"]);
}

#[test]
fn value_that_may_be_undefined_is_still_refused() {
    let mut sketch = Sketch::new();
    let condition = sketch.op(&[]);
    sketch.fork(condition);
    let value = sketch.op(&[]);
    sketch.jump(sketch.ahead(1), &[]);
    sketch.read(&[value]);
    sketch.ret(&[]);
    let [rough, exact] = segments(sketch, value);
    assert_eq!(rough.unwrap_err(), exact.unwrap_err());
}

#[test]
fn dead_result_of_a_terminator_does_not_seem_live_on_a_shared_edge() {
    let mut sketch = Sketch::new();
    let (value, join) = (sketch.op(&[]), sketch.ahead(3));
    sketch.fork(value);
    sketch.push_inst([Operand::def(value)]);
    sketch.add_edge(join, []);
    sketch.end_block();
    sketch.read(&[value]);
    sketch.jump(join, &[]);
    sketch.ret(&[]);
    assert_eq!(segments(sketch, value).map(Result::unwrap), ["0w..2e 3e..3w", "0w..2e 3e..3w"]);
}

#[test]
fn variable_that_both_arms_define_is_unbounded_and_one_that_an_arm_skips_is_refused() {
    for is_skipped in [false, true] {
        let mut sketch = Sketch::new();
        let (condition, value, join) = (sketch.op(&[]), sketch.new_value(GPR64), sketch.ahead(3));
        sketch.fork(condition);
        for defines in [true, !is_skipped] {
            sketch.push_inst(defines.then_some(Operand::def(value)));
            sketch.jump(join, &[]);
        }
        sketch.read(&[value]);
        sketch.ret(&[]);
        let [rough, exact] = segments(sketch, value);
        if is_skipped {
            assert_eq!(rough.unwrap_err(), exact.unwrap_err());
        } else {
            assert_eq!(rough.unwrap(), "0e..2e 2w..4e 4w..8e");
        }
    }
}
