//! The greedy policy: assign a free register, else evict, else split or spill.
//!
//! This folder decides where each interval lives, by the prices in [`crate::cost`].

mod callee_saved;
mod evict;
mod exclusive;
mod frame;
mod hints;
mod lanes;
mod precolour;
mod queue;
mod recolour;
mod short;
mod split;

use alloc::vec::Vec;

use regsplit_contract::{Inst, PReg, RegMask};
use regsplit_liveness::{CfgInfo, Interval};
use regsplit_split::Piece;

use self::evict::Evictor;
use self::frame::FrameRegion;
use self::hints::Hints;
use self::lanes::LaneGroups;
pub(crate) use self::precolour::Precolouring;
use self::precolour::must_precolour_all;
use self::queue::{Fallback, Queue};
use self::recolour::Recolourer;
use self::split::{MAX_SPLIT_DEPTH, Plan, Splitter};
use crate::cost;
use crate::error::AllocError;
use crate::history::{Event, Reason};
use crate::options::{Effort, Options};
use crate::report::Report;
use crate::state::{AllocState, Assignment};

/// The assigning pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assigner {
    queue: Queue,
    hints: Hints,
    lane_groups: LaneGroups,
    frame: FrameRegion,
    evictor: Evictor,
    splitter: Splitter,
    recolourer: Recolourer,
    /// The cost of the next callee-saved register's first use, less what splits have paid to avoid
    /// it. They could have shared that register, so their costs add up.
    /// `None` if those registers have no price in this function.
    first_use_cost: Option<f32>,
    /// For each operand that found no register, its instruction.
    failed: Vec<Inst>,
}

impl Assigner {
    /// Assigns the intervals of the selected bank. Returns the instructions for which an operand
    /// found no register, and stops once those are [too many](must_precolour_all).
    pub(crate) fn run(
        &mut self,
        cfg: CfgInfo,
        options: &Options,
        state: &mut AllocState,
        report: &mut Report,
    ) -> Result<&[Inst], AllocError> {
        if !state.exclusive.is_empty() {
            exclusive::split_at_exclusive_regions(cfg, state, report);
        }
        self.queue.fill(cfg, options.effort, state);
        self.lane_groups.build(cfg, state);
        self.frame.reset();
        self.evictor.reset(cfg);
        self.splitter.reset(cfg);
        self.failed.clear();
        self.recolourer.candidates.clear();
        let is_full = options.effort == Effort::Full;
        self.hints.reset(is_full);
        self.first_use_cost =
            (is_full && callee_saved::has_cold_code(cfg)).then_some(cost::CALLEE_SAVED);
        let takes_shortcut = !options.record && !state.intervals.has_tuples();
        while !must_precolour_all(cfg.function, &self.failed) {
            if takes_shortcut && self.queue.locals().is_some() {
                self.assign_short(cfg, state);
            }
            let Some((interval, fallback)) = self.queue.pop() else { break };
            if let Some((members, tuple)) = self.lane_groups.take(cfg, state, interval) {
                self.assign_together(cfg, &members, tuple, state, report);
            }
            if state[interval].assignment != Assignment::None {
                continue;
            }
            let footprint = state.footprint(interval, state.shape(cfg, interval));
            let free = state.matrix.free_among(RegMask::ALL, footprint);
            let is_too_long = self.evictor.is_too_long(state, interval);
            if free.is_empty() && fallback == Fallback::Defer && !is_too_long {
                self.queue.defer(interval, state.weight(cfg, interval));
                continue;
            }
            self.hints.gather(cfg, state, interval);
            if self.hints.needs_slot {
                check_not_exclusive(state, interval)?;
                self.note_unassigned(interval, RegMask::EMPTY, Reason::StackOperand, report);
                state.spill(interval);
                continue;
            }
            let free = free & self.hints.allowed;
            if is_too_long {
                state[interval].split_depth = MAX_SPLIT_DEPTH;
            }
            match self.hints.choose(free, &state.matrix).filter(|_| !is_too_long) {
                Some(reg) if is_full && state.matrix.callee_saved.contains(reg) => {
                    self.assign_callee_saved_or_split(cfg, options, interval, reg, state, report);
                }
                Some(reg) => self.assign(interval, reg, state, report),
                None if fallback == Fallback::Split || is_too_long => {
                    let regs = state.matrix.allocatable;
                    let reason = if is_too_long { Reason::Budget } else { Reason::Interference };
                    self.note_unassigned(interval, regs, reason, report);
                    let plan = self.splitter.plan(cfg, options, state, interval, regs);
                    self.split(cfg, interval, plan, state, report);
                }
                None if fallback == Fallback::Defer => {
                    self.queue.defer(interval, state.weight(cfg, interval))
                }
                None => self.evict_or_defer(cfg, interval, state, report)?,
            }
        }
        debug_assert!(
            !self.failed.is_empty()
                || state.in_bank.iter().all(|&it| state[it].assignment != Assignment::None),
            "the queue lost an interval"
        );
        self.recolourer.run(cfg, state, report);
        self.evictor.count_exhaustions(&mut report.stats);
        self.splitter.count(&mut report.stats);
        Ok(&self.failed)
    }

    #[inline(always)]
    fn assign(&mut self, interval: Interval, reg: u8, state: &mut AllocState, report: &mut Report) {
        if self.hints.may_improve_on(reg, &state.matrix) {
            self.recolourer.candidates.push(interval);
        }
        self.hints.note_taken(reg);
        let reg = PReg::new(state.matrix.bank, reg);
        state.assign(interval, reg, self.hints.shape);
        report.history.note(|| Event::Assigned { piece: interval.into(), reg });
    }

    /// Records why `interval` gets none of `regs`.
    #[inline]
    fn note_unassigned(
        &self,
        interval: Interval,
        regs: RegMask,
        reason: Reason,
        report: &mut Report,
    ) {
        report.history.note(|| {
            let candidates = self.hints.shape.starts(regs) & self.hints.allowed;
            Event::Unassigned { piece: interval.into(), candidates, reason }
        });
    }

    fn evict_or_defer(
        &mut self,
        cfg: CfgInfo,
        interval: Interval,
        state: &mut AllocState,
        report: &mut Report,
    ) -> Result<(), AllocError> {
        let weight = state.weight(cfg, interval);
        if let Some(reg) = self.evictor.choose(cfg, state, interval, &self.hints) {
            self.evictor.evict(
                cfg,
                state,
                interval,
                (PReg::new(state.matrix.bank, reg), self.hints.shape),
                |victim, reg, is_heavier| {
                    // Deferring a heavier victim avoids eviction chains.
                    self.queue
                        .push(victim, if is_heavier { Fallback::Defer } else { Fallback::Evict });
                    report.stats.evictions += 1;
                    report.history.note(|| Event::Evicted {
                        piece: victim.into(),
                        by: interval.into(),
                        reg,
                    });
                },
            );
            self.assign(interval, reg, state, report);
        } else if weight.is_finite() {
            self.queue.defer(interval, weight);
        } else {
            check_not_exclusive(state, interval)?;
            let uses = state.intervals.uses(interval).iter();
            let unserved = uses.filter(|use_pos| state.infos.needs_reg(interval, use_pos));
            self.failed.extend(unserved.map(|use_pos| use_pos.point.inst()));
        }
        Ok(())
    }

    /// Carries out the splitter's latest plan.
    fn split(
        &mut self,
        cfg: CfgInfo,
        parent: Interval,
        plan: Plan,
        state: &mut AllocState,
        report: &mut Report,
    ) {
        let Plan { kind, cost, .. } = plan;
        if plan.piece_count == 0 {
            state.spill(parent);
            return report.history.note(|| Event::Spilled { piece: parent.into(), cost });
        }
        state[parent].split_depth = plan.split_depth + 1;
        let children = self.splitter.apply(cfg, &mut state.intervals, state.infos[parent]);
        state.adopt_children(parent);
        for child in children {
            report.history.note_child(child.interval, parent);
            if child.piece == Piece::COMPLEMENT {
                state.spill(child.interval);
            } else {
                state[child.interval].is_minimal = plan.is_last;
                self.queue.push(child.interval, Fallback::Evict);
            }
        }
        report.history.note(|| {
            let spill_cost = self.splitter.spill_everywhere_cost(cfg, state, parent);
            Event::Split { piece: parent.into(), kind, cost, spill_cost }
        });
        report.stats.count_split(kind);
    }
}

/// Refuses to let `interval` go without a register if it lies in an exclusive region.
fn check_not_exclusive(state: &AllocState, interval: Interval) -> Result<(), AllocError> {
    let inst = state.intervals.uses(interval)[0].point.inst();
    if state[interval].is_exclusive { Err(AllocError::ExclusiveSpill { inst }) } else { Ok(()) }
}
