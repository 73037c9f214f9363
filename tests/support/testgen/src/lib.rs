//! Functions for testing, fuzzing and benchmarking a register allocator.
//!
//! A [`Sample`] is random and nasty, a [`Synthetic`] looks like compiled code, a [`Shape`] is made
//! to find superlinear behaviour, and a [`Sketch`] helps to write a function by hand.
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
mod shapes;
mod sketch;
mod synthetic;

pub use dice::{Dice, seeds};
pub use random::Sample;
pub use shapes::{Exit, Shape, many_exits};
pub use sketch::Sketch;
pub use synthetic::Synthetic;
