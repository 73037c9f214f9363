//! Functions for testing, fuzzing and benchmarking a register allocator.
//!
//! ```
//! use regsplit_testgen::{Dice, Sample};
//!
//! let sample = Sample::generate(&mut Dice::from_seed(7));
//! assert!(sample.function.inst_count() > 0);
//! assert_eq!(sample, Sample::generate(&mut Dice::from_seed(7)));
//! ```

#![forbid(unsafe_code)]

mod dice;
mod random;

pub use dice::{Dice, seeds};
pub use random::Sample;
