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

/// An interval's lane that is not listed yet.
#[derive(Clone, Copy, Debug)]
struct Pending {
    occupant: Interval,
    lane: u8,
    /// The position of the one before it in the same register.
    previous: u32,
}

/// Lists of the intervals in each register of one bank. Only eviction and recolouring need them, so
/// they are brought up to date on demand.
#[derive(Clone, Debug, Default)]
pub(crate) struct IntervalUnions {
    pending: Vec<Pending>,
    /// By register, the position of the latest of those.
    latest_pending: Vec<u32>,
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
        self.pending.clear();
        self.latest_pending.clear();
        self.latest_pending.resize(self.reg_count, NO_ENTRY);
        self.first_entries.clear();
        self.entries.clear();
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, occupant: Interval, shape: Shape, first: PReg) {
        self.add_lane(occupant, 0, first);
        (1..shape.lanes).for_each(|lane| self.add_lane(occupant, lane, shape.lane(first, lane)));
    }

    #[inline(always)]
    fn add_lane(&mut self, occupant: Interval, lane: u8, reg: PReg) {
        let latest = &mut self.latest_pending[usize::from(reg.number())];
        let previous = core::mem::replace(latest, self.pending.len() as u32);
        self.pending.push(Pending { occupant, lane, previous });
    }

    /// Lists what was added to `regs`. This must precede visits and removals there.
    pub(crate) fn update(&mut self, intervals: &Intervals, regs: RegMask) {
        self.first_entries.resize(self.chunk_count * self.reg_count, NO_ENTRY);
        for reg in regs.iter().map(usize::from) {
            let mut next = core::mem::replace(&mut self.latest_pending[reg], NO_ENTRY);
            while let Some(&Pending { occupant, lane, previous }) = self.pending.get(next as usize)
            {
                for segment in intervals.lane_segments(occupant, lane) {
                    _ = for_chunks(segment, |chunk, points| {
                        self.list(chunk * self.reg_count + reg, occupant, points);
                        ControlFlow::Continue(())
                    });
                }
                next = previous;
            }
        }
    }

    #[inline(always)]
    fn list(&mut self, list: usize, occupant: Interval, points: u64) {
        let first = &mut self.first_entries[list];
        match self.entries.get_mut(*first as usize) {
            Some(entry) if entry.occupant == occupant => entry.points |= points,
            _ => {
                let next = core::mem::replace(first, self.entries.len() as u32);
                self.entries.push(Entry { points, occupant, next });
            }
        }
    }

    pub(crate) fn remove(&mut self, footprint: Footprint, first: PReg) {
        for (reg, segments) in footprint.at(first) {
            for segment in segments {
                _ = for_chunks(segment, |chunk, _| {
                    self.unlink(chunk * self.reg_count + usize::from(reg), footprint.interval);
                    ControlFlow::Continue(())
                });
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
    #[inline(always)]
    pub(crate) fn visit(
        &self,
        footprint: Footprint,
        first: PReg,
        steps: &mut usize,
        mut visit: impl FnMut(Interval) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut latest = None;
        for (reg, segments) in footprint.at(first) {
            for segment in segments {
                for_chunks(segment, |chunk, points| {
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
                    ControlFlow::Continue(())
                })?;
            }
        }
        ControlFlow::Continue(())
    }
}

/// Visits the chunks that `segment` touches, each with a bit for every point that it has there.
#[inline(always)]
fn for_chunks(
    segment: &Segment,
    mut visit: impl FnMut(usize, u64) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let (first, last) = (segment.start.as_u32(), segment.end.as_u32() - 1);
    let (mut chunk, mut points) = (first / CHUNK, !0 << (first % CHUNK));
    loop {
        let is_last = chunk == last / CHUNK;
        visit(chunk as usize, points & !0 >> if is_last { !last % CHUNK } else { 0 })?;
        if is_last {
            return ControlFlow::Continue(());
        }
        (chunk, points) = (chunk + 1, !0);
    }
}
