//! What an interval takes of the registers: some segments in each.

use regsplit_contract::{PReg, RegMask, Shape};
use regsplit_liveness::{Interval, Intervals, Segment};

/// An interval's segments, lane by lane.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<'a> {
    pub(crate) intervals: &'a Intervals,
    pub(crate) interval: Interval,
    pub(crate) shape: Shape,
}

impl<'a> Footprint<'a> {
    /// Each register that the interval takes if it starts at `first`, and where.
    #[inline]
    pub(crate) fn at(self, first: PReg) -> impl Iterator<Item = (u8, &'a [Segment])> {
        let lane = move |lane| (self.shape.lane(first, lane).number(), self.lane(lane));
        (0..self.shape.lanes).map(lane)
    }

    #[inline]
    pub(crate) fn lane(self, lane: u8) -> &'a [Segment] {
        self.intervals.lane_segments(self.interval, lane)
    }

    /// Those of `starts` at which every lane `fits`. That is given registers and segments, and
    /// keeps the registers that are free in them.
    #[inline]
    pub(super) fn narrow(
        self,
        starts: RegMask,
        fits: impl Fn(RegMask, &[Segment]) -> RegMask,
    ) -> RegMask {
        if self.shape.lanes == 1 {
            return fits(starts, self.lane(0));
        }
        (0..self.shape.lanes).fold(starts, |starts, lane| {
            let free = fits(self.shape.shift(starts, lane as i8), self.lane(lane));
            self.shape.shift(free, -(lane as i8))
        })
    }
}
