//! Why a valid function has no live intervals.

use core::fmt;

use regsplit_contract::{Inst, PReg, Value};

/// A fault in a function that shows only once liveness is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LivenessError {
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
}

impl LivenessError {
    /// The instruction at fault.
    pub fn inst(&self) -> Inst {
        match *self {
            Self::Undefined { inst, .. }
            | Self::ResultOnSharedEdge { inst, .. }
            | Self::FixedConflict { inst, .. } => inst,
        }
    }
}

impl fmt::Display for LivenessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.inst())?;
        match self {
            Self::Undefined { value, .. } => write!(f, "{value} is not defined on every path"),
            Self::ResultOnSharedEdge { value, .. } => {
                write!(f, "{value} is live into a block that has other predecessors")
            }
            Self::FixedConflict { reg, .. } => write!(f, "{reg} must hold two things at once"),
        }
    }
}

impl core::error::Error for LivenessError {}
