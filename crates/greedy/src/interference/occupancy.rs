//! An occupancy bitmap: a register mask for each program point, under a tree of unions for ranges.
//!
//! Masks are kept in halves of 32 bits, and most banks need only the lower. A range is covered by a
//! few *windows* of consecutive cells, which start anywhere and may overlap. The compiler turns the
//! work on a window into a few vector instructions without a branch.

use alloc::vec::Vec;

use core::ops::Range;

use regsplit_contract::RegMask;
use regsplit_liveness::SlotIndex;

/// The cells in a window, and how many of one level a cell of the next sums up. Too few, and each
/// insertion updates many levels; too many, and short ranges pay for that many.
const FANOUT: usize = 16;
/// Enough levels of summaries for the largest function.
const LEVELS: usize = 6;

/// The most cells in the top level. Too few, and each insertion updates a level that saves nothing;
/// too many, and long ranges are slow to look at.
const MAX_TOP_CELLS: usize = 64;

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
        let Half { points, spanning, .. } = &self.low;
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

/// Each cell of a summary is the union of [`FANOUT`] cells below. A long range is noted in `points`
/// only near its ends, and in `spanning` for each cell of the first summary that it spans wholly.
/// All levels have room for a window past their end.
#[derive(Clone, Debug, Default)]
struct Half {
    points: Vec<u32>,
    spanning: Vec<u32>,
    summaries: [Vec<u32>; LEVELS],
    /// How many summaries this function needs: at least one.
    depth: usize,
}

impl Half {
    fn reset(&mut self, point_count: usize) {
        let refill = |level: &mut Vec<u32>, len| {
            level.clear();
            level.resize(len + FANOUT, 0);
        };
        let mut len = point_count + 1;
        refill(&mut self.points, len);
        refill(&mut self.spanning, len.div_ceil(FANOUT));
        self.depth = 0;
        while self.depth == 0 || len > MAX_TOP_CELLS {
            len = len.div_ceil(FANOUT);
            refill(&mut self.summaries[self.depth], len);
            self.depth += 1;
        }
    }

    fn copy_from(&mut self, other: &Self) {
        self.depth = other.depth;
        self.points.clone_from(&other.points);
        self.spanning.clone_from(&other.spanning);
        for (level, other) in self.summaries.iter_mut().zip(&other.summaries[..other.depth]) {
            level.clone_from(other);
        }
    }

    #[inline(always)]
    fn absent(&self, regs: u32, cells: Range<usize>) -> u32 {
        let spanning =
            self.spanning[cells.start / FANOUT] | self.spanning[(cells.end - 1) / FANOUT];
        let taken = match cells.end - cells.start {
            count @ ..=FANOUT => union(masked(&self.points, cells.start, count)),
            _ => self.taken_in_long(cells),
        };
        regs & !spanning & !taken
    }

    #[inline(never)]
    fn taken_in_long(&self, mut cells: Range<usize>) -> u32 {
        let mut sum = ends(&self.points, &cells);
        for (level, depth) in self.summaries.iter().zip(1..) {
            cells = within(cells);
            while depth == self.depth && cells.end - cells.start > FANOUT {
                sum = either(sum, *window(level, cells.start));
                cells.start += FANOUT;
            }
            if let count @ ..=FANOUT = cells.end - cells.start {
                return union(either(sum, masked(level, cells.start, count)));
            }
            sum = either(sum, ends(level, &cells));
        }
        unreachable!("the top level is scanned to the end")
    }

    #[inline(always)]
    fn insert(&mut self, cells: Range<usize>, regs: u32) {
        if cells.end - cells.start > FANOUT {
            return self.insert_long(cells, regs);
        }
        let (mut first, mut last) = (cells.start, cells.end - 1);
        update(&mut self.points, cells, regs, add);
        for level in &mut self.summaries[..self.depth] {
            (first, last) = (first / FANOUT, last / FANOUT);
            level[last] |= regs;
            level[first] |= regs;
        }
    }

    #[inline(never)]
    fn insert_long(&mut self, mut cells: Range<usize>, regs: u32) {
        self.update_points(cells.clone(), regs, add);
        for level in &mut self.summaries[..self.depth] {
            cells = around(cells);
            update(level, cells.clone(), regs, add);
        }
    }

    fn remove(&mut self, mut cells: Range<usize>, regs: u32) {
        self.update_points(cells.clone(), regs, subtract);
        let (mut below, mut spanning) = (&self.points[..], &self.spanning[..]);
        for level in &mut self.summaries[..self.depth] {
            cells = around(cells);
            update(level, cells.clone(), regs, subtract);
            for partial in [cells.start, cells.end - 1] {
                let spanning = spanning.get(partial).unwrap_or(&0);
                level[partial] = spanning | union(*window(below, partial * FANOUT));
            }
            (below, spanning) = (level, &[]);
        }
    }

    /// Changes the sets of some points, but not their summaries.
    #[inline(always)]
    fn update_points(&mut self, cells: Range<usize>, regs: u32, change: impl Change) {
        if cells.end - cells.start <= FANOUT {
            return update(&mut self.points, cells, regs, change);
        }
        update_window(&mut self.points, cells.start, FANOUT, regs, change);
        update_window(&mut self.points, cells.end - FANOUT, FANOUT, regs, change);
        update(&mut self.spanning, within(cells), regs, change);
    }
}

type Window = [u32; FANOUT];

#[repr(align(64))]
struct Masks([Window; FANOUT + 1]);

/// By count, a window that has all registers in that many of its first cells.
static MASKS: Masks = {
    let (mut masks, mut count) = ([[0; FANOUT]; FANOUT + 1], 0);
    while count < FANOUT {
        masks[count + 1] = masks[count];
        masks[count + 1][count] = !0;
        count += 1;
    }
    Masks(masks)
};

/// Combines a cell with some registers, and leaves it alone given none.
trait Change: Fn(u32, u32) -> u32 + Copy {}
impl<F: Fn(u32, u32) -> u32 + Copy> Change for F {}

fn add(cell: u32, regs: u32) -> u32 {
    cell | regs
}

fn subtract(cell: u32, regs: u32) -> u32 {
    cell & !regs
}

#[inline(always)]
fn window(level: &[u32], start: usize) -> &Window {
    level[start..start + FANOUT].try_into().expect("that is its length")
}

#[inline(always)]
fn zip(mut a: Window, b: &Window, combine: impl Change) -> Window {
    for index in 0..FANOUT {
        a[index] = combine(a[index], b[index]);
    }
    a
}

#[inline(always)]
fn either(a: Window, b: Window) -> Window {
    zip(a, &b, add)
}

/// The `count` cells of `level` from `start` on, and then empty ones.
#[inline(always)]
fn masked(level: &[u32], start: usize, count: usize) -> Window {
    zip(*window(level, start), &MASKS.0[count], |cell, mask| cell & mask)
}

/// The first and the last window of more `cells` than one holds, together.
#[inline(always)]
fn ends(level: &[u32], cells: &Range<usize>) -> Window {
    either(*window(level, cells.start), *window(level, cells.end - FANOUT))
}

#[inline(always)]
fn union(window: Window) -> u32 {
    window.into_iter().fold(0, add)
}

/// Combines each of some `cells` of `level` with `regs`.
#[inline(always)]
fn update(level: &mut [u32], mut cells: Range<usize>, regs: u32, change: impl Change) {
    while cells.end - cells.start > FANOUT {
        update_window(level, cells.start, FANOUT, regs, change);
        cells.start += FANOUT;
    }
    update_window(level, cells.start, cells.end - cells.start, regs, change);
}

/// Likewise for the `count` cells from `start` on, which one window holds.
#[inline(always)]
fn update_window(level: &mut [u32], start: usize, count: usize, regs: u32, change: impl Change) {
    let masked = |cell, mask| change(cell, regs & mask);
    let changed = zip(*window(level, start), &MASKS.0[count], masked);
    level[start..start + FANOUT].copy_from_slice(&changed);
}

#[inline(always)]
fn cells(start: SlotIndex, end: SlotIndex) -> Range<usize> {
    start.as_u32() as usize..end.as_u32() as usize
}

/// The cells of the next level that more `cells` than a window holds span wholly.
#[inline(always)]
fn within(cells: Range<usize>) -> Range<usize> {
    cells.start.div_ceil(FANOUT)..cells.end / FANOUT
}

/// The cells of the next level that some `cells` touch.
#[inline(always)]
fn around(cells: Range<usize>) -> Range<usize> {
    cells.start / FANOUT..(cells.end - 1) / FANOUT + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_of_every_length_are_found_until_they_are_removed() {
        const POINTS: u32 = 400_000;
        let (mut bitmap, reg) = (OccupancyBitmap::default(), RegMask::single(35));
        bitmap.reset(POINTS as usize, RegMask::ALL);
        assert!(bitmap.low.summaries[bitmap.low.depth - 1].len() <= MAX_TOP_CELLS + FANOUT);
        let point = SlotIndex::from_u32;
        let has = |bitmap: &OccupancyBitmap, start, end| {
            bitmap.absent(reg, point(start), point(end)).is_empty()
        };
        for start in [1, 15, 16, 17, 1023, 32_768, 40_001] {
            for end in [1, 2, 16, 17, 33, 272, 1025, 70_000, 300_000].map(|len| start + len) {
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
