//! Generated programs, run before and after allocation.

#![no_main]

use regsplit_properties::{machine_programs, safepoint_programs, toy_programs};
use regsplit_testgen::Dice;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut dice = Dice::from_bytes(bytes);
    if dice.chance(20) {
        return safepoint_programs(&mut dice);
    }
    if dice.chance(30) { toy_programs(&mut dice) } else { machine_programs(&mut dice) };
});
