//! The listing of a function of LLVM's MIR, without what would bury its registers.

use std::path::PathBuf;

use regsplit_explain::Listing;
use regsplit_llvm::Lowered;
use regsplit_llvm::mir::Locations;
use regsplit_machine_ir::{Bank, Constraint, Inst, PReg};

/// Operands that say nothing about allocation, by how they start.
const SILENT_OPERANDS: [&str; 7] = [
    "implicit $sp",
    "implicit-def $sp",
    "implicit-def dead ",
    "implicit $fpcr",
    "implicit $nzcv",
    "implicit-def $nzcv",
    "csr_",
];
/// What starts the rest of an instruction, after its operands.
const TRAILERS: [&str; 3] = [" debug-instr-number ", " debug-location ", " :: "];

/// The listing with its source lines, and the file that those are in.
pub(super) fn listing(lowered: &Lowered, locations: &Locations) -> (Listing, Option<PathBuf>) {
    let function = lowered.function();
    let mut listing = Listing::new(
        lowered.name(),
        function,
        |value| lowered.value_name(value).into(),
        |block| format!("bb.{}", lowered.block_number(block)),
        |inst| {
            let code = with_all_values(lowered, inst, shorten(lowered.origin(inst).text));
            with_all_targets(lowered, inst, code)
        },
    );
    let mut insts = function.blocks().flat_map(|block| function.insts(block).iter());
    let file = insts.find_map(|inst| locations.file(lowered.origin(inst).text));
    listing.set_lines(|inst| locations.line(lowered.origin(inst).text, file.as_ref()?));
    (listing, file)
}

/// An instruction without classes, target flags, memory operands and debug information.
fn shorten(text: &str) -> String {
    if text.is_empty() {
        return "(falls through)".into();
    }
    let end = TRAILERS.iter().filter_map(|trailer| text.find(trailer)).min();
    let code = text[..end.unwrap_or(text.len())].trim_end_matches(',').replace("killed ", "");
    let mut stretches = code.split("target-flags(");
    let mut code = String::from(stretches.next().unwrap_or_default());
    code.extend(stretches.map(|rest| rest.split_once(") ").map_or(rest, |(_, after)| after)));

    let is_silent = |operand: &&str| SILENT_OPERANDS.iter().any(|start| operand.starts_with(start));
    let code = Vec::from_iter(code.split(", ").filter(|operand| !is_silent(operand))).join(", ");
    Vec::from_iter(code.split(' ').map(without_class)).join(" ")
}

fn without_class(word: &str) -> String {
    match word.split_once(':') {
        Some((name, class)) if name.starts_with('%') => {
            name.to_owned() + class.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
        }
        _ => word.into(),
    }
}

/// Adds the operands that `code` does not name: those of a block's further terminators, and the
/// copies of arguments that lowering folded into it. An argument takes the place of its register.
fn with_all_values(lowered: &Lowered, inst: Inst, code: String) -> String {
    let mut parts = Vec::from_iter(code.split(", ").map(String::from));
    for operand in lowered.function().operands(inst) {
        let Some(name) = operand.value().map(|value| lowered.value_name(value)) else { continue };
        let passed_in = match operand.constraint() {
            Constraint::Fixed(reg) if operand.access().reads() => Some(reg),
            _ => None,
        };
        let register = parts.iter_mut().find_map(|part| {
            let (start, register) = part.split_once("implicit $")?;
            let length = is_named(passed_in?, register).then_some(start.len())?;
            Some((part, length))
        });
        if let Some((part, length)) = register {
            part.replace_range(length.., name);
        } else if !has_word(&code, name) {
            let kind = if operand.access().writes() { "implicit-def" } else { "implicit" };
            parts.push(format!("{kind} {name}"));
        }
    }
    parts.join(", ")
}

/// Adds the successors that the end of a block does not name, unless it falls through to them.
fn with_all_targets(lowered: &Lowered, inst: Inst, code: String) -> String {
    let (function, block) = (lowered.function(), lowered.function().block_of(inst));
    let succs = function.cfg().succs(block).iter().filter(|_| function.terminator(block) == inst);
    let names = succs
        .filter(|succ| succ.as_u32() != block.as_u32() + 1)
        .map(|&succ| format!("%bb.{}", lowered.block_number(succ)));
    let names = Vec::from_iter(names.filter(|name| !has_word(&code, name)));
    if names.is_empty() { code } else { format!("{code} -> {}", names.join(", ")) }
}

fn has_word(code: &str, name: &str) -> bool {
    let is_end = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    code.split(name).skip(1).any(is_end)
}

/// Whether `name`, such as `w3` or `d0`, is a part of `reg`.
fn is_named(reg: PReg, name: &str) -> bool {
    let widths: &[char] =
        if reg.bank() == Bank::INT { &['w', 'x'] } else { &['b', 'h', 's', 'd', 'q'] };
    name.strip_prefix(widths).and_then(|number| number.parse().ok()) == Some(reg.number())
}

#[cfg(test)]
mod tests {
    use super::shorten;

    #[test]
    fn registers_and_symbols_stay_and_the_rest_goes() {
        for (long, short) in [
            (
                "early-clobber %1:gpr64sp, %2:gpr64 = LDRXpost killed %1, 8 :: (load (s64))",
                "early-clobber %1, %2 = LDRXpost %1, 8",
            ),
            ("%3:gpr64 = MOVaddr target-flags(aarch64-page, aarch64-nc) @g", "%3 = MOVaddr @g"),
            (
                "BL @f, csr_aarch64_aapcs, implicit-def dead $lr, implicit $sp, implicit $x0",
                "BL @f, implicit $x0",
            ),
            ("B %bb.7, debug-location !DILocation(line: 5, scope: !9)", "B %bb.7"),
        ] {
            assert_eq!(shorten(long), short);
        }
    }
}
