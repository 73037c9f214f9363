//! Why a function or a program was refused.

use std::fmt;

use cranelift_entity::packed_option::PackedOption;
use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::{EncodeError, Reloc, SP};
use regsplit_machine_ir::editable::{InstId, Site};

use crate::limits::{MAX_ALIGN, MAX_FUNCTION_BYTES, MAX_PROGRAM_BYTES, PAGE};

/// A function that has no machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmitError {
    /// Where in the body.
    pub site: Site,
    /// What is in the way.
    pub obstacle: Obstacle,
}

impl EmitError {
    /// An error at the instruction `origin`, or else at the function.
    pub(crate) fn encoding(origin: PackedOption<InstId>, error: EncodeError) -> Self {
        let site = origin.expand().map_or(Site::Function, Site::Inst);
        Self { site, obstacle: Obstacle::Encoding(error) }
    }
}

/// What keeps a function from being emitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// An opaque instruction.
    Opaque,
    /// The function writes sp or x29, or uses x30.
    FrameRegister(PReg),
    /// The instruction reads the condition flags, and on some path a call or a poll has destroyed them.
    FlagsDestroyed,
    /// The instruction reads the condition flags, and on some path nothing has set them.
    FlagsUndefined,
    /// The function must preserve this register, and the target of its tail call need not.
    TailCallClobbers(PReg),
    /// The instruction has no encoding with these registers.
    Encoding(EncodeError),
    /// The allocation is not one of this function.
    ForeignAllocation,
    /// The symbol is not one of the module.
    ForeignSymbol,
    /// The function has more than [`Code::MAX_BYTES`](crate::Code::MAX_BYTES).
    TooLarge,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Opaque => f.write_str("an opaque instruction can be allocated, but not emitted"),
            Self::FrameRegister(SP) => f.write_str("sp belongs to the frame, and may only be read"),
            Self::FrameRegister(reg) => write!(
                f,
                "{reg} belongs to the frame: x29 may only be read, and x30 not be used at all"
            ),
            Self::FlagsDestroyed => f.write_str(
                "this reads the condition flags, but a call or a poll has destroyed them on some path",
            ),
            Self::FlagsUndefined => f.write_str(
                "this reads the condition flags, but nothing has set them on some path to it",
            ),
            Self::TailCallClobbers(reg) => write!(
                f,
                "{reg} is callee-saved here, but a tail call may change it: use a call and a return"
            ),
            Self::Encoding(error) => error.fmt(f),
            Self::ForeignAllocation => f.write_str("the allocation does not fit the function"),
            Self::ForeignSymbol => f.write_str("the symbol is not one of this module"),
            Self::TooLarge => {
                write!(f, "the function has over {} MiB of code", MAX_FUNCTION_BYTES >> 20)
            }
        }
    }
}

impl fmt::Display for EmitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Site::Inst(inst) | Site::Operand(inst, _) = self.site {
            write!(f, "instruction {inst}: ")?;
        }
        self.obstacle.fmt(f)
    }
}

impl std::error::Error for EmitError {}

/// A program that cannot be put together, written or linked. Strings are the names of symbols.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputError {
    /// A function of the module was given no code.
    MissingCode(String),
    /// Data has more bytes than its size, or an alignment that is not allowed.
    BadData(String),
    /// With this symbol, the program has more than [`Program::MAX_BYTES`](crate::Program::MAX_BYTES).
    TooLarge(String),
    /// The output format cannot spell this name.
    BadName(String),
    /// The program uses this external symbol, and the host gave no address for it.
    Unresolved(String),
    /// The address for an image is not a multiple of [`Program::PAGE`](crate::Program::PAGE), or
    /// leaves it no room.
    BadBase(u64),
    /// An instruction cannot refer to an address that is so far away, or so aligned.
    OutOfReach {
        /// The function that holds the instruction.
        function: String,
        /// What it refers to.
        symbol: String,
        /// How.
        reloc: Reloc,
    },
    /// Mach-O has no relocation of this kind, or none with such an addend.
    NoRelocation {
        /// The function that holds the instruction.
        function: String,
        /// What it refers to.
        symbol: String,
    },
}

impl fmt::Display for OutputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingCode(name) => write!(f, "the function {name:?} was given no code"),
            Self::BadData(name) => write!(
                f,
                "the data {name:?} must fit its size, and be aligned to a power of two up to {}",
                MAX_ALIGN
            ),
            Self::TooLarge(name) => {
                write!(f, "with {name:?}, the program has over {} GiB", MAX_PROGRAM_BYTES >> 30)
            }
            Self::BadName(name) => write!(f, "this output format cannot spell the name {name:?}"),
            Self::Unresolved(name) => write!(f, "nothing defines the external symbol {name:?}"),
            Self::BadBase(base) => write!(
                f,
                "an image cannot start at {base:#x}: it needs a multiple of {:#x}, and room after it",
                PAGE
            ),
            Self::OutOfReach { function, symbol, reloc } => write!(
                f,
                "{function:?} cannot reach {symbol:?} with a field that holds {}",
                reloc.field()
            ),
            Self::NoRelocation { function, symbol } => write!(
                f,
                "Mach-O cannot express how {function:?} refers to {symbol:?}: it has no relocation \
                 for `adr` or a literal load, and addends lie between 0 and 8 MiB"
            ),
        }
    }
}

impl std::error::Error for OutputError {}
