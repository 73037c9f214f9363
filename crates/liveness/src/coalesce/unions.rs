//! The segments of each group of coalesced intervals, kept so that a join takes time in the
//! smaller.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;

use super::chunks::Chunks;
use crate::interval::Span;
use crate::{Interval, Intervals, Segment, SlotIndex};

/// The most segments that a group keeps in an array. Too few, and ordinary functions pay for
/// chunks; too many, and each join into a large group shifts that many.
const MAX_FLAT: usize = 64;

/// How many times more segments than it gains a larger group may have, and still be merged as an
/// array. Too low, and a single join makes chunks; too high, and each join copies that much.
const FLAT_RATIO: usize = 8;

/// Where the segments of a group are.
#[derive(Clone, Copy, Debug)]
enum Storage {
    /// In the interval's first span. Debug ranges and rematerialisation read that later, so it must
    /// not change.
    Original,
    /// In a span that may grow up to this position.
    Flat(u32),
    /// In the chunks at this position.
    Chunked(u32),
}

/// The union of the segments of each group, at its representative.
#[derive(Clone, Debug, Default)]
pub(super) struct GroupSegments {
    storage: Vec<Storage>,
    chunked: Vec<Chunks>,
    /// How many of those are in use.
    chunked_count: usize,
    merged: Vec<Segment>,
}

impl GroupSegments {
    pub(super) fn reset(&mut self, interval_count: usize) {
        self.storage.clear();
        self.storage.resize(interval_count, Storage::Original);
        self.chunked_count = 0;
    }

    #[inline]
    fn chunks(&self, group: Interval) -> Option<&Chunks> {
        let Storage::Chunked(index) = self.storage[group.index()] else { return None };
        Some(&self.chunked[index as usize])
    }

    #[inline]
    pub(super) fn len(&self, intervals: &Intervals, group: Interval) -> usize {
        self.chunks(group).map_or(intervals.segments(group).len(), Chunks::len)
    }

    /// Calls `visit` on the segments of `group` that end after `point`, for as long as it says
    /// `true`.
    #[inline(always)]
    pub(super) fn visit_from(
        &self,
        intervals: &Intervals,
        group: Interval,
        point: SlotIndex,
        mut visit: impl FnMut(&Segment) -> bool,
    ) {
        if let Some(chunks) = self.chunks(group) {
            chunks.visit_from(point, visit);
        } else {
            let all = intervals.segments(group);
            for segment in &all[all.partition_point(|segment| segment.end <= point)..] {
                if !visit(segment) {
                    break;
                }
            }
        }
    }

    /// Adds sorted `segments` to `group`. Where one overlaps the group, both hold the same value.
    pub(super) fn add(&mut self, intervals: &mut Intervals, group: Interval, segments: &[Segment]) {
        if self.chunks(group).is_none()
            && intervals.segments(group).len() > MAX_FLAT.max(FLAT_RATIO * segments.len())
        {
            self.storage[group.index()] = Storage::Chunked(self.chunked_count as u32);
            if self.chunked_count == self.chunked.len() {
                self.chunked.push(Chunks::default());
            }
            self.chunked[self.chunked_count].reset(intervals.segments(group));
            self.chunked_count += 1;
        }
        match self.storage[group.index()] {
            Storage::Chunked(index) => {
                segments.iter().for_each(|&it| self.chunked[index as usize].insert(it))
            }
            _ => self.add_flat(intervals, group, segments),
        }
    }

    fn add_flat(&mut self, intervals: &mut Intervals, group: Interval, mut others: &[Segment]) {
        let all = intervals.segments(group);
        let kept = all.partition_point(|segment| segment.end <= others[0].start);
        let mut own = &all[kept..];
        let mut merged = core::mem::take(&mut self.merged);
        merged.clear();
        loop {
            let is_own =
                others.first().is_none_or(|b| own.first().is_some_and(|a| a.start <= b.start));
            let next = if is_own { own.split_off_first() } else { others.split_off_first() };
            let Some(&next) = next else { break };
            match merged.last_mut() {
                Some(last) if last.end > next.start => last.end = last.end.max(next.end),
                _ => merged.push(next),
            }
        }
        self.replace_from(intervals, group, kept, &merged);
        self.merged = merged;
    }

    /// Leaves `group` its first `kept` segments and then `segments`, in an array.
    pub(super) fn replace_from(
        &mut self,
        intervals: &mut Intervals,
        group: Interval,
        kept: usize,
        segments: &[Segment],
    ) {
        let (mut start, len) = (intervals[group].segments.start as usize, kept + segments.len());
        let storage = &mut self.storage[group.index()];
        if !matches!(*storage, Storage::Flat(limit) if start + len <= limit as usize) {
            let old = core::mem::replace(&mut start, intervals.segments.len());
            intervals.segments.extend_from_within(old..old + kept);
            // Leave room to double, up to the size at which the group moves into chunks.
            intervals.segments.resize(start + len + len.min(MAX_FLAT), segments[0]);
            *storage = Storage::Flat(intervals.segments.len() as u32);
        }
        intervals.segments[start + kept..start + len].copy_from_slice(segments);
        intervals.intervals[group].segments = Span::new(start, start + len);
    }
}
