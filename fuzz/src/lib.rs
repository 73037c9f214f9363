//! What several fuzz targets share.

use std::cell::RefCell;

use regsplit_greedy::Allocator;
use regsplit_testgen::Dice;

thread_local! {
    /// Serves input after input, so that state which leaks between functions shows.
    pub static ALLOCATOR: RefCell<Allocator> = RefCell::default();
}

/// Changes the text in the first `size` of `bytes`, by words or by bytes, and gives its new size.
pub fn mutate_text(bytes: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut dice = Dice::from_seed(seed.into());
    let Some(text) = str::from_utf8(&bytes[..size]).ok().filter(|_| dice.chance(50)) else {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, max_size);
    };
    let text = regsplit_properties::mutate(&mut dice, text);
    let size = text.len().min(max_size);
    bytes[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
}
