//! Why a valid function has no allocation.

use core::fmt;

use regsplit_contract::{Inst, Place};
use regsplit_liveness::LivenessError;

/// A fault in a function that shows only when it is allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AllocError {
    /// The function has no live intervals.
    Liveness(LivenessError),
    /// An instruction's operands do not fit in the registers, even with all else spilled.
    Unsolvable {
        /// The instruction.
        inst: Inst,
    },
    /// An instruction has so many tuples for its registers that the search for their places gave
    /// up.
    TooIntricate {
        /// The instruction.
        inst: Inst,
    },
    /// The values that are used between an [exclusive](regsplit_contract::Exclusive) load and its
    /// store do not fit in the registers.
    ExclusiveSpill {
        /// An instruction there.
        inst: Inst,
    },
}

impl AllocError {
    /// Where the fault is.
    pub fn place(&self) -> Place {
        match *self {
            Self::Liveness(error) => Place::Inst(error.inst()),
            Self::Unsolvable { inst }
            | Self::TooIntricate { inst }
            | Self::ExclusiveSpill { inst } => Place::Inst(inst),
        }
    }
}

impl From<LivenessError> for AllocError {
    fn from(error: LivenessError) -> Self {
        Self::Liveness(error)
    }
}

impl fmt::Display for AllocError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Liveness(error) => error.fmt(f),
            Self::Unsolvable { inst } => {
                write!(f, "{inst}: its operands need more registers than they may use")
            }
            Self::ExclusiveSpill { inst } => write!(
                f,
                "{inst}: the values that are used between an exclusive load and its store do not fit \
                 in the registers, and a spill there could keep the store from ever succeeding"
            ),
            Self::TooIntricate { inst } => {
                write!(f, "{inst}: the search for a way to fit its operands reached its limit")
            }
        }
    }
}

impl core::error::Error for AllocError {}
