//! Shapes that can be allocated, but were refused or crashed.

use regsplit_greedy::AllocError;
use regsplit_machine_ir::aarch64::{FPR128, FPR128_LO, GPR64, XPAIR, x};
use regsplit_machine_ir::{
    Bank, ClassInfo, Clobbers, Constraint, Operand, Place, RegClass, RegMask, RegSet, Remat,
    RematCost, Value,
};
use regsplit_testgen::Sketch;

use crate::outcome::{Inserted, allocate, refusals};

fn clobbering(number: u8) -> Clobbers {
    Clobbers::new(RegSet::from_iter([x(number)]), RegSet::EMPTY)
}

fn tied(value: Value, input: u8) -> Operand {
    Operand::def(value).with_constraint(Constraint::Tied(input))
}

/// Calls `visit` with every order of `items`.
fn for_each_order<T>(items: &mut [T], fixed: usize, visit: &mut impl FnMut(&[T])) {
    if fixed == items.len() {
        return visit(items);
    }
    for index in fixed..items.len() {
        items.swap(fixed, index);
        for_each_order(items, fixed + 1, visit);
        items.swap(fixed, index);
    }
}

#[test]
fn fixed_input_whose_register_is_overwritten_is_copied_only_if_it_lives_on() {
    for (is_clobber, lives_on) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut sketch = Sketch::new();
        let [a] = sketch.arguments();
        let input = Operand::read(a).fixed(x(0));
        if is_clobber {
            sketch.push_clobbering_inst([input], clobbering(0));
        } else {
            let result = sketch.new_value(GPR64);
            sketch.push_inst([Operand::def(result).fixed(x(0)), input]);
        }
        sketch.read_each(&[a][..lives_on.into()]);
        sketch.ret(&[]);
        let expected = Inserted { moves: lives_on.into(), ..Inserted::NOTHING };
        assert_eq!(allocate(sketch).inserted(), expected, "clobber: {is_clobber}");
    }
}

#[test]
fn one_of_many_results_of_a_call_comes_back_as_its_argument() {
    for returning in [0, 7, 39] {
        let mut sketch = Sketch::new();
        let ([initial], header) = (sketch.arguments(), sketch.ahead(1));
        sketch.jump(header, &[initial]);
        let a = sketch.params(1)[0];
        let results: Vec<_> = (0..40).map(|_| sketch.new_value(GPR64)).collect();
        let defs =
            results.iter().map(|&result| Operand::def(result).with_constraint(Constraint::Any));
        let call = sketch.call_with([Operand::read(a).fixed(x(0))].into_iter().chain(defs));
        sketch.repeat(results[1], header, &[results[returning]]);
        sketch.read_each(&results);
        sketch.ret(&[]);
        let outcome = allocate(sketch);
        assert!((1..=40).filter(|&n| outcome.location(call, n).slot().is_some()).count() >= 30);
    }
}

#[test]
fn value_is_read_on_the_stack_and_in_a_register_at_once() {
    for constraint in [Constraint::Reg, Constraint::Fixed(x(3))] {
        let mut sketch = Sketch::new();
        let a = Operand::read(sketch.op(&[]));
        sketch.push_inst([a.with_constraint(Constraint::Stack), a.with_constraint(constraint)]);
        sketch.ret(&[]);
        assert_eq!(allocate(sketch).inserted(), Inserted { spills: 1, ..Inserted::NOTHING });
    }
}

#[test]
fn value_read_tied_and_plain_needs_a_copy_only_if_it_lives_on() {
    for lives_on in [false, true] {
        let mut sketch = Sketch::new();
        let (a, result) = (sketch.op(&[]), sketch.new_value(GPR64));
        sketch.push_inst([tied(result, 1), Operand::read(a), Operand::read(a)]);
        sketch.read_each(&[result, a][..1 + usize::from(lives_on)]);
        sketch.ret(&[]);
        assert_eq!(
            allocate(sketch).inserted(),
            Inserted { moves: lives_on.into(), ..Inserted::NOTHING }
        );
    }
}

#[test]
fn tied_results_avoid_a_fixed_input_that_is_clobbered() {
    for (ties, lives_on) in (1..=4).flat_map(|ties| [(ties, false), (ties, true)]) {
        // There is not one register to spare.
        let mut sketch = Sketch::new();
        sketch.file.allocatable[Bank::INT] = RegMask::range(0, ties);
        let (fixed, inputs) = (sketch.op(&[]), sketch.ints(ties.into()));
        let results: Vec<_> = (0..ties).map(|_| sketch.new_value(GPR64)).collect();
        let mut operands: Vec<_> = inputs.iter().copied().map(Operand::read).collect();
        operands.push(Operand::read(fixed).fixed(x(1)));
        operands.extend(results.iter().zip(0..).map(|(&result, input)| tied(result, input)));
        let inst = sketch.push_clobbering_inst(operands, clobbering(1));
        sketch.read_each(&results);
        if lives_on {
            sketch.read_each(&inputs);
            sketch.read(&[fixed]);
        }
        sketch.ret(&[]);
        assert!(!allocate(sketch).numbers(inst)[..ties.into()].contains(&1));
    }
}

fn first_regs(sketch: &mut Sketch, count: u8) -> Constraint {
    let info = ClassInfo::new(format!("first{count}"), Bank::INT, 8, RegMask::range(0, count - 1));
    Constraint::Class(sketch.file.add_class(info).unwrap())
}

#[test]
fn narrow_reads_allocate_in_any_order() {
    for regs in [2, 3, 8] {
        for_each_order(&mut [(0, 2), (0, 2), (1, 8)], 0, &mut |order| {
            let mut sketch = Sketch::new();
            sketch.file.allocatable[Bank::INT] = RegMask::range(0, regs - 1);
            let values = sketch.ints(10);
            let operands: Vec<_> = (order.iter())
                .map(|&(n, limit)| {
                    Operand::read(values[n]).with_constraint(first_regs(&mut sketch, limit))
                })
                .collect();
            let inst = sketch.push_inst(operands);
            sketch.read_each(&values);
            sketch.ret(&[]);
            let numbers = allocate(sketch).numbers(inst);
            assert!(numbers.iter().zip(order).all(|(number, (_, limit))| number < limit));
        });
    }
}

#[test]
fn pairs_and_singles_fill_the_last_registers_in_any_order() {
    let mut classes: [RegClass; 4] = [XPAIR, XPAIR, GPR64, GPR64];
    for_each_order(&mut classes, 0, &mut |order| {
        // The pairs fit only in x0-x1 and x2-x3.
        let mut sketch = Sketch::new();
        sketch.file.allocatable[Bank::INT] = RegMask::range(0, 4) | RegMask::single(7);
        let values: Vec<_> = order.iter().map(|&class| sketch.op_of(class, &[])).collect();
        sketch.read_each(&values);
        let others = values[1..].iter().copied().map(Operand::read);
        let casp = sketch.push_inst([Operand::modify(values[0])].into_iter().chain(others));
        sketch.read_each(&values);
        sketch.ret(&[]);
        let mut numbers = allocate(sketch).numbers(casp);
        numbers.sort_unstable();
        assert_eq!(numbers, [0, 2, 4, 7]);
    });
}

#[test]
fn rematerialised_value_fits_both_its_definition_and_its_reader() {
    for (defined, read) in [(FPR128, FPR128_LO), (FPR128_LO, FPR128)] {
        let mut sketch = Sketch::new();
        let constant = sketch.new_value(FPR128);
        let def =
            sketch.push_inst([Operand::def(constant).with_constraint(Constraint::Class(defined))]);
        sketch.add_remat(Remat::new(def, RematCost::Move));
        sketch.call(&[]);
        // The easy choices are taken.
        let others: Vec<_> = (0..15).map(|_| sketch.op_of(FPR128_LO, &[])).collect();
        let reader =
            sketch.push_inst([Operand::read(constant).with_constraint(Constraint::Class(read))]);
        sketch.read(&others);
        sketch.ret(&[]);
        let outcome = allocate(sketch);
        assert_eq!(outcome.inserted(), Inserted { remats: 1, ..Inserted::NOTHING });
        assert!(outcome.numbers(reader)[0] < 16);
    }
}

#[test]
fn more_register_operands_than_registers_is_an_error_that_names_the_instruction() {
    let mut sketch = Sketch::with_regs(4);
    let values = sketch.ints(5);
    sketch.read(&values[..4]);
    let crowded = sketch.read(&values);
    sketch.ret(&[]);
    for error in refusals(sketch) {
        assert!(matches!(error, AllocError::Unsolvable { inst, .. } if inst == crowded), "{error}");
        assert!(error.to_string().contains(&crowded.to_string()), "{error}");
    }
}

#[test]
fn two_values_fixed_in_one_register_is_an_error_that_names_the_instruction() {
    let mut sketch = Sketch::new();
    let values = sketch.ints(2);
    let inst = sketch.push_inst(values.iter().map(|&value| Operand::read(value).fixed(x(0))));
    sketch.ret(&[]);
    for error in refusals(sketch) {
        assert_eq!(error.place(), Place::Inst(inst));
        assert!(error.to_string().contains(&inst.to_string()), "{error}");
    }
}
