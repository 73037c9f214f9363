//! Errors, and where in the text they point.

use std::fmt;

/// Why some MIR was refused, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The cause, as a phrase.
    pub cause: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.cause)
    }
}

impl std::error::Error for Error {}

/// An error that points at a slice of the file. Lines are counted only when it is reported.
#[derive(Debug)]
pub(crate) struct Fault<'a> {
    at: &'a str,
    cause: String,
}

pub(crate) type Parsed<'a, T> = Result<T, Fault<'a>>;

impl<'a> Fault<'a> {
    #[cold]
    pub(crate) fn new(at: &'a str, cause: impl Into<String>) -> Self {
        Self { at, cause: cause.into() }
    }

    pub(crate) fn locate(self, file: &str) -> Error {
        let before = file.get(..offset_in(file, self.at)).unwrap_or(file);
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Error {
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: before[line_start..].chars().count() + 1,
            cause: self.cause,
        }
    }
}

/// Where `part`, a slice of `whole`, starts in it.
pub(crate) fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr())
}

/// The fault of meeting `name`, which is a `what` of the scalable extensions.
pub(crate) fn scalable<'a>(what: &str, name: &'a str) -> Fault<'a> {
    let cause = format!("SVE and SME are not supported in MIR: found the {what} {}", quoted(name));
    Fault::new(name, cause)
}

/// Quotes the start of some input for a message.
pub(crate) fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 80;
    let shown = text.chars().take(MAX_CHARS).map(|c| if c.is_control() { ' ' } else { c });
    let more = if text.chars().nth(MAX_CHARS).is_some() { "..." } else { "" };
    format!("`{}{more}`", shown.collect::<String>())
}
