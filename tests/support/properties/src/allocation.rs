//! Every solvable function is allocated correctly, and every other refused by name.

use std::panic::{AssertUnwindSafe, catch_unwind};

use regsplit_check::check;
use regsplit_greedy::{Allocator, Effort, Options};
use regsplit_machine_ir::text::print_function;
use regsplit_machine_ir::{Function, Inst, Place};
use regsplit_reduce::{Failure, reduce};
use regsplit_testgen::{Dice, Sample, Synthetic};

use crate::witness::Witness;

/// Allocates a random function at both efforts, with an allocator that has seen others before.
pub fn allocation(allocator: &mut Allocator, dice: &mut Dice) {
    let (compares, splits_regions) = (dice.chance(10), !dice.chance(10));
    let Sample { function, unsolvable, .. } = Sample::generate(dice);
    let is_rough = dice.chance(15);
    for effort in [Effort::Full, Effort::Low] {
        let mut options = Options::default();
        (options.effort, options.region_splitting) = (effort, splits_regions);
        (options.record, options.rough_liveness) = (compares, is_rough);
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

/// Allocates a function that looks like compiled code, and is large enough to exhaust budgets.
pub fn large_allocation(allocator: &mut Allocator, dice: &mut Dice) {
    let description = Synthetic {
        insts: dice.one_of([300, 1000, 3000]),
        pressure: dice.one_of([8, 25, 40, 200]),
        loop_depth: dice.within(0..=5),
        call_percent: dice.one_of([0, 3, 30]),
        seed: dice.below(1 << 16) as u64,
    };
    expect_outcome(allocator, &description.build(), &Options::default(), None);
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
