//! The few facts about opcodes that their operands do not show. Any other opcode passes through.

use regsplit_machine_ir::{Exclusive, RematCost};

/// What is known about one of LLVM's opcodes. Reading a name is slow, so keep the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Opcode {
    pub(crate) family: Family,
    /// Whether it computes its results from its operands, and does nothing else.
    pub(crate) is_pure: bool,
    /// Whether it is a load with a scaled offset, two of which can become an `ldp`.
    pub(crate) is_pairable: bool,
    /// Whether a 32-bit result may leave the upper half of its register as it was. Real instructions
    /// zero it, but these may come out as none.
    pub(crate) may_keep_upper_half: bool,
    /// Whether it may free memory, or let another thread do so.
    pub(crate) may_release_memory: bool,
}

/// The opcodes that are treated in a way of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Family {
    #[default]
    Other,
    Copy,
    DebugValue,
    SubregToReg,
    /// `ORRWrs`, which LLVM also uses to zero an upper half.
    OrWords,
    /// It builds an integer of so many bits.
    Integer(u8),
    /// It makes another constant or an address.
    Constant(RematCost),
    /// A 64-bit `SBFM` or `UBFM`.
    BitfieldMove,
    /// A 64-bit `AND` with an immediate.
    AndImmediate,
    /// It loads one register, and leaves its base as it is.
    PlainLoad,
    Exclusive(Exclusive),
    Return,
    /// It leaves the function by a jump that follows the epilogue.
    TailCall,
    Refused(Obstacle),
}

/// Why a function with some opcode cannot be allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    StackMap,
    StreamingMode,
    Bundle,
    Ssa,
}

impl Opcode {
    /// The opcode with this name, such as `ADDXri`.
    pub fn named(name: &str) -> Self {
        let family = family(name);
        Self {
            family,
            is_pure: is_arithmetic(name)
                || matches!(family, Family::Copy | Family::Integer(_))
                || matches!(family, Family::Constant(_)) && name != "IMPLICIT_DEF",
            is_pairable: matches!(name, "LDRWui" | "LDRXui" | "LDRSui" | "LDRDui" | "LDRQui"),
            may_keep_upper_half: starts_with_any(name, &["INLINEASM", "SpeculationSafeValueW"])
                || matches!(name, "IMPLICIT_DEF" | "INIT_UNDEF" | "KILL"),
            may_release_memory: starts_with_any(
                name,
                &["BL", "INLINEASM", "SVC", "DMB", "DSB", "LIFETIME_END"],
            ),
        }
    }

    /// Why a function with this opcode cannot be allocated, if it cannot.
    pub(crate) fn refusal(self) -> Option<&'static str> {
        if let Family::Refused(obstacle) = self.family { Some(obstacle.cause()) } else { None }
    }
}

impl Obstacle {
    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::StackMap => "statepoints, patchpoints and stack maps are not supported",
            Self::StreamingMode => "SME is not supported: the streaming mode changes",
            Self::Bundle => "instruction bundles are not supported",
            Self::Ssa => {
                "the function is still in SSA form; write the MIR with `llc -O2 -stop-before=greedy`"
            }
        }
    }
}

fn family(name: &str) -> Family {
    match name {
        "COPY" => Family::Copy,
        "DBG_VALUE" => Family::DebugValue,
        "SUBREG_TO_REG" => Family::SubregToReg,
        "ORRWrs" => Family::OrWords,
        "MOVi32imm" => Family::Integer(32),
        "MOVi64imm" => Family::Integer(64),
        "IMPLICIT_DEF" | "ADR" | "ADRP" | "FMOVD0" | "FMOVS0" | "FMOVH0" | "FMOVDi" | "FMOVSi"
        | "FMOVHi" => Family::Constant(RematCost::Move),
        "MOVaddr" | "MOVaddrBA" | "MOVaddrCP" | "MOVaddrEXT" | "MOVaddrJT" | "LOADgot"
        | "LOAD_STACK_GUARD" => Family::Constant(RematCost::Load),
        "SBFMXri" | "UBFMXri" => Family::BitfieldMove,
        "ANDXri" | "ANDSXri" => Family::AndImmediate,
        "STATEPOINT" | "PATCHPOINT" | "STACKMAP" | "FAULTING_OP" => {
            Family::Refused(Obstacle::StackMap)
        }
        "MSRpstatesvcrImm1" | "MSRpstatePseudo" => Family::Refused(Obstacle::StreamingMode),
        "BUNDLE" => Family::Refused(Obstacle::Bundle),
        "PHI" | "REG_SEQUENCE" | "INSERT_SUBREG" | "EXTRACT_SUBREG" => {
            Family::Refused(Obstacle::Ssa)
        }
        _ if name.starts_with("G_") => Family::Refused(Obstacle::Ssa),
        _ if starts_with_any(name, &["MOVI", "MVNI", "FMOVv"]) => Family::Constant(RematCost::Move),
        _ if starts_with_any(name, &["TCRETURN", "AUTH_TCRETURN"]) => Family::TailCall,
        _ if name.starts_with("RET") => Family::Return,
        _ if is_plain_load(name) => Family::PlainLoad,
        _ => exclusive(name).map_or(Family::Other, Family::Exclusive),
    }
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether control never goes on to the next instruction.
pub(crate) fn is_barrier(name: &str) -> bool {
    matches!(
        name,
        "B" | "BR" | "BRA" | "BRAA" | "BRAAZ" | "BRAB" | "BRABZ" | "BR_JumpTable" | "DRPS"
    ) || starts_with_any(name, &["RET", "TCRETURN", "AUTH_TCRETURN", "ERET", "SpeculationBarrier"])
}

/// Whether the instruction belongs to the run that ends a block.
pub(crate) fn is_terminator(name: &str) -> bool {
    matches!(name, "Bcc" | "BCcc" | "TBZW" | "TBZX" | "TBNZW" | "TBNZX" | "PATCHABLE_RET")
        || name.starts_with("CB")
        || is_barrier(name)
}

/// Whether a result may be in another register than an input. MIR shows a tie only as one register
/// that is read and written, so every such register of any other opcode counts as tied.
pub(crate) fn has_no_ties(name: &str) -> bool {
    name == "COPY" || is_plain_load(name) || is_arithmetic(name)
}

/// Whether it is one of the common operations on integers. None has a tie.
fn is_arithmetic(name: &str) -> bool {
    let sized = name.trim_end_matches(|c: char| c.is_ascii_lowercase());
    let Some(operation) = sized.strip_suffix(['W', 'X']) else {
        return matches!(sized, "UMULH" | "SMULH" | "UMADDL" | "SMADDL");
    };
    matches!(operation, "ADD" | "ADDS" | "SUB" | "SUBS" | "MADD" | "MSUB")
        || matches!(operation, "AND" | "ANDS" | "ORR" | "EOR" | "BIC" | "ORN")
        || matches!(operation, "UBFM" | "SBFM" | "EXTR" | "LSLV" | "LSRV" | "ASRV")
        || matches!(operation, "CSEL" | "CSINC" | "CSINV" | "CSNEG")
}

fn is_plain_load(name: &str) -> bool {
    let addressed = |suffix| name.ends_with(suffix);
    name.starts_with("LDR") && (addressed("ui") || addressed("roX") || addressed("roW"))
        || name.starts_with("LDUR")
}

/// Which half of an exclusive pair it is, if either.
fn exclusive(name: &str) -> Option<Exclusive> {
    let (direction, rest) = name.split_at_checked(2)?;
    // Acquire, release and unprivileged forms have more letters.
    let kind = rest.trim_start_matches(['A', 'L', 'T']);
    match direction {
        _ if !kind.starts_with("XR") && !kind.starts_with("XP") => None,
        "LD" => Some(Exclusive::Load),
        "ST" => Some(Exclusive::Store),
        _ => None,
    }
}
