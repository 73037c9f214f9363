//! The priority queue of unassigned intervals.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;

use regsplit_liveness::{CfgInfo, Interval, UseKind};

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

/// The waiting intervals, in four tiers that are served in this order.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// Evicted intervals and new pieces; at first, the pieces in exclusive regions.
    requeued: Vec<(Interval, Fallback)>,
    /// Unsplit intervals that span blocks, served heaviest first. So they have nothing lighter to
    /// evict, and are deferred if no register is free.
    global: Vec<Ranked>,
    /// Intervals within a block, served in program order, which colours a block optimally.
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
    pub(super) fn fill(&mut self, cfg: CfgInfo, effort: Effort, state: &mut AllocState) {
        self.requeued.clear();
        self.global.clear();
        self.local.clear();
        self.deferred.clear();
        let has_exclusive_regions = !state.exclusive.is_empty();
        let AllocState { intervals, infos, in_bank, .. } = state;
        for &interval in in_bank.iter().rev() {
            if has_exclusive_regions && infos[interval].assignment == Assignment::Split {
                continue;
            } else if has_exclusive_regions && infos[interval].is_exclusive {
                self.requeued.push((interval, Fallback::Evict));
                continue;
            }
            if intervals[interval].is_short() {
                self.local.push(interval);
                continue;
            }
            let segments = intervals.segments(interval);
            let (start, end) = (segments[0].start, segments[segments.len() - 1].end);
            if cfg.is_local(start, end) {
                self.local.push(interval);
            } else {
                let weight = match effort {
                    Effort::Full => infos.weight(cfg, intervals, interval),
                    Effort::Low => rough_weight(cfg, intervals.uses(interval), start, end),
                };
                self.global.push(Ranked::new(weight, interval));
            }
        }
        self.global.sort_unstable();
        // Pieces in exclusive regions cannot evict each other, so the most constrained go first.
        self.requeued.sort_by_cached_key(|&(interval, _)| {
            Reverse((
                register_choices(cfg, state, interval),
                state.intervals.segments(interval)[0].start,
            ))
        });
    }

    pub(super) fn push(&mut self, interval: Interval, fallback: Fallback) {
        self.requeued.push((interval, fallback));
    }

    pub(super) fn defer(&mut self, interval: Interval, weight: f32) {
        self.deferred.push(Ranked::new(weight, interval));
    }

    /// The local intervals, the next one last, if it is their turn.
    #[inline]
    pub(super) fn locals(&mut self) -> Option<&mut Vec<Interval>> {
        (self.requeued.is_empty() && self.global.is_empty()).then_some(&mut self.local)
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Interval, Fallback)> {
        self.requeued
            .pop()
            .or_else(|| self.global.pop().map(|ranked| (ranked.interval(), Fallback::Defer)))
            .or_else(|| self.local.pop().map(|interval| (interval, Fallback::Evict)))
            .or_else(|| self.deferred.pop().map(|ranked| (ranked.interval(), Fallback::Split)))
    }
}

/// At how many registers the operands of `interval` let it start; none for a tuple, which goes
/// first.
fn register_choices(cfg: CfgInfo, state: &AllocState, interval: Interval) -> usize {
    let file = cfg.function.reg_file();
    let classes = state.intervals.uses(interval).iter().filter_map(|use_pos| match use_pos.kind {
        UseKind::Operand { class, .. } => Some(file.allocatable_starts(class)),
        _ => None,
    });
    let allowed = classes.fold(state.matrix.allocatable, |allowed, starts| allowed & starts);
    if state.shape(cfg, interval).lanes > 1 { 0 } else { allowed.len() }
}
