//! The priority queue of unassigned intervals.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;

use regsplit_liveness::{Flow, Interval};

use crate::options::Effort;
use crate::state::{AllocState, Assignment, rough_weight};

/// What an interval may do if no register is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fallback {
    /// Nothing, until the other intervals are assigned.
    Defer,
    Evict,
    Split,
}

/// The waiting intervals, in four stages that are served in this order.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// Evicted intervals and new pieces; at first, the pieces in exclusive regions.
    urgent: Vec<(Interval, Fallback)>,
    /// Intervals that span blocks, the heaviest last, so that they seldom evict each other.
    global: Vec<Ranked>,
    /// Intervals within a block, the first last: in that order they colour a block optimally.
    local: Vec<Interval>,
    /// Intervals that must be split, by weight. They wait until the interference is known.
    deferred: BinaryHeap<Ranked>,
}

/// An interval under its weight. Of two that are equal, the earlier ranks higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked(u64);

impl Ranked {
    fn new(weight: f32, interval: Interval) -> Self {
        Self(u64::from(weight.to_bits()) << 32 | u64::from(!interval.as_u32()))
    }

    fn interval(self) -> Interval {
        Interval::from_u32(!(self.0 as u32))
    }
}

impl Queue {
    /// Queues the intervals of the selected bank.
    pub(super) fn fill(&mut self, flow: Flow, effort: Effort, state: &mut AllocState) {
        self.urgent.clear();
        self.global.clear();
        self.local.clear();
        self.deferred.clear();
        let has_regions = !state.exclusive.is_empty();
        let AllocState { intervals, infos, in_bank, .. } = state;
        for &interval in in_bank.iter().rev() {
            if has_regions && infos[interval].assignment == Assignment::Split {
                continue;
            } else if has_regions && infos[interval].is_exclusive {
                self.urgent.push((interval, Fallback::Evict));
                continue;
            }
            let segments = intervals.segments(interval);
            let (start, end) = (segments[0].start, segments[segments.len() - 1].end);
            if flow.is_local(start, end) {
                self.local.push(interval);
            } else {
                let weight = match effort {
                    Effort::Full => infos.weight(flow, intervals, interval),
                    Effort::Low => rough_weight(flow, intervals.uses(interval), start, end),
                };
                self.global.push(Ranked::new(weight, interval));
            }
        }
        self.global.sort_unstable();
        self.urgent.sort_by_key(|entry| Reverse(intervals.segments(entry.0)[0].start));
    }

    pub(super) fn push(&mut self, interval: Interval, fallback: Fallback) {
        self.urgent.push((interval, fallback));
    }

    pub(super) fn defer(&mut self, interval: Interval, weight: f32) {
        self.deferred.push(Ranked::new(weight, interval));
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Interval, Fallback)> {
        self.urgent
            .pop()
            .or_else(|| self.global.pop().map(|ranked| (ranked.interval(), Fallback::Defer)))
            .or_else(|| self.local.pop().map(|interval| (interval, Fallback::Evict)))
            .or_else(|| self.deferred.pop().map(|ranked| (ranked.interval(), Fallback::Split)))
    }
}
