//! Each kind of value whose liveness is hard to find, thousands of times over, and live through
//! thousands of blocks. A walk over the blocks for each value takes quadratic time on all of them.

use regsplit_machine_ir::aarch64::GPR64;
use regsplit_machine_ir::{
    Footprint, Function, MemoryEffect, Operand, Remat, RematCost, Storage, Value,
};

use super::ends::{finish, start};
use crate::{Dice, Sketch};

/// Adds `count` diamonds, and has `fill` write one arm of each.
fn diamonds(
    sketch: &mut Sketch,
    condition: Value,
    count: usize,
    mut fill: impl FnMut(&mut Sketch),
) {
    for _ in 0..count {
        let join = sketch.ahead(3);
        sketch.fork(condition);
        fill(sketch);
        sketch.jump(join, &[]);
        sketch.jump(join, &[]);
    }
}

/// Adds `count` branches around a return. What is read later is dead in every other block.
fn early_returns(sketch: &mut Sketch, condition: Value, count: usize) {
    for _ in 0..count {
        sketch.fork(condition);
        sketch.ret(&[condition]);
    }
}

/// Assigns one of `variables` from another.
fn assign_any(sketch: &mut Sketch, dice: &mut Dice, variables: &[Value]) {
    let [to, from] = [(); 2].map(|()| variables[dice.below(variables.len())]);
    sketch.push_inst([Operand::def(to), Operand::read(from)]);
}

/// Variables are assigned three times on average, and there are six blocks for each.
pub(super) fn variables_across_blocks(insts: usize) -> Function {
    let ((mut sketch, condition), mut dice) = (start(), Dice::from_seed(0));
    let variables = sketch.ints(insts / 10);
    let assign = |sketch: &mut Sketch| assign_any(sketch, &mut dice, &variables);
    diamonds(&mut sketch, condition, 2 * variables.len(), assign);
    finish(sketch, &variables)
}

/// The same in a loop, whose header needs a phi for each variable.
pub(super) fn variables_around_a_loop(insts: usize) -> Function {
    let ((mut sketch, condition), mut dice) = (start(), Dice::from_seed(0));
    let (variables, header) = (sketch.ints(insts / 10), sketch.ahead(1));
    sketch.jump(header, &[]);
    let assign = |sketch: &mut Sketch| assign_any(sketch, &mut dice, &variables);
    diamonds(&mut sketch, condition, 2 * variables.len(), assign);
    sketch.repeat(condition, header, &[]);
    finish(sketch, &variables)
}

/// Variables are modified between early returns.
pub(super) fn variables_across_returns(insts: usize) -> Function {
    let ((mut sketch, condition), mut dice) = (start(), Dice::from_seed(0));
    let variables = sketch.ints(insts / 8);
    for _ in 0..2 * variables.len() {
        sketch.push_inst([Operand::modify(variables[dice.below(variables.len())])]);
        early_returns(&mut sketch, condition, 1);
    }
    finish(sketch, &variables)
}

/// The parameters of one join live across as many early returns.
pub(super) fn parameters_across_returns(insts: usize) -> Function {
    let ((mut sketch, condition), count) = (start(), insts / 5);
    let join = sketch.ahead(3);
    sketch.fork(condition);
    for _ in 0..2 {
        let args = sketch.ints(count);
        sketch.jump(join, &args);
    }
    let params = sketch.params(count);
    early_returns(&mut sketch, condition, count);
    finish(sketch, &params)
}

/// Each branch around an early return has a result, which is read at the end.
pub(super) fn terminator_results_across_returns(insts: usize) -> Function {
    let (mut sketch, condition) = start();
    let results: Vec<_> = (0..insts / 3).map(|_| sketch.new_value(GPR64)).collect();
    for &result in &results {
        let targets = [1, 2].map(|distance| sketch.ahead(distance));
        sketch.push_inst([Operand::def(result), Operand::read(condition)]);
        targets.into_iter().for_each(|target| sketch.add_edge(target, []));
        sketch.end_block();
        sketch.ret(&[condition]);
    }
    finish(sketch, &results)
}

/// An edge from before the definitions enters the layout between them and their reads.
pub(super) fn values_around_a_side_entry(insts: usize) -> Function {
    let ((mut sketch, condition), count) = (start(), insts / 4);
    let targets = [1, 2 * count + 2].map(|distance| sketch.ahead(distance));
    sketch.branch(condition, targets);
    let values = sketch.ints(count);
    early_returns(&mut sketch, condition, count);
    let last = sketch.ahead(2);
    sketch.jump(last, &[]);
    sketch.ret(&[condition]);
    finish(sketch, &values)
}

/// Loads may be rematerialised after a row of diamonds, which store to another alias region.
pub(super) fn repeatable_loads_across_stores(insts: usize) -> Function {
    let (mut sketch, pointer) = start();
    let region =
        |region| Footprint { storage: Storage::Unknown, region: Some(region), extent: None };
    let mut loaded = Vec::new();
    for _ in 0..insts / 6 {
        let load = sketch.next_inst();
        sketch.add_remat(Remat::new(load, RematCost::Load));
        loaded.push(sketch.op(&[pointer]));
        sketch.set_memory_effect(MemoryEffect::Read { footprint: region(0), may_fault: false });
    }
    diamonds(&mut sketch, pointer, loaded.len(), |sketch| {
        sketch.read(&[pointer]);
        sketch.set_memory_effect(MemoryEffect::Write(region(1)));
    });
    sketch.read_each(&loaded);
    finish(sketch, &[pointer])
}
