//! What liveness gives once its budget is spent.

use regsplit_liveness::{Analyses, Intervals, Liveness, LivenessError};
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
fn coarse_range_never_includes_a_block_that_the_definition_may_not_reach() {
    let mut sketch = Sketch::new();
    let condition = sketch.op(&[]);
    sketch.fork(condition);
    let value = sketch.op(&[]);
    sketch.jump(sketch.ahead(2), &[]);
    sketch.ret(&[]);
    sketch.read(&[value]);
    sketch.ret(&[]);
    assert_eq!(segments(sketch, value).map(Result::unwrap), ["2w..4e 5e..5w", "2w..4e 5e..5w"]);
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
