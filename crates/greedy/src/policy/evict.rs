//! Eviction: an interval takes a register from intervals of lower spill weight.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_contract::{PReg, Shape};
use regsplit_liveness::{Budget, CfgInfo, Interval, Segment, UsePosition};

use super::hints::Hints;
use crate::interference::Footprint;
use crate::state::{AllocState, length};
use crate::stats::Stats;

/// Chunks of the interval unions that the search for victims may visit, as a multiple of the
/// function's size. Too low, and hot values in large functions are spilled for cold ones; too high,
/// and many long intervals take quadratic time.
const EVICTION_STEPS: u32 = 32;
/// Points that long victims may vacate, as a multiple of the function's size. Too low, and long
/// values in large functions are reloaded at every use; too high, and they take quadratic time by
/// passing one register on to each other.
const LONG_EVICTION_STEPS: u32 = 320;
/// The length, in points, from which an interval counts as long. Too low, and ordinary evictions
/// use up that budget; too high, and each eviction may take this long.
pub(super) const LONG: u32 = 4096;

/// The evicting pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Evictor {
    budget: Budget,
    long_budget: Budget,
    latest_cascade: u32,
    victims: Vec<Interval>,
}

impl Evictor {
    pub(super) fn reset(&mut self, cfg: CfgInfo) {
        self.budget = cfg.budget(EVICTION_STEPS);
        self.long_budget = cfg.budget(LONG_EVICTION_STEPS);
        self.latest_cascade = 0;
    }

    pub(super) fn count_exhaustions(&self, stats: &mut Stats) {
        stats.exhausted_eviction += u64::from(self.budget.is_spent());
        stats.exhausted_long_eviction += u64::from(self.long_budget.is_spent());
    }

    /// Whether `interval` must stay out of registers, because evicting it could not be afforded.
    #[inline]
    pub(super) fn is_too_long(&self, state: &AllocState, interval: Interval) -> bool {
        self.long_budget.is_spent()
            && !state[interval].is_minimal
            && length(state.intervals.segments(interval)) >= LONG
    }

    /// The register whose heaviest occupant is lightest, if `interval` may evict them all. An
    /// occupant with a use within `interval` counts as heavier than any without, since it will need
    /// a register there again.
    ///
    /// It may evict what is lighter than itself. A local interval is urgent if one of its operands
    /// finds no free register, and may then also evict anything that is live through it without a
    /// use.
    ///
    /// Victims get the cascade number of their evictor, and can evict only lower numbers. That
    /// rules out cycles and long chains. An interval that cannot be spilled is exempt.
    pub(super) fn choose(
        &mut self,
        cfg: CfgInfo,
        state: &mut AllocState,
        interval: Interval,
        hints: &Hints,
    ) -> Option<u8> {
        let weight = state.weight(cfg, interval);
        if weight.is_finite() && self.budget.is_spent() {
            return None;
        }
        let segments = state.intervals.segments(interval);
        let extent = Segment { end: segments[segments.len() - 1].end, ..segments[0] };
        let is_local = cfg.is_local(extent.start, extent.end);
        let is_urgent = is_local && finds_no_register(state, interval, hints);
        let AllocState { intervals, infos, matrix, unions, .. } = state;

        let cascade = match infos[interval].cascade {
            own if own != 0 && weight.is_finite() => own,
            _ => u32::MAX,
        };
        let footprint = Footprint::new(intervals, interval, hints.shape);
        let free_of_fixed = matrix.free_of_fixed_among(hints.allowed, footprint);
        unions.update(intervals, hints.shape.units(free_of_fixed));
        let (mut best, mut limit, mut steps) = (None, (true, f32::INFINITY), 0);
        for reg in
            (free_of_fixed & hints.hinted).iter().chain((free_of_fixed - hints.hinted).iter())
        {
            let (mut heaviest, first) = ((false, 0.0), PReg::new(matrix.bank, reg));
            let outcome = unions.visit(footprint, first, &mut steps, |other| {
                let own = infos.weight(cfg, intervals, other);
                if (!is_local, own) >= limit {
                    return ControlFlow::Break(());
                }
                let is_live_through = is_local && !is_used_in(intervals.uses(other), extent);
                if (!is_live_through, own) > heaviest {
                    heaviest = (!is_live_through, own);
                }
                let may_evict = heaviest < limit
                    && infos[other].cascade < cascade
                    && (own < weight || is_live_through && is_urgent && own.is_finite());
                if may_evict { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            if outcome.is_continue() {
                (best, limit) = (Some(reg), heaviest);
            }
        }
        self.budget.spend(steps);
        best
    }

    /// Clears the registers from `first` on for `interval`, and reports each victim with the
    /// register that it had and whether it is the heavier.
    pub(super) fn evict(
        &mut self,
        cfg: CfgInfo,
        state: &mut AllocState,
        interval: Interval,
        (first, shape): (PReg, Shape),
        mut evicted: impl FnMut(Interval, PReg, bool),
    ) {
        if state[interval].cascade == 0 {
            self.latest_cascade += 1;
            state[interval].cascade = self.latest_cascade;
        }
        _ = state.unions.visit(state.footprint(interval, shape), first, &mut 0, |victim| {
            self.victims.push(victim);
            ControlFlow::Continue(())
        });
        for victim in self.victims.drain(..) {
            if let Some(reg) = state.unassign(cfg, victim) {
                debug_assert!(state.weight(cfg, victim).is_finite(), "{victim} cannot be spilled");
                state[victim].cascade = state[victim].cascade.max(state[interval].cascade);
                let vacated = length(state.intervals.segments(victim));
                self.long_budget.spend(if vacated >= LONG { vacated as usize } else { 0 });
                evicted(victim, reg, state.weight(cfg, victim) >= state.weight(cfg, interval));
            }
        }
    }
}

/// Whether no register is free for some operand of `interval`.
fn finds_no_register(state: &AllocState, interval: Interval, hints: &Hints) -> bool {
    state.intervals.uses(interval).iter().any(|use_pos| {
        let free = || state.matrix.free(use_pos.point, use_pos.end(), hints.shape);
        state.infos.needs_reg(interval, use_pos) && (free() & hints.allowed).is_empty()
    })
}

/// State uses that the search for a victim's other uses looks past. Too few, and a busy victim
/// counts as merely passing; too many, and long runs of guards take quadratic time.
const MAX_SKIPPED_STATE: usize = 16;

/// Whether some use within `extent` wants a register.
#[inline]
fn is_used_in(uses: &[UsePosition], extent: Segment) -> bool {
    let next = uses.partition_point(|use_pos| use_pos.point < extent.start);
    let within = uses[next..].iter().take_while(|use_pos| use_pos.point < extent.end);
    within.take(MAX_SKIPPED_STATE).any(|use_pos| !use_pos.is_state())
}
