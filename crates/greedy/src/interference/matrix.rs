//! The register matrix: which registers of one bank are taken at which program points.

use regsplit_contract::{Bank, Clobbers, Function, PReg, RegMask, Shape};
use regsplit_liveness::{FixedRange, SlotIndex};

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

        self.fixed_occupancy.reset(point_count);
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
                    self.upper.reset(point_count);
                }
                self.upper.insert(start, end, clobbers.upper[bank]);
            }
        }
        self.occupancy.copy_from(&self.fixed_occupancy);
        self.unused_callee_saved = self.callee_saved - self.fixed_regs;
    }

    #[inline(always)]
    fn starts(
        &self,
        taken: &OccupancyBitmap,
        regs: RegMask,
        (start, end): (SlotIndex, SlotIndex),
        shape: Shape,
    ) -> RegMask {
        let wanted = if shape.lanes == 1 { regs } else { RegMask::ALL };
        let mut units = taken.absent(self.allocatable & wanted, start, end);
        if self.has_upper && shape.lane_bytes > Clobbers::KEPT_BYTES {
            units = self.upper.absent(units, start, end);
        }
        regs & shape.starts(units)
    }

    /// Where a value can start that is live from `start` to `end`.
    #[inline]
    pub(crate) fn free(&self, start: SlotIndex, end: SlotIndex, shape: Shape) -> RegMask {
        self.starts(&self.occupancy, RegMask::ALL, (start, end), shape)
    }

    /// [`RegMatrix::free`] for the points `first` to `last`, which are at most two of one
    /// instruction.
    #[inline(always)]
    pub(crate) fn free_at(&self, first: SlotIndex, last: SlotIndex, shape: Shape) -> RegMask {
        if shape.lanes == 1 && shape.lane_bytes <= Clobbers::KEPT_BYTES {
            self.allocatable - self.occupancy.pair(first, last)
        } else {
            self.free(first, last.next(), shape)
        }
    }

    /// Where it could start if other intervals were evicted.
    #[inline]
    pub(crate) fn free_of_fixed(&self, start: SlotIndex, end: SlotIndex, shape: Shape) -> RegMask {
        self.starts(&self.fixed_occupancy, RegMask::ALL, (start, end), shape)
    }

    /// Those of `regs` at which `footprint` can start.
    #[inline]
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
        let lane = Shape::single(footprint.shape.lane_bytes);
        footprint.narrow(regs & footprint.shape.starts(self.allocatable), |mut regs, segments| {
            for segment in segments {
                regs = self.starts(taken, regs, (segment.start, segment.end), lane);
                if regs.is_empty() {
                    break;
                }
            }
            regs
        })
    }

    /// Takes the registers of `footprint`, which are free.
    #[inline]
    pub(crate) fn occupy(&mut self, footprint: Footprint, first: PReg) {
        for (reg, segments) in footprint.at(first) {
            let unit = RegMask::single(reg);
            self.unused_callee_saved -= unit;
            segments.iter().for_each(|it| self.occupancy.insert(it.start, it.end, unit));
        }
    }

    /// Undoes [`RegMatrix::occupy`].
    pub(crate) fn release(&mut self, footprint: Footprint, first: PReg) {
        for (reg, segments) in footprint.at(first) {
            let unit = RegMask::single(reg);
            segments.iter().for_each(|it| self.occupancy.remove(it.start, it.end, unit));
        }
    }
}
