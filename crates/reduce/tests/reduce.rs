//! Reduction keeps the property, and gets rid of all that does not matter to it.

use regsplit_greedy::Options;
use regsplit_machine_ir::aarch64::{self, GPR64};
use regsplit_machine_ir::{Block, Constraint, Function, FunctionBuilder, Operand, Reference};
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
        values.resize_with(3, || sketch.new_value(GPR64));
        sketch.read(&values);
        sketch.ret(&[]);
        sketch.finish()
    };
    let (options, unsolvable, undefined) = (Options::default(), build(3), build(2));
    let failure = Failure::of(&unsolvable, &options).unwrap();
    assert!(Failure::of(&undefined, &options).is_some() && !failure.recurs(&undefined, &options));
}

#[test]
fn reduction_ends_although_roots_come_back() {
    let has_roots = |function: &Function| {
        let is_root = |op: &&Operand| op.constraint().is_state();
        let roots = |&inst: &_| function.operands(inst).iter().filter(is_root).count();
        function.safepoints().iter().any(|inst| roots(inst) >= 2)
    };
    let mut builder = FunctionBuilder::new();
    let values = [(); 2].map(|()| builder.new_value(GPR64));
    values.into_iter().for_each(|value| builder.add_reference(value, Reference::Object));
    builder.push_inst(values.map(Operand::def));
    builder.push_inst([]);
    builder.set_safepoint();
    builder.push_inst(values.map(Operand::read));
    builder.end_block();
    let function = builder.finish(aarch64::reg_file(Default::default()).into()).unwrap();

    let mut attempts = 0;
    let small = reduce(&function, |candidate| {
        attempts += 1;
        assert!(attempts < 1000, "the reduction goes in circles");
        has_roots(candidate)
            && Failure::of(candidate, &Options::default()).is_none()
            && candidate.operands(candidate.terminator(Block::ENTRY)).len() == 2
    });
    assert!(has_roots(&small));
}
