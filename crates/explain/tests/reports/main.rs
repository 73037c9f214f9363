//! The data on a page. `scripts/external/explain-page` tests what a browser makes of it.

mod causes;
mod harness;
mod listing;
