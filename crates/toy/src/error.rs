//! What is wrong with a program, and where.

use std::fmt;

use regsplit_machine_ir::editable::SourceLoc;

/// How many characters are shown on each side of the mistake.
const CONTEXT: usize = 80;

/// A mistake in a toy program. It prints with its source line, and a caret under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToyError {
    /// The line, counted from 1.
    pub line: u32,
    /// The character within the line, counted from 1.
    pub column: u32,
    /// What is wrong.
    pub cause: String,
    source_line: String,
}

impl fmt::Display for ToyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let before = self.column as usize - 1;
        let skipped = before.saturating_sub(CONTEXT);
        let shown = self.source_line.chars().skip(skipped).take(2 * CONTEXT);
        let shown: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
        writeln!(f, "{}:{}: {}", self.line, self.column, self.cause)?;
        write!(f, "  {shown}\n  {:>width$}", '^', width = before - skipped + 1)
    }
}

impl std::error::Error for ToyError {}

/// A [`ToyError`] that has yet to be given its source line.
#[derive(Debug)]
pub(crate) struct Mistake {
    loc: SourceLoc,
    cause: Box<str>,
}

pub(crate) type Result<T> = std::result::Result<T, Mistake>;

pub(crate) fn fail<T>(loc: SourceLoc, cause: impl Into<Box<str>>) -> Result<T> {
    Err(Mistake { loc, cause: cause.into() })
}

impl Mistake {
    pub(crate) fn in_source(self, source: &str) -> ToyError {
        let SourceLoc { line, column } = self.loc;
        let source_line = source.lines().nth(line as usize - 1).unwrap_or("").into();
        ToyError { line, column, cause: self.cause.into(), source_line }
    }
}
