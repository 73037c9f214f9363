//! Builds the live intervals of a function.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::{PReg, Value};

use crate::cover::Covers;
use crate::interval::Span;
use crate::lower::{Lowered, Lowering};
use crate::physical::{NamedRegs, check_fixed_operands};
use crate::single_def::{Batch, sole_definition};
use crate::{
    CopyKind, Effect, Flow, Interval, Intervals, LivenessError, Mention, RangeCalc, Role, Segment,
    SlotIndex, Undefined, ValueInfo,
};

/// The budget of the walks for variables with one definition, in edges followed and segments found.
/// Too low, and ordinary functions get covers, which spill more; too high, and thousands of values
/// that live through thousands of blocks take that much more time and memory.
const STEPS_PER_INST: usize = 16;
/// Steps that even the smallest function gets.
const BASE_STEPS: usize = 1 << 16;

/// The pass that computes [`Intervals`], with its buffers.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    lowered: Lowered,
    named: NamedRegs,
    batch: Batch,
    covers: Covers,
    calc: RangeCalc,
}

impl Liveness {
    /// Replaces `intervals` by those of the function.
    ///
    /// `pins` is empty, or has an entry for each operand: a register that makes it a fixed operand.
    /// A tied pair must be pinned alike.
    ///
    /// Where thousands of values live through thousands of blocks, the search runs out of its budget.
    /// The remaining intervals may then include blocks in which their value is defined but dead.
    pub fn compute(
        &mut self,
        flow: Flow,
        pins: &[Option<PReg>],
        intervals: &mut Intervals,
    ) -> Result<(), LivenessError> {
        let budget = BASE_STEPS + STEPS_PER_INST * flow.function.inst_count();
        self.compute_within(budget, flow, pins, intervals)
    }

    /// [`Liveness::compute`] with a budget of this many steps. For tests only: it may change.
    #[doc(hidden)]
    pub fn compute_within(
        &mut self,
        budget: usize,
        flow: Flow,
        pins: &[Option<PReg>],
        intervals: &mut Intervals,
    ) -> Result<(), LivenessError> {
        let function = flow.function;
        intervals.reset(function.value_count());
        Lowering { function, pins, intervals, out: &mut self.lowered }.run();
        for &inst in &self.lowered.contested {
            check_fixed_operands(function, pins, inst)?;
        }
        self.named.reserve(flow, self.lowered.named, &mut intervals.reservations)?;
        group_mentions(&self.lowered.mentions, intervals);

        let mut mentions = core::mem::take(&mut intervals.mentions);
        let mut segments = core::mem::take(&mut intervals.segments);
        let outcome = self.build_all(budget, flow, intervals, &mut mentions, &mut segments);
        (intervals.mentions, intervals.segments) = (mentions, segments);
        outcome.map_err(|interval| self.undefined(flow, intervals, interval))?;

        for &(value, inst) in &self.lowered.edge_results {
            let interval = intervals.of_value(value);
            if interval.is_some_and(|it| intervals.value_at(it, SlotIndex::late(inst)).is_some()) {
                return Err(LivenessError::ResultOnSharedEdge { value, inst });
            }
        }
        if function.remats().iter().any(|recipe| function.operands(recipe.inst).len() > 1) {
            intervals.own_segments.extend(intervals.intervals.values().map(|it| it.segments));
        }
        for request in function.debug_values() {
            let segments = intervals.of_value(request.value).map(|it| intervals[it].segments);
            intervals.debug_segments.push(segments.unwrap_or_default());
        }
        Ok(())
    }

    /// Computes the segments of every interval, or finds one that may be undefined.
    fn build_all(
        &mut self,
        budget: usize,
        flow: Flow,
        intervals: &mut Intervals,
        all_mentions: &mut [Mention],
        segments: &mut Vec<Segment>,
    ) -> Result<(), Interval> {
        self.batch.prepare(flow);
        // Whether a terminator's result is live across that terminator decides if the function is valid.
        let results = self.lowered.edge_results.iter();
        self.covers.reset(results.filter_map(|&(value, _)| intervals.of_value(value)));
        let outcome = intervals.iter().try_for_each(|interval| {
            let mentions = &mut all_mentions[intervals[interval].mentions.range()];
            let first = segments.len();
            let writes = usize::from(intervals[interval].writes);
            if writes == 1
                && let Some((start, end)) = local_extent(flow, mentions)
            {
                set_only_segment(intervals, interval, start..end, segments);
                return Ok(());
            }
            if !mentions.is_sorted_by(|a, b| a.slot < b.slot || a.sort_key() <= b.sort_key()) {
                mentions.sort_unstable_by_key(Mention::sort_key);
            }
            if let Some(def) = sole_definition(flow, mentions, writes) {
                if self.batch.steps() >= budget
                    && let Some(end) = self.covers.end(flow, interval, def, mentions)
                {
                    set_only_segment(intervals, interval, def.def..end, segments);
                    return Ok(());
                }
                self.batch.add(flow, intervals, interval, def, mentions);
                let is_full = self.batch.is_full();
                return if is_full {
                    self.batch.finish(flow, intervals, all_mentions, segments)
                } else {
                    Ok(())
                };
            }
            self.calc.compute(flow, intervals, mentions, segments).map_err(|_| interval)?;
            let kept = drop_dead_copies(intervals, mentions, segments, first);
            let info = &mut intervals.intervals[interval];
            info.mentions.end = info.mentions.start + kept as u32;
            info.segments = Span::new(first, segments.len());
            Ok(())
        });
        self.batch.finish(flow, intervals, all_mentions, segments).and(outcome)
    }

    /// Names the value behind `interval`, and the read that no definition reaches.
    #[cold]
    fn undefined(
        &mut self,
        flow: Flow,
        intervals: &mut Intervals,
        interval: Interval,
    ) -> LivenessError {
        let mentions = intervals.mentions(interval).to_vec();
        let outcome = self.calc.compute(flow, intervals, &mentions, &mut Vec::new());
        let slot = outcome.map_or_else(|Undefined(slot)| slot, |()| mentions[0].slot);
        // Temporaries are always defined, so some value has this interval.
        let position = intervals.by_value.iter().position(|&of| of == interval.into());
        LivenessError::Undefined { value: Value::new(position.unwrap_or(0)), inst: slot.inst() }
    }
}

/// Sorts the mentions by interval. Each interval's span holds its count on entry.
fn group_mentions(mentions: &[(Interval, Mention)], intervals: &mut Intervals) {
    let Some(&(_, filler)) = mentions.first() else { return intervals.mentions.clear() };
    let mut next = 0;
    for interval in intervals.intervals.values_mut() {
        let count = interval.mentions.end;
        interval.mentions = Span { start: next, end: next };
        next += count;
    }
    // Every entry is overwritten, so those of the last function need not be cleared.
    intervals.mentions.resize(mentions.len(), filler);
    for &(interval, mention) in mentions {
        let span = &mut intervals.intervals[interval].mentions;
        intervals.mentions[span.end as usize] = mention;
        span.end += 1;
    }
}

/// The one segment of the usual interval: its only definition, and then reads in order in its block.
#[inline]
fn local_extent(flow: Flow, mentions: &[Mention]) -> Option<(SlotIndex, SlotIndex)> {
    let (def, reads) = mentions.split_first()?;
    let last = reads.last()?.slot;
    if def.effect() != Effect::Write || flow.block_at(def.slot) != flow.block_at(last) {
        return None;
    }
    let mut previous = def.slot;
    let in_order = reads.iter().all(|m| core::mem::replace(&mut previous, m.slot) <= m.slot);
    in_order.then(|| (def.slot, last.next()))
}

/// Makes `interval` live in `slots`, with a value defined at their start.
#[inline]
fn set_only_segment(
    intervals: &mut Intervals,
    interval: Interval,
    slots: Range<SlotIndex>,
    segments: &mut Vec<Segment>,
) {
    let value = intervals.add_value(ValueInfo { def: slots.start, is_phi: false });
    intervals.intervals[interval].segments = Span::new(segments.len(), segments.len() + 1);
    segments.push(Segment { start: slots.start, end: slots.end, value });
}

/// Removes the copies into an interval that nobody reads, and their segments, which are those from
/// `first` on. Gives the number of mentions left.
fn drop_dead_copies(
    intervals: &mut Intervals,
    mentions: &mut [Mention],
    segments: &mut Vec<Segment>,
    first: usize,
) -> usize {
    let is_short = |segment: &Segment| segment.end == segment.start.next();
    if !segments[first..].iter().any(is_short) {
        return mentions.len();
    }
    let (mut kept_mentions, mut kept_segments, mut next) = (0, first, 0);
    for index in first..segments.len() {
        let segment = segments[index];
        let count = mentions[next..].iter().take_while(|m| m.slot < segment.end).count();
        let own = next..next + count;
        next += count;
        let is_updated = mentions.get(next).is_some_and(|m| m.read_slot() == Some(segment.start));
        let is_copy_in = |m: &Mention| matches!(m.role, Role::Dest(_) | Role::FromReg(_));
        // Only a copy instruction writes a late slot, and none ends a block: so this is no live-out.
        if is_short(&segment)
            && count > 0
            && !is_updated
            && mentions[own.clone()].iter().all(is_copy_in)
        {
            for mention in &mentions[own] {
                if let Role::Dest(copy) = mention.role {
                    intervals.copies[copy].kind = CopyKind::Dead;
                }
            }
        } else {
            mentions.copy_within(own, kept_mentions);
            kept_mentions += count;
            segments[kept_segments] = segment;
            kept_segments += 1;
        }
    }
    segments.truncate(kept_segments);
    kept_mentions
}
