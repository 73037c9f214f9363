//! The interference structures, which decide nothing.
//!
//! [`RegMatrix`] says *whether* registers are free, for all of a bank at once. [`IntervalUnions`]
//! say *who* is in one, which only eviction and recolouring ask.

mod footprint;
mod matrix;
mod occupancy;
mod unions;

pub(crate) use self::footprint::Footprint;
pub(crate) use self::matrix::RegMatrix;
pub(crate) use self::occupancy::OccupancyBitmap;
pub(crate) use self::unions::IntervalUnions;
