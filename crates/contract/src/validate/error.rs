//! Why a function was refused.

use core::fmt;

use crate::{Block, Inst, PReg, RegClass, Value};

/// Where in a function something is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The function as a whole, or its register file.
    Function,
    /// A block, its parameters or its edges.
    Block(Block),
    /// An instruction.
    Inst(Inst),
    /// An instruction's operand, by position.
    Operand(Inst, u16),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function => f.write_str("function"),
            Self::Block(block) => write!(f, "{block}"),
            Self::Inst(inst) => write!(f, "{inst}"),
            Self::Operand(inst, position) => write!(f, "{inst}, operand {position}"),
        }
    }
}

/// What is wrong with a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// There are more of something than [`limits`](crate::limits) allows.
    TooMany {
        /// What was counted.
        what: &'static str,
        /// The limit.
        limit: usize,
    },
    /// There is no block, or something was added after the last one ended.
    Unfinished,
    /// A class has no lanes, too many, or a size that is no power of two; or it is scalable, and
    /// no wider than one that is not.
    BadClass(RegClass),
    /// A register is more than one of allocatable, scratch and memory.
    RegisterInTwoRoles(PReg),
    /// The register file has no such class.
    UnknownClass(RegClass),
    /// The function has no such value.
    UnknownValue(Value),
    /// The function has no such block.
    UnknownBlock(Block),
    /// The block has no instruction.
    EmptyBlock,
    /// No path from the entry leads to the block.
    Unreachable,
    /// The entry block has parameters.
    EntryParams,
    /// The frequency is negative or not finite, or only some blocks have one.
    BadFrequency,
    /// The value is a parameter of the block twice.
    DuplicateParam(Value),
    /// An edge does not pass one argument for each parameter.
    ArgCount {
        /// Where the edge leads.
        target: Block,
        /// How many arguments it passes.
        args: usize,
        /// How many parameters the target has.
        params: usize,
    },
    /// An argument differs from its parameter in bank, size or lanes.
    ArgShape {
        /// The argument.
        arg: Value,
        /// The parameter.
        param: Value,
    },
    /// Two edges reach this target with different arguments.
    ConflictingEdges(Block),
    /// A terminator defines this value and passes it to a block that has other predecessors.
    ResultOnSharedEdge(Value),
    /// The constraint does not suit the value's shape or the access.
    BadConstraint,
    /// The operand names a scratch register.
    ScratchOperand(PReg),
    /// The lanes lie outside the value.
    BadLanes,
    /// The tie breaks the rules of [`Constraint::Tied`](crate::Constraint::Tied).
    BadTie,
    /// The instruction writes this value twice in different ways, or while it still reads it.
    ConflictingAccess(Value),
    /// The operands do not suit the instruction's [`InstKind`](crate::InstKind).
    BadKind,
    /// The instruction breaks the rules of [`Remat`](crate::Remat).
    BadRemat,
    /// The reference is a tuple, or is declared in two ways, or is a derived pointer and a base.
    BadReference(Value),
    /// The safepoint is not plain, has a remat, or ends its block.
    BadSafepoint,
    /// This copy of a derived pointer lives across the safepoint, and is not declared.
    UnknownBase(Value),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::TooMany { what, limit } => write!(f, "more than {limit} {what}"),
            Self::Unfinished => f.write_str("there is no block, or the last one was not ended"),
            Self::BadClass(class) => {
                write!(f, "register class {} has an invalid size or lane count", class.index())
            }
            Self::RegisterInTwoRoles(reg) => {
                write!(f, "{reg} is more than one of allocatable, scratch and memory")
            }
            Self::UnknownClass(class) => write!(f, "there is no register class {}", class.index()),
            Self::UnknownValue(value) => write!(f, "there is no value {value}"),
            Self::UnknownBlock(block) => write!(f, "there is no {block}"),
            Self::EmptyBlock => f.write_str("the block has no instruction"),
            Self::Unreachable => f.write_str("the block cannot be reached from the entry"),
            Self::EntryParams => f.write_str("the entry block cannot have parameters"),
            Self::BadFrequency => f.write_str(
                "frequencies must be finite, not negative, and given for all blocks or none",
            ),
            Self::DuplicateParam(value) => write!(f, "{value} is a parameter twice"),
            Self::ArgCount { target, args, params } => {
                let plural = if params == 1 { "" } else { "s" };
                write!(f, "{target} takes {params} argument{plural}, but gets {args}")
            }
            Self::ArgShape { arg, param } => {
                write!(f, "{arg} differs from the parameter {param} in bank, size or lanes")
            }
            Self::ConflictingEdges(block) => {
                write!(f, "two edges reach {block} with different arguments; split one")
            }
            Self::ResultOnSharedEdge(value) => write!(
                f,
                "the terminator defines {value} for a block that has other predecessors; \
                 split that edge"
            ),
            Self::BadConstraint => f.write_str("the constraint does not suit the value"),
            Self::ScratchOperand(reg) => write!(f, "{reg} is a scratch register"),
            Self::BadLanes => f.write_str("the lanes lie outside the value"),
            Self::BadTie => f.write_str(
                "only a late definition can be tied, to an early register read of the same shape \
                 that has no other tie",
            ),
            Self::ConflictingAccess(value) => {
                write!(f, "{value} is written twice in different ways, or while it is still read")
            }
            Self::BadKind => f.write_str(
                "a copy needs one definition and one read of the same shape and cannot end a \
                 block; a hinted instruction needs two operands",
            ),
            Self::BadReference(value) => write!(
                f,
                "{value} must be a single register, and either a reference or derived from one"
            ),
            Self::BadSafepoint => {
                f.write_str("a safepoint is no copy, has no remat and cannot end a block")
            }
            Self::UnknownBase(value) => write!(
                f,
                "{value} is a copy of a derived pointer and lives across this safepoint; declare \
                 its base"
            ),
            Self::BadRemat => f.write_str("the instruction cannot be rematerialised"),
        }
    }
}

/// A function that the allocator cannot take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValidationError {
    /// Where.
    pub place: Place,
    /// What.
    pub problem: Problem,
}

impl Problem {
    pub(super) fn at(self, place: Place) -> ValidationError {
        ValidationError { place, problem: self }
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.problem)
    }
}

impl core::error::Error for ValidationError {}
