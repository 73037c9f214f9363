//! Builds the live intervals of a function.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Function, PReg, Value};

use crate::arguments::{self, ArgumentCopies};
use crate::coarse::CoarseRanges;
use crate::defined::DefinitionProof;
use crate::interval::Span;
use crate::lower::{Lowered, Lowering};
use crate::physical::{PhysicalLiveness, check_fixed_operands};
use crate::short::{add_short_ranges, group_uses};
use crate::single_def::{SingleDefBatch, sole_definition};
use crate::unbounded;
use crate::{
    Budget, CfgInfo, CopyKind, Interval, Intervals, LivenessError, RangeCalc, Segment, SlotIndex,
    Undefined, UseKind, UsePosition,
};

/// Edges and segments that the walks for variables with one definition may visit, as a multiple of
/// the function's size. Too low, and ordinary functions get coarse ranges, which spill more; too
/// high, and thousands of values that live through thousands of blocks take that much more time and
/// memory.
const LIVENESS_STEPS: u32 = 6;

/// Edges that the walks for all other variables may follow, as a multiple of the function's size.
/// Too low, and variables in large functions are reloaded in every block; too high, and thousands
/// that live through thousands of blocks take that much more time and memory.
const EXTENSION_STEPS: u32 = 24;

/// Edges that one such walk may follow for each use once that budget is spent. Too few, and
/// short-lived variables are in memory between blocks; too many, and the budget bounds nothing.
const STEPS_WITHOUT_BUDGET: usize = 16;

/// The pass that computes [`Intervals`], with its buffers.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    lowered: Lowered,
    physical: PhysicalLiveness,
    /// The intervals that are not [short](crate::LiveInterval::is_short).
    long: Vec<Interval>,
    batch: SingleDefBatch,
    coarse: CoarseRanges,
    proof: DefinitionProof,
    /// The intervals that need an exact range, in order.
    exact: Vec<Interval>,
    calc: RangeCalc,
    arguments: ArgumentCopies,
    /// Whether a parameter turned out to be dead.
    has_dead_param: bool,
    extension_budget: Budget,
    budget: Budget,
    /// What variables with copies may spend beyond `budget`. A coarse range can keep all of those
    /// from being coalesced, which costs a move for each block argument.
    extra_budget: Budget,
}

impl Liveness {
    /// Replaces `intervals` by those of the function.
    ///
    /// `precolours` is empty, or has an entry for each operand: a register that makes it a fixed
    /// operand. A tied pair must be precoloured alike.
    ///
    /// Where thousands of values live through thousands of blocks, the search runs out of its
    /// budget. The remaining intervals may then include blocks in which their value is defined but
    /// dead, or be [unbounded](crate::LiveInterval::is_unbounded).
    pub fn compute(
        &mut self,
        cfg: CfgInfo,
        precolours: &[Option<PReg>],
        intervals: &mut Intervals,
    ) -> Result<(), LivenessError> {
        self.compute_for_coalescing(cfg, precolours, &|_| false, intervals)?;
        self.arguments.insert(cfg, intervals);
        Ok(())
    }

    /// Like [`Liveness::compute`], but leaves the arguments of jumps as [`CopyKind::Argument`], which
    /// is quicker. [`Coalescer::run`](crate::Coalescer::run) must follow, and makes copies of the few
    /// that it cannot remove.
    ///
    /// A variable is never unbounded if it has a use at a point that `needs_bounds`.
    pub fn compute_for_coalescing(
        &mut self,
        cfg: CfgInfo,
        precolours: &[Option<PReg>],
        needs_bounds: &dyn Fn(SlotIndex) -> bool,
        intervals: &mut Intervals,
    ) -> Result<(), LivenessError> {
        let function = cfg.function;
        self.has_dead_param = false;
        (self.budget, self.extra_budget) = (cfg.budget(LIVENESS_STEPS), cfg.budget(LIVENESS_STEPS));
        self.extension_budget = cfg.budget(EXTENSION_STEPS);
        intervals.reset(function.value_count());
        Lowering { function, precolours, intervals, out: &mut self.lowered }.run();
        for &inst in &self.lowered.fixed_overlaps {
            check_fixed_operands(function, precolours, inst)?;
        }
        self.physical.add_fixed_ranges(cfg, self.lowered.physical, &mut intervals.fixed_ranges)?;
        group_uses(&self.lowered.uses, intervals);
        add_short_ranges(cfg, intervals, &mut self.long);

        let mut uses = core::mem::take(&mut intervals.uses);
        let mut segments = core::mem::take(&mut intervals.segments);
        let outcome = self.build_long(cfg, needs_bounds, intervals, &mut uses, &mut segments);
        (intervals.uses, intervals.segments) = (uses, segments);
        outcome.map_err(|interval| self.undefined(cfg, intervals, interval))?;

        debug_assert!(intervals.iter().all(|it| intervals.is_well_formed(it)));

        if self.has_dead_param {
            arguments::mark_unread(cfg, intervals);
        }
        for &(value, inst) in &self.lowered.edge_results {
            let interval = intervals.of_value(value);
            if interval.is_some_and(|it| intervals.value_at(it, SlotIndex::late(inst)).is_some()) {
                return Err(LivenessError::ResultOnSharedEdge { value, inst });
            }
        }
        remember_segments(function, intervals);
        Ok(())
    }

    /// Whether the latest computation spent its budget, and so may have given coarse or unbounded
    /// ranges.
    pub fn is_exhausted(&self) -> bool {
        self.budget.is_spent() || self.extension_budget.is_spent()
    }

    /// Computes the segments of the other intervals, or finds one that may be undefined.
    fn build_long(
        &mut self,
        cfg: CfgInfo,
        needs_bounds: &dyn Fn(SlotIndex) -> bool,
        intervals: &mut Intervals,
        all_uses: &mut [UsePosition],
        segments: &mut Vec<Segment>,
    ) -> Result<(), Interval> {
        self.batch.prepare(cfg);
        self.find_exact(cfg, intervals);
        let has_references = !cfg.function.references().is_empty();
        // A tight range includes endless loops, where a dead reference would go stale.
        let may_be_tight = self.exact.is_empty() && !has_references;
        self.coarse.reset();
        self.proof.reset();
        let outcome = (0..self.long.len()).try_for_each(|position| {
            let interval = self.long[position];
            let uses = &mut all_uses[intervals[interval].uses.range()];
            let first = segments.len();
            let writes = intervals[interval].writes as usize;

            if !uses.is_sorted_by(|a, b| a.point < b.point || a.sort_key() <= b.sort_key()) {
                uses.sort_unstable_by_key(UsePosition::sort_key);
            }

            let def = sole_definition(uses, writes);
            let is_over_budget = self.budget.is_spent()
                && (self.extra_budget.is_spent() || !uses.iter().any(is_copy))
                && !self.needs_exact_range(interval);
            let coarse = def.and_then(|def| match is_over_budget {
                true => self.coarse.end(cfg, def, uses),
                false if may_be_tight => self.coarse.tight_end(cfg, def, uses),
                false => None,
            });
            if let Some((def, end)) = def.zip(coarse) {
                let segment = Segment { start: def.def, end, value: intervals.add_value(def) };
                let info = &mut intervals.intervals[interval];
                info.segments = Span::append(segments, &[segment]);
                info.may_be_lost = is_over_budget && (has_references || uses.iter().any(is_copy));
                return Ok(());
            }
            if let Some(def) = def.filter(|_| !is_over_budget) {
                self.batch.add(cfg, intervals, interval, def, uses);
                if self.batch.is_full() {
                    let steps = self.batch.finish(cfg, intervals, all_uses, segments)?;
                    if self.budget.is_spent() { &mut self.extra_budget } else { &mut self.budget }
                        .spend(steps);
                }
                return Ok(());
            }
            let may_give_up = self.extension_budget.is_spent()
                && !self.needs_exact_range(interval)
                && !uses.iter().any(|it| needs_bounds(it.point));
            let is_unbounded =
                self.extend(cfg, intervals, uses, may_give_up, segments).map_err(|_| interval)?;
            let kept = if is_unbounded {
                uses.len()
            } else {
                drop_dead_copies(intervals, uses, segments, first, &mut self.has_dead_param)
            };
            let info = &mut intervals.intervals[interval];
            info.is_unbounded = is_unbounded;
            info.uses.end = info.uses.start + kept as u32;
            info.segments = Span::new(first, segments.len());
            Ok(())
        });
        self.batch.finish(cfg, intervals, all_uses, segments).and(outcome)
    }

    /// Whether a terminator's result is live across that terminator decides if the function is
    /// valid. It cannot be, and still be defined, unless something else writes it too.
    fn find_exact(&mut self, cfg: CfgInfo, intervals: &Intervals) {
        let results = &mut self.lowered.edge_results;
        results.retain(|&(value, inst)| {
            let succs = cfg.succs(cfg.function.block_of(inst)).iter();
            let own = succs.filter(|&&succ| cfg.function.cfg().sole_pred(succ).is_some()).count();
            intervals.of_value(value).is_some_and(|it| intervals[it].writes as usize != own)
        });
        self.exact.clear();
        self.exact.extend(results.iter().filter_map(|it| intervals.of_value(it.0)));
        self.exact.sort_unstable();
    }

    fn needs_exact_range(&self, interval: Interval) -> bool {
        self.exact.binary_search(&interval).is_ok()
    }

    /// Appends the segments of any variable to `out`, and says whether they are [unbounded].
    fn extend(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        uses: &[UsePosition],
        may_give_up: bool,
        out: &mut Vec<Segment>,
    ) -> Result<bool, Undefined> {
        if may_give_up {
            let limit = STEPS_WITHOUT_BUDGET * uses.len() * usize::from(cfg.budget_percent()) / 100;
            if self.calc.compute_within(cfg, intervals, uses, limit, out)?.is_some() {
                return Ok(false);
            } else if self.proof.holds(cfg, uses) {
                unbounded::add_segments(cfg, intervals, uses, out);
                return Ok(true);
            }
        }
        let steps = self.calc.compute_within(cfg, intervals, uses, usize::MAX, out)?;
        self.extension_budget.spend(steps.unwrap_or(0));
        Ok(false)
    }

    /// Names the value behind `interval`, and the read that no definition reaches.
    #[cold]
    fn undefined(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        interval: Interval,
    ) -> LivenessError {
        let uses = intervals.uses(interval).to_vec();
        let outcome = self.calc.compute(cfg, intervals, &uses, &mut Vec::new());
        let point = outcome.map_or_else(|Undefined(point)| point, |()| uses[0].point);
        // Only an argument is read at the very top of a block, and its branch is at fault.
        let block = cfg.block_at(point);
        let branch = cfg.function.cfg().sole_pred(block).filter(|_| point == cfg.start(block));
        let inst = branch.map_or(point.inst(), |pred| cfg.function.terminator(pred));
        // Temporaries are always defined, so some value has this interval.
        let position = intervals.by_value.iter().position(|&of| of == interval.into());
        LivenessError::Undefined { value: Value::new(position.unwrap_or(0)), inst }
    }
}

/// Notes the segments that rematerialisation and debug ranges read after coalescing.
fn remember_segments(function: &Function, intervals: &mut Intervals) {
    if function.remats().iter().any(|remat| function.operands(remat.inst).len() > 1) {
        intervals.precoalesce_segments.extend(intervals.intervals.values().map(|it| it.segments));
    }
    for request in function.debug_values() {
        let info = intervals.of_value(request.value).map(|it| intervals[it]);
        let segments = info.filter(|it| !it.is_unbounded && !it.may_be_lost).map(|it| it.segments);
        intervals.debug_segments.push(segments.unwrap_or_default());
    }
}

fn is_copy(use_pos: &UsePosition) -> bool {
    matches!(use_pos.kind, UseKind::Source(_) | UseKind::Dest(_) | UseKind::Param)
}

/// Removes the copies into an interval that nobody reads, and their segments, which are those from
/// `first` on. Gives the number of uses left.
fn drop_dead_copies(
    intervals: &mut Intervals,
    uses: &mut [UsePosition],
    segments: &mut Vec<Segment>,
    first: usize,
    has_dead_param: &mut bool,
) -> usize {
    let is_short = |segment: &Segment| segment.end == segment.start.next();
    if !segments[first..].iter().any(is_short) {
        return uses.len();
    }
    let (mut kept_uses, mut kept_segments, mut next) = (0, first, 0);
    for index in first..segments.len() {
        let segment = segments[index];
        let count = uses[next..].iter().take_while(|it| it.point < segment.end).count();
        let own = next..next + count;
        next += count;
        let is_updated = uses.get(next).is_some_and(|it| it.read_point() == Some(segment.start));
        let is_copy_in = |it: &UsePosition| {
            matches!(it.kind, UseKind::Dest(_) | UseKind::FromReg(_) | UseKind::Param)
        };
        // Only a copy instruction writes a late point, and none ends a block: so this is no
        // live-out.
        if is_short(&segment)
            && count > 0
            && !is_updated
            && uses[own.clone()].iter().all(is_copy_in)
        {
            for use_pos in &uses[own] {
                *has_dead_param |= use_pos.kind == UseKind::Param;
                if let UseKind::Dest(copy) = use_pos.kind {
                    intervals.copies[copy].kind = CopyKind::Dead;
                }
            }
        } else {
            uses.copy_within(own, kept_uses);
            kept_uses += count;
            segments[kept_segments] = segment;
            kept_segments += 1;
        }
    }
    segments.truncate(kept_segments);
    kept_uses
}
