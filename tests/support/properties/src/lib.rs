//! What must hold for any input. Each function here panics if it does not, and is both a seeded
//! test and the body of a fuzz target.
//!
//! ```
//! use regsplit_properties::{for_each_seed, split_scripts};
//! use regsplit_split::SplitEditor;
//!
//! let mut editor = SplitEditor::default();
//! for_each_seed(3, |dice| split_scripts(&mut editor, dice));
//! ```

#![forbid(unsafe_code)]

mod allocation;
mod damage;
mod execute;
#[cfg(feature = "full")]
mod hints;
#[cfg(feature = "full")]
mod memory;
mod moves;
mod mutate;
#[cfg(feature = "full")]
mod programs;
mod split;
#[cfg(feature = "full")]
mod text;
mod witness;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use allocation::{allocation, exclusive_allocation, large_allocation};
pub use damage::damaged_allocation;
#[cfg(feature = "full")]
pub use hints::{Behaviour, Surroundings, address_heavy, compile, hints_keep_behaviour, pointers};
#[cfg(feature = "full")]
pub use memory::{accesses_as_written, memory_passes, memory_ssa_edits};
pub use moves::parallel_moves;
pub use mutate::mutate;
#[cfg(feature = "full")]
pub use programs::{machine_programs, safepoint_programs, toy_programs};
use regsplit_testgen::{Dice, seeds};
pub use split::split_scripts;
#[cfg(feature = "full")]
pub use text::{mir_text, rir_text};

/// Runs `property` on each of the [`seeds`], of which there are `count` by default.
///
/// # Panics
/// If `property` does, with the seed in the message.
pub fn for_each_seed(count: u64, mut property: impl FnMut(&mut Dice)) {
    for seed in seeds(count) {
        if catch_unwind(AssertUnwindSafe(|| property(&mut Dice::from_seed(seed)))).is_err() {
            panic!("seed {seed} failed; replay it with REGSPLIT_SEED={seed} REGSPLIT_CASES=1");
        }
    }
}
