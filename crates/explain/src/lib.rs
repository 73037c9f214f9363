//! Draws an allocation as one self-contained HTML page, which tells why each value went where it did.
//!
//! Allocate with [`Options::record`](regsplit_greedy::Options::record), make a [`Report`] of each
//! function, and put them on a [`page`].
//!
//! ```
//! use regsplit_explain::{Listing, Report, page};
//! use regsplit_greedy::{Allocator, Options};
//!
//! let source = "rir 1\nfunction @double {\n%n:gpr64 = args\n%sum = add_x %n, %n\nreturn %sum\n}";
//! let document = regsplit_machine_ir::text::parse(source)?;
//! let symbol = document.module.symbol_named("double").unwrap();
//! let frozen = document.freeze(symbol)?;
//!
//! let (mut allocator, mut options) = (Allocator::new(), Options::default());
//! options.record = true;
//! let allocation = allocator.allocate(frozen.function(), &options)?.clone();
//! let listing = Listing::of_frozen(&document.module, symbol, &frozen);
//! let report = Report::new(&listing, frozen.function(), &allocation, allocator.history())?;
//! assert!(page(&[report]).contains("%sum = add_x %n, %n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod cause;
mod chart;
mod conflict;
mod json;
mod listing;
mod occupancy;
mod owners;
mod page;
mod pressure;
mod prose;
mod report;
mod rows;
mod story;
mod subject;
mod variables;

pub use listing::{Listing, SourceFile};
pub use page::page;
pub use report::{MAX_ROWS, Report, TooLong};
