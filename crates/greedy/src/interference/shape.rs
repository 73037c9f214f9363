//! How many registers a value takes, and how much of each.

use regsplit_contract::{ClassInfo, RegMask};

/// One register, or a tuple of consecutive ones. Each is a register unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shape {
    pub(crate) lanes: u8,
    pub(crate) lane_bytes: u16,
}

impl Shape {
    #[inline]
    pub(crate) fn of(class: &ClassInfo) -> Self {
        Self { lanes: class.lanes, lane_bytes: class.lane_bytes }
    }

    /// Where the value can start and lie within `units`.
    #[inline]
    pub(crate) fn starts(self, units: RegMask) -> RegMask {
        if self.lanes == 1 { units } else { units.tuple_starts(self.lanes) }
    }

    /// The registers that the value takes if it starts at `first`.
    #[inline]
    pub(crate) fn units(self, first: u8) -> RegMask {
        RegMask(((1 << self.lanes) - 1) << first)
    }
}
