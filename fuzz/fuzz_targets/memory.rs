//! Programs with overlapping arrays, with and without the memory passes; and edits of MemorySSA.
//!
//! Now and then it prints how often each transformation has fired.

#![no_main]

use std::collections::BTreeMap;
use std::sync::Mutex;

use regsplit_testgen::Dice;

/// How many programs lie between two reports.
const REPORT_EVERY: u64 = 2000;

static COUNTERS: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut dice = Dice::from_bytes(bytes);
    if dice.chance(20) {
        return regsplit_properties::memory_ssa_edits(&mut dice);
    }
    if dice.chance(25) {
        let outcome = regsplit_properties::accesses_as_written(&mut Default::default(), &mut dice);
        outcome.unwrap_or_else(|difference| panic!("{difference}"));
        return;
    }
    let mut counters = COUNTERS.lock().unwrap();
    regsplit_fuzz::ALLOCATOR.with_borrow_mut(|allocator| {
        regsplit_properties::memory_passes(allocator, &mut dice, &mut counters);
    });
    *counters.entry("programs").or_default() += 1;
    if counters["programs"].is_multiple_of(REPORT_EVERY) {
        eprintln!("fired: {counters:?}");
    }
});
