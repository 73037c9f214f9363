//! The allocator on generated input. `REGSPLIT_CASES` and `REGSPLIT_SEED` change the run.

use regsplit_greedy::Allocator;
use regsplit_properties::{
    allocation, for_each_seed, large_allocation, parallel_moves, split_scripts,
};
use regsplit_split::SplitEditor;

#[test]
fn functions_are_allocated_correctly_or_refused_by_name() {
    let mut allocator = Allocator::new();
    for_each_seed(4000, |dice| allocation(&mut allocator, dice));
}

#[test]
fn large_functions_are_allocated_correctly() {
    let mut allocator = Allocator::new();
    for_each_seed(4000, |dice| {
        if dice.chance(1) {
            large_allocation(&mut allocator, dice);
        }
    });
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
