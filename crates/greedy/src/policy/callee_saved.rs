//! What an interval does before it takes a callee-saved register, which costs a save and a restore.
//!
//! It goes to memory during its calls, if that is cheaper. Or else it takes the register only in
//! the [frame region](super::frame).

use regsplit_liveness::{CfgInfo, Interval, UseKind};
use regsplit_split::{Complement, Piece};

use super::Assigner;
use super::queue::Fallback;
use super::split::{Plan, costs_at_least};
use crate::cost;
use crate::history::{Event, Reason, SplitKind};
use crate::interference::RegMatrix;
use crate::options::Options;
use crate::report::Report;
use crate::state::AllocState;

/// Whether memory during calls can be cheaper than a saved register. It cannot unless some code is
/// much colder than the entry. A guess is too weak a reason to look into it, unless it has all
/// calls cold.
pub(super) fn has_cold_code(cfg: CfgInfo) -> bool {
    let function = cfg.function;
    let calls = function.all_clobbers().map(|call| cfg.frequency(function.block_of(call.0)));
    let add = |sum, frequency| Some(sum + frequency).filter(|&sum| sum < cost::COLD_FREQUENCY);
    calls.into_iter().try_fold(0.0, add).is_some_and(|sum| sum > 0.0)
        || function.blocks().any(|block| match function.frequency(block) {
            Some(_) => cfg.frequency(block) < cost::COLD_FREQUENCY,
            None => function.is_cold(block),
        })
}

impl Assigner {
    /// Takes `reg`, a callee-saved register, unless a split is better.
    pub(super) fn assign_callee_saved_or_split(
        &mut self,
        cfg: CfgInfo,
        options: &Options,
        interval: Interval,
        reg: u8,
        state: &mut AllocState,
        report: &mut Report,
    ) {
        let is_split = state[interval].split_depth == 0
            && state.weight(cfg, interval).is_finite()
            && (self.split_around_calls(cfg, options, interval, reg, state, report)
                || self.split_at_frame(cfg, interval, state, report));
        if !is_split {
            if state.matrix.unused_callee_saved.contains(reg) {
                self.first_use_cost = self.first_use_cost.and(Some(cost::CALLEE_SAVED));
            }
            self.assign(interval, reg, state, report);
        }
    }

    /// Splits `interval` if that costs less than saving `reg`, and than the moves between that and
    /// the registers of arguments and results.
    fn split_around_calls(
        &mut self,
        cfg: CfgInfo,
        options: &Options,
        interval: Interval,
        reg: u8,
        state: &mut AllocState,
        report: &mut Report,
    ) -> bool {
        let Some(first_use_cost) = self.first_use_cost else { return false };
        let RegMatrix { allocatable, callee_saved, unused_callee_saved, .. } = state.matrix;
        let is_new = unused_callee_saved.contains(reg);
        let save_cost = if is_new { first_use_cost } else { 0.0 };
        let missed = self.hints.best_saving(allocatable - callee_saved) - self.hints.saving(reg);
        let most_gain = save_cost + cost::MOVE * missed.max(0.0);
        let regs = allocatable - if is_new { unused_callee_saved } else { callee_saved };
        if most_gain <= 0.0 || costs_at_least(cfg, state, interval, regs, most_gain) {
            return false;
        }
        let plan = self.splitter.plan(cfg, options, state, interval, regs);
        let move_cost = plan.hint_cost - cost::MOVE * self.hints.saving(reg);
        let is_cheaper = plan.fits && plan.cost < save_cost + move_cost;
        if is_cheaper {
            self.note_unassigned(
                interval,
                regs,
                Reason::CalleeSaved { save_cost, move_cost },
                report,
            );
            self.first_use_cost = Some(first_use_cost - (plan.cost - move_cost).max(0.0));
            self.split(cfg, interval, Plan { kind: SplitKind::AroundCalls, ..plan }, state, report);
        }
        is_cheaper
    }

    /// Splits `interval` at the borders of the frame region, if the copies that this adds run no
    /// more often than the paths that it spares.
    fn split_at_frame(
        &mut self,
        cfg: CfgInfo,
        interval: Interval,
        state: &mut AllocState,
        report: &mut Report,
    ) -> bool {
        let Some(top) = self.frame.top(cfg) else { return false };
        if state.intervals[interval].is_unbounded()
            || state[interval].remat.is_some()
            || !state.exclusive.is_empty()
        {
            return false;
        }
        // What arrives in a fixed register is copied anyway.
        let arrival = state.intervals.uses(interval)[0];
        let spared = if let UseKind::FromReg(_) = arrival.kind {
            cfg.frequency_at(arrival.point)
        } else {
            1.0 - cfg.frequency(top)
        };
        let editor = &mut self.splitter.editor;
        let copies = self.frame.write_script(cfg, &state.intervals, interval, editor);
        let Some(copies) = copies.filter(|&copies| copies <= spared) else { return false };
        debug_assert_eq!(editor.verify(cfg, &state.intervals), Ok(()));
        state.note_def_frequency(cfg, interval);
        state[interval].split_depth = 1;
        let children = editor.finish(cfg, &mut state.intervals, Complement::Exact);
        state.adopt_children(interval);
        for child in children.expect("the value is copied at every border") {
            report.history.note_child(child.interval, interval);
            state[child.interval].is_frameless = child.piece == Piece::COMPLEMENT;
            self.queue.push(child.interval, Fallback::Defer);
        }
        let (piece, kind, cost) = (interval.into(), SplitKind::Frame, cost::MOVE * copies);
        report.history.note(|| Event::Split { piece, kind, cost, spill_cost: 0.0 });
        report.stats.count_split(kind);
        true
    }
}
