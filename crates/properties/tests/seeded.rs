//! A quick run of each fuzz target's property. `REGSPLIT_CASES` and `REGSPLIT_SEED` change the run.

use regsplit_machine_ir::text::print_function;
use regsplit_properties::{for_each_seed, mir_text, mutate, rir_text, split_scripts};
use regsplit_split::SplitEditor;
use regsplit_testgen::Sample;

const RIR: [&str; 2] = [
    include_str!("../../machine-ir/tests/rir/tour.rir"),
    include_str!("../../machine-ir/tests/rir/allocated.rir"),
];
const MIR: &str = include_str!("../samples/features.mir");

#[test]
fn random_split_scripts_keep_every_value() {
    let mut editor = SplitEditor::default();
    for_each_seed(400, |dice| split_scripts(&mut editor, dice));
}

#[test]
fn generated_functions_read_back_and_survive_mutation() {
    for_each_seed(150, |dice| {
        let text = print_function(&Sample::generate(dice).function, None);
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
