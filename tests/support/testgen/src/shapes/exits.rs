//! Many edges into one block that takes more parameters than there are registers.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::{GPR64, x};
use regsplit_machine_ir::{Block, Clobbers, Function, Operand, RegSet, Value};

use super::ends::{HIGH_PRESSURE, finish};
use crate::{Dice, Sketch};

/// How a step leaves for the common block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Its branch passes the arguments.
    Branch,
    /// Through a block on the edge, which follows the step in the layout.
    EdgeBlock,
    /// Through a cold block on the edge. All of those come last.
    ColdEdgeBlock,
    /// The step is a call, and the block on the edge its handler. No register survives it.
    Exception,
}

/// Each of `steps` steps changes one of `variables` variables, and may leave for a block that takes
/// them all as parameters. No edge needs a copy.
pub fn many_exits(exit: Exit, variables: usize, steps: usize) -> Function {
    let mut sketch = Sketch::new();
    let live = sketch.ints(variables);
    add_steps(sketch, exit, live, steps)
}

fn add_steps(mut sketch: Sketch, exit: Exit, mut live: Vec<Value>, steps: usize) -> Function {
    let out = Block::new(if exit == Exit::Branch { steps + 1 } else { 2 * steps + 1 });
    let (mut dice, mut deferred, count) = (Dice::from_seed(1), Vec::new(), live.len());
    if exit == Exit::Exception {
        sketch.file.callee_saved = RegSet::EMPTY;
    }
    for step in 0..steps {
        let [a, b] = [(); 2].map(|()| live[dice.below(count)]);
        let changed = dice.below(count);
        if exit != Exit::Exception {
            live[changed] = sketch.op(&[a, b]);
        }
        let condition = live[dice.below(count)];
        match exit {
            Exit::Branch => {
                let next = sketch.ahead(1);
                sketch.read(&[condition]);
                sketch.add_edge(out, live.iter().copied());
                sketch.add_edge(next, []);
                sketch.end_block();
            }
            Exit::EdgeBlock => {
                sketch.fork(condition);
                sketch.jump(out, &live);
            }
            Exit::ColdEdgeBlock => {
                sketch.branch(condition, [Block::new(steps + 1 + step), sketch.ahead(1)]);
                deferred.push(live.clone());
            }
            Exit::Exception => {
                let (result, targets) = (sketch.new_value(GPR64), [1, 2].map(|n| sketch.ahead(n)));
                let all = Clobbers::new(sketch.file.allocatable, RegSet::EMPTY);
                let operands = [Operand::def(result).fixed(x(0)), Operand::read(a).fixed(x(0))];
                sketch.push_clobbering_inst(operands, all);
                targets.into_iter().for_each(|target| sketch.add_edge(target, []));
                sketch.end_block();
                sketch.jump(out, &live);
                live[changed] = result;
            }
        }
    }
    sketch.jump(out, &live);
    for args in deferred {
        sketch.set_cold();
        sketch.jump(out, &args);
    }
    let params = sketch.params(count);
    finish(sketch, &params)
}

pub(super) fn exits_by_branch(insts: usize) -> Function {
    many_exits(Exit::Branch, HIGH_PRESSURE, insts / 2)
}

pub(super) fn exits_by_edge_block(insts: usize) -> Function {
    many_exits(Exit::EdgeBlock, HIGH_PRESSURE, insts / 3)
}

pub(super) fn exits_by_cold_block(insts: usize) -> Function {
    many_exits(Exit::ColdEdgeBlock, HIGH_PRESSURE, insts / 3)
}

pub(super) fn exits_by_exception(insts: usize) -> Function {
    many_exits(Exit::Exception, HIGH_PRESSURE, insts / 2)
}

/// All variables start as one value, as the locals of WebAssembly do.
pub(super) fn exits_from_one_value(insts: usize) -> Function {
    let mut sketch = Sketch::new();
    let zero = sketch.op(&[]);
    add_steps(sketch, Exit::EdgeBlock, vec![zero; HIGH_PRESSURE], insts / 3)
}

/// The locals of a large WebAssembly function.
const MANY_LOCALS: usize = 300;
/// With hundreds of locals, a step counts as this many instructions, for the sake of its arguments.
const STEP_WEIGHT: usize = 30;

pub(super) fn exits_with_many_locals(insts: usize) -> Function {
    many_exits(Exit::EdgeBlock, MANY_LOCALS, insts / STEP_WEIGHT)
}

pub(super) fn cold_exits_with_many_locals(insts: usize) -> Function {
    many_exits(Exit::ColdEdgeBlock, MANY_LOCALS, insts / STEP_WEIGHT)
}

pub(super) fn catches_with_many_locals(insts: usize) -> Function {
    many_exits(Exit::Exception, MANY_LOCALS, insts / STEP_WEIGHT)
}

/// The locals grow in number along with the exits.
pub(super) fn exits_with_ever_more_locals(insts: usize) -> Function {
    many_exits(Exit::EdgeBlock, 2 * insts.isqrt() + 1, 5 * insts.isqrt())
}
