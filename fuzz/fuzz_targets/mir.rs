//! Any text, read as `.mir`.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|text: &str| {
    regsplit_properties::mir_text(text);
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    regsplit_fuzz::mutate_text(bytes, size, max_size, seed)
});
