//! Parallel moves among registers, slots and fixed places on the stack.

#![no_main]

use regsplit_testgen::Dice;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    regsplit_fuzz::ALLOCATOR.with_borrow_mut(|allocator| {
        regsplit_properties::parallel_moves(allocator, &mut Dice::from_bytes(bytes));
    });
});
