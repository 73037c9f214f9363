//! Functions that are large in one dimension. The scaling benchmark measures their time.

use regsplit_greedy::{Allocator, Event, Options};
use regsplit_machine_ir::aarch64::{GPR64, x};
use regsplit_machine_ir::{Constraint, Operand};
use regsplit_testgen::{Shape, Sketch};

use crate::outcome::{Inserted, allocate, allocate_function};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn call_with_300_operands_allocates() {
    let mut sketch = Sketch::new();
    let values = sketch.ints(300);
    let operands = values.iter().enumerate().map(|(position, &value)| match position {
        0..8 => Operand::read(value).fixed(x(position as u8)),
        8..20 => Operand::read(value),
        20..100 => Operand::read(value).with_constraint(Constraint::Stack),
        _ => Operand::read(value).with_constraint(Constraint::Any),
    });
    sketch.call_with(operands);
    sketch.read_each(&values);
    sketch.ret(&[]);
    let outcome = allocate(sketch);
    // At most ten registers survive the call. A value is stored once, and reloaded once for the
    // call if it must be in a register there, and once after it. A stack operand is a copy of its
    // own.
    let Inserted { spills, reloads, .. } = outcome.inserted();
    assert!((290..=380).contains(&spills) && (290..=400).contains(&reloads), "{spills}, {reloads}");
}

#[test]
fn weights_saturate_in_loops_nested_200_deep() {
    let mut sketch = Sketch::with_regs(8);
    let (idle, busy) = (sketch.ints(10), sketch.ints(4));
    let mut headers = Vec::new();
    for _ in 0..200 {
        let header = sketch.ahead(1);
        sketch.jump(header, &[]);
        headers.push(header);
    }
    sketch.read(&busy);
    headers.iter().rev().for_each(|&header| sketch.repeat(busy[0], header, &[]));
    sketch.read_each(&idle);
    sketch.ret(&[]);
    // Infinite or undefined weights would lose the difference between the two kinds of value.
    assert_eq!(allocate(sketch).inserted_in(|block| block == headers[199]), Inserted::NOTHING);
}

#[test]
fn edge_with_70_000_moves_allocates() {
    on_small_stack(|| {
        let outcome = allocate_function(Shape::named("wide_edge").unwrap().build(140_000));
        // The back edge stores each parameter once, apart from the few that have registers.
        let spills = outcome.inserted_in(|block| block.as_u32() > 0).spills;
        assert!((69_900..=70_010).contains(&spills), "{spills}");
    });
}

#[test]
fn over_two_to_the_21_values_allocate() {
    let mut sketch = Sketch::new();
    let [first] = sketch.arguments();
    let mut last = first;
    while last.as_u32() <= 1 << 21 {
        let results: [_; 16] = std::array::from_fn(|_| sketch.new_value(GPR64));
        sketch.push_inst(results.map(Operand::def).into_iter().chain([Operand::read(last)]));
        last = results[15];
    }
    sketch.ret(&[first, last]);
    assert_eq!(allocate(sketch).inserted().spills, 0);
}

#[test]
fn million_blocks_allocate_on_a_256_kib_stack() {
    on_small_stack(|| {
        // One loop around a row of blocks makes every tree as deep as the function is long. The
        // call splits a value that lives through them all.
        let mut sketch = Sketch::with_regs(3);
        let ([value], header) = (sketch.arguments(), sketch.ahead(1));
        for _ in 0..1_000_000 {
            let next = sketch.ahead(1);
            sketch.jump(next, &[]);
        }
        let again = sketch.call(&[value]);
        sketch.repeat(again, header, &[]);
        sketch.ret(&[value]);
        assert_eq!(allocate(sketch).inserted().spills, 1);
    });
}

#[test]
fn long_values_stop_passing_a_register_on_to_each_other() {
    let vacated_points = |insts| {
        let function = Shape::named("everything_live_at_once").unwrap().build(insts);
        let (mut allocator, mut options) = (Allocator::new(), Options::default());
        options.record = true;
        regsplit_check::check(&function, allocator.allocate(&function, &options).unwrap()).unwrap();
        let history = allocator.history();
        let victims = history.events().iter().filter_map(|event| match event {
            Event::Evicted { piece, .. } => Some(&history.pieces()[piece.as_u32() as usize]),
            _ => None,
        });
        let segments = victims.flat_map(|victim| &victim.segments);
        segments.map(|points| points.end.as_u32() - points.start.as_u32()).sum::<u32>()
    };
    assert!(vacated_points(12_000) < 3 * vacated_points(6000));
}

#[test]
fn every_blow_up_shape_allocates() {
    on_small_stack(|| {
        for shape in Shape::ALL {
            println!("{}", shape.name());
            allocate_function(shape.build(3000));
        }
    });
}
