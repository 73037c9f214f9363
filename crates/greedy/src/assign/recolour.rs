//! Mends broken hints once every interval has a home.
//!
//! An interval that misses a hint takes the hinted register, if that is free by now or if its
//! occupants can go elsewhere for less than is gained.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_contract::{PReg, RegMask};
use regsplit_liveness::{Flow, Interval};

use super::wishes::Wishes;
use crate::board::Board;
use crate::budget::Budget;
use crate::{Event, History, Home};

/// The most intervals that make way for one. Too few, and a long value misses its register because
/// of two temporaries; too many, and each attempt takes long and seldom succeeds.
const MAX_DISPLACED: usize = 3;
/// Mentions and chunks that the pass may visit, for each instruction. Too low, and large functions
/// keep avoidable moves; too high, and one long interval is examined for each of many short ones.
const STEPS_PER_INST: usize = 16;

/// The recolouring pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Recolourer {
    /// The intervals that missed a hint when they were assigned, or whose partner came later.
    pub(super) candidates: Vec<Interval>,
    budget: Budget,
    wishes: Wishes,
    other_wishes: Wishes,
    /// The intervals in the way, each with the register that it would go to.
    displaced: Vec<(Interval, u8)>,
}

impl Recolourer {
    pub(super) fn run(&mut self, flow: Flow, board: &mut Board, history: &mut History) {
        self.budget = Budget::new(STEPS_PER_INST, flow.function.inst_count());
        while let Some(interval) = self.candidates.pop() {
            if let Home::Register(reg) = board[interval].home
                && !self.budget.is_spent()
                && let Some(better) = self.find_better(flow, board, interval, reg.number())
            {
                self.displaced.push((interval, better));
                self.displaced.iter().for_each(|&(other, _)| _ = board.unassign(flow, other));
                for &(other, number) in &self.displaced {
                    let reg = PReg::new(reg.bank(), number);
                    board.assign(other, reg, board.shape(flow, other));
                    history.note(|| Event::Assigned { piece: other.into(), reg });
                }
            }
        }
    }

    /// A register in which `interval` saves more moves than in `current`, and more than those that
    /// it displaces lose.
    fn find_better(
        &mut self,
        flow: Flow,
        board: &mut Board,
        interval: Interval,
        current: u8,
    ) -> Option<u8> {
        self.wishes.gather(flow, board, interval);
        self.budget.spend(board.intervals.mentions(interval).len());
        let Wishes { shape, allowed, hinted, .. } = self.wishes;
        let usable =
            shape.starts(board.matrix.allocatable - board.matrix.untouched - shape.units(current));
        let gain = |reg| self.wishes.saving(reg) - self.wishes.saving(current);
        let better = (allowed & hinted & usable).iter().filter(|&reg| gain(reg) > 0.0);
        let better = better.fold(RegMask::EMPTY, |regs, reg| regs | RegMask::single(reg));
        if better.is_empty() {
            return None;
        }
        let open = board.matrix.open_among(better, board.intervals.segments(interval), shape);
        let reg = self.wishes.best_hint(open)?;
        let gain = gain(reg);
        self.find_displaced(board, interval, shape.units(reg))?;
        (self.relocate(flow, board, current)? < gain).then_some(reg)
    }

    fn find_displaced(
        &mut self,
        board: &mut Board,
        interval: Interval,
        units: RegMask,
    ) -> Option<()> {
        self.displaced.clear();
        board.occupants.update(&board.intervals);
        let (segments, mut steps) = (board.intervals.segments(interval), 0);
        let outcome = board.occupants.visit(segments, units, &mut steps, |other| {
            if !self.displaced.contains(&(other, 0)) {
                self.displaced.push((other, 0));
            }
            if self.displaced.len() > MAX_DISPLACED {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        self.budget.spend(steps);
        outcome.continue_value()
    }

    /// Finds the displaced intervals other registers, and gives the moves that this costs.
    ///
    /// All are single registers that shared one, so they cannot collide with each other.
    fn relocate(&mut self, flow: Flow, board: &Board, vacated: u8) -> Option<f32> {
        let mut loss = 0.0;
        for (other, target) in &mut self.displaced {
            let Home::Register(reg) = board[*other].home else { return None };
            let wishes = &mut self.other_wishes;
            wishes.gather(flow, board, *other);
            self.budget.spend(board.intervals.mentions(*other).len());
            if (wishes.shape.lanes, self.wishes.shape.lanes) != (1, 1) {
                return None;
            }
            let regs = wishes.allowed - board.matrix.untouched;
            let segments = board.intervals.segments(*other);
            let free = board.matrix.free_among(regs, segments, wishes.shape);
            *target = wishes.choose(free, &board.matrix)?;
            // One that wishes for the vacated register is a partner, and takes its hint along.
            loss += wishes.saving(reg.number()) - wishes.saving(*target) + wishes.saving(vacated);
        }
        Some(loss)
    }
}
