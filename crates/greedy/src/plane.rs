//! A set of registers for each slot, with quick unions over ranges.

use alloc::vec::Vec;
use core::ops::Range;

use regsplit_liveness::SlotIndex;
use regsplit_machine_ir::RegMask;

/// How many cells of one level a cell of the next sums up.
const FANOUT: usize = 32;
const LEVELS: usize = 4;

/// Level 0 has a cell for each slot, and each cell above is the union of [`FANOUT`] below.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plane {
    levels: [Vec<RegMask>; LEVELS],
}

impl Plane {
    pub(crate) fn reset(&mut self, slot_count: usize) {
        let mut len = slot_count;
        for level in &mut self.levels {
            level.clear();
            level.resize(len.next_multiple_of(FANOUT), RegMask::EMPTY);
            len = len.div_ceil(FANOUT);
        }
    }

    pub(crate) fn copy_from(&mut self, other: &Self) {
        for (level, other) in self.levels.iter_mut().zip(&other.levels) {
            level.clone_from(other);
        }
    }

    /// The registers that are in the set of any slot from `start` to `end`.
    #[inline]
    pub(crate) fn union(&self, start: SlotIndex, end: SlotIndex) -> RegMask {
        let cells = cells(start, end);
        if cells.len() <= FANOUT { union(&self.levels[0][cells]) } else { self.long_union(cells) }
    }

    fn long_union(&self, mut cells: Range<usize>) -> RegMask {
        let mut regs = RegMask::EMPTY;
        for level in &self.levels[..LEVELS - 1] {
            let whole = cells.start.div_ceil(FANOUT)..cells.end / FANOUT;
            if whole.is_empty() {
                return regs | union(&level[cells]);
            }
            regs |= union(&level[cells.start..whole.start * FANOUT]);
            regs |= union(&level[whole.end * FANOUT..cells.end]);
            cells = whole;
        }
        regs | union(&self.levels[LEVELS - 1][cells])
    }

    /// Adds `regs` to some slots, of which there is at least one.
    #[inline]
    pub(crate) fn insert(&mut self, start: SlotIndex, end: SlotIndex, regs: RegMask) {
        let mut cells = cells(start, end);
        for level in &mut self.levels {
            match &mut level[cells.clone()] {
                [cell] => *cell |= regs,
                several => several.iter_mut().for_each(|cell| *cell |= regs),
            }
            cells = above(cells);
        }
    }

    /// Takes `regs` out of some slots, of which there is at least one.
    pub(crate) fn remove(&mut self, start: SlotIndex, end: SlotIndex, regs: RegMask) {
        let mut cells = cells(start, end);
        self.levels[0][cells.clone()].iter_mut().for_each(|cell| *cell -= regs);
        for level in 1..LEVELS {
            cells = above(cells);
            self.levels[level][cells.clone()].iter_mut().for_each(|cell| *cell -= regs);
            for partial in [cells.start, cells.end - 1] {
                let below = &self.levels[level - 1][partial * FANOUT..][..FANOUT];
                self.levels[level][partial] = union(below);
            }
        }
    }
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
