//! An occupancy bitmap: a register mask for each program point, under a tree of unions for ranges.
//!
//! Masks are kept in halves of 32 bits, and most banks need only the lower. The four points of an
//! instruction then fill one vector register, and ranges are scanned an instruction at a time.

use alloc::vec::Vec;
use core::array::from_fn;
use core::ops::Range;

use regsplit_contract::RegMask;
use regsplit_liveness::SlotIndex;

/// How many cells of one level a cell of the next sums up. Too few, and each insertion updates many
/// levels; too many, and each query scans that many cells.
const FANOUT: usize = 32;

/// Enough levels for the largest function.
const LEVELS: usize = 6;

/// The most cells in the top level. Too few, and each insertion updates a level that saves nothing;
/// too many, and long ranges are slow to look at.
const MAX_TOP_CELLS: usize = 128;

/// The registers that are taken at each point.
#[derive(Clone, Debug, Default)]
pub(crate) struct OccupancyBitmap {
    low: Half,
    /// Registers 32 to 63; meaningful only if `is_wide`.
    high: Half,
    is_wide: bool,
}

impl OccupancyBitmap {
    /// Empties it. Only registers among `regs` will be asked about.
    pub(crate) fn reset(&mut self, point_count: usize, regs: RegMask) {
        self.low.reset(point_count);
        self.is_wide = regs.0 >> 32 != 0;
        if self.is_wide {
            self.high.reset(point_count);
        }
    }

    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.low.copy_from(&other.low);
        self.is_wide = other.is_wide;
        if self.is_wide {
            self.high.copy_from(&other.high);
        }
    }

    /// Those of `regs` that are in the set of no point from `start` to `end`.
    #[inline(always)]
    pub(crate) fn absent(&self, regs: RegMask, start: SlotIndex, end: SlotIndex) -> RegMask {
        if start >= end {
            return regs;
        }
        let high = if self.is_wide { self.absent_high(regs, start, end) } else { 0 };
        RegMask(high | u64::from(self.low.absent(regs.0 as u32, cells(start, end))))
    }

    #[cold]
    fn absent_high(&self, regs: RegMask, start: SlotIndex, end: SlotIndex) -> u64 {
        u64::from(self.high.absent((regs.0 >> 32) as u32, cells(start, end))) << 32
    }

    /// The union of the sets of one or two points of one instruction.
    #[inline(always)]
    pub(crate) fn pair(&self, first: SlotIndex, last: SlotIndex) -> RegMask {
        if self.is_wide {
            return RegMask::ALL - self.absent(RegMask::ALL, first, last.next());
        }
        let (first, last) = (first.as_u32() as usize, last.as_u32() as usize);
        let Half { levels: [points, ..], spanning, .. } = &self.low;
        RegMask((spanning[first / FANOUT] | points[first] | points[last]).into())
    }

    /// Adds `regs` to some points, of which there is at least one.
    #[inline(always)]
    pub(crate) fn insert(&mut self, start: SlotIndex, end: SlotIndex, regs: RegMask) {
        self.low.insert(cells(start, end), regs.0 as u32);
        if self.is_wide {
            self.high.insert_long(cells(start, end), (regs.0 >> 32) as u32);
        }
    }

    /// Undoes an [insertion](Self::insert) of registers that were not in those points.
    pub(crate) fn remove(&mut self, start: SlotIndex, end: SlotIndex, regs: RegMask) {
        self.low.remove(cells(start, end), regs.0 as u32);
        if self.is_wide {
            self.high.remove(cells(start, end), (regs.0 >> 32) as u32);
        }
    }
}

/// Level 0 has a cell for each point, and each cell above is the union of [`FANOUT`] below. A range
/// that spans a whole cell of level 1 is noted in `spanning` instead of in each of its points.
#[derive(Clone, Debug, Default)]
struct Half {
    levels: [Vec<u32>; LEVELS],
    /// How many levels this function needs: at least two.
    depth: usize,
    spanning: Vec<u32>,
}

impl Half {
    fn reset(&mut self, point_count: usize) {
        let mut len = point_count + 1;
        self.depth = 0;
        while self.depth < 2 || self.levels[self.depth - 1].len() > MAX_TOP_CELLS {
            self.levels[self.depth].clear();
            self.levels[self.depth].resize(len.next_multiple_of(FANOUT), 0);
            (len, self.depth) = (len.div_ceil(FANOUT), self.depth + 1);
        }
        self.spanning.clear();
        self.spanning.resize(self.levels[1].len(), 0);
    }

    fn copy_from(&mut self, other: &Self) {
        self.depth = other.depth;
        self.spanning.clone_from(&other.spanning);
        for (level, other) in self.levels.iter_mut().zip(&other.levels[..other.depth]) {
            level.clone_from(other);
        }
    }

    #[inline(always)]
    fn absent(&self, regs: u32, cells: Range<usize>) -> u32 {
        let spanning =
            self.spanning[cells.start / FANOUT] | self.spanning[(cells.end - 1) / FANOUT];
        if cells.end - cells.start <= FANOUT {
            regs & !spanning & !union(&self.levels[0], cells)
        } else {
            self.absent_from(0, cells, regs & !spanning)
        }
    }

    /// Looks at the summaries first, since they rule out the most.
    fn absent_from(&self, level: usize, cells: Range<usize>, regs: u32) -> u32 {
        let (own, [head, whole, tail]) = (&self.levels[level], divide(cells.clone()));
        if whole.is_empty() || level + 1 == self.depth {
            return regs & !union(own, cells);
        }
        let above = &self.levels[level + 1];
        let mut regs = if whole.len() <= FANOUT {
            regs & !union(above, whole)
        } else {
            self.absent_from(level + 1, whole, regs)
        };
        for part in [head, tail] {
            if !part.is_empty() && regs & above[part.start / FANOUT] != 0 {
                regs &= !union(own, part);
            }
        }
        regs
    }

    #[inline(always)]
    fn insert(&mut self, cells: Range<usize>, regs: u32) {
        if cells.end - cells.start >= FANOUT {
            return self.insert_long(cells, regs);
        }
        let (mut first, mut last) = (cells.start, cells.end - 1);
        let [points, summaries @ ..] = &mut self.levels;
        update(points, cells, regs, |cell, regs| cell | regs);
        for level in summaries.iter_mut().take(self.depth - 1) {
            (first, last) = (first / FANOUT, last / FANOUT);
            level[first] |= regs;
            level[last] |= regs;
        }
    }

    #[inline(never)]
    fn insert_long(&mut self, mut cells: Range<usize>, regs: u32) {
        self.update_points(cells.clone(), regs, |cell, regs| cell | regs);
        for level in &mut self.levels[1..self.depth] {
            cells = above(cells);
            update(level, cells.clone(), regs, |cell, regs| cell | regs);
        }
    }

    fn remove(&mut self, mut cells: Range<usize>, regs: u32) {
        self.update_points(cells.clone(), regs, |cell, regs| cell & !regs);
        for level in 1..self.depth {
            cells = above(cells);
            let before = self.levels[level][cells.start];
            update(&mut self.levels[level], cells.clone(), regs, |cell, regs| cell & !regs);
            for &partial in &[cells.start, cells.end - 1][..cells.len().min(2)] {
                let spanning = if level == 1 { self.spanning[partial] } else { 0 };
                let below = partial * FANOUT..(partial + 1) * FANOUT;
                self.levels[level][partial] = spanning | union(&self.levels[level - 1], below);
            }
            if self.levels[level][cells.clone()] == [before] {
                break;
            }
        }
    }

    /// Changes the sets of some points, but not their summaries.
    #[inline(always)]
    fn update_points(
        &mut self,
        cells: Range<usize>,
        regs: u32,
        change: impl Fn(u32, u32) -> u32 + Copy,
    ) {
        let [head, whole, tail] = divide(cells);
        if !whole.is_empty() {
            update(&mut self.spanning, whole, regs, change);
        }
        for part in [head, tail].into_iter().filter(|part| !part.is_empty()) {
            update(&mut self.levels[0], part, regs, change);
        }
    }
}

/// The cells above that `cells` span wholly, and the rest of `cells` before and after those.
#[inline(always)]
fn divide(cells: Range<usize>) -> [Range<usize>; 3] {
    let whole = cells.start.div_ceil(FANOUT)..cells.end / FANOUT;
    if whole.is_empty() {
        return [cells, 0..0, 0..0];
    }
    [cells.start..whole.start * FANOUT, whole.clone(), whole.end * FANOUT..cells.end]
}

/// Four cells, which the compiler treats as one vector.
type Quad = [u32; 4];

/// By a cell's place in its quad: that cell and the later ones, and that cell and the earlier ones.
static FROM: [Quad; 4] = [[!0; 4], [0, !0, !0, !0], [0, 0, !0, !0], [0, 0, 0, !0]];
static UP_TO: [Quad; 4] = [[!0, 0, 0, 0], [!0, !0, 0, 0], [!0, !0, !0, 0], [!0; 4]];

#[inline(always)]
fn zip(a: Quad, b: Quad, combine: impl Fn(u32, u32) -> u32) -> Quad {
    from_fn(|index| combine(a[index], b[index]))
}

/// Combines each of some `cells` of `level` with `regs`. `change` leaves a cell alone given none.
#[inline(always)]
fn update(
    level: &mut [u32],
    cells: Range<usize>,
    regs: u32,
    change: impl Fn(u32, u32) -> u32 + Copy,
) {
    let (first, last) = (cells.start, cells.end - 1);
    let [quads @ .., end] = &mut level.as_chunks_mut().0[first / 4..last / 4 + 1] else { return };
    let mut masked = FROM[first % 4].map(|mask| mask & regs);
    for quad in quads {
        (*quad, masked) = (zip(*quad, masked, change), [regs; 4]);
    }
    *end = zip(*end, zip(masked, UP_TO[last % 4], |a, b| a & b), change);
}

/// The union of some `cells` of `level`.
#[inline(always)]
fn union(level: &[u32], cells: Range<usize>) -> u32 {
    let (first, last) = (cells.start, cells.end - 1);
    let [quads @ .., end] = &level.as_chunks().0[first / 4..last / 4 + 1] else { return 0 };
    let (mut sum, mut mask) = ([0; 4], FROM[first % 4]);
    for &quad in quads {
        (sum, mask) = (zip(sum, zip(quad, mask, |a, b| a & b), |a, b| a | b), [!0; 4]);
    }
    let end = zip(*end, zip(mask, UP_TO[last % 4], |a, b| a & b), |a, b| a & b);
    zip(sum, end, |a, b| a | b).into_iter().fold(0, |a, b| a | b)
}

#[inline(always)]
fn cells(start: SlotIndex, end: SlotIndex) -> Range<usize> {
    start.as_u32() as usize..end.as_u32() as usize
}

#[inline(always)]
fn above(cells: Range<usize>) -> Range<usize> {
    cells.start / FANOUT..cells.end.div_ceil(FANOUT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_of_every_length_are_found_until_they_are_removed() {
        const POINTS: u32 = 400_000;
        let (mut bitmap, reg) = (OccupancyBitmap::default(), RegMask::single(35));
        bitmap.reset(POINTS as usize, RegMask::ALL);
        assert!(bitmap.low.levels[bitmap.low.depth - 1].len() <= MAX_TOP_CELLS);
        let point = SlotIndex::from_u32;
        let has = |bitmap: &OccupancyBitmap, start, end| {
            bitmap.absent(reg, point(start), point(end)).is_empty()
        };
        for start in [1, 31, 32, 1023, 32_768, 40_001] {
            for end in [1, 2, 32, 33, 1025, 70_000, 300_000].map(|len| start + len) {
                bitmap.insert(point(start - 1), point(start), reg);
                bitmap.insert(point(start), point(end), reg);
                bitmap.remove(point(start - 1), point(start), reg);
                assert!(has(&bitmap, 0, POINTS) && has(&bitmap, 0, start + 1));
                assert!(has(&bitmap, end - 1, POINTS));
                assert!(!has(&bitmap, 0, start) && !has(&bitmap, end, POINTS));
                bitmap.remove(point(start), point(end), reg);
                assert!(!has(&bitmap, 0, POINTS));
            }
        }
    }
}
