//! Why a program stopped, and why memory could not be mapped.

use std::{error::Error, fmt};

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::SP;

/// What went wrong in a running program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// An access that does not lie within one mapped region, or a write to a read-only one.
    BadAddress {
        /// Its first byte.
        address: u64,
        /// Its size.
        bytes: usize,
        /// Whether it was a write.
        write: bool,
    },
    /// An atomic or ordered access at an address that is no multiple of its size.
    Misaligned {
        /// The address.
        address: u64,
    },
    /// An access through the stack pointer, or a call in strict mode, while it was no multiple of 16.
    MisalignedStack {
        /// The stack pointer.
        sp: u64,
    },
    /// An access just below the stack, or more nested calls than the stack has room for.
    StackOverflow,
    /// A jump to where there is neither an instruction nor a host function.
    BadJump {
        /// The destination.
        address: u64,
    },
    /// A word that is not in the table of instructions, or whose outcome is unpredictable.
    UnknownInstruction {
        /// The word.
        word: u32,
    },
    /// A BRK or UDF instruction.
    Trap {
        /// Its immediate.
        code: u16,
    },
    /// In the interpreter, a guard took its side exit.
    SideExit {
        /// Its tag.
        tag: Option<u64>,
        /// Its state values; of a vector, the low half.
        state: Vec<u64>,
    },
    /// In the interpreter, a jump table has no such case.
    NoSuchCase {
        /// The index.
        index: u64,
    },
    /// More instructions than [`Options::step_limit`](crate::Options::step_limit).
    StepLimit,
    /// In strict mode, a function returned without restoring a register. For the link register,
    /// it returned to the wrong place.
    NotPreserved {
        /// The register; of a vector, the half that differs.
        reg: PReg,
        /// What it held at the call.
        expected: u64,
        /// What it holds now.
        found: u64,
    },
    /// A host function ended the program, for this reason.
    Host(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadAddress { address, bytes, write } => {
                let verb = if *write { "write" } else { "read" };
                write!(f, "bad address: cannot {verb} {bytes} byte(s) at {address:#x}")
            }
            Self::Misaligned { address } => write!(f, "misaligned atomic access at {address:#x}"),
            Self::MisalignedStack { sp } => {
                write!(f, "the stack pointer {sp:#x} is not a multiple of 16")
            }
            Self::StackOverflow => f.write_str("stack overflow"),
            Self::BadJump { address } => write!(f, "bad address: there is no code at {address:#x}"),
            Self::UnknownInstruction { word } => write!(f, "unknown instruction {word:#010x}"),
            Self::Trap { code } => write!(f, "trap with code {code}"),
            Self::SideExit { tag: Some(tag), .. } => write!(f, "the guard with tag {tag} failed"),
            Self::SideExit { tag: None, .. } => f.write_str("a guard failed"),
            Self::NoSuchCase { index } => write!(f, "the jump table has no case {index}"),
            Self::StepLimit => f.write_str("the step limit was reached"),
            Self::NotPreserved { reg, expected, found } => {
                let name: &dyn fmt::Display = if *reg == SP { &"sp" } else { reg };
                write!(f, "a call did not preserve {name}: it was {expected:#x}, and is {found:#x}")
            }
            Self::Host(reason) => f.write_str(reason),
        }
    }
}

impl Error for Fault {}

/// A [`Fault`] in machine code, and where it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SimError {
    /// The address of the instruction. For a bad jump or a host function, that of the jump or call.
    pub pc: u64,
    /// What went wrong.
    pub fault: Fault,
}

impl fmt::Display for SimError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pc {:#x})", self.fault, self.pc)
    }
}

impl Error for SimError {}

/// Why a region or a host function cannot have the address that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapError {
    /// A region or a host function is there already.
    Occupied {
        /// Where that starts.
        address: u64,
    },
    /// It reaches [`Memory::LIMIT`](crate::Memory::LIMIT).
    OutOfRange {
        /// The address that was asked for.
        address: u64,
    },
    /// Code must start at a multiple of 4.
    Misaligned {
        /// The address that was asked for.
        address: u64,
    },
}

impl fmt::Display for MapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Occupied { address } => write!(f, "something is mapped at {address:#x} already"),
            Self::OutOfRange { address } => {
                write!(f, "the region at {address:#x} ends past the simulated address space")
            }
            Self::Misaligned { address } => write!(f, "code at {address:#x} would be misaligned"),
        }
    }
}

impl Error for MapError {}
