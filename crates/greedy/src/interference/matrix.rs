//! The register matrix: which registers of one bank are taken at which program points.

use regsplit_contract::{Bank, Clobbers, Function, PReg, RegMask, Shape};
use regsplit_liveness::{FixedRange, Segment, SlotIndex};

use super::footprint::Footprint;
use super::occupancy::OccupancyBitmap;

/// The interference of one bank. Whether a register is free is answered for all registers at once,
/// and without looking at occupants.
#[derive(Clone, Debug, Default)]
pub(crate) struct RegMatrix {
    pub(crate) bank: Bank,
    pub(crate) allocatable: RegMask,
    pub(crate) callee_saved: RegMask,
    /// The callee-saved registers that nothing has used yet.
    pub(crate) unused_callee_saved: RegMask,
    /// The registers that some fixed or physical operand names.
    pub(crate) fixed_regs: RegMask,
    /// What the function itself takes: fixed ranges and clobbers.
    fixed_occupancy: OccupancyBitmap,
    /// That, and the assigned intervals.
    occupancy: OccupancyBitmap,
    /// The registers that lose their upper part; meaningful only if `has_upper`.
    upper: OccupancyBitmap,
    has_upper: bool,
}

impl RegMatrix {
    pub(crate) fn reset(&mut self, function: &Function, bank: Bank, fixed_ranges: &[FixedRange]) {
        let file = function.reg_file();
        let point_count = function.inst_count() * SlotIndex::PER_INST as usize;
        self.bank = bank;
        self.allocatable = file.allocatable[bank];
        self.callee_saved = file.callee_saved[bank];
        self.fixed_regs = RegMask::EMPTY;
        self.has_upper = false;

        self.fixed_occupancy.reset(point_count, self.allocatable);
        for fixed_range in fixed_ranges.iter().filter(|it| it.reg.bank() == bank) {
            let reg = RegMask::single(fixed_range.reg.number());
            self.fixed_occupancy.insert(fixed_range.start, fixed_range.end, reg);
            self.fixed_regs |= reg;
        }
        for (inst, clobbers) in function.all_clobbers() {
            let (start, end) = (SlotIndex::late(inst), SlotIndex::after(inst));
            self.fixed_occupancy.insert(start, end, clobbers.whole[bank]);
            if !clobbers.upper[bank].is_empty() {
                if !core::mem::replace(&mut self.has_upper, true) {
                    self.upper.reset(point_count, self.allocatable);
                }
                self.upper.insert(start, end, clobbers.upper[bank]);
            }
        }
        self.occupancy.copy_from(&self.fixed_occupancy);
        self.unused_callee_saved = self.callee_saved - self.fixed_regs;
    }

    /// Whether a value of `shape` is one register, and survives the clobbers of upper parts.
    #[inline(always)]
    fn is_narrow(&self, shape: Shape) -> bool {
        shape.lanes == 1 && !self.loses_upper(shape)
    }

    #[inline(always)]
    fn loses_upper(&self, shape: Shape) -> bool {
        self.has_upper && shape.lane_bytes > Clobbers::KEPT_BYTES
    }

    #[inline(never)]
    fn starts(
        &self,
        taken: &OccupancyBitmap,
        start: SlotIndex,
        end: SlotIndex,
        shape: Shape,
    ) -> RegMask {
        let units = taken.absent(self.allocatable, start, end);
        shape.starts(if self.loses_upper(shape) {
            self.upper.absent(units, start, end)
        } else {
            units
        })
    }

    /// Where a value can start that is live from `start` to `end`.
    #[inline(always)]
    pub(crate) fn free(&self, start: SlotIndex, end: SlotIndex, shape: Shape) -> RegMask {
        if self.is_narrow(shape) {
            self.occupancy.absent(self.allocatable, start, end)
        } else {
            self.starts(&self.occupancy, start, end, shape)
        }
    }

    /// [`RegMatrix::free`] for the points `first` to `last`, which are at most two of one
    /// instruction.
    #[inline(always)]
    pub(crate) fn free_at(&self, first: SlotIndex, last: SlotIndex, shape: Shape) -> RegMask {
        if self.is_narrow(shape) {
            self.allocatable - self.occupancy.pair(first, last)
        } else {
            self.starts(&self.occupancy, first, last.next(), shape)
        }
    }

    /// Where it could start if other intervals were evicted.
    #[inline]
    pub(crate) fn free_of_fixed(&self, start: SlotIndex, end: SlotIndex, shape: Shape) -> RegMask {
        self.starts(&self.fixed_occupancy, start, end, shape)
    }

    /// Those of `regs` at which `footprint` can start.
    #[inline(always)]
    pub(crate) fn free_among(&self, regs: RegMask, footprint: Footprint) -> RegMask {
        self.narrow(&self.occupancy, regs, footprint)
    }

    /// Those of `regs` at which it could start if other intervals were evicted.
    #[inline]
    pub(crate) fn free_of_fixed_among(&self, regs: RegMask, footprint: Footprint) -> RegMask {
        self.narrow(&self.fixed_occupancy, regs, footprint)
    }

    #[inline(always)]
    fn narrow(&self, taken: &OccupancyBitmap, regs: RegMask, footprint: Footprint) -> RegMask {
        let Footprint { shape, segments, .. } = footprint;
        if self.is_narrow(shape) {
            absent(taken, regs & self.allocatable, segments)
        } else {
            self.narrow_wide(taken, regs, footprint)
        }
    }

    #[inline(never)]
    fn narrow_wide(&self, taken: &OccupancyBitmap, regs: RegMask, footprint: Footprint) -> RegMask {
        let shape = footprint.shape;
        (0..shape.lanes).fold(regs & shape.starts(self.allocatable), |starts, lane| {
            let mut free = absent(taken, shape.shift(starts, lane as i8), footprint.lane(lane));
            if self.loses_upper(shape) {
                free = absent(&self.upper, free, footprint.lane(lane));
            }
            shape.shift(free, -(lane as i8))
        })
    }

    /// Takes the registers of `footprint`, which are free.
    #[inline(always)]
    pub(crate) fn occupy(&mut self, footprint: Footprint, first: PReg) {
        if footprint.shape.lanes == 1 {
            self.occupy_lane(first.number(), footprint.segments);
        } else {
            footprint.at(first).for_each(|(reg, segments)| self.occupy_lane(reg, segments));
        }
    }

    #[inline(never)]
    fn occupy_lane(&mut self, reg: u8, segments: &[Segment]) {
        let unit = RegMask::single(reg);
        self.unused_callee_saved -= unit;
        for segment in segments {
            self.occupancy.insert(segment.start, segment.end, unit);
        }
    }

    /// [`RegMatrix::occupy`] for one segment in a register that needs no saving.
    #[inline(always)]
    pub(crate) fn occupy_segment(&mut self, segment: Segment, reg: u8) {
        self.occupancy.insert(segment.start, segment.end, RegMask::single(reg));
    }

    /// Undoes [`RegMatrix::occupy`].
    pub(crate) fn release(&mut self, footprint: Footprint, first: PReg) {
        for (reg, segments) in footprint.at(first) {
            let unit = RegMask::single(reg);
            segments.iter().for_each(|it| self.occupancy.remove(it.start, it.end, unit));
        }
    }
}

/// Those of `regs` that are not `taken` in any of `segments`.
#[inline(never)]
fn absent(taken: &OccupancyBitmap, mut regs: RegMask, segments: &[Segment]) -> RegMask {
    for segment in segments {
        regs = taken.absent(regs, segment.start, segment.end);
        if regs.is_empty() {
            break;
        }
    }
    regs
}
