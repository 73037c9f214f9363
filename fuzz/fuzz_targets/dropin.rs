//! The published regalloc2's functions through the drop-in, against Ion and both checkers.

#![no_main]

use regsplit_peer::dropin::{Algorithm, Ctx};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let algorithm = if choice & 3 == 0 { Algorithm::Fastalloc } else { Algorithm::Ion };
    let only_possible = choice & 12 != 0;
    let outcome = regsplit_generated::trial(bytes, only_possible, algorithm, &mut Ctx::default());
    outcome.transpose().unwrap();
});
