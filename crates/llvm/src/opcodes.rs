//! The few facts about opcodes that their operands do not show. Any other opcode passes through.

use regsplit_machine_ir::Exclusive;

/// Whether control never goes on to the next instruction.
pub(crate) fn is_barrier(opcode: &str) -> bool {
    matches!(
        opcode,
        "B" | "BR" | "BRA" | "BRAA" | "BRAAZ" | "BRAB" | "BRABZ" | "BR_JumpTable" | "DRPS"
    ) || ["RET", "TCRETURN", "AUTH_TCRETURN", "ERET", "SpeculationBarrier"]
        .iter()
        .any(|prefix| opcode.starts_with(prefix))
}

/// Whether the instruction belongs to the run that ends a block.
pub(crate) fn is_terminator(opcode: &str) -> bool {
    matches!(opcode, "Bcc" | "BCcc" | "TBZW" | "TBZX" | "TBNZW" | "TBNZX" | "PATCHABLE_RET")
        || opcode.starts_with("CB")
        || is_barrier(opcode)
}

/// Why a function with this instruction cannot be allocated, if it cannot.
pub(crate) fn refusal(opcode: &str) -> Option<&'static str> {
    Some(match opcode {
        "STATEPOINT" | "PATCHPOINT" | "STACKMAP" | "FAULTING_OP" => {
            "statepoints, patchpoints and stack maps are not supported"
        }
        "MSRpstatesvcrImm1" | "MSRpstatePseudo" => {
            "SME is not supported: the streaming mode changes"
        }
        "BUNDLE" => BUNDLES,
        "PHI" | "REG_SEQUENCE" | "INSERT_SUBREG" | "EXTRACT_SUBREG" => TOO_EARLY,
        _ if opcode.starts_with("G_") => TOO_EARLY,
        _ => return None,
    })
}

pub(crate) const BUNDLES: &str = "instruction bundles are not supported";
pub(crate) const TOO_EARLY: &str =
    "the function is still in SSA form; write the MIR with `llc -O2 -stop-before=greedy`";

/// Whether a result may be in another register than an input. MIR shows a tie only as one register
/// that is read and written, so every such register of any other opcode counts as tied.
pub(crate) fn has_no_ties(opcode: &str) -> bool {
    const FAMILIES: [&str; 14] = [
        "ADD", "ADDS", "SUB", "SUBS", "AND", "ANDS", "ORR", "EOR", "UBFM", "SBFM", "CSEL", "CSINC",
        "MADD", "EXTR",
    ];
    let family = opcode.trim_end_matches(|c: char| c.is_ascii_lowercase());
    is_plain_load(opcode)
        || family.strip_suffix(['W', 'X']).is_some_and(|family| FAMILIES.contains(&family))
}

/// Whether it loads one register, and leaves its base as it is.
pub(crate) fn is_plain_load(opcode: &str) -> bool {
    let addressed = |suffix| opcode.ends_with(suffix);
    opcode.starts_with("LDR") && (addressed("ui") || addressed("roX") || addressed("roW"))
        || opcode.starts_with("LDUR")
}

/// Whether it adds or subtracts integers, and leaves the flags alone.
pub(crate) fn is_addition(opcode: &str) -> bool {
    matches!(
        opcode.split_at_checked(4),
        Some(("ADDW" | "ADDX" | "SUBW" | "SUBX", "ri" | "rr" | "rs" | "rx"))
    )
}

/// Whether it leaves the function by a jump that follows the epilogue.
pub(crate) fn is_tail_call(opcode: &str) -> bool {
    opcode.starts_with("TCRETURN") || opcode.starts_with("AUTH_TCRETURN")
}

/// Whether a 32-bit result may leave the upper half of its register as it was. Real instructions
/// zero it, but these may come out as none.
pub(crate) fn may_keep_upper_half(opcode: &str) -> bool {
    matches!(
        opcode,
        "IMPLICIT_DEF"
            | "INIT_UNDEF"
            | "KILL"
            | "INLINEASM"
            | "INLINEASM_BR"
            | "SpeculationSafeValueW"
    )
}

/// Which half of an exclusive pair it is, if either.
pub(crate) fn exclusive(opcode: &str) -> Option<Exclusive> {
    let (direction, rest) = opcode.split_at_checked(2)?;
    // Acquire, release and unprivileged forms have more letters.
    let kind = rest.trim_start_matches(['A', 'L', 'T']);
    match direction {
        _ if !kind.starts_with("XR") && !kind.starts_with("XP") => None,
        "LD" => Some(Exclusive::Load),
        "ST" => Some(Exclusive::Store),
        _ => None,
    }
}
