//! The parsers and the checker on damaged input. `REGSPLIT_CASES` and `REGSPLIT_SEED` change the run.

use regsplit_greedy::Allocator;
use regsplit_machine_ir::text::print_function;
use regsplit_properties::{damaged_allocation, for_each_seed, mir_text, mutate, rir_text};
use regsplit_testgen::Sample;

const RIR: [&str; 2] = [
    include_str!("../../../../crates/machine-ir/tests/rir/tour.rir"),
    include_str!("../../../../crates/machine-ir/tests/rir/allocated.rir"),
];
const MIR: &str = include_str!("../samples/features.mir");

#[test]
fn checker_accepts_a_damaged_allocation_only_if_it_still_runs() {
    let (mut allocator, mut faults) = (Allocator::new(), 0);
    for_each_seed(400, |dice| faults += damaged_allocation(&mut allocator, dice).len());
    assert!(faults > 0);
}

#[test]
fn generated_functions_read_back_and_survive_mutation() {
    for_each_seed(150, |dice| {
        let draw = if dice.chance(25) { Sample::with_safepoints } else { Sample::generate };
        let text = print_function(&draw(dice).function, None);
        assert!(rir_text(&text));
        rir_text(&mutate(dice, &text));
    });
}

#[test]
fn mutated_rir_is_read_or_refused_with_a_place() {
    assert!(RIR.into_iter().all(rir_text));
    for_each_seed(3000, |dice| {
        let sample = dice.one_of(RIR);
        rir_text(&mutate(dice, sample));
    });
}

#[test]
fn mutated_mir_is_read_or_refused_with_a_place() {
    assert!(mir_text(MIR));
    for_each_seed(1500, |dice| _ = mir_text(&mutate(dice, MIR)));
}
