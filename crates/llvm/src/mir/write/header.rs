//! Writes the keys above a function's body: as they were, but for what allocation changes.

use std::collections::HashMap;

use cranelift_entity::EntityRef;

use super::fields::{splice, with_one_variable_each, write_field};
use super::stack::Stack;
use crate::mir::syntax::function::ParsedFunction;
use crate::mir::syntax::yaml::Field;
use crate::rewrite::{Code, Kind};

pub(super) fn write(parsed: &ParsedFunction, stack: &Stack, code: &Code, out: &mut String) {
    let header = parsed.header;
    let tab_width = parsed.source.tab_width;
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
            "frameInfo" if stack.places_protector() => {
                let protector = header.pairs(key).filter(|&(key, _)| key == "stackProtector");
                replaced = splice(value, protector.map(|(_, name)| (name, "''")));
                &replaced
            }
            "callSites" => {
                replaced = splice(value, call_site_places(parsed, code).into_iter());
                &replaced
            }
            _ => value,
        };
        write_field(key, value, tab_width, out);
    }
    out.push_str("tracksRegLiveness: true\n");
    stack.write(parsed, code, out);
}

/// The blocks and offsets in `callSites`, each with what it has become. An offset counts
/// instructions from the start of the block. LLVM writes a block's number, but reads its position.
fn call_site_places<'a>(parsed: &ParsedFunction<'a>, code: &Code) -> Vec<(&'a str, String)> {
    let mut sites = parsed.header.pairs("callSites").peekable();
    if sites.peek().is_none() {
        return Vec::new();
    }
    let mut moved = HashMap::new();
    for (position, (block, written)) in parsed.blocks.iter().zip(&code.blocks).enumerate() {
        for (offset, line) in code.lines[written.lines].iter().enumerate() {
            if let Kind::Input(id) = line.kind {
                moved.insert((block.number, id.index() - block.insts.start), (position, offset));
            }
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
