//! Damaged allocations: the checker against a plain interpreter.

#![no_main]

use regsplit_testgen::Dice;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    regsplit_fuzz::ALLOCATOR.with_borrow_mut(|allocator| {
        regsplit_properties::damaged_allocation(allocator, &mut Dice::from_bytes(bytes));
    });
});
