//! Interval unions: for each register, the intervals that are assigned to it, by position.

use alloc::vec::Vec;
use core::ops::ControlFlow;

use regsplit_contract::{Function, PReg, RegMask, Shape};
use regsplit_liveness::{Interval, Intervals, Segment, SlotIndex};

use super::Footprint;

/// Points in a chunk, the unit in which occupants are listed.
const CHUNK: u32 = u64::BITS;
const NO_ENTRY: u32 = u32::MAX;

/// An interval's use of one register within one chunk.
#[derive(Clone, Copy, Debug)]
struct Entry {
    points: u64,
    occupant: Interval,
    next: u32,
}

/// Lists of the intervals in each register of one bank. Only eviction and recolouring need them, so
/// they are brought up to date on demand.
#[derive(Clone, Debug, Default)]
pub(crate) struct IntervalUnions {
    /// By register, the intervals that are not listed yet, each with the lane that it has there.
    pending: Vec<Vec<(Interval, u8)>>,
    /// The registers that have some.
    stale: RegMask,
    /// By chunk and register, the first of a list of entries. Empty until the first update.
    first_entries: Vec<u32>,
    chunk_count: usize,
    reg_count: usize,
    entries: Vec<Entry>,
}

impl IntervalUnions {
    pub(crate) fn reset(&mut self, function: &Function, allocatable: RegMask) {
        self.chunk_count = function.inst_count().div_ceil((CHUNK / SlotIndex::PER_INST) as usize);
        self.reg_count = allocatable.last().map_or(0, |last| usize::from(last) + 1);
        core::mem::take(&mut self.stale)
            .iter()
            .for_each(|reg| self.pending[usize::from(reg)].clear());
        self.pending.resize_with(PReg::PER_BANK, Vec::new);
        self.first_entries.clear();
        self.entries.clear();
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, occupant: Interval, shape: Shape, first: PReg) {
        let mut add = |reg: PReg, lane| {
            self.stale |= RegMask::single(reg.number());
            self.pending[usize::from(reg.number())].push((occupant, lane));
        };
        add(first, 0);
        (1..shape.lanes).for_each(|lane| add(shape.lane(first, lane), lane));
    }

    /// Lists what was added to `regs`. This must precede visits and removals there.
    pub(crate) fn update(&mut self, intervals: &Intervals, regs: RegMask) {
        self.first_entries.resize(self.chunk_count * self.reg_count, NO_ENTRY);
        for reg in (regs & self.stale).iter().map(usize::from) {
            for (occupant, lane) in self.pending[reg].drain(..) {
                for (chunk, points) in
                    intervals.lane_segments(occupant, lane).iter().flat_map(chunks)
                {
                    let first = &mut self.first_entries[chunk * self.reg_count + reg];
                    match self.entries.get_mut(*first as usize) {
                        Some(entry) if entry.occupant == occupant => entry.points |= points,
                        _ => {
                            let next = core::mem::replace(first, self.entries.len() as u32);
                            self.entries.push(Entry { points, occupant, next });
                        }
                    }
                }
            }
        }
        self.stale -= regs;
    }

    pub(crate) fn remove(&mut self, footprint: Footprint, first: PReg) {
        for (reg, segments) in footprint.at(first) {
            for (chunk, _) in segments.iter().flat_map(chunks) {
                self.unlink(chunk * self.reg_count + usize::from(reg), footprint.interval);
            }
        }
    }

    fn unlink(&mut self, list: usize, occupant: Interval) {
        let (mut previous, mut current) = (NO_ENTRY, self.first_entries[list]);
        while let Some(&entry) = self.entries.get(current as usize) {
            if entry.occupant == occupant {
                match self.entries.get_mut(previous as usize) {
                    Some(previous) => previous.next = entry.next,
                    None => self.first_entries[list] = entry.next,
                }
                return;
            }
            (previous, current) = (current, entry.next);
        }
    }

    /// Visits the intervals that are in the way of `footprint` at `first`, some more than once.
    /// Adds the number of chunks that it looked at to `steps`.
    #[inline]
    pub(crate) fn visit(
        &self,
        footprint: Footprint,
        first: PReg,
        steps: &mut usize,
        mut visit: impl FnMut(Interval) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut latest = None;
        for (reg, segments) in footprint.at(first) {
            for (chunk, points) in segments.iter().flat_map(chunks) {
                *steps += 1;
                let mut current = self.first_entries[chunk * self.reg_count + usize::from(reg)];
                while let Some(entry) = self.entries.get(current as usize) {
                    if entry.points & points != 0
                        && latest.replace(entry.occupant) != Some(entry.occupant)
                    {
                        visit(entry.occupant)?;
                    }
                    current = entry.next;
                }
            }
        }
        ControlFlow::Continue(())
    }
}

/// The chunks that `segment` touches, each with a bit for every point that it has there.
#[inline]
fn chunks(segment: &Segment) -> impl Iterator<Item = (usize, u64)> + use<> {
    let (first, last) = (segment.start.as_u32(), segment.end.as_u32() - 1);
    (first / CHUNK..last / CHUNK + 1).map(move |chunk| {
        let from = if chunk == first / CHUNK { first % CHUNK } else { 0 };
        let to = if chunk == last / CHUNK { last % CHUNK } else { CHUNK - 1 };
        (chunk as usize, (!0 << from) & (!0 >> (CHUNK - 1 - to)))
    })
}
