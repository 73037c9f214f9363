//! Every solvable function is allocated correctly, and every other refused by name.

use std::panic::{AssertUnwindSafe, catch_unwind};

use regsplit_check::check;
use regsplit_greedy::{AllocError, Allocator, Effort, Options};
use regsplit_machine_ir::text::print_function;
use regsplit_machine_ir::{Function, Inst, Place};
use regsplit_reduce::{Failure, reduce};
use regsplit_testgen::{Dice, Sample, Synthetic};

use crate::witness::Witness;

/// Allocates a random function at both efforts, with an allocator that has seen others before.
pub fn allocation(allocator: &mut Allocator, dice: &mut Dice) {
    let (compares, splits_regions) = (dice.chance(10), !dice.chance(10));
    let Sample { function, unsolvable, .. } =
        if dice.chance(25) { Sample::with_safepoints(dice) } else { Sample::generate(dice) };
    let budget_percent = if dice.chance(15) { 0 } else { 100 };
    for effort in [Effort::Full, Effort::Low] {
        let mut options = Options::default();
        (options.effort, options.region_splitting) = (effort, splits_regions);
        (options.record, options.budget_percent) = (compares, budget_percent);
        expect_outcome(allocator, &function, &options, unsolvable);
        if compares {
            let _witness = Witness::Function(&function);
            let reused = allocator.allocate(&function, &options).cloned();
            options.record = false;
            let fresh = Allocator::new().allocate(&function, &options).cloned();
            assert!(fresh == reused, "the result depends on earlier functions or on recording");
        }
    }
}

/// Allocates a random function with exclusive loads and stores. Says whether what is used between
/// them fitted in the registers.
pub fn exclusive_allocation(allocator: &mut Allocator, dice: &mut Dice) -> bool {
    let Sample { function, unsolvable, .. } = Sample::with_exclusives(dice);
    let mut options = Options::default();
    options.effort = dice.one_of([Effort::Full, Effort::Full, Effort::Low]);
    options.budget_percent = dice.one_of([100, 100, 0]);
    let outcome = allocator.allocate(&function, &options);
    let fits = unsolvable.is_none() && !matches!(outcome, Err(AllocError::ExclusiveSpill { .. }));
    if fits {
        expect_outcome(allocator, &function, &options, None);
    }
    fits
}

/// Allocates a function that looks like compiled code, with budgets that may run out on the way.
/// Says whether one did.
pub fn large_allocation(allocator: &mut Allocator, dice: &mut Dice) -> bool {
    let description = Synthetic {
        insts: dice.one_of([300, 1000, 3000]),
        pressure: dice.one_of([8, 25, 40, 200]),
        loop_depth: dice.within(0..=5),
        call_percent: dice.one_of([0, 3, 30]),
        seed: dice.below(1 << 16) as u64,
    };
    let mut options = Options::default();
    options.budget_percent = dice.one_of([0, 1, 5, 100]);
    expect_outcome(allocator, &description.build(), &options, None);
    allocator.stats().iter().any(|(name, count)| name.starts_with("exhausted-") && count > 0)
}

/// Asserts that `function` gets a correct allocation, or an error at the `unsolvable` instruction.
pub(crate) fn expect_outcome(
    allocator: &mut Allocator,
    function: &Function,
    options: &Options,
    unsolvable: Option<Inst>,
) {
    let run = AssertUnwindSafe(|| match (allocator.allocate(function, options), unsolvable) {
        (Ok(allocation), None) => check(function, allocation).map_err(|error| error.to_string()),
        (Ok(_), Some(inst)) => Err(format!("{inst} is unsolvable, but was allocated")),
        (Err(error), Some(inst)) if error.place() == Place::Inst(inst) => Ok(()),
        (Err(error), _) => Err(format!("refused: {error}")),
    });
    let outcome = catch_unwind(run).unwrap_or_else(|_| Err("a panic".into()));
    if let Err(problem) = outcome {
        let failure = Failure::of(function, options).filter(|_| unsolvable.is_none());
        let small = failure.map(|failure| reduce(function, |f| failure.recurs(f, options)));
        let shown = small.as_ref().unwrap_or(function);
        let problem =
            small.as_ref().and_then(|f| Failure::of(f, options)).map_or(problem, |f| f.to_string());
        panic!("with {options:?}: {problem}\n{}", print_function(shown, None));
    }
}
