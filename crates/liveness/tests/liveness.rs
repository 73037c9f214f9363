//! Examples of live intervals, range extension and coalescing.
//!
//! A segment prints as `2r..4e`: from instruction 2's read point up to instruction 4's entry.

use cranelift_entity::EntityRef;
use regsplit_liveness::{
    Analyses, Coalescer, CopyKind, Intervals, Liveness, LivenessError, RangeCalc, Segment,
    SlotIndex, Undefined,
};
use regsplit_machine_ir::aarch64::{GPR64, x};
use regsplit_machine_ir::{Access, Block, Constraint, Inst, Operand, Value};
use regsplit_testgen::Sketch;

fn try_compute(sketch: Sketch, coalesces: bool) -> Result<Intervals, LivenessError> {
    let (function, mut analyses) = (sketch.finish(), Analyses::default());
    let (cfg, mut intervals) = (analyses.compute(&function), Intervals::default());
    Liveness::default().compute(cfg, &[], &mut intervals)?;
    if coalesces {
        Coalescer::default().run(cfg, &mut intervals);
    }
    Ok(intervals)
}

fn compute(sketch: Sketch) -> Intervals {
    try_compute(sketch, false).unwrap()
}

fn coalesce(sketch: Sketch) -> Intervals {
    try_compute(sketch, true).unwrap()
}

fn refusal(sketch: Sketch) -> String {
    try_compute(sketch, false).unwrap_err().to_string()
}

/// Segments as text. A star marks the start of a phi value.
fn describe(intervals: &Intervals, segments: &[Segment]) -> String {
    let describe = |segment: &Segment| {
        let info = intervals[segment.value];
        let star = if info.is_phi && info.def == segment.start { "*" } else { "" };
        format!("{star}{}..{}", segment.start, segment.end)
    };
    segments.iter().map(describe).collect::<Vec<_>>().join(" ")
}

fn segments(intervals: &Intervals, value: Value) -> String {
    describe(intervals, intervals.segments(intervals.of_value(value).unwrap()))
}

fn copy_kinds(intervals: &Intervals) -> Vec<CopyKind> {
    intervals.copies().map(|(_, copy)| copy.kind).collect()
}

/// Instructions 0 and 1 define a value and branch. The left arm gets `operands`, and the right one
/// is empty. The block after them is left open.
fn diamond(operands: impl FnOnce(Value) -> Vec<Operand>) -> (Sketch, Value) {
    let mut sketch = Sketch::new();
    let (value, join) = (sketch.op(&[]), sketch.ahead(3));
    sketch.fork(value);
    sketch.push_inst(operands(value));
    sketch.jump(join, &[]);
    sketch.jump(join, &[]);
    (sketch, value)
}

#[test]
fn access_decides_which_slots_an_operand_occupies() {
    for (write, read, expected) in [
        (Access::Def, Access::Read, "0w..1w"),
        (Access::EarlyDef, Access::Read, "0r..1w"),
        (Access::Def, Access::LateRead, "0w..2e"),
        (Access::Def, Access::Modify, "0w..1w 1w..2e"),
        (Access::Def, Access::Undef, "0w..1e"),
    ] {
        let mut sketch = Sketch::new();
        let value = sketch.new_value(GPR64);
        for access in [write, read] {
            sketch.push_inst([Operand::new(value, access, Constraint::Reg)]);
        }
        sketch.ret(&[]);
        assert_eq!(segments(&compute(sketch), value), expected, "{write:?}, {read:?}");
    }
}

#[test]
fn one_reaching_definition_needs_no_phi() {
    let (mut sketch, value) = diamond(|_| vec![]);
    sketch.read(&[value]);
    sketch.ret(&[]);
    assert_eq!(segments(&compute(sketch), value), "0w..5w");
}

#[test]
fn value_is_dead_on_paths_that_do_not_read_it() {
    let (mut sketch, value) = diamond(|value| vec![Operand::read(value)]);
    sketch.ret(&[]);
    assert_eq!(segments(&compute(sketch), value), "0w..2w");
}

#[test]
fn two_definitions_meet_in_a_phi() {
    let (mut sketch, value) = diamond(|value| vec![Operand::def(value)]);
    sketch.read(&[value]);
    sketch.ret(&[]);
    assert_eq!(segments(&compute(sketch), value), "0w..2e 2w..4e 4e..5e *5e..5w");
}

#[test]
fn loop_keeps_an_invariant_live_and_gives_a_variable_a_phi() {
    let mut sketch = Sketch::new();
    let (invariant, variable, header) = (sketch.op(&[]), sketch.op(&[]), sketch.ahead(1));
    sketch.jump(header, &[]);
    sketch.push_inst([Operand::modify(variable), Operand::read(invariant)]);
    sketch.repeat(variable, header, &[]);
    sketch.ret(&[]);
    let intervals = compute(sketch);
    assert_eq!(segments(&intervals, invariant), "0w..6e");
    assert_eq!(segments(&intervals, variable), "1w..3e *3e..3w 3w..6e");
}

#[test]
fn irreducible_loop_gets_a_phi_at_each_entry() {
    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    sketch.fork(value);
    for other in [2, 1] {
        sketch.push_inst([Operand::modify(value)]);
        sketch.jump(Block::new(other), &[]);
    }
    assert_eq!(segments(&compute(sketch), value), "0w..2e *2e..2w 2w..4e *4e..4w 4w..6e");
}

#[test]
fn phi_starts_a_segment_although_the_block_before_it_holds_its_value() {
    let mut sketch = Sketch::new();
    let (value, [body, header, latch]) = (sketch.op(&[]), [1, 2, 3].map(Block::new));
    sketch.jump(header, &[]);
    sketch.branch(value, [latch]);
    sketch.branch(value, [body]);
    sketch.push_inst([Operand::modify(value)]);
    sketch.jump(header, &[]);
    assert_eq!(segments(&compute(sketch), value), "0w..2e 2e..3e *3e..4w 4w..6e");
}

#[test]
fn extend_range_grows_a_variable_use_by_use() {
    let (mut sketch, _) = diamond(|_| vec![]);
    sketch.ret(&[]);
    let (function, mut analyses) = (sketch.finish(), Analyses::default());
    let (cfg, mut intervals) = (analyses.compute(&function), Intervals::default());
    let mut calc = RangeCalc::default();
    let mut extend = |defs: &[usize], reads: &[usize]| {
        calc.reset(cfg);
        for def in defs.iter().map(|&def| SlotIndex::late(Inst::new(def))) {
            calc.define(cfg, &mut intervals, def, def.next());
        }
        for &read in reads {
            calc.extend_range(cfg, &mut intervals, SlotIndex::early(Inst::new(read)))?;
        }
        let mut segments = Vec::new();
        calc.finish(cfg, &intervals, &mut segments);
        Ok((describe(&intervals, &segments), calc.take_phi_count()))
    };
    assert_eq!(extend(&[0], &[]), Ok(("0w..1e".into(), 0)));
    assert_eq!(extend(&[0], &[4]), Ok(("0w..2e 4e..4w".into(), 0)));
    assert_eq!(extend(&[0], &[4, 5]), Ok(("0w..5w".into(), 0)));
    assert_eq!(extend(&[2, 4], &[5]), Ok(("2w..4e 4w..5e *5e..5w".into(), 1)));
    assert_eq!(extend(&[2], &[5]), Err(Undefined(SlotIndex::early(Inst::new(5)))));
}

#[test]
fn fixed_operands_and_named_registers_become_reservations() {
    let mut sketch = Sketch::new();
    let [value] = sketch.arguments();
    sketch.push_inst([Operand::physical(x(5), Access::Def)]);
    let next = sketch.ahead(1);
    sketch.jump(next, &[]);
    sketch.push_inst([Operand::physical(x(5), Access::Read), Operand::read(value).fixed(x(1))]);
    sketch.ret(&[]);
    let intervals = compute(sketch);
    let reserved =
        intervals.fixed_ranges().iter().map(|r| format!("{} {}..{}", r.reg, r.start, r.end));
    let mut reserved: Vec<_> = reserved.collect();
    reserved.sort();
    assert_eq!(reserved, ["x0 0w..1e", "x1 3r..3w", "x5 1w..3e", "x5 3e..3w"]);
    assert_eq!(segments(&intervals, value), "1e..3r");
}

#[test]
fn copy_that_nobody_reads_is_dead() {
    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    let copy = sketch.copy(value);
    sketch.ret(&[]);
    let intervals = compute(sketch);
    assert_eq!(
        (copy_kinds(&intervals), segments(&intervals, copy)),
        (vec![CopyKind::Dead], "".into())
    );
}

#[test]
fn overlapping_copy_is_joined_unless_a_side_changes() {
    for (changes, expected) in [(false, CopyKind::Coalesced), (true, CopyKind::Coalescable)] {
        let mut sketch = Sketch::new();
        let value = sketch.op(&[]);
        let copy = sketch.copy(value);
        sketch.push_inst(changes.then_some(Operand::modify(copy)));
        sketch.read(&[value, copy]);
        sketch.ret(&[]);
        let intervals = coalesce(sketch);
        assert_eq!(copy_kinds(&intervals), [expected]);
        assert_eq!(intervals.of_value(value) == intervals.of_value(copy), !changes);
    }
}

#[test]
fn tie_and_block_parameter_join_into_one_loop_variable() {
    let mut sketch = Sketch::new();
    let (initial, header) = (sketch.op(&[]), sketch.ahead(1));
    sketch.jump(header, &[initial]);
    let (param, next) = (sketch.params(1)[0], sketch.new_value(GPR64));
    sketch
        .push_inst([Operand::def(next).with_constraint(Constraint::Tied(1)), Operand::read(param)]);
    sketch.repeat(next, header, &[next]);
    sketch.ret(&[]);
    let intervals = coalesce(sketch);
    assert_eq!(copy_kinds(&intervals), [CopyKind::Coalesced; 3]);
    assert_eq!(segments(&intervals, param), "0w..2e *2e..2w 2w..5e");
}

#[test]
fn hotter_of_two_conflicting_copies_is_joined() {
    for (frequencies, joined) in [([0.9, 0.1], 0), ([0.1, 0.9], 1)] {
        let mut sketch = Sketch::new();
        let (values, join) = (sketch.ints(2), sketch.ahead(3));
        sketch.set_frequency(1.0);
        sketch.fork(values[0]);
        for (&value, frequency) in values.iter().zip(frequencies) {
            sketch.set_frequency(frequency);
            sketch.jump(join, &[value]);
        }
        let param = sketch.params(1)[0];
        sketch.set_frequency(1.0);
        sketch.ret(&[param]);
        let intervals = coalesce(sketch);
        assert_eq!(intervals.of_value(param), intervals.of_value(values[joined]));
        assert_ne!(intervals.of_value(param), intervals.of_value(values[1 - joined]));
    }
}

#[test]
fn read_that_one_path_leaves_undefined_is_refused() {
    let mut sketch = Sketch::new();
    let ([condition], join) = (sketch.arguments(), sketch.ahead(2));
    sketch.fork(condition);
    let value = sketch.op(&[]);
    sketch.jump(join, &[]);
    sketch.ret(&[value]);
    assert_eq!(refusal(sketch), "inst4: %1 is not defined on every path");
}

#[test]
fn result_of_a_terminator_is_refused_in_a_block_with_other_predecessors() {
    let mut sketch = Sketch::new();
    let (value, join) = (sketch.op(&[]), sketch.ahead(2));
    sketch.fork(value);
    sketch.push_inst([Operand::def(value)]);
    sketch.add_edge(join, []);
    sketch.end_block();
    sketch.ret(&[value]);
    assert_eq!(refusal(sketch), "inst2: %0 is live into a block that has other predecessors");
}

#[test]
fn fixed_operand_in_a_live_named_register_is_refused() {
    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    sketch.push_inst([Operand::physical(x(1), Access::Def)]);
    sketch.push_inst([Operand::read(value).fixed(x(1))]);
    sketch.push_inst([Operand::physical(x(1), Access::Read)]);
    sketch.ret(&[]);
    assert_eq!(refusal(sketch), "inst2: x1 must hold two things at once");
}

#[test]
fn a_parameter_that_is_read_only_before_its_block_runs_is_undefined() {
    let mut sketch = Sketch::new();
    let (join, start) = (sketch.ahead(1), sketch.ahead(2));
    sketch.jump(start, &[]);
    let param = sketch.params(1)[0];
    sketch.ret(&[]);
    let inst = sketch.read(&[param]);
    let value = sketch.op(&[]);
    sketch.fork(value);
    (0..2).for_each(|_| sketch.jump(join, &[value]));
    assert_eq!(
        try_compute(sketch, false).unwrap_err(),
        LivenessError::Undefined { value: param, inst }
    );
}

#[test]
fn undefined_argument_is_reported_at_its_branch() {
    let mut sketch = Sketch::new();
    let (value, inst) = (sketch.new_value(GPR64), sketch.next_inst());
    sketch.jump(sketch.ahead(1), &[value]);
    let params = sketch.params(1);
    sketch.ret(&params);
    assert_eq!(try_compute(sketch, false).unwrap_err(), LivenessError::Undefined { value, inst });
}
