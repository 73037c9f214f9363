//! As much YAML as MIR uses: top-level keys, and below them lists and maps of scalars.

use std::borrow::Cow;

use super::text::{expected, is_nested, lines, split_while};
use crate::mir::error::{Fault, Parsed, offset_in};

/// A top-level key, and everything from its colon to the next one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field<'a> {
    pub(crate) key: &'a str,
    pub(crate) value: &'a str,
}

/// The top-level keys of a function's document.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header<'a> {
    pub(crate) fields: Vec<Field<'a>>,
}

impl<'a> Header<'a> {
    /// More keys than MIR has, so that looking for a repeated one stays cheap.
    const MAX_KEYS: usize = 256;

    /// Adds the key on `line`, whose nested lines run to `end` in `file`.
    pub(super) fn push(&mut self, file: &'a str, line: &'a str, end: usize) -> Parsed<'a, ()> {
        let (key, rest) = split_while(line, is_key_byte);
        let Some(rest) = rest.trim_ascii_start().strip_prefix(':').filter(|_| !key.is_empty())
        else {
            return Err(expected("a key and a colon", line));
        };
        if self.get(key).is_some() {
            return Err(Fault::new(line, format!("the key `{key}` appears twice")));
        }
        if self.fields.len() == Self::MAX_KEYS {
            return Err(Fault::new(line, format!("more than {} keys", Self::MAX_KEYS)));
        }
        self.fields.push(Field { key, value: &file[offset_in(file, rest)..end] });
        Ok(())
    }

    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().find(|field| field.key == key).map(|field| field.value)
    }

    /// The scalar after `key`, with its quotes.
    pub(crate) fn scalar(&self, key: &str) -> Option<&'a str> {
        Some(without_comment(lines(self.get(key)?).next()?).trim_ascii())
    }

    pub(crate) fn is_true(&self, key: &str) -> bool {
        self.scalar(key) == Some("true")
    }

    /// The keys and scalars at any depth below `key`, in order.
    pub(crate) fn pairs(&self, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        pairs(self.get(key).unwrap_or_default())
    }
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Whether `line` starts something at the top level.
pub(super) fn is_top_level(line: &str) -> bool {
    !is_nested(line) && !line.starts_with(['#', ';'])
}

/// The keys and scalars at any depth in `text`, in order.
fn pairs(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        loop {
            let is_filler = |byte: u8| !byte.is_ascii_alphabetic() && !b"'\"#;".contains(&byte);
            text = split_while(text, is_filler).1;
            match text.as_bytes().first()? {
                b'#' | b';' => text = split_while(text, |byte| byte != b'\n').1,
                b'\'' | b'"' => text = split_quoted(text).1,
                _ => {
                    let key;
                    (key, text) = split_while(text, is_key_byte);
                    if let Some(rest) = text.strip_prefix(':') {
                        let value;
                        (value, text) = split_scalar(rest);
                        return Some((key, value));
                    }
                }
            }
        }
    })
}

/// Splits off a scalar, which is empty in front of a list or a map.
fn split_scalar(text: &str) -> (&str, &str) {
    let text = split_while(text, |byte| byte == b' ' || byte == b'\t').1;
    if text.starts_with(['\'', '"']) {
        return split_quoted(text);
    }
    let (value, rest) = split_while(text, |byte| !b",{}[]#\n".contains(&byte));
    (value.trim_ascii_end(), rest)
}

/// Splits after the quote that closes the one that `text` starts with.
fn split_quoted(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        let is_escape = match bytes[0] {
            b'"' => byte == b'\\',
            _ => byte == b'\'' && bytes.get(at + 1) == Some(&b'\''),
        };
        if byte == bytes[0] && !is_escape {
            return text.split_at(at + 1);
        }
        at += 1 + usize::from(is_escape);
    }
    text.split_at(text.len())
}

/// `line` up to its comment. A line that starts with `;`, as in a body, counts as one too.
pub(crate) fn without_comment(line: &str) -> &str {
    if line.trim_ascii_start().starts_with(';') {
        return &line[..0];
    }
    let mut rest = line;
    while let Some(at) = memchr::memchr3(b'#', b'\'', b'"', rest.as_bytes()) {
        if rest.as_bytes()[at] != b'#' {
            rest = split_quoted(&rest[at..]).1;
            continue;
        }
        let before = &line[..offset_in(line, rest) + at];
        if before.as_bytes().last().is_none_or(u8::is_ascii_whitespace) {
            return before.trim_ascii_end();
        }
        rest = &rest[at + 1..];
    }
    line
}

/// The string that a scalar stands for.
pub(crate) fn unquote(scalar: &str) -> Cow<'_, str> {
    let inside = |quote| scalar.strip_prefix(quote)?.strip_suffix(quote);
    match (inside('\''), inside('"')) {
        (Some(text), _) if text.contains('\'') => text.replace("''", "'").into(),
        (Some(text), _) => text.into(),
        (_, Some(text)) => unescape(text).into(),
        _ => scalar.into(),
    }
}

fn unescape(mut text: &str) -> String {
    let mut result = String::new();
    while let Some((before, rest)) = text.split_once('\\') {
        result.push_str(before);
        let mut chars = rest.chars();
        let letter = chars.next().unwrap_or('\\');
        let digits = match letter {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            _ => 0,
        };
        let (code, rest) = chars.as_str().split_at_checked(digits).unwrap_or(("", ""));
        let coded = u32::from_str_radix(code, 16).ok().and_then(char::from_u32);
        result.push(coded.unwrap_or(match letter {
            't' => '\t',
            'n' => '\n',
            'r' => '\r',
            other => other,
        }));
        text = rest;
    }
    result + text
}
