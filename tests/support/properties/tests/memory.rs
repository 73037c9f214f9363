//! The seeded twins of the fuzz target for the memory passes.

use std::collections::BTreeMap;

use regsplit_greedy::Allocator;
use regsplit_properties::{for_each_seed, memory_passes, memory_ssa_edits};

#[test]
fn edited_memory_ssa_equals_a_new_one_and_the_walker_agrees_with_brute_force() {
    for_each_seed(600, memory_ssa_edits);
}

#[test]
fn memory_passes_all_fire_and_keep_results_and_faults() {
    let (mut allocator, mut counters, mut cases) = (Allocator::new(), BTreeMap::new(), 0);
    for_each_seed(300, |dice| {
        memory_passes(&mut allocator, dice, &mut counters);
        cases += 1;
    });
    println!("{counters:#?}");
    assert!(cases < 300 || counters.values().all(|&count| count > 0));
}
