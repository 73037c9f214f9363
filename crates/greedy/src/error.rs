//! Why a valid function has no allocation.

use core::fmt;

use regsplit_contract::{Inst, PReg, Place, Value};
use regsplit_liveness::LivenessError;

/// A fault in a function that shows only when it is allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AllocError {
    /// Some path from the entry reaches a read of `value` without defining it.
    Undefined {
        /// The value.
        value: Value,
        /// The instruction that reads it, or next to which it is passed as a block argument.
        inst: Inst,
    },
    /// A terminator's result is live into a block that has other predecessors.
    ResultOnSharedEdge {
        /// The result.
        value: Value,
        /// The terminator.
        inst: Inst,
    },
    /// An instruction needs two things in one register at once.
    FixedConflict {
        /// The register.
        reg: PReg,
        /// The instruction.
        inst: Inst,
    },
    /// An instruction's operands do not fit in the registers, even with all else spilled.
    Unsolvable {
        /// The instruction.
        inst: Inst,
    },
    /// An instruction has so many tuples for its registers that the search for their places gave up.
    TooIntricate {
        /// The instruction.
        inst: Inst,
    },
}

impl AllocError {
    /// Where the fault is.
    pub fn place(&self) -> Place {
        match *self {
            Self::Undefined { inst, .. }
            | Self::ResultOnSharedEdge { inst, .. }
            | Self::FixedConflict { inst, .. }
            | Self::Unsolvable { inst }
            | Self::TooIntricate { inst } => Place::Inst(inst),
        }
    }
}

impl From<LivenessError> for AllocError {
    fn from(error: LivenessError) -> Self {
        match error {
            LivenessError::Undefined { value, inst } => Self::Undefined { value, inst },
            LivenessError::ResultOnSharedEdge { value, inst } => {
                Self::ResultOnSharedEdge { value, inst }
            }
            LivenessError::FixedConflict { reg, inst } => Self::FixedConflict { reg, inst },
            other => Self::Unsolvable { inst: other.inst() },
        }
    }
}

impl fmt::Display for AllocError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Undefined { value, inst } => LivenessError::Undefined { value, inst }.fmt(f),
            Self::ResultOnSharedEdge { value, inst } => {
                LivenessError::ResultOnSharedEdge { value, inst }.fmt(f)
            }
            Self::FixedConflict { reg, inst } => LivenessError::FixedConflict { reg, inst }.fmt(f),
            Self::Unsolvable { inst } => {
                write!(f, "{inst}: its operands need more registers than they may use")
            }
            Self::TooIntricate { inst } => {
                write!(f, "{inst}: the search for a way to fit its operands reached its limit")
            }
        }
    }
}

impl core::error::Error for AllocError {}
