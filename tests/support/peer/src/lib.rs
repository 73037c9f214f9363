//! Runs regsplit and the published regalloc2 on the same functions.
//!
//! Both crates are called `regalloc2`; here they are [`dropin`] and [`published`]. Their types
//! differ but serialise alike, and that is how a function or a result crosses over.
//!
//! ```
//! use regsplit_machine_ir::{FunctionBuilder, Operand, aarch64};
//! use regsplit_peer::{Case, Contender, Runner};
//!
//! let mut builder = FunctionBuilder::new();
//! let value = builder.new_value(aarch64::GPR64);
//! builder.push_inst([Operand::def(value).fixed(aarch64::x(0))]);
//! builder.push_inst([Operand::read(value).fixed(aarch64::x(1))]);
//! builder.end_block();
//! let case = Case::from_flat(&builder.finish(aarch64::reg_file(aarch64::Abi::Aapcs64).into())?)?;
//!
//! for contender in [Contender::Regsplit, Contender::Ion] {
//!     let output = Runner::new(contender).output(&case)?;
//!     case.check(&output)?;
//!     assert_eq!(output.edits.len(), 1);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod case;
pub mod corpus;
mod cost;
mod flat;
mod runner;
pub mod synthetic;

pub use case::Case;
pub use cost::{Cost, Tally, block_weights};
pub use runner::{Contender, Runner};
pub use {dropin, published};

/// What went wrong, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Turns a value of one `regalloc2` into the same value of the other.
///
/// # Panics
/// If the two types do not serialise alike.
pub fn cross<To: serde::de::DeserializeOwned>(from: &impl serde::Serialize) -> To {
    let bytes = postcard::to_stdvec(from).expect("the value serialises");
    match postcard::take_from_bytes(&bytes) {
        Ok((value, [])) => value,
        _ => panic!("the two crates serialise {} differently", std::any::type_name::<To>()),
    }
}
