//! Each kind of value whose liveness is hard to find, thousands of times over, and live through
//! thousands of blocks. A walk over the blocks for each value takes quadratic time on all of them.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::GPR64;
use regsplit_machine_ir::{
    Block, Extent, Footprint, Function, MemoryEffect, Operand, Remat, RematCost, Value,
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

/// Defines `before` values, opens `depth` loops that define `each` more, and reads all of them in
/// the innermost.
fn nest(before: usize, depth: usize, each: usize) -> Function {
    let (mut sketch, condition) = start();
    let (mut values, headers) = (sketch.ints(before), Vec::from_iter((1..=depth).map(Block::new)));
    for &header in &headers {
        sketch.jump(header, &[]);
        values.extend(sketch.ints(each));
    }
    sketch.read_each(&values);
    headers.iter().rev().for_each(|&header| sketch.repeat(condition, header, &[]));
    finish(sketch, &[])
}

/// As many values as there are loops in a nest are defined before it, and read in the innermost.
pub(super) fn values_through_a_deep_nest(insts: usize) -> Function {
    nest(insts / 5, insts / 5, 0)
}

/// Each loop of a nest defines a value that the innermost reads.
pub(super) fn values_from_each_level_of_a_nest(insts: usize) -> Function {
    nest(0, insts / 5, 1)
}

/// Variables are assigned in a row of blocks. Each has a cold block at the end of the layout, which
/// jumps back to the block that `target` gives for the number of the next one.
fn past_cold_blocks(insts: usize, target: impl Fn(usize) -> usize) -> Function {
    let ((mut sketch, condition), mut dice) = (start(), Dice::from_seed(0));
    let variables = sketch.ints(insts / 8);
    let steps = 2 * variables.len();
    sketch.jump(Block::new(1), &[]);
    for step in 1..=steps {
        assign_any(&mut sketch, &mut dice, &variables);
        sketch.branch(condition, [step + 1, steps + 1 + step].map(Block::new));
    }
    sketch.read_each(&variables);
    sketch.ret(&[]);
    for step in 1..=steps {
        sketch.set_cold();
        sketch.jump(Block::new(target(step + 1)), &[]);
    }
    sketch.finish()
}

/// The cold blocks rejoin the row where they left it.
pub(super) fn variables_past_slow_paths(insts: usize) -> Function {
    past_cold_blocks(insts, |next| next)
}

/// The cold blocks all lead back to the start of the row.
pub(super) fn variables_past_many_latches(insts: usize) -> Function {
    past_cold_blocks(insts, |_| 1)
}

/// Loads of `read` may be rematerialised after a row of diamonds. The stores in those take turns
/// among `written`, and miss it. The address of each access is its operand 1.
fn loads_across_stores(insts: usize, read: Footprint, written: &[Footprint]) -> Function {
    let (mut sketch, pointer) = start();
    let (mut loaded, mut written) = (Vec::new(), written.iter().cycle());
    for _ in 0..insts / 6 {
        let load = sketch.next_inst();
        sketch.add_remat(Remat::new(load, RematCost::Load));
        loaded.push(sketch.op(&[pointer]));
        sketch.set_memory_effect(MemoryEffect::Read { footprint: read, may_fault: false });
    }
    diamonds(&mut sketch, pointer, loaded.len(), |sketch| {
        sketch.read(&[pointer, pointer]);
        sketch.set_memory_effect(MemoryEffect::Write(*written.next().expect("it is a cycle")));
    });
    sketch.read_each(&loaded);
    finish(sketch, &[pointer])
}

fn in_region(region: u32) -> Footprint {
    Footprint { region: Some(region), ..Footprint::default() }
}

/// The stores go to another alias region.
pub(super) fn repeatable_loads_across_stores(insts: usize) -> Function {
    loads_across_stores(insts, in_region(0), &[in_region(1)])
}

/// They alternate between two others.
pub(super) fn repeatable_loads_across_regions(insts: usize) -> Function {
    loads_across_stores(insts, in_region(0), &[1, 2].map(in_region))
}

/// They go to the words on both sides of the one that is loaded.
pub(super) fn repeatable_loads_across_offsets(insts: usize) -> Function {
    let word = |offset| {
        let extent = Some(Extent { base: Some(1), offset, bytes: 8 });
        Footprint { extent, ..Footprint::default() }
    };
    loads_across_stores(insts, word(0), &[-8, 8].map(word))
}
