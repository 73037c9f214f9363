//! The core's allocation as an [`Output`].

use alloc::vec::Vec;

use regsplit_contract::{self as ir, DebugRange, EditKind, Location};

use super::{Echo, Lowering, UNIT_BYTES};
use crate::{Allocation, Edit, Inst, Output, PReg, ProgPoint, RegAllocError, SpillSlot};

#[derive(Default)]
pub(crate) struct Raising {
    /// By [`Location::index`]: the registers, which never change, and then this function's slots.
    places: Vec<Allocation>,
}

impl Raising {
    /// Fills `output`, which is empty.
    pub(crate) fn raise(
        &mut self,
        allocation: &ir::Allocation,
        lowering: &Lowering,
        named_by_last_slot: bool,
        output: &mut Output,
    ) -> Result<(), RegAllocError> {
        output.num_spillslots = allocation.spill_bytes().div_ceil(UNIT_BYTES.into()) as usize;
        if output.num_spillslots > SpillSlot::MAX {
            log::warn!("regsplit needs more than {} spill slots", SpillSlot::MAX);
            return Err(RegAllocError::TooManyOperands);
        }
        self.name_places(allocation, named_by_last_slot);
        output.inst_alloc_offsets.extend_from_slice(lowering.offsets());
        self.raise_operands(&allocation.locations, lowering.echoes(), &mut output.allocs);
        output.edits.extend(allocation.edits.iter().map(|edit| {
            let EditKind::Move { from, to, .. } = edit.kind else {
                unreachable!("a function without remats gets only moves");
            };
            (before(edit.before), Edit::Move { from: self.place(from), to: self.place(to) })
        }));
        self.raise_debug_ranges(allocation, &mut output.debug_locations);
        output.stats.edits_count = output.edits.len();
        Ok(())
    }

    fn name_places(&mut self, allocation: &ir::Allocation, named_by_last_slot: bool) {
        self.places.truncate(ir::PReg::COUNT);
        let missing = self.places.len()..ir::PReg::COUNT;
        self.places.extend(missing.map(PReg::from_index).map(Allocation::reg));
        self.places.extend(allocation.slots.values().map(|slot| {
            let byte = slot.offset + if named_by_last_slot { u32::from(slot.bytes) - 1 } else { 0 };
            Allocation::stack(SpillSlot::new((byte / u32::from(UNIT_BYTES)) as usize))
        }));
    }

    #[inline]
    fn place(&self, location: Location) -> Allocation {
        self.places[location.index()]
    }

    fn raise_operands(
        &self,
        mut locations: &[Location],
        echoes: &[(u32, Echo)],
        allocs: &mut Vec<Allocation>,
    ) {
        allocs.reserve(locations.len() + echoes.len());
        for &(position, echo) in echoes {
            let (run, rest) = locations.split_at(position as usize - allocs.len());
            allocs.extend(run.iter().map(|&location| self.place(location)));
            allocs.push(match echo {
                Echo::Reg(reg) => Allocation::reg(reg),
                Echo::SameAs(first) => allocs[first as usize],
            });
            locations = rest;
        }
        allocs.extend(locations.iter().map(|&location| self.place(location)));
    }

    fn raise_debug_ranges(
        &self,
        allocation: &ir::Allocation,
        locations: &mut Vec<(u32, ProgPoint, ProgPoint, Allocation)>,
    ) {
        for range in &allocation.debug_ranges {
            let (mut from, to) = (before(range.insts.start()), end_of(range, allocation));
            // Requests under one label may overlap, and the answers must not.
            if let Some(previous) = locations.last().filter(|previous| previous.0 == range.label) {
                from = from.max(previous.2);
            }
            if from < to {
                locations.push((range.label, from, to, self.place(range.location)));
            }
        }
    }
}

#[inline]
fn before(inst: ir::Inst) -> ProgPoint {
    ProgPoint::before(Inst(inst.as_u32()))
}

/// The core says where a value is ahead of an instruction's edits, and a debugger stops behind
/// them. The two differ at the last instruction of a range, if its edits overwrite the place.
fn end_of(range: &DebugRange, allocation: &ir::Allocation) -> ProgPoint {
    let overwrites =
        |edit: &ir::Edit| matches!(edit.kind, EditKind::Move { to, .. } if to == range.location);
    let last = range.insts.iter().next_back();
    let lost = last.filter(|&last| allocation.edits_before(last).iter().any(overwrites));
    before(lost.unwrap_or(range.insts.end()))
}
