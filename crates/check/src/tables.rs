//! Rules for the allocation's lists. The other passes index by what is checked here.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Allocation, Function, Inst, Location, RegFile};

use crate::{CheckError, Fault, Site};

pub(crate) fn check_tables(function: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    check_lists(function, allocation).map_err(|fault| fault.at(Site::Allocation))?;
    check_slots(allocation)
}

fn check_lists(function: &Function, allocation: &Allocation) -> Result<(), Fault> {
    let Allocation { locations, edits, deleted, debug_ranges, .. } = allocation;
    let exists = |inst: Inst| inst.index() < function.inst_count();
    if locations.len() != function.all_operands().len() {
        return Err(Fault::LocationCount);
    }
    if !edits.is_sorted_by_key(|edit| edit.before)
        || !edits.last().is_none_or(|edit| exists(edit.before))
        || u32::try_from(edits.len()).is_err()
    {
        return Err(Fault::BadList("edits"));
    }
    if !deleted.is_sorted_by(|a, b| a < b) || !deleted.last().is_none_or(|&inst| exists(inst)) {
        return Err(Fault::BadList("deleted instructions"));
    }
    let mut spans = debug_ranges.iter().map(|range| (range.insts.start(), range.insts.end()));
    if !debug_ranges.is_sorted_by_key(|range| (range.label, range.insts.start()))
        || !spans.all(|(start, end)| start <= end && end.index() <= function.inst_count())
    {
        return Err(Fault::BadList("debug ranges"));
    }
    Ok(())
}

fn check_slots(allocation: &Allocation) -> Result<(), CheckError> {
    let mut slots: Vec<_> = allocation.slots.iter().collect();
    slots.sort_unstable_by_key(|&(slot, info)| (info.offset, slot));
    for &(slot, info) in &slots {
        if !info.bytes.is_power_of_two() || !info.offset.is_multiple_of(info.bytes.into()) {
            return Err(Fault::MisalignedSlot.at(Site::Slot(slot)));
        }
    }
    for (&(lower, below), &(slot, info)) in slots.iter().zip(slots.iter().skip(1)) {
        if info.offset - below.offset < below.bytes.into() {
            return Err(Fault::OverlappingSlots(lower).at(Site::Slot(slot)));
        }
    }
    Ok(())
}

/// Checks that `location` is a register, or a slot with room for `bytes` and of their kind.
pub(crate) fn check_location(
    file: &RegFile,
    allocation: &Allocation,
    location: Location,
    bytes: u16,
) -> Result<(), Fault> {
    if location.reg().is_some() {
        return Ok(());
    }
    match location.slot().and_then(|slot| Some((slot, allocation.slots.get(slot)?))) {
        None => Err(Fault::NoSuchLocation(location)),
        Some((slot, info)) if info.bytes < bytes => Err(Fault::SlotTooSmall(slot)),
        Some((slot, info)) if info.bytes > bytes && file.is_scalable(info.bytes) => {
            Err(Fault::ScalableSlot(slot))
        }
        Some(_) => Ok(()),
    }
}

/// Every instruction, and whether it is deleted.
pub(crate) fn insts<'a>(
    function: &Function,
    allocation: &'a Allocation,
) -> impl Iterator<Item = (Inst, bool)> + use<'a> {
    let mut deleted = allocation.deleted.iter().peekable();
    let insts = (0..function.inst_count()).map(Inst::new);
    insts.map(move |inst| (inst, deleted.next_if_eq(&&inst).is_some()))
}
