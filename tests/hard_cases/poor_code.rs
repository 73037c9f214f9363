//! Shapes that were allocated correctly but badly.

use regsplit_machine_ir::aarch64::{FPR128, QQ};
use regsplit_machine_ir::{Block, Constraint, InstKind, Lanes, Operand, Value};
use regsplit_testgen::Sketch;

use crate::outcome::{Inserted, allocate, allocate_text};

/// Adds a branch to a cold block that `fill` fills, and returns that block.
fn rarely(sketch: &mut Sketch, condition: Value, fill: impl FnOnce(&mut Sketch)) -> Block {
    let (cold, join) = (sketch.ahead(1), sketch.ahead(3));
    sketch.fork(condition);
    sketch.set_cold();
    fill(sketch);
    sketch.jump(join, &[]);
    sketch.jump(join, &[]);
    cold
}

/// Needs `count` registers for a moment.
fn pressure(sketch: &mut Sketch, count: usize) {
    let values = sketch.ints(count);
    sketch.read(&values);
}

#[test]
fn pointer_is_saved_only_around_unlikely_calls() {
    let mut sketch = Sketch::new();
    let [pointer] = sketch.arguments();
    let cold = [(); 2].map(|()| {
        let flag = sketch.op(&[pointer]);
        rarely(&mut sketch, flag, |sketch| _ = sketch.call(&[]))
    });
    let result = sketch.op(&[pointer]);
    sketch.ret(&[result]);
    let outcome = allocate(sketch);
    assert_eq!(outcome.inserted_in(|block| !cold.contains(&block)), Inserted::NOTHING);
    assert_eq!(outcome.inserted(), Inserted { spills: 2, reloads: 2, ..Inserted::NOTHING });
    assert_eq!(outcome.callee_saved(), []);
}

#[test]
fn counter_stays_in_a_register_unless_the_rare_region_is_entered() {
    let mut sketch = Sketch::with_regs(8);
    let (initial, header) = (sketch.op(&[]), sketch.ahead(1));
    sketch.jump(header, &[initial]);
    let (counter, flag) = (sketch.params(1)[0], sketch.op(&[]));
    let cold = rarely(&mut sketch, flag, |sketch| pressure(sketch, 8));
    let next = sketch.op(&[counter]);
    sketch.repeat(next, header, &[next]);
    sketch.ret(&[]);
    let outcome = allocate(sketch);
    assert_eq!(outcome.inserted_in(|block| block != cold), Inserted::NOTHING);
    assert_eq!(outcome.inserted(), Inserted { spills: 1, reloads: 1, ..Inserted::NOTHING });
}

#[test]
fn one_value_steps_aside_for_a_region_that_needs_one_more_register() {
    for regs in [3, 8, 29] {
        let mut sketch = Sketch::with_regs(regs);
        let values = sketch.ints(regs);
        sketch.read_each(&values);
        pressure(&mut sketch, 1);
        sketch.read_each(&values);
        sketch.read_each(&values);
        sketch.ret(&[]);
        let expected = Inserted { spills: 1, reloads: 1, ..Inserted::NOTHING };
        assert_eq!(allocate(sketch).inserted(), expected, "{regs} registers");
    }
}

#[test]
fn spilled_value_read_twice_in_a_row_is_reloaded_once() {
    let mut sketch = Sketch::with_regs(4);
    let value = sketch.op(&[]);
    pressure(&mut sketch, 4);
    let first = sketch.op(&[value]);
    let between = (0..3).fold(first, |input, _| sketch.op(&[input]));
    sketch.read(&[value, between]);
    sketch.ret(&[]);
    assert_eq!(
        allocate(sketch).inserted(),
        Inserted { spills: 1, reloads: 1, ..Inserted::NOTHING }
    );
}

/// Starts a loop with `count` vector accumulators.
fn accumulate(sketch: &mut Sketch, count: usize) -> (Block, Vec<Value>) {
    let initial: Vec<_> = (0..count).map(|_| sketch.op_of(FPR128, &[])).collect();
    let header = sketch.ahead(1);
    sketch.jump(header, &initial);
    let params: Vec<_> = (0..count).map(|_| sketch.new_value(FPR128)).collect();
    sketch.add_params(params.iter().copied());
    (header, params)
}

/// Like FMLA: the result is tied to the accumulator.
fn multiply_add(sketch: &mut Sketch, accumulator: Value, factors: [Operand; 2]) -> Value {
    let sum = sketch.new_value(FPR128);
    let tied = Operand::def(sum).with_constraint(Constraint::Tied(1));
    sketch.push_inst([tied, Operand::read(accumulator), factors[0], factors[1]]);
    sum
}

#[test]
fn loop_with_16_tied_accumulators_and_8_loads_has_no_spill_and_no_copy() {
    let mut sketch = Sketch::new();
    let [pointer] = sketch.arguments();
    let (header, mut sums) = accumulate(&mut sketch, 16);
    let loaded: Vec<_> = (0..8).map(|_| Operand::read(sketch.op_of(FPR128, &[pointer]))).collect();
    for (n, sum) in sums.iter_mut().enumerate() {
        *sum = multiply_add(&mut sketch, *sum, [loaded[n / 4], loaded[4 + n % 4]]);
    }
    sketch.repeat(pointer, header, &sums);
    sketch.read_each(&sums);
    sketch.ret(&[]);
    assert_eq!(allocate(sketch).inserted(), Inserted::NOTHING);
}

#[test]
fn accumulators_between_ld2_and_st2_sit_in_consecutive_registers() {
    let lane = |operand: Operand, first| operand.with_lanes(Lanes { first, count: 1 });
    let mut sketch = Sketch::new();
    let [pointer] = sketch.arguments();
    let (header, mut sums) = accumulate(&mut sketch, 2);
    let loaded = sketch.op_of(QQ, &[pointer]);
    let mut updates = Vec::new();
    for (sum, n) in sums.iter_mut().zip(0..) {
        updates.push(sketch.next_inst());
        *sum = multiply_add(&mut sketch, *sum, [lane(Operand::read(loaded), n); 2]);
    }
    sketch.repeat(pointer, header, &sums);
    let stored = sketch.new_value(QQ);
    let inserts =
        [(lane(Operand::def(stored), 0), sums[0]), (lane(Operand::modify(stored), 1), sums[1])];
    let inserts = inserts
        .map(|(to, from)| sketch.push_inst_of_kind(InstKind::Hinted, [to, Operand::read(from)]));
    sketch.read(&[stored, pointer]);
    sketch.ret(&[]);

    let outcome = allocate(sketch);
    let [first, second] = [0, 1].map(|n| outcome.numbers(updates[n])[0]);
    assert_eq!(second, first + 1);

    let is_copy = |n: &usize| {
        let numbers = outcome.numbers(inserts[*n]);
        numbers[0] + *n as u8 != numbers[1]
    };
    assert_eq!((0..2).filter(is_copy).count(), 0);
    assert_eq!(outcome.inserted(), Inserted::NOTHING);
}

#[test]
fn accumulators_that_are_lanes_of_one_tuple_reach_st2_without_a_copy() {
    let lane = |operand: Operand, first| operand.with_lanes(Lanes { first, count: 1 });
    let mut sketch = Sketch::new();
    let [pointer] = sketch.arguments();
    let (sums, header) = (sketch.op_of(QQ, &[]), sketch.ahead(1));
    sketch.jump(header, &[]);
    let loaded = sketch.op_of(QQ, &[pointer]);
    let updates = [0, 1].map(|n| {
        sketch.push_inst([lane(Operand::modify(sums), n), lane(Operand::read(loaded), n)])
    });
    sketch.repeat(pointer, header, &[]);
    let store = sketch.read(&[sums, pointer]);
    sketch.ret(&[]);

    let outcome = allocate(sketch);
    assert_eq!(updates.map(|update| outcome.numbers(update)[0]), [outcome.numbers(store)[0]; 2]);
    assert_eq!(outcome.inserted(), Inserted::NOTHING);
}

#[test]
fn two_loads_through_x0_that_return_in_x0_and_x1_take_one_move() {
    let mut sketch = Sketch::new();
    let [pointer] = sketch.arguments();
    let loaded = [(); 2].map(|()| sketch.op(&[pointer]));
    sketch.ret(&loaded);
    assert_eq!(allocate(sketch).inserted(), Inserted { moves: 1, ..Inserted::NOTHING });
}

#[test]
fn switch_arms_share_their_slots() {
    let mut sketch = Sketch::new();
    sketch.file.allocatable -= sketch.file.callee_saved;
    let ([index], join) = (sketch.arguments(), sketch.ahead(301));
    sketch.branch(index, (1..=300).map(Block::from_u32));
    for _ in 0..300 {
        let values = sketch.ints(10);
        sketch.call(&[]);
        sketch.read_each(&values);
        sketch.jump(join, &[]);
    }
    sketch.ret(&[]);
    let slots = allocate(sketch).allocation.slots.len();
    assert!((10..=12).contains(&slots), "{slots} slots");
}

#[test]
fn constants_in_a_cycle_are_rebuilt_at_their_uses() {
    let mut sketch = Sketch::new();
    let [mut state] = sketch.arguments();
    let mut constants = Vec::new();
    for step in 0..400 {
        if step < 256 {
            constants.push(sketch.constant());
        }
        state = sketch.op(&[state, constants[step % 256]]);
    }
    sketch.ret(&[state]);
    let outcome = allocate(sketch);
    let Inserted { spills, reloads, remats, .. } = outcome.inserted();
    assert_eq!((outcome.allocation.slots.len(), spills, reloads), (0, 0, 0));
    // Each is built once for each of its uses, at most.
    assert!(256 - outcome.allocation.deleted.len() + remats <= 400, "{remats} repetitions");
}

#[test]
fn tied_input_that_is_still_read_is_not_moved_back() {
    let source = r#"rir 1
function @tied_and_live {
entry:
    %a:gpr64[x0] = "start"
    jump -> head(%a)
head(%p:gpr64):
    %q:gpr64[tied 1] = "update" %p
    "branch" %q, %p -> head(%q), done
done:
    "stop" %p[x0]
}"#;
    assert_eq!(
        allocate_text(source).inserted_in_loops(),
        Inserted { moves: 1, ..Inserted::NOTHING }
    );
}
