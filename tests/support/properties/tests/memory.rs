//! The seeded twins of the fuzz target for the memory passes.

use std::collections::BTreeMap;

use regsplit_greedy::Allocator;
use regsplit_jit::{CompileOptions, Compiler};
use regsplit_properties::{accesses_as_written, for_each_seed, memory_passes, memory_ssa_edits};
use regsplit_testgen::Dice;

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

#[test]
fn by_default_code_makes_the_accesses_that_are_written() {
    let (mut compiler, mut faults, mut cases) = (Compiler::default(), 0, 0);
    for_each_seed(300, |dice| {
        faults +=
            accesses_as_written(&mut compiler, dice).unwrap_or_else(|error| panic!("{error}"));
        cases += 1;
    });
    let marked = &compiler.stats().memory;
    println!("{faults} runs faulted; {marked:?}");
    assert!(cases < 300 || faults > 300 && marked.loads_hoisted > 0 && marked.load_remats > 0);
}

#[test]
fn with_the_memory_passes_it_does_not() {
    let mut options = CompileOptions::default();
    options.memory_opts = true;
    let mut compiler = Compiler::new(options);
    let mut differs =
        |&seed: &u64| accesses_as_written(&mut compiler, &mut Dice::from_seed(seed)).is_err();
    let differing = (0..40).filter(|seed| differs(seed)).count();
    println!("{differing} of 40 programs differ");
    assert!(differing > 10);
}
