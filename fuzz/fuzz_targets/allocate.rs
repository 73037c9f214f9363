//! Random functions through one reused allocator, and then the checker.

#![no_main]

use regsplit_testgen::Dice;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    regsplit_fuzz::ALLOCATOR.with_borrow_mut(|allocator| {
        regsplit_properties::allocation(allocator, &mut Dice::from_bytes(bytes));
    });
});
