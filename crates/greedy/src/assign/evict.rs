//! Takes a register from lighter intervals.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_liveness::{Flow, Interval};
use regsplit_machine_ir::{Function, PReg, RegMask};

use super::wishes::Wishes;
use crate::board::Board;
use crate::budget::Budget;

/// Chunks of the matrix that the search for victims may visit, for each instruction. Too low, and
/// hot values in large functions are spilled for cold ones; too high, and many long intervals take
/// quadratic time.
const STEPS_PER_INST: usize = 96;

/// The evicting pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Evictor {
    budget: Budget,
    latest_cascade: u32,
    victims: Vec<Interval>,
}

impl Evictor {
    pub(super) fn reset(&mut self, function: &Function) {
        self.budget = Budget::new(STEPS_PER_INST, function.inst_count());
        self.latest_cascade = 0;
    }

    /// The register whose heaviest occupant is lightest, if `interval` may evict them all.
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
        let Board { intervals, standings, matrix } = board;
        let mut limit = standings.weight(flow, intervals, interval);
        if limit.is_finite() && self.budget.is_spent() {
            return None;
        }
        let cascade = match standings[interval].cascade {
            own if own != 0 && limit.is_finite() => own,
            _ => u32::MAX,
        };
        let segments = intervals.segments(interval);
        let open = matrix.open_among(wishes.allowed, segments, wishes.shape);
        let (mut best, mut steps) = (None, 0);
        for reg in (open & wishes.hinted).iter().chain((open - wishes.hinted).iter()) {
            let mut heaviest = 0.0f32;
            let outcome =
                matrix.occupants(segments, wishes.shape.units(reg), &mut steps, |other| {
                    heaviest = heaviest.max(standings.weight(flow, intervals, other));
                    if heaviest < limit && standings[other].cascade < cascade {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                });
            if outcome.is_continue() {
                (best, limit) = (Some(reg), heaviest);
            }
        }
        self.budget.spend(steps);
        best
    }

    /// Clears `units` for `interval`, and reports each victim with the register that it had.
    pub(super) fn evict(
        &mut self,
        flow: Flow,
        board: &mut Board,
        interval: Interval,
        units: RegMask,
        mut evicted: impl FnMut(Interval, PReg),
    ) {
        if board[interval].cascade == 0 {
            self.latest_cascade += 1;
            board[interval].cascade = self.latest_cascade;
        }
        let segments = board.intervals.segments(interval);
        _ = board.matrix.occupants(segments, units, &mut 0, |victim| {
            self.victims.push(victim);
            ControlFlow::Continue(())
        });
        for victim in self.victims.drain(..) {
            if let Some(reg) = board.unassign(flow, victim) {
                board[victim].cascade = board[victim].cascade.max(board[interval].cascade);
                evicted(victim, reg);
            }
        }
    }
}
