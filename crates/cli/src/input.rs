//! Reads the file that a command works on, and points into it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use regsplit_machine_ir::limits::MAX_TEXT_BYTES;
use regsplit_machine_ir::text::{self, Document, TextError};

use crate::error::{Error, Result};

/// How many characters of a line an error shows on each side of its column.
const EXCERPT_REACH: usize = 100;

/// The language of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// Our machine IR.
    Rir,
    /// LLVM's machine IR.
    Mir,
    /// The toy language.
    Toy,
}

impl Format {
    /// Goes by the extension, or else by how the text starts. A toy program has no header, so it is
    /// whatever is neither of the others.
    fn detect(path: &Path, text: &str) -> Self {
        let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
        let is_code = |line: &&str| !line.is_empty() && !line.starts_with([';', '#', '/']);
        let first = text.split(['\n', '\r']).map(str::trim).find(is_code).unwrap_or_default();
        match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("rir") => Self::Rir,
            Some("mir") => Self::Mir,
            Some("toy") => Self::Toy,
            _ if first.split_whitespace().next() == Some("rir") => Self::Rir,
            _ if first.starts_with("---") => Self::Mir,
            _ => Self::Toy,
        }
    }
}

/// A text file in memory.
#[derive(Debug)]
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: String,
    /// Its contents, without a byte-order mark.
    pub(crate) text: String,
    pub(crate) format: Format,
}

impl Input {
    /// Reads `path`, or standard input for `-`.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let bytes = if is_stdin { read_limited(io::stdin(), 0) } else { read_file(path) };
        let bytes = bytes.map_err(|e| Error::about(&name, format_args!("cannot read: {e}")))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let input = Self { format: Format::detect(path, &text), name, text: text.into_owned() };
        match is_malformed.then(|| first_lost_character(&input.text)).flatten() {
            Some((line, column)) => Err(input.error_at(line, column, "the file is not UTF-8 text")),
            None => Ok(input),
        }
    }

    /// A failure that concerns the whole file.
    pub(crate) fn error(&self, cause: impl Display) -> Error {
        Error::about(&self.name, cause)
    }

    /// A failure at a line and a column, both counted from 1, which shows that line.
    pub(crate) fn error_at(&self, line: usize, column: usize, cause: impl Display) -> Error {
        let source = lines(&self.text).nth(line.saturating_sub(1)).unwrap_or_default();
        let before = column.saturating_sub(1);
        let skipped = before.saturating_sub(EXCERPT_REACH);
        let shown = source.chars().skip(skipped).take(2 * EXCERPT_REACH);
        let shown: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
        let mut message = format!("{}:{line}:{column}: error: {cause}", self.name);
        if !shown.trim().is_empty() {
            message += &format!("\n  | {shown}\n  | {:1$}^", "", before - skipped);
        }
        Error::Failed(message)
    }

    /// Reads the text as `.rir`.
    pub(crate) fn parse_rir(&self) -> Result<Document> {
        text::parse(&self.text).map_err(|error| self.rir_error(&error))
    }

    /// A failure in `.rir` text.
    pub(crate) fn rir_error(&self, error: &TextError) -> Error {
        self.error_at(error.line as usize, error.column as usize, &error.cause)
    }
}

/// The lines of `text` under any convention, with the empty one after a final line break.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n').flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

/// The line and column of the first character outside a comment that could not be decoded.
fn first_lost_character(text: &str) -> Option<(usize, usize)> {
    lines(text).zip(1..).find_map(|(line, number)| {
        let (before, _) = line.split_once(char::REPLACEMENT_CHARACTER)?;
        let unquoted = before.split('"').next()?;
        let is_comment = unquoted.contains([';', '#']) || unquoted.contains("//");
        (!is_comment).then(|| (number, before.chars().count() + 1))
    })
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    read_limited(file, size)
}

fn read_limited(source: impl Read, expected: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected <= MAX_TEXT_BYTES {
        bytes.reserve_exact(expected);
        source.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    }
    if expected.max(bytes.len()) > MAX_TEXT_BYTES {
        return Err(io::Error::other(format!("it has more than {MAX_TEXT_BYTES} bytes")));
    }
    Ok(bytes)
}
