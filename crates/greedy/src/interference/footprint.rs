//! What an interval takes of the registers: some segments in each.

use regsplit_contract::{PReg, Shape};
use regsplit_liveness::{Interval, Intervals, Segment};

/// An interval's segments, lane by lane.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<'a> {
    intervals: &'a Intervals,
    pub(crate) interval: Interval,
    pub(crate) shape: Shape,
    /// Those of the interval as a whole.
    pub(super) segments: &'a [Segment],
}

impl<'a> Footprint<'a> {
    #[inline(always)]
    pub(crate) fn new(intervals: &'a Intervals, interval: Interval, shape: Shape) -> Self {
        Self { intervals, interval, shape, segments: intervals.segments(interval) }
    }

    /// Each register that the interval takes if it starts at `first`, and where.
    #[inline]
    pub(crate) fn at(self, first: PReg) -> impl Iterator<Item = (u8, &'a [Segment])> {
        let whole = (self.shape.lanes == 1).then_some(self.segments);
        (0..self.shape.lanes).map(move |lane| match whole {
            Some(segments) => (first.number(), segments),
            None => self.tuple_lane(first, lane),
        })
    }

    #[inline(never)]
    fn tuple_lane(&self, first: PReg, lane: u8) -> (u8, &'a [Segment]) {
        (self.shape.lane(first, lane).number(), self.lane(lane))
    }

    #[inline]
    pub(crate) fn lane(self, lane: u8) -> &'a [Segment] {
        self.intervals.lane_segments(self.interval, lane)
    }
}
