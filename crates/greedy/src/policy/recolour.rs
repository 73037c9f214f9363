//! Hint recolouring, once every interval is assigned.
//!
//! An interval that misses a hint takes the hinted register, if that is free by now or if its
//! occupants can go elsewhere, or swap with it, for less than is gained.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_contract::{PReg, RegMask, Shape};
use regsplit_liveness::{Budget, CfgInfo, Interval};

use super::hints::Hints;
use crate::history::Event;
use crate::report::Report;
use crate::state::{AllocState, Assignment};

/// The most intervals that make way for one. Too few, and a long value misses its register because
/// of two temporaries; too many, and each attempt takes long and seldom succeeds.
const MAX_DISPLACED: usize = 3;
/// Uses and chunks that the pass may visit, as a multiple of the function's size. Too low, and
/// large functions keep avoidable moves; too high, and one long interval is examined for each of
/// many short ones.
const RECOLOURING_STEPS: u32 = 6;

/// The recolouring pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Recolourer {
    /// The intervals that missed a hint when they were assigned, or whose partner came later.
    pub(super) candidates: Vec<Interval>,
    budget: Budget,
    hints: Hints,
    other_hints: Hints,
    /// The intervals in the way, each with the register that it would go to.
    displaced: Vec<(Interval, u8)>,
}

impl Recolourer {
    pub(super) fn run(&mut self, cfg: CfgInfo, state: &mut AllocState, report: &mut Report) {
        self.budget = cfg.budget(RECOLOURING_STEPS);
        while let Some(interval) = self.candidates.pop() {
            if let Assignment::Register(reg) = state[interval].assignment
                && !self.budget.is_spent()
                && let Some(better) = self.find_better(cfg, state, interval, reg.number())
            {
                self.displaced.push((interval, better));
                self.displaced.iter().for_each(|&(other, _)| _ = state.unassign(cfg, other));
                for &(other, number) in &self.displaced {
                    let reg = PReg::new(reg.bank(), number);
                    state.assign(other, reg, state.shape(cfg, other));
                    report.history.note(|| Event::Assigned { piece: other.into(), reg });
                }
            }
        }
        report.stats.exhausted_recolouring += u64::from(self.budget.is_spent());
    }

    /// A register in which `interval` saves more moves than in `current`, and more than those that
    /// it displaces lose.
    fn find_better(
        &mut self,
        cfg: CfgInfo,
        state: &mut AllocState,
        interval: Interval,
        current: u8,
    ) -> Option<u8> {
        self.hints.gather(cfg, state, interval);
        self.budget.spend(state.intervals.uses(interval).len());
        let Hints { shape, allowed, hinted, preferred, .. } = self.hints;
        let usable = shape.starts(
            state.matrix.allocatable
                - state.matrix.unused_callee_saved
                - shape.units(RegMask::single(current)),
        );
        let gain = |reg| self.hints.saving(reg) - self.hints.saving(current);
        let better = (allowed & hinted & preferred & usable).iter().filter(|&reg| gain(reg) > 0.0);
        let better = better.fold(RegMask::EMPTY, |regs, reg| regs | RegMask::single(reg));
        if better.is_empty() {
            return None;
        }
        let free_of_fixed =
            state.matrix.free_of_fixed_among(better, state.footprint(interval, shape));
        let reg = self.hints.best_hint(free_of_fixed)?;
        let gain = gain(reg);
        self.find_displaced(state, interval, PReg::new(state.matrix.bank, reg))?;
        (self.relocate(cfg, state, interval, current)? < gain).then_some(reg)
    }

    fn find_displaced(
        &mut self,
        state: &mut AllocState,
        interval: Interval,
        first: PReg,
    ) -> Option<()> {
        self.displaced.clear();
        state
            .unions
            .update(&state.intervals, self.hints.shape.units(RegMask::single(first.number())));
        let (footprint, mut steps) = (state.footprint(interval, self.hints.shape), 0);
        let outcome = state.unions.visit(footprint, first, &mut steps, |other| {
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
    fn relocate(
        &mut self,
        cfg: CfgInfo,
        state: &mut AllocState,
        leaving: Interval,
        vacated: u8,
    ) -> Option<f32> {
        let mut loss = 0.0;
        for (other, target) in &mut self.displaced {
            let Assignment::Register(reg) = state[*other].assignment else { return None };
            let shape = state.shape(cfg, *other);
            if (shape.lanes, self.hints.shape.lanes) != (1, 1) {
                return None;
            }
            // Most have nowhere to go, which takes less to find out than their hints.
            let regs = RegMask::ALL - state.matrix.unused_callee_saved;
            let free = state.matrix.free_among(regs, state.footprint(*other, shape));
            self.budget.spend(state.intervals.uses(*other).len());
            if free.is_empty()
                && !can_swap(state, (*other, shape), leaving, vacated, &mut self.budget)
            {
                return None;
            }
            let hints = &mut self.other_hints;
            hints.gather(cfg, state, *other);
            *target = match hints.choose(free & hints.allowed, &state.matrix) {
                Some(reg) => reg,
                None if free.is_empty() && (regs & hints.allowed).contains(vacated) => {
                    loss += hints.saving(vacated);
                    vacated
                }
                None => return None,
            };
            // One that is hinted to the vacated register is a copy partner, and takes its hint
            // along.
            loss += hints.saving(reg.number()) - hints.saving(*target) + hints.saving(vacated);
        }
        Some(loss)
    }
}

/// Whether nothing but `leaving` keeps an interval out of `reg`.
fn can_swap(
    state: &mut AllocState,
    (interval, shape): (Interval, Shape),
    leaving: Interval,
    reg: u8,
    budget: &mut Budget,
) -> bool {
    let (regs, mut steps) = (RegMask::single(reg), 0);
    if state.matrix.free_of_fixed_among(regs, state.footprint(interval, shape)).is_empty() {
        return false;
    }
    state.unions.update(&state.intervals, regs);
    let only_leaving =
        |other| if other == leaving { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let first = PReg::new(state.matrix.bank, reg);
    let outcome =
        state.unions.visit(state.footprint(interval, shape), first, &mut steps, only_leaving);
    budget.spend(steps);
    outcome.is_continue()
}
