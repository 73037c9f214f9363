//! A quick run of the `programs` fuzz target. `REGSPLIT_CASES` and `REGSPLIT_SEED` change the run.

use regsplit_properties::{for_each_seed, machine_programs, safepoint_programs, toy_programs};
use regsplit_testgen::Dice;

fn assert_most_are_compared(count: u64, property: fn(&mut Dice) -> bool) {
    let mut outcomes = [0; 2];
    for_each_seed(count, |dice| outcomes[usize::from(property(dice))] += 1);
    let [skipped, compared] = outcomes;
    assert!(10 * skipped <= compared + 10, "{skipped} programs ran too long, {compared} did not");
}

#[test]
fn machine_code_leaves_the_memory_that_unallocated_ir_leaves() {
    assert_most_are_compared(400, machine_programs);
}

#[test]
fn toy_programs_return_what_their_source_means() {
    assert_most_are_compared(400, toy_programs);
}

#[test]
fn state_tables_and_stack_maps_hold_while_every_object_moves() {
    for_each_seed(400, safepoint_programs);
}
