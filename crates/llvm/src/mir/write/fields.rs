//! Copies the YAML fields of a function's header, with changes.

use crate::mir::error::offset_in;
use crate::mir::syntax::text::{lines, split_while};
use crate::mir::syntax::yaml::{Header, without_comment};

pub(super) fn write_field(key: &str, value: &str, tab_width: usize, out: &mut String) {
    out.extend([key, ":"]);
    let mut lines = lines(value).map(without_comment);
    match lines.next().unwrap_or_default().trim_ascii_start() {
        "" => out.push('\n'),
        first => out.extend([" ", first, "\n"]),
    }
    for line in lines.filter(|line| !line.is_empty()) {
        let (indent, text) = split_while(line, |byte| byte.is_ascii_whitespace());
        let width = indent.bytes().map(|blank| if blank == b'\t' { tab_width } else { 1 }).sum();
        out.extend(std::iter::repeat_n(' ', width));
        out.extend([text, "\n"]);
    }
}

/// `text` with some of its slices, given in order, replaced.
pub(super) fn splice<'a>(
    text: &'a str,
    changes: impl Iterator<Item = (&'a str, impl AsRef<str>)>,
) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (old, new) in changes {
        let start = offset_in(text, old);
        result.extend([&text[done..start], new.as_ref()]);
        done = start + old.len();
    }
    result + &text[done..]
}

/// The stack objects under `key`. Where variables share an object, LLVM runs their metadata together,
/// as in `'!7!9'`, and then cannot read it. This keeps the first.
pub(super) fn with_one_variable_each(header: &Header, key: &str) -> String {
    let metadata = header.pairs(key).filter(|(key, _)| key.starts_with("debug-info-"));
    let surplus = metadata.filter_map(|(_, scalar)| {
        let (nodes, mut depth) = (scalar.strip_prefix("'!")?.strip_suffix('\'')?, 0);
        let second = nodes.bytes().position(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            byte == b'!' && depth == 0
        })?;
        Some((&nodes[second..], ""))
    });
    splice(header.get(key).unwrap_or_default(), surplus)
}
