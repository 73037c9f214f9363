//! The toy language, which shows how a front end uses the regsplit back end.

mod host;
pub mod toy;

pub use host::{Args, HostFn, Imports, Returned, Scalar};
