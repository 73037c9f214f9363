//! Random split scripts, against liveness computed from scratch.

#![no_main]

use regsplit_split::SplitEditor;
use regsplit_testgen::Dice;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    regsplit_properties::split_scripts(&mut SplitEditor::default(), &mut Dice::from_bytes(bytes));
});
