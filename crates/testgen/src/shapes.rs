//! Functions on which an allocator's time or memory may grow faster than their size.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::{FPR128, GPR64, QQQ, x};
use regsplit_machine_ir::{
    Block, Constraint, DebugValue, Function, Inst, InstRange, Operand, Value,
};

use crate::{Dice, Sketch, Synthetic};

/// A family of AArch64 functions that differ only in size.
///
/// ```
/// let shape = regsplit_testgen::Shape::named("diamond_row").unwrap();
/// assert!(shape.build(10_000).inst_count() >= 10_000);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    name: &'static str,
    build: fn(usize) -> Function,
}

macro_rules! shapes {
    ($($build:ident),* $(,)?) => { &[$(Shape { name: stringify!($build), build: $build }),*] };
}

impl Shape {
    /// Every shape.
    pub const ALL: &[Self] = shapes![
        alternating_arguments,
        diamond_row,
        one_value_read_everywhere,
        scattered_constants,
        interpreter,
        interpreter_without_ssa,
        interpreter_with_one_dispatch,
        argument_read_by_calls,
        ordinary,
        everything_live_at_once,
        sliding_window,
        values_across_calls,
        values_across_diamonds,
        deep_loop_nest,
        wide_switch,
        wide_edge,
        copies_of_one_value,
        chain_of_ties,
        one_variable_redefined,
        irreducible_ladder,
        reversed_layout,
        crowded_tuples,
        debug_values,
    ];

    /// The shape called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|shape| shape.name == name)
    }

    /// The shape's name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The function with about `insts` instructions.
    pub fn build(self, insts: usize) -> Function {
        (self.build)(insts)
    }
}

/// More integers than there are registers.
const HIGH_PRESSURE: usize = 40;

fn start() -> (Sketch, Value) {
    let mut sketch = Sketch::new();
    let [argument] = sketch.arguments();
    (sketch, argument)
}

fn finish(mut sketch: Sketch, live: &[Value]) -> Function {
    sketch.read_each(live);
    sketch.ret(&[]);
    sketch.finish()
}

/// One value is passed in x0, then x1, then x0, through a long run of calls.
fn alternating_arguments(insts: usize) -> Function {
    let (mut sketch, value) = start();
    for call in 0..insts {
        sketch.call_with([Operand::read(value).fixed(x(call as u8 % 2))]);
    }
    finish(sketch, &[])
}

/// One value is threaded through the parameter of every join.
fn diamond_row(insts: usize) -> Function {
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
fn one_value_read_everywhere(insts: usize) -> Function {
    let (mut sketch, shared) = start();
    let mut live = sketch.ints(HIGH_PRESSURE);
    for step in 0..insts {
        live[step % HIGH_PRESSURE] = sketch.op(&[shared, live[step % HIGH_PRESSURE]]);
    }
    finish(sketch, &live)
}

/// 200 constants from the entry block are read in scattered blocks.
fn scattered_constants(insts: usize) -> Function {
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

const HANDLERS: usize = 256;
const STATE_VALUES: usize = 10;

fn handlers(first: usize) -> impl Iterator<Item = Block> + Clone {
    (first..first + HANDLERS).map(Block::new)
}

/// Updates the state, with a call in every fifth handler.
fn handler_body(sketch: &mut Sketch, state: &mut [Value], handler: usize, insts: usize) {
    for step in 0..insts / HANDLERS {
        let target = (handler + step) % STATE_VALUES;
        let inputs = [state[target], state[(handler + 3 * step + 1) % STATE_VALUES]];
        let is_call = handler.is_multiple_of(5) && step % 32 == 1;
        state[target] = if is_call { sketch.call(&inputs) } else { sketch.op(&inputs) };
    }
}

/// Each handler ends in an indirect branch to all, which passes the state as arguments.
fn interpreter(insts: usize) -> Function {
    let dispatch = |sketch: &mut Sketch, state: &[Value]| {
        sketch.read(&state[..1]);
        handlers(1).for_each(|handler| sketch.add_edge(handler, state.iter().copied()));
        sketch.end_block();
    };
    let mut sketch = Sketch::new();
    let state = sketch.ints(STATE_VALUES);
    dispatch(&mut sketch, &state);
    for handler in 0..HANDLERS {
        let mut state = sketch.params(STATE_VALUES);
        handler_body(&mut sketch, &mut state, handler, insts);
        dispatch(&mut sketch, &state);
    }
    sketch.finish()
}

/// The same as LLVM gives it: the state is in values that every handler redefines.
fn interpreter_without_ssa(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let variables = sketch.ints(STATE_VALUES);
    sketch.branch(variables[0], handlers(1));
    for handler in 0..HANDLERS {
        let mut state = variables.clone();
        handler_body(&mut sketch, &mut state, handler, insts);
        for (&variable, &value) in variables.iter().zip(&state) {
            sketch.push_inst([Operand::def(variable), Operand::read(value)]);
        }
        sketch.branch(variables[0], handlers(1));
    }
    sketch.finish()
}

/// The same as Cranelift gives it: every handler jumps back to one indirect branch.
fn interpreter_with_one_dispatch(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (initial, dispatch) = (sketch.ints(STATE_VALUES), sketch.ahead(1));
    sketch.jump(dispatch, &initial);
    let params = sketch.params(STATE_VALUES);
    sketch.branch(params[0], handlers(2));
    for handler in 0..HANDLERS {
        let mut state = params.clone();
        handler_body(&mut sketch, &mut state, handler, insts);
        sketch.jump(dispatch, &state);
    }
    sketch.finish()
}

/// A copy of an argument is read by calls that clobber it, so each piece invites the same split.
fn argument_read_by_calls(insts: usize) -> Function {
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

/// Loops, diamonds and calls under high pressure.
fn ordinary(insts: usize) -> Function {
    Synthetic { insts, pressure: HIGH_PRESSURE, loop_depth: 3, ..Synthetic::default() }.build()
}

/// Half of the instructions define a value each, and the other half read them in the same order.
fn everything_live_at_once(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let values = sketch.ints(insts / 2);
    finish(sketch, &values)
}

/// Each value is read soon, and again a thousand instructions on, so that slots are reused.
fn sliding_window(insts: usize) -> Function {
    let (mut sketch, argument) = start();
    let mut values = vec![argument];
    for step in 0..insts {
        values.push(sketch.op(&[values[step], values[step.saturating_sub(1000)]]));
    }
    finish(sketch, &values[insts..])
}

/// More values than registers live through a long run of calls, and take turns as the argument.
fn values_across_calls(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let live = sketch.ints(HIGH_PRESSURE);
    for call in 0..insts {
        sketch.call(&[live[call % HIGH_PRESSURE]]);
    }
    finish(sketch, &live)
}

/// More values than registers live through a row of diamonds, which have a call on one side.
fn values_across_diamonds(insts: usize) -> Function {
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
fn deep_loop_nest(insts: usize) -> Function {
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
fn wide_switch(insts: usize) -> Function {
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
fn wide_edge(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let (initial, header) = (sketch.ints(insts / 2 + 1), sketch.ahead(1));
    sketch.jump(header, &initial);
    let mut params = sketch.params(initial.len());
    sketch.read_each(&params);
    params.rotate_left(1);
    sketch.repeat(params[0], header, &params);
    finish(sketch, &[])
}

/// Copies of copies of one value are all live at once.
fn copies_of_one_value(insts: usize) -> Function {
    let (mut sketch, argument) = start();
    let mut copies = vec![argument];
    for step in 0..insts / 2 {
        copies.push(sketch.copy(copies[step / 2]));
    }
    finish(sketch, &copies)
}

/// Each result is tied to the one before, and every fourth input is read again afterwards.
fn chain_of_ties(insts: usize) -> Function {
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

/// One value has a definition in every diamond, and calls on the other side.
fn one_variable_redefined(insts: usize) -> Function {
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
fn irreducible_ladder(insts: usize) -> Function {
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
fn reversed_layout(insts: usize) -> Function {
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

/// Triples and single vectors, more than fit, fragment the bank.
fn crowded_tuples(insts: usize) -> Function {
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
fn debug_values(insts: usize) -> Function {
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
