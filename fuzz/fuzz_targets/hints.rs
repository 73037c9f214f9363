//! Address-heavy functions, run with and without their linker optimization hints.

#![no_main]

use regsplit_testgen::Dice;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    regsplit_properties::hints_keep_behaviour(&mut Dice::from_bytes(bytes));
});
