//! Reduction keeps the property, and gets rid of all that does not matter to it.

use regsplit_greedy::Options;
use regsplit_machine_ir::{Constraint, Function};
use regsplit_reduce::{Failure, reduce};
use regsplit_testgen::{Dice, Sample, Sketch};

fn samples() -> impl Iterator<Item = Sample> {
    (0..).map(|seed| Sample::generate(&mut Dice::from_seed(seed)))
}

#[test]
fn function_with_a_tie_shrinks_to_that_tie() {
    let has_tie = |function: &Function| {
        function.all_operands().iter().any(|op| matches!(op.constraint(), Constraint::Tied(_)))
    };
    for sample in samples().filter(|sample| has_tie(&sample.function)).take(20) {
        let small = reduce(&sample.function, has_tie);
        assert!(has_tie(&small));
        assert_eq!(small.all_operands().len(), 2);
        assert!(small.value_count() <= 2 && small.inst_count() <= 4, "{small:?}");
    }
}

#[test]
fn unsolvable_function_shrinks_to_one_instruction_and_its_inputs() {
    let options = Options::default();
    for sample in samples().filter(|sample| sample.unsolvable.is_some()).take(10) {
        let failure = Failure::of(&sample.function, &options).unwrap();
        let small = reduce(&sample.function, |function| failure.recurs(function, &options));
        assert!(failure.recurs(&small, &options));
        assert!(small.value_count() <= 7 && small.inst_count() <= 12, "{small:?}");
    }
}

#[test]
fn one_failure_is_not_traded_for_another() {
    let build = |defined| {
        let mut sketch = Sketch::with_regs(2);
        let mut values = sketch.ints(defined);
        values.resize_with(3, || sketch.new_value(regsplit_machine_ir::aarch64::GPR64));
        sketch.read(&values);
        sketch.ret(&[]);
        sketch.finish()
    };
    let (options, unsolvable, undefined) = (Options::default(), build(3), build(2));
    let failure = Failure::of(&unsolvable, &options).unwrap();
    assert!(Failure::of(&undefined, &options).is_some() && !failure.recurs(&undefined, &options));
}
