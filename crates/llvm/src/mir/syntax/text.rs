//! Lines, blanks and numbers. A blank is a space or a tab, and a line may end in CRLF.

use crate::mir::error::{Fault, Parsed, quoted};

/// The lines of `text`, without their trailing blanks.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let end = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |newline| newline + 1);
        let line;
        (line, text) = text.split_at(end);
        Some(line.trim_ascii_end())
    })
}

/// Whether `line` is empty or starts with a blank.
#[inline]
pub(crate) fn is_nested(line: &str) -> bool {
    line.as_bytes().first().is_none_or(u8::is_ascii_whitespace)
}

/// Splits `text` in front of the first byte that `keep` refuses. It must treat all bytes outside
/// ASCII alike.
#[inline]
pub(crate) fn split_while(text: &str, keep: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !keep(byte)).unwrap_or(text.len()))
}

/// Splits off a decimal or `0x` hexadecimal number.
pub(crate) fn split_number(text: &str) -> Parsed<'_, (u32, &str)> {
    let (digits, rest) = split_while(text, |byte| byte.is_ascii_alphanumeric());
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    match number {
        Ok(number) => Ok((number, rest)),
        Err(_) => Err(expected("a number below 2^32", text)),
    }
}

/// The fault of finding `found` in place of `what`.
#[cold]
pub(crate) fn expected<'a>(what: &str, found: &'a str) -> Fault<'a> {
    let word = found.split_ascii_whitespace().next();
    let word = word.map_or_else(|| "the end of the line".to_owned(), quoted);
    Fault::new(found, format!("expected {what}, found {word}"))
}
