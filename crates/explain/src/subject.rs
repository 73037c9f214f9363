//! What a report is about.

use regsplit_machine_ir::{Allocation, Function};

use crate::listing::Listing;
use crate::variables::Variables;

/// An allocated function, with everything that is known about it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) listing: &'a Listing,
    pub(crate) function: &'a Function,
    pub(crate) allocation: &'a Allocation,
    pub(crate) variables: &'a Variables<'a>,
}
