//! Which registers of one bank are taken in which slots, and by whom.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_liveness::{Interval, Reservation, Segment, SlotIndex};
use regsplit_machine_ir::{Bank, ClassInfo, Clobbers, Function, RegMask};

use crate::plane::Plane;

/// Slots in a chunk, the unit in which occupants are listed.
const CHUNK: u32 = u64::BITS;
const NO_STAY: u32 = u32::MAX;

/// The room that a value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) lanes: u8,
    pub(crate) lane_bytes: u16,
}

impl Shape {
    #[inline]
    pub(crate) fn of(class: &ClassInfo) -> Self {
        Self { lanes: class.lanes, lane_bytes: class.lane_bytes }
    }

    /// The registers that the value takes if it starts at `first`.
    #[inline]
    pub(crate) fn units(self, first: u8) -> RegMask {
        RegMask::range(first, first + self.lanes - 1)
    }
}

/// An interval's use of one register within one chunk.
#[derive(Clone, Copy, Debug)]
struct Stay {
    slots: u64,
    occupant: Interval,
    next: u32,
}

/// The interference of one bank. Whether a register is free is answered for all registers at once,
/// and without looking at occupants.
#[derive(Clone, Debug, Default)]
pub(crate) struct Matrix {
    pub(crate) allocatable: RegMask,
    pub(crate) callee_saved: RegMask,
    /// The callee-saved registers that nothing has used yet.
    pub(crate) untouched: RegMask,
    /// The registers that some fixed or physical operand names.
    pub(crate) named: RegMask,
    /// What the function itself takes: reservations and clobbers.
    fixed: Plane,
    /// That, and the assigned intervals.
    busy: Plane,
    /// The registers that lose their upper part; meaningful only if `has_upper`.
    upper: Plane,
    has_upper: bool,
    /// By chunk and register, the first of a list of stays.
    first_stays: Vec<u32>,
    reg_count: usize,
    stays: Vec<Stay>,
}

impl Matrix {
    pub(crate) fn reset(&mut self, function: &Function, bank: Bank, reservations: &[Reservation]) {
        let file = function.reg_file();
        let slot_count = function.inst_count() * SlotIndex::PER_INST as usize;
        self.allocatable = file.allocatable[bank];
        self.callee_saved = file.callee_saved[bank];
        self.named = RegMask::EMPTY;
        self.has_upper = false;
        self.fixed.reset(slot_count);
        for reservation in reservations.iter().filter(|it| it.reg.bank() == bank) {
            let reg = RegMask::single(reservation.reg.number());
            self.fixed.insert(reservation.start, reservation.end, reg);
            self.named |= reg;
        }
        for (inst, clobbers) in function.all_clobbers() {
            let (start, end) = (SlotIndex::late(inst), SlotIndex::after(inst));
            self.fixed.insert(start, end, clobbers.whole[bank]);
            if !clobbers.upper[bank].is_empty() {
                if !core::mem::replace(&mut self.has_upper, true) {
                    self.upper.reset(slot_count);
                }
                self.upper.insert(start, end, clobbers.upper[bank]);
            }
        }
        self.busy.copy_from(&self.fixed);
        self.untouched = self.callee_saved - self.named;
        self.reg_count = self.allocatable.last().map_or(0, |last| usize::from(last) + 1);
        self.first_stays.clear();
        self.first_stays.resize(slot_count.div_ceil(CHUNK as usize) * self.reg_count, NO_STAY);
        self.stays.clear();
    }

    #[inline]
    fn starts(&self, taken: &Plane, start: SlotIndex, end: SlotIndex, shape: Shape) -> RegMask {
        let mut units = self.allocatable - taken.union(start, end);
        if self.has_upper && shape.lane_bytes > Clobbers::KEPT_BYTES {
            units -= self.upper.union(start, end);
        }
        if shape.lanes == 1 { units } else { units.tuple_starts(shape.lanes) }
    }

    /// Where a value can start that is live from `start` to `end`.
    #[inline]
    pub(crate) fn free(&self, start: SlotIndex, end: SlotIndex, shape: Shape) -> RegMask {
        self.starts(&self.busy, start, end, shape)
    }

    /// Where it could start if other intervals were evicted.
    #[inline]
    pub(crate) fn open(&self, start: SlotIndex, end: SlotIndex, shape: Shape) -> RegMask {
        self.starts(&self.fixed, start, end, shape)
    }

    /// Those of `regs` that are [free](Self::free) in all `segments`.
    #[inline]
    pub(crate) fn free_among(&self, regs: RegMask, segments: &[Segment], shape: Shape) -> RegMask {
        narrow(regs, segments, |segment| self.free(segment.start, segment.end, shape))
    }

    /// Those of `regs` that are [open](Self::open) in all `segments`.
    #[inline]
    pub(crate) fn open_among(&self, regs: RegMask, segments: &[Segment], shape: Shape) -> RegMask {
        narrow(regs, segments, |segment| self.open(segment.start, segment.end, shape))
    }

    /// Gives `units`, which are free, to `occupant`.
    #[inline]
    pub(crate) fn occupy(&mut self, occupant: Interval, segments: &[Segment], units: RegMask) {
        self.untouched -= units;
        for segment in segments {
            self.busy.insert(segment.start, segment.end, units);
            for (chunk, slots) in chunks(segment) {
                for reg in units.iter() {
                    let first = &mut self.first_stays[chunk * self.reg_count + usize::from(reg)];
                    match self.stays.get_mut(*first as usize) {
                        Some(stay) if stay.occupant == occupant => stay.slots |= slots,
                        _ => {
                            let next = core::mem::replace(first, self.stays.len() as u32);
                            self.stays.push(Stay { slots, occupant, next });
                        }
                    }
                }
            }
        }
    }

    /// Keeps `units`, which are free, from being used as temporaries.
    pub(crate) fn reserve(&mut self, start: SlotIndex, end: SlotIndex, units: RegMask) {
        self.busy.insert(start, end, units);
    }

    /// Undoes [`Matrix::occupy`].
    pub(crate) fn vacate(&mut self, occupant: Interval, segments: &[Segment], units: RegMask) {
        for segment in segments {
            self.busy.remove(segment.start, segment.end, units);
            for (chunk, _) in chunks(segment) {
                for reg in units.iter() {
                    self.unlink(chunk * self.reg_count + usize::from(reg), occupant);
                }
            }
        }
    }

    fn unlink(&mut self, list: usize, occupant: Interval) {
        let (mut previous, mut current) = (NO_STAY, self.first_stays[list]);
        while let Some(&stay) = self.stays.get(current as usize) {
            if stay.occupant == occupant {
                match self.stays.get_mut(previous as usize) {
                    Some(previous) => previous.next = stay.next,
                    None => self.first_stays[list] = stay.next,
                }
                return;
            }
            (previous, current) = (current, stay.next);
        }
    }

    /// Visits the intervals that hold any of `units` within `segments`, some more than once.
    /// Adds the number of chunks that it looked at to `steps`.
    #[inline]
    pub(crate) fn occupants(
        &self,
        segments: &[Segment],
        units: RegMask,
        steps: &mut usize,
        mut visit: impl FnMut(Interval) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for (chunk, slots) in segments.iter().flat_map(chunks) {
            *steps += 1;
            for reg in units.iter() {
                let mut current = self.first_stays[chunk * self.reg_count + usize::from(reg)];
                while let Some(stay) = self.stays.get(current as usize) {
                    if stay.slots & slots != 0 {
                        visit(stay.occupant)?;
                    }
                    current = stay.next;
                }
            }
        }
        ControlFlow::Continue(())
    }
}

#[inline]
fn narrow(mut regs: RegMask, segments: &[Segment], fits: impl Fn(&Segment) -> RegMask) -> RegMask {
    for segment in segments {
        regs &= fits(segment);
        if regs.is_empty() {
            break;
        }
    }
    regs
}

/// The chunks that `segment` touches, each with a bit for every slot that it covers there.
#[inline]
fn chunks(segment: &Segment) -> impl Iterator<Item = (usize, u64)> + use<> {
    let (first, last) = (segment.start.as_u32(), segment.end.as_u32() - 1);
    (first / CHUNK..last / CHUNK + 1).map(move |chunk| {
        let from = if chunk == first / CHUNK { first % CHUNK } else { 0 };
        let to = if chunk == last / CHUNK { last % CHUNK } else { CHUNK - 1 };
        (chunk as usize, (!0 << from) & (!0 >> (CHUNK - 1 - to)))
    })
}
