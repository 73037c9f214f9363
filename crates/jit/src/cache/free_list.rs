//! Best-fit allocation of address ranges, which joins neighbours when they are freed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Every range starts at a multiple of this, and is as long as one.
const GRAIN: u64 = 4;
/// How many holes that alignment may make too small are tried, before one that is sure to do.
const MAX_TRIES: usize = 8;

#[derive(Debug)]
pub(super) struct FreeList {
    /// Each hole's end, by its start.
    by_start: BTreeMap<u64, u64>,
    /// Each hole's length and start.
    by_length: BTreeSet<(u64, u64)>,
    start: u64,
    pub(super) used_bytes: u64,
    /// The distance to the highest end that any range has had.
    pub(super) touched_bytes: u64,
}

impl FreeList {
    pub(super) fn new(range: Range<u64>) -> Self {
        let (by_start, by_length) = Default::default();
        let mut list =
            Self { by_start, by_length, start: range.start, used_bytes: 0, touched_bytes: 0 };
        list.add_hole(range);
        list
    }

    pub(super) fn allocate(&mut self, bytes: u64, align: u64) -> Option<Range<u64>> {
        let (bytes, align) = (bytes.max(1).next_multiple_of(GRAIN), align.max(GRAIN));
        let holes = |least| self.by_length.range((least, 0)..);
        let mut candidates = holes(bytes).take(MAX_TRIES).chain(holes(bytes + align - GRAIN));
        let &(length, start) = candidates
            .find(|&&(length, start)| start.next_multiple_of(align) + bytes <= start + length)?;
        let taken = start.next_multiple_of(align)..start.next_multiple_of(align) + bytes;
        self.remove_hole(start..start + length);
        self.add_hole(start..taken.start);
        self.add_hole(taken.end..start + length);
        self.used_bytes += bytes;
        self.touched_bytes = self.touched_bytes.max(taken.end - self.start);
        Some(taken)
    }

    pub(super) fn free(&mut self, mut range: Range<u64>) {
        self.used_bytes -= range.end - range.start;
        if let Some((&start, &end)) = self.by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove_hole(start..end);
            range.start = start;
        }
        if let Some(&end) = self.by_start.get(&range.end) {
            self.remove_hole(range.end..end);
            range.end = end;
        }
        self.add_hole(range);
    }

    fn add_hole(&mut self, hole: Range<u64>) {
        if !hole.is_empty() {
            self.by_start.insert(hole.start, hole.end);
            self.by_length.insert((hole.end - hole.start, hole.start));
        }
    }

    fn remove_hole(&mut self, hole: Range<u64>) {
        self.by_start.remove(&hole.start);
        self.by_length.remove(&(hole.end - hole.start, hole.start));
    }
}
