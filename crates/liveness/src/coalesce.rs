//! Aggressive coalescing with value-based interference: joins the sides of copies, hottest first.
//!
//! Two intervals may be joined if, wherever both are live, they hold the same value:
//!
//! ```text
//!   a  |--------r------r--|        a and b overlap, but b is a copy of a there
//!   b       copy----r--|
//! ```

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::RegMask;

use crate::interval::Span;
use crate::{
    CopyId, CopyInfo, CopyKind, Flow, Interval, Intervals, Segment, SlotIndex, UnionFind, UseKind,
    UsePosition, ValueNumber,
};

/// Segments that coalescing may visit, for each instruction of the function. Too low, and copies
/// in large functions stay; too high, and interleaved intervals take quadratic time.
const STEPS_PER_INST: usize = 64;
/// Steps that even the smallest function gets.
const BASE_STEPS: usize = 1 << 14;
/// How many segments can be shifted in the time of one step. Too low, and joins into large
/// intervals spend the budget early; too high, and they take quadratic time.
const SHIFTS_PER_STEP: usize = 16;
/// How many segments to either side of the latest search the next one tries first. Too few, and it
/// seldom helps; too many, and it saves little.
const NEAR: usize = 8;

/// A set of joined intervals, described at its representative.
#[derive(Clone, Copy, Debug)]
struct Group {
    /// The registers that the classes of all members allow.
    allowed: RegMask,
    /// Where the room for its segments ends; 0 while it has the segments that it started with.
    capacity_end: u32,
    /// The members form a ring.
    next_member: Interval,
    /// The position among its segments at which the latest search ended.
    cursor: u32,
}

/// The coalescing pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub struct Coalescer {
    /// The joinable copies: the inverted bits of the frequency above the copy's number.
    order: Vec<u64>,
    members: UnionFind,
    groups: Vec<Group>,
    equal_values: UnionFind,
    joined: Vec<Interval>,
    merged: Vec<Segment>,
    steps_left: usize,
}

impl Coalescer {
    /// Coalesces freshly computed `intervals`, and gives the number of copies removed.
    pub fn run(&mut self, flow: Flow, intervals: &mut Intervals) -> u64 {
        // After a second return, a value may be read from a spill slot that a partner has
        // overwritten.
        if flow.function.returns_twice() {
            return 0;
        }
        self.order.clear();
        for (id, copy) in intervals.copies().filter(|(_, copy)| copy.kind == CopyKind::Joinable) {
            let hottest_first = !flow.frequency_at(copy.at).to_bits();
            self.order.push(u64::from(hottest_first) << 32 | u64::from(id.as_u32()));
        }
        if self.order.is_empty() {
            return 0;
        }
        self.order.sort_unstable();
        self.reset(flow, intervals);

        let mut removed = 0;
        for index in 0..self.order.len() {
            let copy = CopyId::from_u32(self.order[index] as u32);
            removed += u64::from(self.try_remove(intervals, copy));
        }
        // A copy that was refused may have had its sides joined through others since.
        for index in 0..self.order.len() {
            let id = CopyId::from_u32(self.order[index] as u32);
            let CopyInfo { source, dest, kind, .. } = intervals[id];
            if kind == CopyKind::Joinable && self.find(source) == self.find(dest) {
                removed += u64::from(self.try_remove(intervals, id));
            }
        }
        self.finish(intervals);
        debug_assert!(self.joined.iter().all(|&group| intervals.is_well_formed(group)));
        removed
    }

    fn reset(&mut self, flow: Flow, intervals: &Intervals) {
        let file = flow.function.reg_file();
        self.members.reset(intervals.iter().len());
        self.equal_values.reset(intervals.value_count());
        self.joined.clear();
        self.groups.clear();
        self.groups.extend(intervals.intervals.iter().map(|(id, interval)| Group {
            allowed: if interval.is_stack_only {
                RegMask::EMPTY
            } else {
                file.class(interval.class).starts
            },
            capacity_end: 0,
            next_member: id,
            cursor: 0,
        }));
        self.steps_left = BASE_STEPS + STEPS_PER_INST * flow.function.inst_count();
    }

    fn find(&mut self, interval: Interval) -> Interval {
        Interval::new(self.members.find(interval.index()))
    }

    fn canonical(&mut self, value: ValueNumber) -> ValueNumber {
        ValueNumber::new(self.equal_values.find(value.index()))
    }

    /// How many segments of `group` lie before the first for which `is_before` fails. One search is
    /// mostly near the last, and a group can be far larger than the caches.
    #[inline]
    fn seek(
        &mut self,
        intervals: &Intervals,
        group: Interval,
        is_before: impl Fn(&Segment) -> bool,
    ) -> usize {
        let (segments, cursor) =
            (intervals.segments(group), &mut self.groups[group.index()].cursor);
        let (mut low, mut high) = (0, segments.len());
        if high > 4 * NEAR {
            let near = *cursor as usize;
            let (before, after) = (near.saturating_sub(NEAR), near + NEAR);
            if segments.get(before).is_some_and(&is_before) {
                low = before;
            }
            if segments.get(after).is_some_and(|segment| !is_before(segment)) {
                high = after;
            }
        }
        let position = low + segments[low..high].partition_point(is_before);
        *cursor = position as u32;
        position
    }

    fn value_at(
        &mut self,
        intervals: &Intervals,
        group: Interval,
        point: SlotIndex,
    ) -> Option<ValueNumber> {
        let position = self.seek(intervals, group, |segment| segment.end <= point);
        intervals.segments(group).get(position).filter(|it| it.start <= point).map(|it| it.value)
    }

    fn try_remove(&mut self, intervals: &mut Intervals, id: CopyId) -> bool {
        let copy = intervals[id];
        let (source, dest) = (self.find(copy.source), self.find(copy.dest));
        let read = self.value_at(intervals, source, copy.at.prev());
        let (Some(read), Some(written)) = (read, self.value_at(intervals, dest, copy.at)) else {
            return false;
        };
        let copied = [self.canonical(read), self.canonical(written)];
        let is_larger = intervals.segments(source).len() >= intervals.segments(dest).len();
        let (large, small) = if is_larger { (source, dest) } else { (dest, source) };
        if source != dest {
            let allowed = self.groups[source.index()].allowed & self.groups[dest.index()].allowed;
            if allowed.is_empty() || self.interferes(intervals, large, small, copied) {
                return false;
            }
            self.groups[large.index()].allowed = allowed;
        }
        self.equal_values.join(copied[0].index(), copied[1].index());
        if source != dest {
            self.join(intervals, large, small);
        } else {
            self.note_joined(intervals, source);
        }
        intervals.copies[id].kind = CopyKind::Joined;
        true
    }

    /// Whether the two groups hold different values anywhere, taking those of `copied` as equal.
    fn interferes(
        &mut self,
        intervals: &Intervals,
        large: Interval,
        small: Interval,
        copied: [ValueNumber; 2],
    ) -> bool {
        for segment in intervals.segments(small) {
            if self.steps_left == 0 {
                return true;
            }
            self.steps_left -= 1;
            let first = self.seek(intervals, large, |other| other.end <= segment.start);
            let rest = &intervals.segments(large)[first..];
            for other in rest.iter().take_while(|other| other.start < segment.end) {
                let (a, b) = (self.canonical(segment.value), self.canonical(other.value));
                if a != b && [a, b] != copied && [b, a] != copied {
                    return true;
                }
            }
        }
        false
    }

    /// Moves the segments of a group to room of its own, which leaves the first ones unchanged.
    fn note_joined(&mut self, intervals: &mut Intervals, group: Interval) {
        if self.groups[group.index()].capacity_end == 0 {
            self.joined.push(group);
            self.relocate(intervals, group, intervals.segments(group).len());
        }
    }

    fn relocate(&mut self, intervals: &mut Intervals, group: Interval, needed: usize) {
        let (old, start) = (intervals[group].segments.range(), intervals.segments.len());
        intervals.segments.extend_from_within(old.clone());
        intervals.segments.resize(start + 2 * needed + 2, intervals.segments[start]);
        intervals.intervals[group].segments = Span::new(start, start + old.len());
        self.groups[group.index()].capacity_end = intervals.segments.len() as u32;
    }

    /// Merges `small` into `large`, touching only the segments that do not lie before it.
    fn join(&mut self, intervals: &mut Intervals, large: Interval, small: Interval) {
        self.note_joined(intervals, large);
        let (all, mut others) = (intervals.segments(large), intervals.segments(small));
        let before = self.seek(intervals, large, |segment| segment.end < others[0].start);
        let last_end = others[others.len() - 1].end;
        let through = self.seek(intervals, large, |segment| segment.start <= last_end);
        let mut own = &all[before..through];
        self.merged.clear();
        loop {
            let is_own =
                others.first().is_none_or(|b| own.first().is_some_and(|a| a.start <= b.start));
            let Some(&next) = if is_own { &mut own } else { &mut others }.split_off_first() else {
                break;
            };
            let value = self.canonical(next.value);
            Segment { value, ..next }.append_to(&mut self.merged, 0, intervals);
        }
        let after = all.len() - through;
        self.steps_left =
            self.steps_left.saturating_sub(self.merged.len() + after / SHIFTS_PER_STEP);

        let len = before + self.merged.len() + after;
        if intervals[large].segments.start as usize + len
            > self.groups[large.index()].capacity_end as usize
        {
            self.relocate(intervals, large, len);
        }
        let start = intervals[large].segments.start as usize;
        let tail = &mut intervals.segments[start..];
        tail.copy_within(through..through + after, before + self.merged.len());
        tail[before..before + self.merged.len()].copy_from_slice(&self.merged);
        intervals.intervals[large].segments = Span::new(start, start + len);

        self.members.join(large.index(), small.index());
        let next = self.groups[small.index()].next_member;
        self.groups[small.index()].next_member =
            core::mem::replace(&mut self.groups[large.index()].next_member, next);
    }

    /// Gives each group's representative its final segments and all uses, and empties the rest.
    fn finish(&mut self, intervals: &mut Intervals) {
        for index in 0..self.joined.len() {
            let group = self.joined[index];
            if self.find(group) == group {
                self.renumber(intervals, group);
                self.gather_uses(intervals, group);
            }
        }
        for copy in intervals.copies.values_mut() {
            (copy.source, copy.dest) = (self.find(copy.source), self.find(copy.dest));
        }
    }

    fn renumber(&mut self, intervals: &mut Intervals, group: Interval) {
        self.merged.clear();
        for &segment in intervals.segments(group) {
            let value = self.canonical(segment.value);
            Segment { value, ..segment }.append_to(&mut self.merged, 0, intervals);
        }
        let start = intervals[group].segments.start as usize;
        intervals.segments[start..start + self.merged.len()].copy_from_slice(&self.merged);
        intervals.intervals[group].segments = Span::new(start, start + self.merged.len());
    }

    fn gather_uses(&mut self, intervals: &mut Intervals, group: Interval) {
        let start = intervals.uses.len();
        let mut member = group;
        loop {
            member = self.groups[member.index()].next_member;
            for index in intervals[member].uses.range() {
                let use_pos = intervals.uses[index];
                let is_gone = matches!(use_pos.kind,
                    UseKind::Source(id) | UseKind::Dest(id) if intervals[id].kind == CopyKind::Joined);
                if !is_gone {
                    intervals.uses.push(use_pos);
                }
            }
            if member == group {
                break;
            }
            let emptied = &mut intervals.intervals[member];
            (emptied.segments, emptied.uses, emptied.origin) =
                (Span::default(), Span::default(), group);
        }
        intervals.uses[start..].sort_unstable_by_key(UsePosition::sort_key);
        intervals.intervals[group].uses = Span::new(start, intervals.uses.len());
    }
}
