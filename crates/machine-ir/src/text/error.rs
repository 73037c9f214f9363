//! Why text was refused.

use alloc::string::{String, ToString};
use core::fmt;

use crate::editable::SourceLoc;

pub(super) type Result<T> = core::result::Result<T, TextError>;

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
    pub(super) fn new(loc: SourceLoc, cause: impl fmt::Display) -> Self {
        Self { line: loc.line, column: loc.column, cause: cause.to_string() }
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.cause)
    }
}

impl core::error::Error for TextError {}
