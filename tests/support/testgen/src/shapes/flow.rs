//! Shapes of control flow that aim at regsplit's own data structures.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Block, Function, Operand};

use super::ends::{HIGH_PRESSURE, finish, start};
use crate::{Dice, Sketch, Synthetic};

/// Loops, diamonds and calls under high pressure.
pub(super) fn ordinary(insts: usize) -> Function {
    Synthetic { insts, pressure: HIGH_PRESSURE, loop_depth: 3, ..Synthetic::default() }.build()
}

/// More values than registers live through a row of diamonds, which have a call on one side.
pub(super) fn values_across_diamonds(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (live, mut dice) = (sketch.ints(HIGH_PRESSURE), Dice::from_seed(0));
    let mut any = || live[dice.below(HIGH_PRESSURE)];
    while sketch.inst_count() < insts {
        let join = sketch.ahead(3);
        sketch.fork(any());
        sketch.set_cold();
        sketch.call(&[any()]);
        sketch.jump(join, &[]);
        sketch.read_each(&[any(), any(), any()]);
        sketch.jump(join, &[]);
    }
    finish(sketch, &live)
}

/// Loops nest as deep as the function is long. One value is carried through all of them.
pub(super) fn deep_loop_nest(insts: usize) -> Function {
    let (mut sketch, invariant) = start();
    let (mut headers, mut carried) = (Vec::new(), invariant);
    for _ in 0..insts / 5 {
        let header = sketch.ahead(1);
        sketch.jump(header, &[carried]);
        let param = sketch.params(1)[0];
        carried = sketch.op(&[param, invariant]);
        headers.push(header);
    }
    carried = sketch.call(&[carried]);
    for header in headers.into_iter().rev() {
        carried = sketch.op(&[carried]);
        sketch.repeat(carried, header, &[carried]);
    }
    finish(sketch, &[carried])
}

/// One branch has a target for every few instructions, and one block as many predecessors.
pub(super) fn wide_switch(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (live, arms) = (sketch.ints(16), insts / 3 + 1);
    let join = sketch.ahead(arms + 1);
    sketch.branch(live[0], (1..=arms).map(Block::new));
    for arm in 0..arms {
        let value = sketch.op(&[live[arm % live.len()]]);
        let result = if arm % 2 == 0 { sketch.call(&[value]) } else { sketch.op(&[value]) };
        sketch.jump(join, &[result]);
    }
    let result = sketch.params(1);
    sketch.read(&result);
    finish(sketch, &live)
}

/// A back edge rotates a parameter for every other instruction.
pub(super) fn wide_edge(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (initial, header) = (sketch.ints(insts / 2 + 1), sketch.ahead(1));
    sketch.jump(header, &initial);
    let mut params = sketch.params(initial.len());
    sketch.read_each(&params);
    params.rotate_left(1);
    sketch.repeat(params[0], header, &params);
    finish(sketch, &[])
}

/// One value has a definition in every diamond, and calls on the other side.
pub(super) fn one_variable_redefined(insts: usize) -> Function {
    let (mut sketch, variable) = start();
    sketch.file.allocatable -= sketch.file.callee_saved;
    while sketch.inst_count() < insts {
        let join = sketch.ahead(3);
        sketch.fork(variable);
        sketch.push_inst([Operand::modify(variable)]);
        sketch.jump(join, &[]);
        sketch.call(&[]);
        sketch.jump(join, &[]);
    }
    finish(sketch, &[variable])
}

/// Every block branches to both neighbours, and the entry to both ends of the row.
pub(super) fn irreducible_ladder(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (live, rungs) = (sketch.ints(12), insts / 4 + 1);
    sketch.branch(live[0], [1, rungs].map(Block::new));
    for rung in 1..=rungs {
        let variable = live[rung % live.len()];
        let value = if rung % 7 == 0 { sketch.call(&[variable]) } else { sketch.op(&[variable]) };
        let value = sketch.op(&[value]);
        sketch.push_inst([Operand::def(variable), Operand::read(value)]);
        sketch.branch(variable, [(rung - 1).max(1), rung + 1].map(Block::new));
    }
    finish(sketch, &live)
}

/// The blocks run in the opposite order to their layout, and pass a value along.
pub(super) fn reversed_layout(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (live, last) = (sketch.ints(12), insts / 3 + 2);
    sketch.jump(Block::new(last), &live[..1]);
    let result = sketch.params(1);
    sketch.read_each(&live);
    sketch.ret(&result);
    for block in 2..=last {
        let inputs = [sketch.params(1)[0], live[block % live.len()]];
        let value = if block % 8 == 0 { sketch.call(&inputs) } else { sketch.op(&inputs) };
        sketch.read(&[value]);
        sketch.jump(Block::new(block - 1), &[inputs[block % 2]]);
    }
    sketch.finish()
}

/// Both the values and the blocks that each lives through grow with the function, so any record
/// of what is live into each block grows with its square.
pub(super) fn everything_live_across_blocks(insts: usize) -> Function {
    let (mut sketch, condition) = start();
    let values = sketch.ints(insts / 20);
    while sketch.inst_count() < insts - values.len() {
        let join = sketch.ahead(3);
        sketch.fork(condition);
        for _ in 0..2 {
            let value = (0..12).fold(condition, |value, _| sketch.op(&[value]));
            sketch.read(&[value]);
            sketch.jump(join, &[]);
        }
    }
    finish(sketch, &values)
}

/// As many values as there are blocks are dead in every other block, because it returns.
pub(super) fn everything_live_across_returns(insts: usize) -> Function {
    let (mut sketch, condition) = start();
    let values = sketch.ints(insts / 20);
    while sketch.inst_count() < insts - values.len() {
        let value = (0..12).fold(condition, |value, _| sketch.op(&[value]));
        sketch.fork(value);
        sketch.ret(&[value]);
    }
    finish(sketch, &values)
}

/// A value that is not in SSA form needs a phi in the header of each loop of a deep nest.
pub(super) fn variable_in_a_deep_nest(insts: usize) -> Function {
    let (mut sketch, variable) = start();
    sketch.file.allocatable -= sketch.file.callee_saved;
    let headers: Vec<_> = (1..=insts / 3).map(Block::new).collect();
    headers.iter().for_each(|&header| sketch.jump(header, &[]));
    sketch.call(&[]);
    sketch.push_inst([Operand::modify(variable)]);
    headers.iter().rev().for_each(|&header| sketch.repeat(variable, header, &[]));
    finish(sketch, &[variable])
}

/// Each join has more parameters than there are registers, and one arm swaps two of them.
pub(super) fn parameters_passed_along(insts: usize) -> Function {
    let (mut sketch, mut dice) = (Sketch::new(), Dice::from_seed(0));
    let mut live = sketch.ints(HIGH_PRESSURE);
    while sketch.inst_count() < insts {
        let join = sketch.ahead(3);
        sketch.fork(live[0]);
        for _ in 0..2 {
            sketch.read_each(&live[..10]);
            sketch.jump(join, &live);
            live.swap(dice.below(HIGH_PRESSURE), dice.below(HIGH_PRESSURE));
        }
        live = sketch.params(HIGH_PRESSURE);
    }
    finish(sketch, &live)
}

/// Small loops follow one another, and each reads other values of more than fit in registers.
pub(super) fn row_of_loops(insts: usize) -> Function {
    let (mut sketch, mut dice) = (Sketch::new(), Dice::from_seed(0));
    let live = sketch.ints(HIGH_PRESSURE);
    while sketch.inst_count() < insts {
        let header = sketch.ahead(1);
        sketch.jump(header, &[]);
        let value =
            (0..8).fold(live[0], |value, _| sketch.op(&[value, live[dice.below(live.len())]]));
        sketch.repeat(value, header, &[]);
    }
    finish(sketch, &live)
}
