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
mod parse;
mod print;
mod spelling;

use alloc::string::{String, ToString};
use core::fmt;

pub use document::{Document, parse_function};
pub use parse::parse;
pub use print::{Parts, print, print_allocated, print_declarations, print_function, print_parts};

use crate::editable::SourceLoc;

/// The version of the format, which a file states on its first line.
pub const VERSION: u32 = 1;

/// Something wrong at a place in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextError {
    /// The line, counted from 1.
    pub line: u32,
    /// The character within the line, counted from 1.
    pub column: u32,
    /// What is wrong.
    pub cause: String,
}

impl TextError {
    fn new(loc: SourceLoc, cause: impl fmt::Display) -> Self {
        Self { line: loc.line, column: loc.column, cause: cause.to_string() }
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.cause)
    }
}

impl core::error::Error for TextError {}
