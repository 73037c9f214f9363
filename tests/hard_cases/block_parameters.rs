//! Block parameters that live in memory, and what spent budgets do to them.

use regsplit_greedy::{Allocator, Effort, Options, Stats};
use regsplit_machine_ir::{Bank, ClassInfo, DebugValue, Function, InstRange, RegMask, aarch64};

use regsplit_testgen::{Exit, Shape, Sketch, many_exits};

use crate::outcome::allocate;

fn stats(function: &Function, change: impl FnOnce(&mut Options)) -> Stats {
    let (mut allocator, mut options) = (Allocator::new(), Options::default());
    change(&mut options);
    regsplit_check::check(function, allocator.allocate(function, &options).unwrap()).unwrap();
    allocator.stats().clone()
}

#[test]
fn many_exits_cost_their_variables_plus_their_exits() {
    for exit in [Exit::Branch, Exit::EdgeBlock, Exit::ColdEdgeBlock, Exit::Exception] {
        for (variables, exits) in [(100, 1000), (400, 1000), (1000, 100), (35, 5000)] {
            let function = many_exits(exit, variables, exits);
            for effort in [Effort::Full, Effort::Low] {
                let stats = stats(&function, |options| options.effort = effort);
                let traffic = (stats.spills + stats.reloads) as usize;
                let case = format!("{exit:?}, {variables}, {exits}, {effort:?}: {stats:?}");
                assert!(traffic <= 10 * (variables + exits), "{case}");
            }
        }
    }
}

#[test]
fn a_parallel_move_between_slots_borrows_a_register_once() {
    const VALUES: usize = 40;
    let mut sketch = Sketch::with_regs(4);
    let (initial, header) = (sketch.ints(VALUES), sketch.ahead(1));
    sketch.jump(header, &initial);
    let mut params = sketch.params(VALUES);
    sketch.read_each(&params);
    params.rotate_left(1);
    let latch = sketch.ahead(1);
    sketch.repeat(params[0], header, &params);
    sketch.ret(&[]);
    assert!(sketch.file.scratch[aarch64::x(0).bank()].is_empty());
    // One store for each value, and a few for the borrowed register and to open the cycle.
    let spills = allocate(sketch).inserted_in(|block| block == latch).spills;
    assert!((VALUES - 4..=VALUES + 4).contains(&spills), "{spills}");
}

#[test]
fn every_budget_counts_its_exhaustion() {
    let mut total = Stats::default();
    for shape in Shape::ALL {
        total += &stats(&shape.build(500), |options| options.budget_percent = 0);
    }
    let counts: Vec<_> = total.iter().filter(|count| count.0.starts_with("exhausted-")).collect();
    assert_eq!(counts.len(), 9);
    assert!(counts.iter().all(|count| count.1 > 0), "{counts:?}");
}

#[test]
fn ordinary_code_exhausts_no_budget() {
    let stats = stats(&Shape::named("ordinary").unwrap().build(10_000), |_| {});
    assert!(
        stats.iter().all(|(name, count)| !name.starts_with("exhausted-") || count == 0),
        "{stats:?}"
    );
}

/// The worst that a spent budget can lead to is a load or a store for each operand and argument.
#[test]
fn without_any_budget_inserted_code_stays_in_proportion_to_the_function() {
    for shape in Shape::ALL {
        let function = shape.build(3000);
        let stats = stats(&function, |options| options.budget_percent = 0);
        let inserted = (stats.moves + stats.spills + stats.reloads + stats.remats) as usize;
        let lanes = function.reg_file().classes.iter().map(|class| class.lanes).max().unwrap();
        let limit =
            function.size() * if shape.name().contains("tuples") { lanes.into() } else { 2 };
        assert!(
            inserted <= limit,
            "{}: {inserted} for a size of {}",
            shape.name(),
            function.size()
        );
    }
}

#[test]
fn copies_that_are_not_coalesced_share_a_spill_slot() {
    // Arguments and parameters have no register in common, and none survives a call.
    let mut sketch = Sketch::new();
    let classes =
        [("low", RegMask::range(0, 7)), ("high", RegMask::range(8, 15))].map(|(name, regs)| {
            sketch.file.add_class(ClassInfo::new(name, Bank::INT, 8, regs)).unwrap()
        });
    sketch.file.allocatable -= sketch.file.callee_saved;
    let mut values = sketch.ints(6);
    values.iter().for_each(|&value| sketch.set_class(value, classes[1]));
    for round in 0..5 {
        sketch.call(&[]);
        values.rotate_left(round);
        let join = sketch.ahead(3);
        sketch.branch(values[0], [sketch.ahead(1), sketch.ahead(2)]);
        (0..2).for_each(|_| sketch.jump(join, &values));
        values = sketch.params(values.len());
        values.iter().for_each(|&value| sketch.set_class(value, classes[round % 2]));
    }
    sketch.read_each(&values);
    sketch.ret(&[]);
    let stats = stats(&sketch.finish(), |options| options.region_splitting = false);
    assert_eq!((stats.coalesced, stats.slots), (0, 6));
    assert!(stats.spills <= 6 + 2 * 5, "{stats:?}");
}

#[test]
fn coarse_parameter_is_not_reported_in_its_slot_after_its_last_read() {
    let mut sketch = Sketch::new();
    sketch.file.allocatable -= sketch.file.callee_saved;
    let (first, header) = (sketch.op(&[]), sketch.ahead(1));
    sketch.jump(header, &[first]);
    let param = sketch.params(1)[0];
    sketch.fork(param);
    sketch.call(&[]);
    let next = sketch.op(&[param]);
    let dead = sketch.next_inst();
    sketch.call(&[]);
    sketch.jump(header, &[next]);
    sketch.ret(&[param]);
    let insts = InstRange::new(dead, sketch.next_inst());
    sketch.add_debug_value(DebugValue { value: param, insts, label: 0 });

    let (function, mut options) = (sketch.finish(), Options::default());
    options.budget_percent = 0;
    let allocation = Allocator::new().allocate(&function, &options).unwrap().clone();
    regsplit_check::check(&function, &allocation).unwrap();
    assert!(!allocation.debug_ranges.iter().any(|range| range.insts.contains(dead)));
}
