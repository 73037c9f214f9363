//! An occupancy bitmap: a register mask for each program point, under a tree of unions for ranges.

use alloc::vec::Vec;
use core::ops::Range;

use regsplit_contract::RegMask;
use regsplit_liveness::SlotIndex;

/// How many cells of one level a cell of the next sums up. Too few, and each insertion updates many
/// levels; too many, and each query scans that many cells.
const FANOUT: usize = 32;
/// Enough levels for the largest function.
const LEVELS: usize = 5;
/// The most cells in the top level. Too few, and each insertion updates a level that saves nothing;
/// too many, and long ranges are slow to look at.
const MAX_TOP_CELLS: usize = 256;

/// Level 0 has a cell for each point, and each cell above is the union of [`FANOUT`] below. A range
/// that spans a whole cell of level 1 is noted in `spanning` instead of in each of its points.
#[derive(Clone, Debug, Default)]
pub(crate) struct OccupancyBitmap {
    levels: [Vec<RegMask>; LEVELS],
    /// How many levels this function needs: at least two.
    depth: usize,
    spanning: Vec<RegMask>,
}

impl OccupancyBitmap {
    pub(crate) fn reset(&mut self, point_count: usize) {
        // One cell more lets an empty range lie at the very end.
        let mut len = point_count + 1;
        self.depth = 0;
        while self.depth < 2 || self.depth < LEVELS && len * FANOUT > MAX_TOP_CELLS {
            self.levels[self.depth].clear();
            self.levels[self.depth].resize(len.next_multiple_of(FANOUT), RegMask::EMPTY);
            (len, self.depth) = (len.div_ceil(FANOUT), self.depth + 1);
        }
        self.spanning.clear();
        self.spanning.resize(self.levels[1].len(), RegMask::EMPTY);
    }

    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.depth = other.depth;
        self.spanning.clone_from(&other.spanning);
        for (level, other) in self.levels.iter_mut().zip(&other.levels[..other.depth]) {
            level.clone_from(other);
        }
    }

    /// Those of `regs` that are in the set of no point from `start` to `end`.
    #[inline]
    pub(crate) fn absent(&self, regs: RegMask, start: SlotIndex, end: SlotIndex) -> RegMask {
        let cells = cells(start, end);
        if cells.is_empty() {
            return regs;
        }
        let regs =
            regs - self.spanning[cells.start / FANOUT] - self.spanning[(cells.end - 1) / FANOUT];
        if cells.len() <= FANOUT {
            regs - union(&self.levels[0][cells])
        } else {
            self.absent_from(0, cells, regs)
        }
    }

    /// The union of the sets of one or two points of one instruction.
    #[inline]
    pub(crate) fn pair(&self, first: SlotIndex, last: SlotIndex) -> RegMask {
        let (first, last) = (first.as_u32() as usize, last.as_u32() as usize);
        self.spanning[first / FANOUT] | self.levels[0][first] | self.levels[0][last]
    }

    /// Looks at the summaries first, since they rule out the most.
    fn absent_from(&self, level: usize, cells: Range<usize>, regs: RegMask) -> RegMask {
        let [head, whole, tail] = divide(cells.clone());
        if whole.is_empty() || level + 1 == self.depth {
            return regs - union(&self.levels[level][cells]);
        }
        let regs = self.absent_from(level + 1, whole, regs);
        if regs.is_empty() {
            return regs;
        }
        regs - union(&self.levels[level][head]) - union(&self.levels[level][tail])
    }

    /// Adds `regs` to some points, of which there is at least one.
    #[inline]
    pub(crate) fn insert(&mut self, start: SlotIndex, end: SlotIndex, regs: RegMask) {
        let cells = cells(start, end);
        if cells.len() < FANOUT {
            update(&mut self.levels[0][cells.clone()], |cell| cell | regs);
            let (mut first, mut last) = (cells.start, cells.end - 1);
            for level in &mut self.levels[1..self.depth] {
                (first, last) = (first / FANOUT, last / FANOUT);
                level[first] |= regs;
                level[last] |= regs;
            }
        } else {
            self.insert_long(cells, regs);
        }
    }

    fn insert_long(&mut self, mut cells: Range<usize>, regs: RegMask) {
        self.update_points(cells.clone(), |cell| cell | regs);
        for level in &mut self.levels[1..self.depth] {
            cells = above(cells);
            update(&mut level[cells.clone()], |cell| cell | regs);
        }
    }

    /// Undoes an [insertion](Self::insert) of registers that were not in those points.
    pub(crate) fn remove(&mut self, start: SlotIndex, end: SlotIndex, regs: RegMask) {
        let mut cells = cells(start, end);
        self.update_points(cells.clone(), |cell| cell - regs);
        for level in 1..self.depth {
            cells = above(cells);
            let before = self.levels[level][cells.start];
            update(&mut self.levels[level][cells.clone()], |cell| cell - regs);
            for &partial in &[cells.start, cells.end - 1][..cells.len().min(2)] {
                let spanning = if level == 1 { self.spanning[partial] } else { RegMask::EMPTY };
                let below = &self.levels[level - 1][partial * FANOUT..][..FANOUT];
                self.levels[level][partial] = spanning | union(below);
            }
            if self.levels[level][cells.clone()] == [before] {
                break;
            }
        }
    }

    /// Changes the sets of some points, but not their summaries.
    #[inline]
    fn update_points(&mut self, cells: Range<usize>, change: impl Fn(RegMask) -> RegMask + Copy) {
        let [head, whole, tail] = divide(cells);
        update(&mut self.levels[0][head], change);
        update(&mut self.spanning[whole], change);
        update(&mut self.levels[0][tail], change);
    }
}

/// The cells above that `cells` span wholly, and the rest of `cells` before and after those.
#[inline]
fn divide(cells: Range<usize>) -> [Range<usize>; 3] {
    let whole = cells.start.div_ceil(FANOUT)..cells.end / FANOUT;
    if whole.is_empty() {
        return [cells, 0..0, 0..0];
    }
    [cells.start..whole.start * FANOUT, whole.clone(), whole.end * FANOUT..cells.end]
}

#[inline]
fn update(cells: &mut [RegMask], change: impl Fn(RegMask) -> RegMask) {
    cells.iter_mut().for_each(|cell| *cell = change(*cell));
}

#[inline]
fn cells(start: SlotIndex, end: SlotIndex) -> Range<usize> {
    start.as_u32() as usize..end.as_u32() as usize
}

#[inline]
fn above(cells: Range<usize>) -> Range<usize> {
    cells.start / FANOUT..cells.end.div_ceil(FANOUT)
}

#[inline]
fn union(cells: &[RegMask]) -> RegMask {
    cells.iter().fold(RegMask::EMPTY, |regs, &cell| regs | cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_of_every_length_are_found_until_they_are_removed() {
        const POINTS: u32 = 400_000;
        let (mut bitmap, reg) = (OccupancyBitmap::default(), RegMask::single(3));
        bitmap.reset(POINTS as usize);
        assert!(bitmap.levels[bitmap.depth - 1].len() <= MAX_TOP_CELLS);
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
