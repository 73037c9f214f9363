//! Value locations: which register holds a value at some point, whichever of its pieces has it.

use alloc::vec::Vec;

use regsplit_contract::PReg;
use regsplit_liveness::{Interval, Segment, SlotIndex};

use crate::state::{AllocState, Assignment};

/// A segment of a piece that has a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct RegSegment {
    origin: Interval,
    pub(super) segment: Segment,
    pub(super) reg: PReg,
}

/// An index of all segments in registers, built on first need.
#[derive(Clone, Debug, Default)]
pub(super) struct ValueLocations {
    segments: Vec<RegSegment>,
    is_built: bool,
}

impl ValueLocations {
    pub(super) fn forget(&mut self) {
        self.is_built = false;
    }

    /// The segments of `origin` that end after `point`, by their ends.
    pub(super) fn segments_after(
        &mut self,
        state: &AllocState,
        origin: Interval,
        point: SlotIndex,
    ) -> &[RegSegment] {
        if !core::mem::replace(&mut self.is_built, true) {
            self.build(state);
        }
        let first =
            self.segments.partition_point(|it| (it.origin, it.segment.end) <= (origin, point));
        let rest = &self.segments[first..];
        &rest[..rest.partition_point(|in_reg| in_reg.origin == origin)]
    }

    fn build(&mut self, state: &AllocState) {
        self.segments.clear();
        for interval in state.intervals.iter() {
            if let Assignment::Register(reg) = state[interval].assignment {
                let origin = state.intervals[interval].origin();
                let segments = state.intervals.segments(interval).iter();
                self.segments.extend(segments.map(|&segment| RegSegment { origin, segment, reg }));
            }
        }
        self.segments.sort_unstable_by_key(|it| (it.origin, it.segment.end, it.segment.start));
    }
}
