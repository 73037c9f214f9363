//! Which intervals hold a register in some slots.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_contract::{Function, RegMask};
use regsplit_liveness::{Interval, Intervals, Segment, SlotIndex};

/// Slots in a chunk, the unit in which occupants are listed.
const CHUNK: u32 = u64::BITS;
const NO_STAY: u32 = u32::MAX;

/// An interval's use of one register within one chunk.
#[derive(Clone, Copy, Debug)]
struct Stay {
    slots: u64,
    occupant: Interval,
    next: u32,
}

/// Lists of the intervals in each register of one bank. Only evictions need them, so they are
/// brought up to date on demand.
#[derive(Clone, Debug, Default)]
pub(crate) struct Occupants {
    /// The intervals that are not listed yet, with their registers.
    arrivals: Vec<(Interval, RegMask)>,
    /// By chunk and register, the first of a list of stays. Empty until the first update.
    first_stays: Vec<u32>,
    chunk_count: usize,
    reg_count: usize,
    stays: Vec<Stay>,
}

impl Occupants {
    pub(crate) fn reset(&mut self, function: &Function, allocatable: RegMask) {
        self.chunk_count = function.inst_count().div_ceil((CHUNK / SlotIndex::PER_INST) as usize);
        self.reg_count = allocatable.last().map_or(0, |last| usize::from(last) + 1);
        self.arrivals.clear();
        self.first_stays.clear();
        self.stays.clear();
    }

    #[inline]
    pub(crate) fn add(&mut self, occupant: Interval, units: RegMask) {
        self.arrivals.push((occupant, units));
    }

    /// Lists what was added. This must precede visits and removals.
    pub(crate) fn update(&mut self, intervals: &Intervals) {
        self.first_stays.resize(self.chunk_count * self.reg_count, NO_STAY);
        for (occupant, units) in self.arrivals.drain(..) {
            for reg in units.iter() {
                intervals.segments(occupant).iter().flat_map(chunks).for_each(|(chunk, slots)| {
                    let first = &mut self.first_stays[chunk * self.reg_count + usize::from(reg)];
                    match self.stays.get_mut(*first as usize) {
                        Some(stay) if stay.occupant == occupant => stay.slots |= slots,
                        _ => {
                            let next = core::mem::replace(first, self.stays.len() as u32);
                            self.stays.push(Stay { slots, occupant, next });
                        }
                    }
                });
            }
        }
    }

    pub(crate) fn remove(&mut self, occupant: Interval, segments: &[Segment], units: RegMask) {
        for (chunk, _) in segments.iter().flat_map(chunks) {
            for reg in units.iter() {
                self.unlink(chunk * self.reg_count + usize::from(reg), occupant);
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
    pub(crate) fn visit(
        &self,
        segments: &[Segment],
        units: RegMask,
        steps: &mut usize,
        mut visit: impl FnMut(Interval) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut latest = None;
        for (chunk, slots) in segments.iter().flat_map(chunks) {
            *steps += 1;
            for reg in units.iter() {
                let mut current = self.first_stays[chunk * self.reg_count + usize::from(reg)];
                while let Some(stay) = self.stays.get(current as usize) {
                    if stay.slots & slots != 0
                        && latest.replace(stay.occupant) != Some(stay.occupant)
                    {
                        visit(stay.occupant)?;
                    }
                    current = stay.next;
                }
            }
        }
        ControlFlow::Continue(())
    }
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
