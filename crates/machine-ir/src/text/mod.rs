//! The `.rir` text format, which `docs/rir.md` describes.
//!
//! It holds a [`Module`](crate::editable::Module), before or after allocation:
//!
//! ```
//! use regsplit_machine_ir::text;
//!
//! let document = text::parse(
//!     "rir 1
//!      function @double {
//!        %n:gpr64 = args
//!        %sum = add_x %n, %n
//!        return %sum
//!      }",
//! )?;
//! assert!(text::print(&document.module).contains("return %sum[x0]"));
//!
//! // Any flat function prints too, and reads back equal.
//! let symbol = document.module.symbol_named("double").unwrap();
//! let function = document.freeze(symbol)?.into_function();
//! assert_eq!(text::parse_function(&text::print_function(&function, None))?, (function, None));
//! # Ok::<(), text::TextError>(())
//! ```

mod document;
mod error;
mod parse;
mod print;
mod spelling;

pub use document::Document;
pub use error::TextError;
pub use parse::{parse, parse_function};
pub use print::{Parts, print, print_allocated, print_declarations, print_function, print_parts};

pub use spelling::VERSION;
