//! Shapes on which other allocators were reported to blow up.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::x;
use regsplit_machine_ir::{Block, Function, Operand, Value};

use super::ends::{HIGH_PRESSURE, finish, start};
use crate::{Dice, Sketch};

/// One value is passed in x0, then x1, then x0, through a long run of calls.
pub(super) fn alternating_arguments(insts: usize) -> Function {
    let (mut sketch, value) = start();
    for call in 0..insts {
        sketch.call_with([Operand::read(value).fixed(x(call as u8 % 2))]);
    }
    finish(sketch, &[])
}

/// One value is threaded through the parameter of every join.
pub(super) fn diamond_row(insts: usize) -> Function {
    let (mut sketch, mut value) = start();
    while sketch.inst_count() < insts {
        let join = sketch.ahead(3);
        sketch.fork(value);
        let changed = sketch.op(&[value]);
        sketch.jump(join, &[changed]);
        sketch.jump(join, &[value]);
        value = sketch.params(1)[0];
    }
    finish(sketch, &[value])
}

/// One block under high pressure, in which every instruction reads the same value.
pub(super) fn one_value_read_everywhere(insts: usize) -> Function {
    let (mut sketch, shared) = start();
    let mut live = sketch.ints(HIGH_PRESSURE);
    for step in 0..insts {
        live[step % HIGH_PRESSURE] = sketch.op(&[shared, live[step % HIGH_PRESSURE]]);
    }
    finish(sketch, &live)
}

/// 200 constants from the entry block are read in scattered blocks.
pub(super) fn scattered_constants(insts: usize) -> Function {
    let (mut sketch, condition) = start();
    let constants: Vec<_> = (0..200).map(|_| sketch.constant()).collect();
    let mut dice = Dice::from_seed(0);
    while sketch.inst_count() < insts {
        let join = sketch.ahead(3);
        sketch.fork(condition);
        for _ in 0..2 {
            let value = (0..4).fold(condition, |value, _| sketch.op(&[value]));
            sketch.read(&[value, constants[dice.below(constants.len())]]);
            sketch.jump(join, &[]);
        }
    }
    finish(sketch, &[])
}

const STATE_VALUES: usize = 10;

/// An interpreter of `insts` instructions has this many handlers, and as many instructions in each.
/// So the edges from every handler to every other grow in step with the function.
fn handler_count(insts: usize) -> usize {
    insts.isqrt().max(1)
}

fn handlers(first: usize, insts: usize) -> impl Iterator<Item = Block> + Clone {
    (first..first + handler_count(insts)).map(Block::new)
}

/// Updates the state, with a call in every fifth handler.
fn handler_body(sketch: &mut Sketch, state: &mut [Value], handler: usize, insts: usize) {
    for step in 0..insts / handler_count(insts) {
        let target = (handler + step) % STATE_VALUES;
        let inputs = [state[target], state[(handler + 3 * step + 1) % STATE_VALUES]];
        let is_call = handler.is_multiple_of(5) && step % 32 == 1;
        state[target] = if is_call { sketch.call(&inputs) } else { sketch.op(&inputs) };
    }
}

/// Each handler ends in an indirect branch to all, which passes the state as arguments.
pub(super) fn interpreter(insts: usize) -> Function {
    let dispatch = |sketch: &mut Sketch, state: &[Value]| {
        sketch.read(&state[..1]);
        handlers(1, insts).for_each(|handler| sketch.add_edge(handler, state.iter().copied()));
        sketch.end_block();
    };
    let mut sketch = Sketch::new();
    let state = sketch.ints(STATE_VALUES);
    dispatch(&mut sketch, &state);
    for handler in 0..handler_count(insts) {
        let mut state = sketch.params(STATE_VALUES);
        handler_body(&mut sketch, &mut state, handler, insts);
        dispatch(&mut sketch, &state);
    }
    sketch.finish()
}

/// The same as LLVM gives it: the state is in values that every handler redefines.
pub(super) fn interpreter_without_ssa(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let variables = sketch.ints(STATE_VALUES);
    sketch.branch(variables[0], handlers(1, insts));
    for handler in 0..handler_count(insts) {
        let mut state = variables.clone();
        handler_body(&mut sketch, &mut state, handler, insts);
        for (&variable, &value) in variables.iter().zip(&state) {
            sketch.push_inst([Operand::def(variable), Operand::read(value)]);
        }
        sketch.branch(variables[0], handlers(1, insts));
    }
    sketch.finish()
}

/// The same as Cranelift gives it: every handler jumps back to one indirect branch.
pub(super) fn interpreter_with_one_dispatch(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (initial, dispatch) = (sketch.ints(STATE_VALUES), sketch.ahead(1));
    sketch.jump(dispatch, &initial);
    let params = sketch.params(STATE_VALUES);
    sketch.branch(params[0], handlers(2, insts));
    for handler in 0..handler_count(insts) {
        let mut state = params.clone();
        handler_body(&mut sketch, &mut state, handler, insts);
        sketch.jump(dispatch, &state);
    }
    sketch.finish()
}

/// A copy of an argument is read by calls that clobber it, so each piece invites the same split.
pub(super) fn argument_read_by_calls(insts: usize) -> Function {
    let (mut sketch, argument) = start();
    let value = sketch.copy(argument);
    // No register survives a call.
    sketch.file.allocatable -= sketch.file.callee_saved;
    while sketch.inst_count() < insts {
        sketch.call(&[value]);
        sketch.read(&[value]);
        if sketch.inst_count().is_multiple_of(4) {
            let next = sketch.ahead(1);
            sketch.jump(next, &[]);
        }
    }
    finish(sketch, &[])
}
