//! Why a body was refused.

use alloc::string::String;
use core::fmt;

use super::{BlockId, InstId, machine};
use crate::Problem;
use crate::aarch64::{EncodeError, Opcode};

/// Where in a body something is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// The function as a whole.
    Function,
    /// A block, its parameters or its edges.
    Block(BlockId),
    /// An instruction.
    Inst(InstId),
    /// An instruction's operand, by position.
    Operand(InstId, u16),
}

/// What is wrong with a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// Something that would be wrong in a flat function too.
    Flat(Problem),
    /// The block does not end in a terminator.
    Unterminated,
    /// The instruction is a terminator, and others follow it.
    EarlyTerminator,
    /// An edge leads to a block that is not in the layout.
    UnplacedTarget,
    /// The instruction needs this many edges.
    EdgeCount(usize),
    /// The results or the inputs are not as many as this opcode has.
    OperandCount(Opcode),
    /// The operand does not fit this opcode's register field at this position.
    OperandMisfit(Opcode, usize),
    /// The immediates do not fit the opcode.
    Immediates(EncodeError),
    /// A stack object has an alignment that is no power of two up to 16, or the frame is larger
    /// than [`MAX_FRAME_BYTES`](crate::limits::MAX_FRAME_BYTES).
    BadFrame,
    /// The access does not lie within its part of the frame.
    OutsideFrame,
    /// The instruction breaks this rule of its [`Op`](super::Op).
    Malformed(&'static str),
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Flat(problem) => problem.fmt(f),
            Self::Unterminated => {
                f.write_str("the block does not end in a branch, a return or a trap")
            }
            Self::EarlyTerminator => f.write_str("this ends its block, but instructions follow it"),
            Self::UnplacedTarget => f.write_str("an edge leads to a block that was never started"),
            Self::EdgeCount(count) => write!(f, "the instruction takes {count} edge(s)"),
            Self::OperandCount(opcode) => {
                let (results, inputs) = machine::arity(opcode);
                write!(f, "`{opcode}` has {results} result(s) and {inputs} register input(s)")
            }
            Self::OperandMisfit(opcode, position) => {
                write!(f, "the operand does not fit `{opcode}`")?;
                let Some(field) = opcode.desc().regs().get(position) else { return Ok(()) };
                let file = crate::aarch64::reg_file(Default::default());
                write!(f, ", which needs a value of class {} there", file.class(field.class()).name)
            }
            Self::Immediates(error) => error.fmt(f),
            Self::BadFrame => write!(
                f,
                "stack objects are aligned to 1, 2, 4, 8 or 16 bytes, and a frame has at most {}",
                crate::limits::MAX_FRAME_BYTES
            ),
            Self::OutsideFrame => f.write_str(
                "the access lies outside its stack object, or outside the function's own stack \
                 arguments, which must also have room for those of a tail call",
            ),
            Self::Malformed(rule) => f.write_str(rule),
        }
    }
}

/// A body that cannot be frozen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FreezeError {
    /// Where.
    pub site: Site,
    /// What.
    pub flaw: Flaw,
    /// The flaw in words, with the names of the body's values and blocks.
    pub cause: String,
}

impl fmt::Display for FreezeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.site {
            Site::Function => {}
            Site::Block(block) => write!(f, "block {block}: ")?,
            Site::Inst(inst) => write!(f, "instruction {inst}: ")?,
            Site::Operand(inst, position) => write!(f, "instruction {inst}, operand {position}: ")?,
        }
        f.write_str(&self.cause)
    }
}

impl core::error::Error for FreezeError {}
