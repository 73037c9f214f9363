//! Sorted segments in short arrays, so that an insertion shifts only one of those.

use alloc::vec::Vec;

use crate::{Segment, SlotIndex};

/// The most segments in a chunk. Too few, and the list of chunks grows long; too many, and each
/// insertion shifts that many.
const MAX_CHUNK: usize = 64;

/// Segments that do not overlap, ascending.
#[derive(Clone, Debug, Default)]
pub(super) struct Chunks {
    /// None is empty.
    chunks: Vec<Vec<Segment>>,
    /// By chunk, the end of its last segment.
    ends: Vec<SlotIndex>,
    len: usize,
    /// Arrays that are kept for their memory.
    spare: Vec<Vec<Segment>>,
}

impl Chunks {
    /// Starts over with `segments`, of which there is at least one.
    pub(super) fn reset(&mut self, segments: &[Segment]) {
        self.spare.append(&mut self.chunks);
        self.ends.clear();
        self.len = segments.len();
        for half in segments.chunks(MAX_CHUNK / 2) {
            self.chunks.push(new_chunk(&mut self.spare, half));
            self.ends.push(half[half.len() - 1].end);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The chunk of the first segment that ends after `point`, and its position there; or else the
    /// end of the last chunk.
    #[inline]
    fn find(&self, point: SlotIndex) -> (usize, usize) {
        let chunk = self.ends[..self.ends.len() - 1].partition_point(|&end| end <= point);
        (chunk, self.chunks[chunk].partition_point(|segment| segment.end <= point))
    }

    /// Calls `visit` on the segments that end after `point`, for as long as it says `true`.
    #[inline]
    pub(super) fn visit_from(&self, point: SlotIndex, mut visit: impl FnMut(&Segment) -> bool) {
        let (first, mut skipped) = self.find(point);
        for chunk in &self.chunks[first..] {
            if !chunk[core::mem::take(&mut skipped)..].iter().all(&mut visit) {
                break;
            }
        }
    }

    /// Replaces the segments that `segment` overlaps by their union with it.
    pub(super) fn insert(&mut self, mut segment: Segment) {
        loop {
            let (index, first) = self.find(segment.start);
            let (is_last, chunk) = (index + 1 == self.ends.len(), &mut self.chunks[index]);
            let count = chunk[first..].iter().take_while(|it| it.start < segment.end).count();
            if count > 0 {
                segment.start = segment.start.min(chunk[first].start);
                segment.end = segment.end.max(chunk[first + count - 1].end);
            }
            self.len -= count;
            let goes_on = !is_last && segment.end > self.ends[index];
            match count {
                _ if goes_on => chunk.truncate(first),
                0 => chunk.insert(first, segment),
                _ => {
                    chunk[first] = segment;
                    chunk.drain(first + 1..first + count);
                }
            }
            self.mend(index);
            if !goes_on {
                self.len += 1;
                return;
            }
        }
    }

    /// Restores the invariants after a change to one chunk.
    #[inline]
    fn mend(&mut self, index: usize) {
        let chunk = &mut self.chunks[index];
        let Some(last) = chunk.last() else {
            self.spare.push(self.chunks.remove(index));
            self.ends.remove(index);
            return;
        };
        self.ends[index] = last.end;
        if chunk.len() > MAX_CHUNK {
            let later = new_chunk(&mut self.spare, &chunk[MAX_CHUNK / 2..]);
            chunk.truncate(MAX_CHUNK / 2);
            self.ends.insert(index, chunk[chunk.len() - 1].end);
            self.chunks.insert(index + 1, later);
        }
    }
}

fn new_chunk(spare: &mut Vec<Vec<Segment>>, segments: &[Segment]) -> Vec<Segment> {
    let mut chunk = spare.pop().unwrap_or_else(|| Vec::with_capacity(MAX_CHUNK + 1));
    chunk.clear();
    chunk.extend_from_slice(segments);
    chunk
}

#[cfg(test)]
mod tests {
    use cranelift_entity::EntityRef;

    use super::*;
    use crate::ValueNumber;

    #[test]
    fn overlapping_segments_merge_across_chunks() {
        let segment = |start, end| Segment {
            start: SlotIndex::from_u32(start),
            end: SlotIndex::from_u32(end),
            value: ValueNumber::new(0),
        };
        let mut chunks = Chunks::default();
        chunks.reset(&[segment(0, 2)]);
        (1..500).for_each(|n| chunks.insert(segment(n * 7 % 500 * 4, n * 7 % 500 * 4 + 2)));
        chunks.insert(segment(41, 1601));
        let mut all = Vec::new();
        chunks.visit_from(SlotIndex::from_u32(37), |&it| {
            all.push(it);
            true
        });
        assert_eq!(all[..3], [segment(36, 38), segment(40, 1602), segment(1604, 1606)]);
        assert_eq!((all.len(), chunks.len()), (101, 110));
    }
}
