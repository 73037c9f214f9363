//! What allocation needs from the LLVM IR at the top of the file: the target, and each function's
//! attributes.

use std::borrow::Cow;
use std::collections::HashMap;

use super::text::{lines, split_while};

/// A function that the IR defines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition<'a> {
    /// The `define` line.
    pub(crate) line: &'a str,
    /// The attribute group that it refers to.
    group: &'a str,
}

impl<'a> Definition<'a> {
    /// Whether the function has this keyword or string attribute.
    pub(crate) fn has(&self, attribute: &str) -> bool {
        let words = self.line.split_ascii_whitespace().chain(self.group.split_ascii_whitespace());
        words.into_iter().any(|word| word.split(['(', '=']).next() == Some(attribute))
    }

    /// The value of a string attribute, whose name is given with its quotes.
    pub(crate) fn value(&self, attribute: &str) -> Option<&'a str> {
        [self.line, self.group]
            .into_iter()
            .find_map(|text| text.split_once(attribute)?.1.strip_prefix("=\"")?.split('"').next())
    }
}

#[derive(Debug, Default)]
pub(super) struct Ir<'a> {
    pub(super) triple: Option<&'a str>,
    pub(super) definitions: HashMap<Cow<'a, str>, Definition<'a>>,
}

impl<'a> Ir<'a> {
    pub(super) fn scan(text: &'a str) -> Self {
        let mut ir = Self::default();
        let mut groups = HashMap::new();
        for line in lines(text) {
            let line = line.trim_ascii_start();
            let (keyword, rest) = split_while(line, |byte| byte.is_ascii_lowercase());
            let rest = rest.trim_ascii_start();
            match keyword {
                "target" if rest.starts_with("triple") => ir.triple = rest.split('"').nth(1),
                "attributes" => {
                    groups.insert(split_while(rest, |byte| byte > b' ' && byte != b'=').0, rest);
                }
                "define" => {
                    if let Some((name, group)) = name_and_group(rest) {
                        ir.definitions.insert(name, Definition { line, group });
                    }
                }
                _ => {}
            }
        }
        for definition in ir.definitions.values_mut() {
            definition.group = groups.get(definition.group).copied().unwrap_or_default();
        }
        ir
    }
}

/// The name in a `define` line, and the `#N` of its attribute group.
fn name_and_group(line: &str) -> Option<(Cow<'_, str>, &str)> {
    let outside_quotes = || line.split('"').step_by(2);
    let at = outside_quotes().find_map(|part| Some(&part[part.find('@')? + 1..]))?;
    let name = match line[crate::mir::error::offset_in(line, at)..].strip_prefix('"') {
        Some(quoted) => unescape(quoted.split('"').next()?),
        None => at.split('(').next()?.trim_ascii_end().into(),
    };
    let mut words = outside_quotes().flat_map(str::split_ascii_whitespace);
    Some((name, words.find(|word| word.starts_with('#')).unwrap_or_default()))
}

/// Decodes `\\` and `\XX`.
pub(super) fn unescape(mut text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut bytes = Vec::new();
    while let Some((before, rest)) = text.split_once('\\') {
        bytes.extend(before.bytes());
        let coded = rest.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(coded.unwrap_or(b'\\'));
        text = if coded.is_some() { &rest[2..] } else { rest.strip_prefix('\\').unwrap_or(rest) };
    }
    bytes.extend(text.bytes());
    String::from_utf8_lossy(&bytes).into_owned().into()
}
