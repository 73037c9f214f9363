//! What liveness gives once its budget is spent.

use regsplit_liveness::{Analyses, Intervals, Liveness, LivenessError};
use regsplit_machine_ir::aarch64::GPR64;
use regsplit_machine_ir::{Block, Operand, Value};
use regsplit_testgen::{Dice, Sketch};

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

#[test]
fn coarse_parameter_ends_at_its_last_read_before_a_jump_gives_it_a_new_value() {
    let mut sketch = Sketch::new();
    let (first, header) = (sketch.op(&[]), sketch.ahead(1));
    sketch.jump(header, &[first]);
    let param = sketch.params(1)[0];
    sketch.fork(param);
    let next = sketch.op(&[param]);
    sketch.jump(header, &[next]);
    sketch.ret(&[param]);
    assert_eq!(segments(sketch, param).map(Result::unwrap), ["1r..2e 2e..3w 4r..5e 5e..5r"; 2]);
}

#[test]
fn variable_that_both_arms_define_long_before_their_ends_is_unbounded() {
    let mut sketch = Sketch::new();
    let (condition, value) = (sketch.op(&[]), sketch.new_value(GPR64));
    let (arms, join) = ([1, 4].map(|distance| sketch.ahead(distance)), sketch.ahead(7));
    sketch.branch(condition, arms);
    for _ in arms {
        sketch.push_inst([Operand::def(value)]);
        sketch.fork(condition);
        (0..2).for_each(|_| sketch.jump(join, &[]));
    }
    sketch.read(&[value]);
    sketch.push_inst([Operand::def(value)]);
    sketch.ret(&[]);
    let [rough, _] = segments(sketch, value);
    assert_eq!(rough.unwrap(), "0e..2e 2w..6e 6w..10w 11w..13e");
}

#[test]
fn proof_of_definition_agrees_with_the_walk_on_random_graphs() {
    let (mut refused, mut proven) = (0, 0);
    for seed in 0..5000 {
        let (mut sketch, mut dice) = (Sketch::new(), Dice::from_seed(seed));
        let (value, count) = (sketch.new_value(GPR64), dice.within(3..=40));
        let mut has_use = false;
        for block in 0..count {
            let is_early = block < count / 3;
            let def = dice.chance(if is_early { 30 } else { 5 }).then_some(Operand::def(value));
            let read = (!is_early && dice.chance(20)).then_some(Operand::read(value));
            has_use |= read.is_some();
            for operand in [read, def, None] {
                sketch.push_inst(operand);
            }
            let next = (block + 1 < count).then_some(block + 1);
            let other = dice.chance(30).then(|| dice.below(count));
            for target in next.into_iter().chain(other) {
                sketch.add_edge(Block::from_u32(target as u32), []);
            }
            sketch.end_block();
        }
        if has_use {
            let [rough, exact] = segments(sketch, value);
            assert_eq!(rough.as_ref().err(), exact.as_ref().err(), "seed {seed}");
            refused += usize::from(exact.is_err());
            proven += usize::from(rough.is_ok_and(|it| it.ends_with(&format!("..{}e", 3 * count))));
        }
    }
    assert!(refused > 1000 && proven > 1000, "{refused} were refused, and {proven} proven");
}

#[test]
fn long_range_that_no_path_leaves_is_the_one_that_a_walk_finds() {
    for returns_early in [false, true] {
        let mut sketch = Sketch::new();
        let value = sketch.op(&[]);
        for diamond in 0..300 {
            let join = sketch.ahead(3);
            sketch.fork(value);
            if returns_early && diamond == 200 {
                sketch.ret(&[])
            } else {
                sketch.jump(join, &[])
            }
            sketch.jump(join, &[]);
        }
        sketch.read(&[value]);
        sketch.ret(&[]);
        let [_, exact] = segments(sketch, value);
        assert_eq!(exact.unwrap(), if returns_early { "0w..602e 603e..901w" } else { "0w..901w" });
    }
}
