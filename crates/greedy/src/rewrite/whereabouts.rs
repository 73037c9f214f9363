//! Finds the register that holds a value at some point, whichever piece has it.

use alloc::vec::Vec;

use regsplit_contract::PReg;
use regsplit_liveness::{Interval, Segment, SlotIndex};

use crate::Home;
use crate::board::Board;

/// A segment of a piece that has a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holding {
    origin: Interval,
    pub(super) segment: Segment,
    pub(super) reg: PReg,
}

/// An index of all holdings, built on first need.
#[derive(Clone, Debug, Default)]
pub(super) struct Whereabouts {
    holdings: Vec<Holding>,
    is_built: bool,
}

impl Whereabouts {
    pub(super) fn forget(&mut self) {
        self.is_built = false;
    }

    /// The holdings of `origin` that end after `slot`, by their ends.
    pub(super) fn from(&mut self, board: &Board, origin: Interval, slot: SlotIndex) -> &[Holding] {
        if !core::mem::replace(&mut self.is_built, true) {
            self.build(board);
        }
        let first =
            self.holdings.partition_point(|it| (it.origin, it.segment.end) <= (origin, slot));
        let rest = &self.holdings[first..];
        &rest[..rest.partition_point(|holding| holding.origin == origin)]
    }

    fn build(&mut self, board: &Board) {
        self.holdings.clear();
        for interval in board.intervals.iter() {
            if let Home::Register(reg) = board[interval].home {
                let origin = board.intervals[interval].origin();
                let segments = board.intervals.segments(interval).iter();
                self.holdings.extend(segments.map(|&segment| Holding { origin, segment, reg }));
            }
        }
        self.holdings.sort_unstable_by_key(|it| (it.origin, it.segment.end, it.segment.start));
    }
}
