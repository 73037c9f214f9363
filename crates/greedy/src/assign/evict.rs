//! Takes a register from lighter intervals.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_contract::{Function, PReg, RegMask};
use regsplit_liveness::{Flow, Interval, Mention, Segment};

use super::wishes::Wishes;
use crate::board::{Board, length};
use crate::budget::Budget;

/// Chunks of the matrix that the search for victims may visit, for each instruction. Too low, and
/// hot values in large functions are spilled for cold ones; too high, and many long intervals take
/// quadratic time.
const STEPS_PER_INST: usize = 96;
/// Slots that long victims may vacate, for each instruction. Too low, and long values in large
/// functions are reloaded at every use; too high, and they take quadratic time by passing one
/// register on to each other.
const VACATED_PER_INST: usize = 1024;
/// The slots from which an interval counts as long. Too low, and ordinary evictions use up that
/// budget; too high, and each eviction may take this long.
const LONG: u32 = 4096;

/// How many times heavier than a local interval a victim may be that merely passes it. Too low, and
/// a temporary is spilled for a value that its loop never uses; too high, and hot values are cut up.
const PASSING_ALLOWANCE: f32 = 4.0;
/// How many times heavier a victim counts if it is mentioned within its evictor. It will need a
/// register there again, so too low a factor sets off a chain of evictions.
const BUSY_PENALTY: f32 = 1024.0;

/// The evicting pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Evictor {
    budget: Budget,
    vacating: Budget,
    latest_cascade: u32,
    victims: Vec<Interval>,
}

impl Evictor {
    pub(super) fn reset(&mut self, function: &Function) {
        self.budget = Budget::new(STEPS_PER_INST, function.inst_count());
        self.vacating = Budget::new(VACATED_PER_INST, function.inst_count());
        self.latest_cascade = 0;
    }

    /// Whether `interval` must stay out of registers, because evicting it could not be afforded.
    #[inline]
    pub(super) fn bars(&self, board: &Board, interval: Interval) -> bool {
        self.vacating.is_spent()
            && !board[interval].is_final
            && length(board.intervals.segments(interval)) >= LONG
    }

    /// The register whose heaviest occupant is lightest, if `interval` may evict them all.
    ///
    /// It may evict what is lighter than itself. A local interval may also evict what merely passes
    /// it and is not much heavier; or anything that passes, if something must step aside for one of
    /// its operands anyway.
    ///
    /// Victims get the cascade number of their evictor, and can evict only lower numbers. That rules
    /// out cycles and long chains. An interval that cannot be spilled is exempt.
    pub(super) fn choose(
        &mut self,
        flow: Flow,
        board: &mut Board,
        interval: Interval,
        wishes: &Wishes,
    ) -> Option<u8> {
        let weight = board.weight(flow, interval);
        if weight.is_finite() && self.budget.is_spent() {
            return None;
        }
        let segments = board.intervals.segments(interval);
        let extent = Segment { end: segments[segments.len() - 1].end, ..segments[0] };
        let is_local = flow.is_local(extent.start, extent.end);
        let is_pressed = is_local && finds_no_register(board, interval, wishes);
        let Board { intervals, standings, matrix, occupants, .. } = board;
        occupants.update(intervals);
        let cascade = match standings[interval].cascade {
            own if own != 0 && weight.is_finite() => own,
            _ => u32::MAX,
        };
        let segments = intervals.segments(interval);
        let open = matrix.open_among(wishes.allowed, segments, wishes.shape);
        let (mut best, mut limit, mut steps) = (None, f32::INFINITY, 0);
        for reg in (open & wishes.hinted).iter().chain((open - wishes.hinted).iter()) {
            let (mut heaviest, units) = (0.0f32, wishes.shape.units(reg));
            let outcome = occupants.visit(segments, units, &mut steps, |other| {
                let own = standings.weight(flow, intervals, other);
                let passes = is_local && !is_mentioned_in(intervals.mentions(other), extent);
                heaviest = heaviest.max(if passes { own } else { own * BUSY_PENALTY });
                let may_evict = heaviest < limit
                    && standings[other].cascade < cascade
                    && (own < weight || passes && (is_pressed || own < weight * PASSING_ALLOWANCE));
                if may_evict { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            if outcome.is_continue() {
                (best, limit) = (Some(reg), heaviest);
            }
        }
        self.budget.spend(steps);
        best
    }

    /// Clears `units` for `interval`, and reports each victim with the register that it had and
    /// whether it is the heavier.
    pub(super) fn evict(
        &mut self,
        flow: Flow,
        board: &mut Board,
        interval: Interval,
        units: RegMask,
        mut evicted: impl FnMut(Interval, PReg, bool),
    ) {
        if board[interval].cascade == 0 {
            self.latest_cascade += 1;
            board[interval].cascade = self.latest_cascade;
        }
        let segments = board.intervals.segments(interval);
        _ = board.occupants.visit(segments, units, &mut 0, |victim| {
            self.victims.push(victim);
            ControlFlow::Continue(())
        });
        for victim in self.victims.drain(..) {
            if let Some(reg) = board.unassign(flow, victim) {
                board[victim].cascade = board[victim].cascade.max(board[interval].cascade);
                let vacated = length(board.intervals.segments(victim));
                self.vacating.spend(if vacated >= LONG { vacated as usize } else { 0 });
                evicted(victim, reg, board.weight(flow, victim) >= board.weight(flow, interval));
            }
        }
    }
}

/// Whether no register is free for some operand of `interval`.
fn finds_no_register(board: &Board, interval: Interval, wishes: &Wishes) -> bool {
    board.intervals.mentions(interval).iter().any(|mention| {
        let free = || board.matrix.free(mention.slot, mention.end(), wishes.shape);
        board.standings.needs_reg(interval, mention) && (free() & wishes.allowed).is_empty()
    })
}

#[inline]
fn is_mentioned_in(mentions: &[Mention], extent: Segment) -> bool {
    let next = mentions.partition_point(|mention| mention.slot < extent.start);
    mentions.get(next).is_some_and(|mention| mention.slot < extent.end)
}
