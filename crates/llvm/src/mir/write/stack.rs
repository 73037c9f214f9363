//! Writes a function's stack objects so that LLVM gives its locals the places they had.
//!
//! Before allocation LLVM fixes each local's `local-offset`. It may then address one local from
//! another, and it has put buffers next to the stack protector. MIR does not say that these offsets
//! bind, so `llc` lays the objects out afresh: downwards, in the order of their list. Hence they are
//! listed by offset, behind two fillers.
//!
//! ```text
//!   saved registers   ... may leave a hole of 8 bytes, into which LLVM moves the first that fits
//!   filler            takes that hole
//!   filler            aligns what follows as the most aligned local is
//!   locals            the stack protector among them, as an object like any other
//!   spill slots
//! ```

use std::fmt::Write;

use super::fields::{with_one_variable_each, write_field};
use crate::mir::error::{Fault, Parsed, offset_in};
use crate::mir::frame::Frame;
use crate::mir::syntax::function::ParsedFunction;
use crate::mir::syntax::text::{expected, lines};
use crate::rewrite::Code;

/// The size and alignment of the hole that an odd number of saved registers leaves.
const HOLE_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug)]
enum Entry {
    /// The object at this position in the input's list.
    Object(usize),
    Filler {
        bytes: u64,
        alignment: u64,
    },
}

/// An object with a `local-offset`.
#[derive(Clone, Copy, Debug, Default)]
struct Local {
    position: usize,
    /// How far below the top of the locals it starts.
    depth: u64,
    bytes: u64,
    alignment: u64,
}

/// The list of stack objects to write, but for the spill slots.
#[derive(Clone, Debug)]
pub(crate) struct Stack {
    /// Empty if the input's order will do.
    entries: Vec<Entry>,
    /// The first number that no object of the input has.
    next_id: u64,
}

impl Stack {
    pub(crate) fn plan<'a>(parsed: &ParsedFunction<'a>, frame: &Frame) -> Parsed<'a, Self> {
        let next_id = frame.objects.last().map_or(0, |&last| u64::from(last) + 1);
        let mut locals = read_locals(parsed)?;
        if locals.len() < 2 {
            return Ok(Self { entries: Vec::new(), next_id });
        }
        let list = parsed.header.get("stack").unwrap_or_default();
        if items(list).len() != frame.objects.len() {
            return Err(Fault::new(list, "each stack object must start a line, with `-`"));
        }
        let mut entries = vec![Entry::Filler { bytes: HOLE_BYTES, alignment: HOLE_BYTES }];
        let alignment = locals.iter().map(|local| local.alignment).max().unwrap_or(1);
        if alignment > HOLE_BYTES {
            entries.push(Entry::Filler { bytes: 1, alignment });
        }
        let others = (0..frame.objects.len())
            .filter(|position| locals.binary_search_by_key(position, |it| it.position).is_err());
        let others = Vec::from_iter(others.map(Entry::Object));
        locals.sort_by_key(|local| local.depth);
        let mut depth = 0;
        for local in locals {
            let natural = (depth + local.bytes).next_multiple_of(local.alignment);
            if local.depth < natural || local.depth % local.alignment != 0 {
                let cause = "the `local-offset`s make objects overlap, or leave one unaligned";
                return Err(Fault::new(items(list)[local.position].trim_ascii_start(), cause));
            } else if local.depth > natural {
                entries
                    .push(Entry::Filler { bytes: local.depth - local.bytes - depth, alignment: 1 });
            }
            entries.push(Entry::Object(local.position));
            depth = local.depth;
        }
        entries.extend(others);
        Ok(Self { entries, next_id })
    }

    /// Whether the list places the stack protector, so that LLVM must not.
    pub(super) fn places_protector(&self) -> bool {
        !self.entries.is_empty()
    }

    /// The number of the stack object for the first spill slot.
    pub(super) fn first_slot(&self) -> u64 {
        self.next_id
    }

    /// Appends the `stack` key.
    pub(super) fn write(&self, parsed: &ParsedFunction, code: &Code, out: &mut String) {
        let objects = match (self.next_id, code.slots.len()) {
            (0, 0) => "[]".to_owned(),
            (0, _) => String::new(),
            _ => with_one_variable_each(parsed.header, "stack"),
        };
        let mut field = String::new();
        write_field("stack", &objects, parsed.source.tab_width, &mut field);
        // The new items line up with the old ones.
        let indent = lines(&field).nth(1).and_then(|item| item.find('-')).unwrap_or(2);
        let add = |id: u64, kind: &str, bytes: u64, alignment: u64, out: &mut String| {
            let item =
                format_args!("id: {id}, type: {kind}, size: {bytes}, alignment: {alignment}");
            writeln!(out, "{:indent$}- {{ {item} }}", "").expect("a string takes any text");
        };
        let items = items(&field);
        out.push_str(if self.entries.is_empty() { &field } else { "stack:\n" });
        let mut next_id = self.next_id + code.slots.len() as u64;
        for &entry in &self.entries {
            match entry {
                Entry::Object(position) => out.push_str(items[position]),
                Entry::Filler { bytes, alignment } => {
                    add(next_id, "default", bytes, alignment, out);
                    next_id += 1;
                }
            }
        }
        for (&bytes, id) in code.slots.values().zip(self.next_id..) {
            add(id, "spill-slot", bytes.into(), bytes.into(), out);
        }
    }
}

/// The objects that have a `local-offset`, in the order of the list.
fn read_locals<'a>(parsed: &ParsedFunction<'a>) -> Parsed<'a, Vec<Local>> {
    let number = |text: &'a str| {
        let magnitude = text.trim_start_matches('-').parse::<u64>().ok();
        magnitude.filter(|&it| it < 1 << 48).ok_or_else(|| expected("a number below 2^48", text))
    };
    let mut objects = Vec::<(Local, bool)>::new();
    for (key, value) in parsed.header.pairs("stack") {
        let position = objects.len();
        match (key, objects.last_mut()) {
            ("id", _) => {
                objects.push((Local { position, alignment: 1, ..Local::default() }, false))
            }
            ("size", Some((local, _))) => local.bytes = number(value)?,
            ("alignment", Some((local, _))) => local.alignment = number(value)?.max(1),
            ("local-offset", Some((local, is_local))) => {
                (local.depth, *is_local) = (number(value)?, true)
            }
            _ => {}
        }
    }
    Ok(objects.into_iter().filter_map(|(local, is_local)| is_local.then_some(local)).collect())
}

/// The items of a YAML list, each from the start of its first line to that of the next item.
fn items(list: &str) -> Vec<&str> {
    let firsts = lines(list).skip(1).filter(|line| line.trim_ascii_start().starts_with('-'));
    let starts = Vec::from_iter(firsts.map(|line| offset_in(list, line)).chain([list.len()]));
    starts.windows(2).map(|pair| &list[pair[0]..pair[1]]).collect()
}
