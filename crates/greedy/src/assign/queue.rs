//! The order in which intervals get their turn.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;

use regsplit_liveness::{Flow, Interval};
use regsplit_machine_ir::Bank;

use crate::board::Board;

/// What an interval may do if no register is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    Evict,
    Split,
}

/// The waiting intervals, in four stages that are served in this order.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// Evicted intervals and new pieces.
    urgent: Vec<Interval>,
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
    /// Queues the intervals of `bank`, and says whether there are any.
    pub(super) fn fill(&mut self, flow: Flow, bank: Bank, board: &mut Board) -> bool {
        let (file, intervals, standings) =
            (flow.function.reg_file(), &board.intervals, &mut board.standings);
        if file.classes.iter().all(|class| class.bank != bank) {
            return false;
        }
        for interval in intervals.iter().rev() {
            if file.class(intervals[interval].class()).bank != bank {
                continue;
            }
            let segments = intervals.segments(interval);
            let (Some(first), Some(last)) = (segments.first(), segments.last()) else { continue };
            if flow.block_at(first.start) == flow.block_at(last.end.prev()) {
                self.local.push(interval);
            } else {
                self.global
                    .push(Ranked::new(standings.weight(flow, intervals, interval), interval));
            }
        }
        self.global.sort_unstable();
        !(self.global.is_empty() && self.local.is_empty())
    }

    pub(super) fn push(&mut self, interval: Interval) {
        self.urgent.push(interval);
    }

    pub(super) fn defer(&mut self, interval: Interval, weight: f32) {
        self.deferred.push(Ranked::new(weight, interval));
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Interval, Turn)> {
        let global = || self.global.pop().map(Ranked::interval);
        match self.urgent.pop().or_else(global).or_else(|| self.local.pop()) {
            Some(interval) => Some((interval, Turn::Evict)),
            None => self.deferred.pop().map(|ranked| (ranked.interval(), Turn::Split)),
        }
    }
}
