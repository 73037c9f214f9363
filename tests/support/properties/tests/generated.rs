//! The allocator on generated input. `REGSPLIT_CASES` and `REGSPLIT_SEED` change the run.

use regsplit_greedy::Allocator;
use regsplit_properties::{
    allocation, exclusive_allocation, for_each_seed, large_allocation, parallel_moves,
    split_scripts,
};
use regsplit_split::SplitEditor;

#[test]
fn functions_are_allocated_correctly_or_refused_by_name() {
    let mut allocator = Allocator::new();
    for_each_seed(4000, |dice| allocation(&mut allocator, dice));
}

#[test]
fn large_functions_are_allocated_correctly_also_when_a_budget_runs_out() {
    let (mut allocator, mut cases, mut exhausted) = (Allocator::new(), 0, 0);
    for_each_seed(4000, |dice| {
        if dice.chance(1) {
            cases += 1;
            exhausted += usize::from(large_allocation(&mut allocator, dice));
        }
    });
    assert!(exhausted >= cases / 4, "only {exhausted} of {cases} functions spent a budget");
}

#[test]
fn only_moves_go_between_exclusive_loads_and_stores() {
    let (mut allocator, mut cases, mut allocated) = (Allocator::new(), 0, 0);
    for_each_seed(4000, |dice| {
        cases += 1;
        allocated += usize::from(exclusive_allocation(&mut allocator, dice));
    });
    assert!(allocated >= cases / 3, "only {allocated} of {cases} functions were allocated");
}

#[test]
fn parallel_moves_are_put_in_a_correct_order() {
    let mut allocator = Allocator::new();
    for_each_seed(4000, |dice| parallel_moves(&mut allocator, dice));
}

#[test]
fn random_split_scripts_keep_every_value() {
    let mut editor = SplitEditor::default();
    for_each_seed(1000, |dice| split_scripts(&mut editor, dice));
}
