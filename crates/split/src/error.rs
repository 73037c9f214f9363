//! Why a split cannot be carried out.

use core::fmt;

use regsplit_contract::Block;
use regsplit_liveness::SlotIndex;

/// A split script that would not preserve the interval's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SplitError {
    /// Two pieces claim this point.
    OverlappingPieces(SlotIndex),
    /// The value changes pieces at this boundary, where no copy was recorded or none can go.
    MissingCopy(SlotIndex),
    /// The value is in different pieces at the two ends of the edge between these blocks.
    EdgeMismatch(Block, Block),
    /// The overlap that starts here leaves its instruction, or the value changes within it.
    BadOverlap(SlotIndex),
    /// No definition in its piece reaches this point.
    Undefined(SlotIndex),
}

impl fmt::Display for SplitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OverlappingPieces(point) => write!(f, "two pieces claim point {point}"),
            Self::MissingCopy(point) => {
                write!(f, "the value changes pieces at {point} without a copy")
            }
            Self::EdgeMismatch(from, to) => {
                write!(f, "the value leaves {from} in one piece and enters {to} in another")
            }
            Self::BadOverlap(point) => {
                write!(f, "the overlap at {point} leaves its instruction or covers a definition")
            }
            Self::Undefined(point) => write!(f, "no definition in its piece reaches point {point}"),
        }
    }
}

impl core::error::Error for SplitError {}
