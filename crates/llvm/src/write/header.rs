//! Writes the keys above a function's body: as they were, but for what allocation changes.

use std::collections::HashMap;

use regsplit_machine_ir::Allocation;

use super::code::{Code, Kind};
use crate::Lowered;
use crate::error::offset_in;
use crate::mir::text::{lines, split_while};
use crate::mir::yaml::{Field, Header, without_comment};

pub(super) fn write(lowered: &Lowered, allocation: &Allocation, code: &Code, out: &mut String) {
    let header = lowered.machine.header;
    let tab_width = lowered.machine.source.tab_width;
    out.push_str("---\n");
    for &Field { key, value } in &header.fields {
        let replaced;
        let value = match key {
            "body" | "stack" | "tracksRegLiveness" => continue,
            "registers" => " []",
            "noVRegs" => " true",
            "liveins" => {
                let virtuals = header.pairs(key).filter(|&(key, _)| key == "virtual-reg");
                replaced = splice(value, virtuals.map(|(_, name)| (name, "''")));
                &replaced
            }
            "fixedStack" => {
                replaced = with_one_variable_each(header, key);
                &replaced
            }
            "callSites" => {
                replaced = splice(value, call_site_places(lowered, code).into_iter());
                &replaced
            }
            _ => value,
        };
        write_field(key, value, tab_width, out);
    }
    out.push_str("tracksRegLiveness: true\n");
    write_stack(lowered, allocation, code, out);
}

fn write_field(key: &str, value: &str, tab_width: usize, out: &mut String) {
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
fn splice<'a>(text: &'a str, changes: impl Iterator<Item = (&'a str, impl AsRef<str>)>) -> String {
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
fn with_one_variable_each(header: &Header, key: &str) -> String {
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

fn write_stack(lowered: &Lowered, allocation: &Allocation, code: &Code, out: &mut String) {
    let objects = match (&lowered.frame.objects[..], allocation.slots.len()) {
        ([], 0) => "[]".to_owned(),
        ([], _) => String::new(),
        _ => with_one_variable_each(lowered.machine.header, "stack"),
    };
    let start = out.len();
    write_field("stack", &objects, lowered.machine.source.tab_width, out);
    // The new items line up with the old ones.
    let indent = lines(&out[start..]).nth(1).and_then(|item| item.find('-')).unwrap_or(2);
    let mut slots = Vec::from_iter(
        allocation.slots.iter().map(|(slot, info)| (code.slot_positions[slot], info.bytes)),
    );
    slots.sort_unstable();
    for (position, bytes) in slots {
        let id = lowered.first_slot() + u64::from(position);
        let item =
            format!("- {{ id: {id}, type: spill-slot, size: {bytes}, alignment: {bytes} }}\n");
        out.extend(std::iter::repeat_n(' ', indent));
        out.push_str(&item);
    }
}

/// The blocks and offsets in `callSites`, each with what it has become. An offset counts
/// instructions from the start of the block. LLVM writes a block's number, but reads its position.
fn call_site_places<'a>(lowered: &Lowered<'a>, code: &Code) -> Vec<(&'a str, String)> {
    let machine = &lowered.machine;
    let mut sites = machine.header.pairs("callSites").peekable();
    if sites.peek().is_none() {
        return Vec::new();
    }
    let mut moved = HashMap::new();
    for (position, (block, lines)) in machine.blocks.iter().zip(&code.blocks).enumerate() {
        let mut offset = 0;
        for line in lines.clone().filter(|&line| code.lines[line].kind != Kind::Dropped) {
            if let Kind::Input(index) = code.lines[line].kind {
                moved.insert((block.number, index - block.insts.start), (position, offset));
            }
            offset += 1 + code.undefined_after(line).iter().count();
        }
    }
    let mut places = Vec::new();
    while let Some((key, block)) = sites.next() {
        let Some((_, offset)) = sites.next_if(|&(next, _)| (key, next) == ("bb", "offset")) else {
            continue;
        };
        if let Some(new) =
            block.parse().ok().zip(offset.parse().ok()).and_then(|old| moved.get(&old))
        {
            places.extend([(block, new.0.to_string()), (offset, new.1.to_string())]);
        }
    }
    places
}
