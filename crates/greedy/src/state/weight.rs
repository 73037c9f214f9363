//! Spill weights: what an interval's uses save if it is in a register, divided by its length.

use regsplit_contract::RematCost;
use regsplit_liveness::{
    CfgInfo, CopyKind, Effect, Interval, Intervals, Requirement, Segment, SlotIndex, UseKind,
    UsePosition,
};

use super::info::{Assignment, IntervalInfo, IntervalInfos};
use crate::cost;

/// What one reload and one spill of an interval cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpillCosts {
    pub(crate) load: f32,
    pub(crate) store: f32,
}

impl IntervalInfos {
    /// The spill weight of `interval`; infinite if it cannot be spilled.
    #[inline]
    pub(crate) fn weight(
        &mut self,
        cfg: CfgInfo,
        intervals: &Intervals,
        interval: Interval,
    ) -> f32 {
        if self[interval].weight == 0.0 {
            self[interval].weight = self.weigh(cfg, intervals, interval).max(f32::MIN_POSITIVE);
        }
        self[interval].weight
    }

    fn weigh(&self, cfg: CfgInfo, intervals: &Intervals, interval: Interval) -> f32 {
        let (segments, uses) = (intervals.segments(interval), intervals.uses(interval));
        let (Some(first), Some(last)) = (segments.first(), segments.last()) else { return 0.0 };
        let inst = first.start.inst();
        let is_within_inst =
            first.start >= SlotIndex::early(inst) && last.end <= SlotIndex::after(inst);
        let needs_reg = |use_pos| self.needs_reg(interval, use_pos);
        let IntervalInfo { is_minimal, is_exclusive, .. } = self[interval];
        if is_exclusive || (is_within_inst || is_minimal) && uses.iter().any(needs_reg) {
            return f32::INFINITY;
        }
        let spill_costs = self.spill_costs(cfg, interval);
        let gains = uses.iter().map(|use_pos| {
            self.gain(intervals, interval, use_pos, spill_costs).max(0.0)
                * cfg.frequency_at(use_pos.point)
        });
        per_instruction(gains.sum(), length(segments))
    }

    #[inline]
    pub(crate) fn spill_costs(&self, cfg: CfgInfo, interval: Interval) -> SpillCosts {
        match self[interval].remat.expand().and_then(|inst| cfg.function.remat(inst)) {
            None => SpillCosts { load: cost::LOAD, store: cost::STORE },
            Some(remat) if remat.cost == RematCost::Move => {
                SpillCosts { load: cost::CHEAP_REMAT, store: 0.0 }
            }
            Some(_) => SpillCosts { load: cost::LOAD, store: 0.0 },
        }
    }

    /// Whether `interval` must be in a register for `use_pos`. A definition that is rematerialised
    /// elsewhere need not run at all.
    #[inline]
    pub(crate) fn needs_reg(&self, interval: Interval, use_pos: &UsePosition) -> bool {
        matches!(use_pos.kind, UseKind::Operand { requirement: Requirement::Reg, .. })
            && !(use_pos.writes() && self[interval].remat.is_some())
    }

    /// What one run of `use_pos` saves if `interval` is in a register. It is negative where the
    /// value is on its way to or from memory anyway.
    #[inline(always)]
    pub(crate) fn gain(
        &self,
        intervals: &Intervals,
        interval: Interval,
        use_pos: &UsePosition,
        spill_costs: SpillCosts,
    ) -> f32 {
        let is_spilled = |other: Interval| {
            matches!(self[other].assignment, Assignment::SpillSlot | Assignment::Remat)
        };
        match use_pos.kind {
            _ if use_pos.is_state() => 0.0,
            UseKind::Operand { requirement: Requirement::Any, .. } => cost::MEMORY_OPERAND,
            UseKind::Operand { .. } if use_pos.writes() && self[interval].remat.is_some() => {
                -spill_costs.load
            }
            UseKind::Operand { effect: Effect::Update, .. } => spill_costs.store + spill_costs.load,
            UseKind::Operand { .. } => {
                if use_pos.writes() {
                    spill_costs.store
                } else {
                    spill_costs.load
                }
            }
            UseKind::ToReg(_) => spill_costs.load - cost::LIKELY_MOVE,
            UseKind::FromReg(_) => spill_costs.store - cost::LIKELY_MOVE,
            UseKind::Source(copy) => match intervals[copy].kind {
                CopyKind::Dead | CopyKind::Hint(_) => 0.0,
                CopyKind::Split if is_spilled(intervals[copy].dest) => 0.0,
                _ => spill_costs.load,
            },
            UseKind::Dest(copy) => match intervals[copy].kind {
                CopyKind::Remat(_) => -spill_costs.load,
                CopyKind::Split if is_spilled(intervals[copy].source) => -spill_costs.load,
                _ => spill_costs.store,
            },
            _ => 0.0,
        }
    }
}

/// A quick stand-in for the [weight](IntervalInfos::weight) of an interval from `start` to `end`:
/// all of its `uses` but state gain the same, and its holes count as length.
#[inline]
pub(crate) fn rough_weight(
    cfg: CfgInfo,
    uses: &[UsePosition],
    start: SlotIndex,
    end: SlotIndex,
) -> f32 {
    let gains = uses.iter().filter(|it| !it.is_state()).map(|it| cfg.frequency_at(it.point));
    per_instruction(gains.sum(), end.as_u32() - start.as_u32())
}

#[inline]
fn per_instruction(gain: f32, points: u32) -> f32 {
    gain / (points as f32 / SlotIndex::PER_INST as f32 + cost::LENGTH_BIAS)
}

/// The number of points in `segments`.
#[inline]
pub(crate) fn length(segments: &[Segment]) -> u32 {
    segments.iter().map(|it| it.end.as_u32() - it.start.as_u32()).sum()
}
