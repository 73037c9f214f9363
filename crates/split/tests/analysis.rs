//! What the split analysis sees of an interval.

use regsplit_liveness::{Analyses, Intervals, Liveness};
use regsplit_machine_ir::{Access, Constraint, Function, Operand, Value};
use regsplit_split::SplitAnalysis;
use regsplit_testgen::Sketch;

fn analyze(function: &Function, value: Value) -> SplitAnalysis {
    analyze_within(100, function, value)
}

fn analyze_within(budget_percent: u16, function: &Function, value: Value) -> SplitAnalysis {
    let (mut analyses, mut intervals) = (Analyses::default(), Intervals::default());
    analyses.set_budget_percent(budget_percent);
    let cfg = analyses.compute(function);
    Liveness::default().compute(cfg, &[], &mut intervals).unwrap();
    let mut analysis = SplitAnalysis::default();
    analysis.analyze(cfg, &intervals, intervals.of_value(value).unwrap());
    analysis
}

#[test]
fn mentions_in_one_instruction_form_one_site() {
    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    sketch.read(&[value, value]);
    sketch.push_inst([Operand::modify(value)]);
    sketch.push_inst([Operand::new(value, Access::Read, Constraint::Any)]);
    sketch.ret(&[]);
    let analysis = analyze(&sketch.finish(), value);
    let sites = analysis.sites().iter();
    let sites = sites.map(|s| (format!("{}..{}", s.start, s.end), s.reads, s.writes, s.needs_reg));
    let expected = [
        ("0w..1e".into(), false, true, true),
        ("1r..1w".into(), true, false, true),
        ("2r..3e".into(), true, true, true),
        ("3r..3w".into(), true, false, false),
    ];
    assert_eq!(sites.collect::<Vec<_>>(), expected);
    assert_eq!(analysis.sites()[1].uses, 1..3);
}

#[test]
fn blocks_without_a_use_are_passed_through() {
    let mut sketch = Sketch::new();
    let ([value, condition], join) = (sketch.arguments(), sketch.ahead(3));
    sketch.fork(condition);
    sketch.read(&[value]);
    sketch.jump(join, &[]);
    sketch.jump(join, &[]);
    sketch.read(&[value]);
    let exit = sketch.ahead(1);
    sketch.jump(exit, &[]);
    sketch.ret(&[]);
    let function = sketch.finish();

    let analysis = analyze(&function, value);
    let used = analysis.use_blocks().iter().map(|b| (b.block.as_u32(), b.live_in, b.live_out));
    assert_eq!(used.collect::<Vec<_>>(), [(0, false, true), (1, true, true), (3, true, false)]);
    let blocks = function.blocks().map(|b| (analysis.is_live_in(b), analysis.is_through(b)));
    let expected = [(false, false), (true, false), (true, true), (true, false), (false, false)];
    assert_eq!(blocks.collect::<Vec<_>>(), expected);
}

#[test]
fn value_that_is_kept_unread_to_the_end_of_a_block_is_live_out() {
    let mut sketch = Sketch::new();
    let value = sketch.op(&[]);
    sketch.fork(value);
    for _ in 0..2 {
        sketch.read(&[value]);
        sketch.ret(&[]);
    }
    let function = sketch.finish();
    let live_out = |budget| {
        let analysis = analyze_within(budget, &function, value);
        analysis.use_blocks().iter().map(|block| block.live_out).collect::<Vec<_>>()
    };
    assert_eq!(live_out(100), [true, false, false]);
    assert_eq!(live_out(0), [true, true, false]);
}
