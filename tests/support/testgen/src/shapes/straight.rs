//! Single blocks that aim at regsplit's own data structures.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::{FPR128, GPR64, QQQ, XPAIR};
use regsplit_machine_ir::{
    Bank, Constraint, DebugValue, Function, Inst, InstRange, Operand, RegMask, Remat, RematCost,
};

use super::ends::{HIGH_PRESSURE, finish, start};
use crate::{Dice, Sketch};

/// Half of the instructions define a value each, and the other half read them in the same order.
pub(super) fn everything_live_at_once(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let values = sketch.ints(insts / 2);
    finish(sketch, &values)
}

/// Each value is read soon, and again a thousand instructions on, so that slots are reused.
pub(super) fn sliding_window(insts: usize) -> Function {
    let (mut sketch, argument) = start();
    let mut values = vec![argument];
    for step in 0..insts {
        values.push(sketch.op(&[values[step], values[step.saturating_sub(1000)]]));
    }
    finish(sketch, &values[insts..])
}

/// More values than registers live through a long run of calls, and take turns as the argument.
pub(super) fn values_across_calls(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let live = sketch.ints(HIGH_PRESSURE);
    for call in 0..insts {
        sketch.call(&[live[call % HIGH_PRESSURE]]);
    }
    finish(sketch, &live)
}

/// Copies of copies of one value are all live at once.
pub(super) fn copies_of_one_value(insts: usize) -> Function {
    let (mut sketch, argument) = start();
    let mut copies = vec![argument];
    for step in 0..insts / 2 {
        copies.push(sketch.copy(copies[step / 2]));
    }
    finish(sketch, &copies)
}

/// Each result is tied to the one before, and every fourth input is read again afterwards.
pub(super) fn chain_of_ties(insts: usize) -> Function {
    let (mut sketch, mut value) = start();
    while sketch.inst_count() < insts {
        let result = sketch.new_value(GPR64);
        let tied = Operand::def(result).with_constraint(Constraint::Tied(1));
        sketch.push_inst([tied, Operand::read(value)]);
        if sketch.inst_count().is_multiple_of(5) {
            sketch.read(&[value]);
        }
        value = result;
    }
    finish(sketch, &[value])
}

/// Triples and single vectors, more than fit, fragment the bank.
pub(super) fn crowded_tuples(insts: usize) -> Function {
    let (mut sketch, mut dice) = (Sketch::new(), Dice::from_seed(0));
    let class = |variable: usize| [QQQ, FPR128][variable % 2];
    let mut live: Vec<_> = (0..20).map(|variable| sketch.op_of(class(variable), &[])).collect();
    for _ in 0..insts {
        let (target, other) = (dice.below(live.len()), dice.below(live.len()));
        live[target] = sketch.op_of(class(target), &[live[target], live[other]]);
    }
    finish(sketch, &live)
}

/// Under high pressure, the client asks where every value is throughout the function.
pub(super) fn debug_values(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let mut live = sketch.ints(HIGH_PRESSURE);
    let whole = InstRange::new(Inst::new(0), Inst::new(insts));
    for step in 0..insts {
        let value = sketch.op(&[live[step % HIGH_PRESSURE]]);
        sketch.add_debug_value(DebugValue { value, insts: whole, label: step as u32 });
        live[step % HIGH_PRESSURE] = value;
    }
    finish(sketch, &live)
}

/// As [`everything_live_at_once`], but the intervals nest.
pub(super) fn everything_live_in_reverse(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let mut values = sketch.ints(insts / 2);
    values.reverse();
    finish(sketch, &values)
}

/// Every call returns a value, and later calls take them in a random order.
pub(super) fn everything_live_across_calls(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let mut values: Vec<_> = (0..insts / 2).map(|_| sketch.call(&[])).collect();
    Dice::from_seed(0).shuffle(&mut values);
    values.iter().for_each(|&value| _ = sketch.call(&[value]));
    finish(sketch, &[])
}

/// Each instruction takes every register, in pairs and singles, so greedy choices do not fit.
pub(super) fn crowded_operands(insts: usize) -> Function {
    let (mut sketch, mut dice) = (Sketch::new(), Dice::from_seed(0));
    sketch.file.allocatable[Bank::INT] = RegMask::range(0, 4) | RegMask::single(7);
    let [mut pairs, mut singles] =
        [XPAIR, GPR64].map(|class| [(); 3].map(|()| sketch.op_of(class, &[])));
    for _ in 0..insts {
        dice.shuffle(&mut pairs);
        dice.shuffle(&mut singles);
        singles[0] = sketch.op(&[singles[0], pairs[0], singles[1], pairs[1]]);
    }
    finish(sketch, &[])
}

/// A constant for every few instructions is defined at the start, and read twice far apart.
pub(super) fn long_lived_constants(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let constants: Vec<_> = (0..insts / 3).map(|_| sketch.constant()).collect();
    sketch.read_each(&constants);
    finish(sketch, &constants)
}

/// Loads through one pointer may be rematerialised, and are read a hundred loads later.
pub(super) fn repeatable_loads(insts: usize) -> Function {
    let (mut sketch, pointer) = start();
    let mut loaded = Vec::new();
    for step in 0..insts / 2 {
        let load = sketch.next_inst();
        sketch.add_remat(Remat::new(load, RematCost::Load));
        loaded.push(sketch.op(&[pointer]));
        sketch.read(&[loaded[step.saturating_sub(100)]]);
    }
    finish(sketch, &[pointer])
}
