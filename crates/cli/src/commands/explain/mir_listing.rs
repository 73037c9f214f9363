//! The listing of a function of LLVM's MIR, without what would bury its registers.

use regsplit_explain::Listing;
use regsplit_llvm::Lowered;

/// Operands that say nothing about allocation, by how they start.
const SILENT_OPERANDS: [&str; 7] = [
    "implicit $sp",
    "implicit-def $sp",
    "implicit-def dead ",
    "implicit $fpcr",
    "csr_",
    "debug-location ",
    "debug-instr-number ",
];

/// A function of LLVM's MIR, without classes, target flags and memory operands.
pub(super) fn listing(lowered: &Lowered) -> Listing {
    Listing::new(
        lowered.name(),
        lowered.function(),
        |value| lowered.value_name(value).into(),
        |block| format!("bb.{}", lowered.block_number(block)),
        |inst| shorten(lowered.origin(inst).text),
    )
}

fn shorten(text: &str) -> String {
    if text.is_empty() {
        return "(falls through)".into();
    }
    let code = text.split(" :: ").next().unwrap_or(text);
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

#[cfg(test)]
mod tests {
    use super::shorten;

    #[test]
    fn registers_and_symbols_stay_and_the_rest_goes() {
        for (long, short) in [
            (
                "early-clobber %1:gpr64sp, %2:gpr64 = LDRXpost %1, 8 :: (load (s64))",
                "early-clobber %1, %2 = LDRXpost %1, 8",
            ),
            ("%3:gpr64 = MOVaddr target-flags(aarch64-page, aarch64-nc) @g", "%3 = MOVaddr @g"),
            (
                "BL @f, csr_aarch64_aapcs, implicit-def dead $lr, implicit $sp, implicit $x0",
                "BL @f, implicit $x0",
            ),
        ] {
            assert_eq!(shorten(long), short);
        }
    }
}
