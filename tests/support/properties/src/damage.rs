//! The checker never panics, and accepts a damaged allocation only if that still runs correctly.

use cranelift_entity::EntityRef;
use regsplit_check::{Fault, check};
use regsplit_greedy::{Allocator, Options};
use regsplit_machine_ir::{
    Allocation, Bank, Edit, EditKind, Function, Inst, InstRange, Location, PReg, SpillSlot,
};
use regsplit_testgen::{Dice, Sample};

use crate::execute::execute;
use crate::witness::Witness;

/// Damages the allocation of a random function in several ways, and returns the faults found.
pub fn damaged_allocation(allocator: &mut Allocator, dice: &mut Dice) -> Vec<Fault> {
    let draw = if dice.chance(25) { Sample::with_safepoints } else { Sample::generate };
    let function = &draw(dice).function;
    let _witness = Witness::Function(function);
    let Ok(sound) = allocator.allocate(function, &Options::default()) else { return Vec::new() };
    let mut faults = Vec::new();
    for round in 0..12 {
        let mut allocation = sound.clone();
        for _ in 0..round.min(1 + dice.below(2)) {
            Vandal { dice, function, allocation: &mut allocation }.strike();
        }
        match check(function, &allocation) {
            Err(error) => faults.push(error.fault),
            Ok(()) => assert_eq!(execute(function, &allocation, dice), Ok(()), "{allocation:?}"),
        }
    }
    faults
}

struct Vandal<'a, 'd> {
    dice: &'a mut Dice<'d>,
    function: &'a Function,
    allocation: &'a mut Allocation,
}

impl Vandal<'_, '_> {
    /// An index below `count`, or rarely one past it or a huge one.
    fn index(&mut self, count: usize) -> usize {
        if self.dice.chance(3) {
            self.dice.one_of([count, 1 << 31])
        } else {
            self.dice.below(count)
        }
    }

    fn inst(&mut self) -> Inst {
        Inst::new(self.index(self.function.inst_count()))
    }

    fn location(&mut self) -> Location {
        match self.dice.below(10) {
            0..7 => self.dice.pick(&self.allocation.locations).unwrap_or(Location::NONE),
            7 => PReg::new(self.dice.one_of(Bank::ALL), self.dice.one_of([0, 1, 2, 3, 30, 63]))
                .into(),
            _ => SpillSlot::new(self.index(self.allocation.slots.len())).into(),
        }
    }

    fn strike(&mut self) -> Option<()> {
        let (location, inst) = (self.location(), self.inst());
        let bytes = self.dice.one_of([1, 4, 8, 16, 3, 0]);
        let Allocation { locations, edits, deleted, slots, debug_ranges, .. } = self.allocation;
        let (edit, dice) = (self.dice.below(edits.len()), &mut *self.dice);
        let mut any = |count| dice.below(count);
        match any(12) {
            0 | 1 => {
                let index = any(locations.len());
                *locations.get_mut(index)? = location;
            }
            2 if !edits.is_empty() => _ = edits.remove(edit),
            3 if edit > 0 => {
                (edits[edit - 1].kind, edits[edit].kind) = (edits[edit].kind, edits[edit - 1].kind)
            }
            4 => {
                edits.get_mut(edit)?.before = inst;
                edits.sort_by_key(|edit| edit.before);
            }
            5 | 6 => match (&mut edits.get_mut(edit)?.kind, any(3)) {
                (EditKind::Move { from, .. }, 0) => *from = location,
                (EditKind::Move { to, .. }, 1) => *to = location,
                (EditKind::Move { bytes: size, .. }, _) => *size = bytes,
                (EditKind::Remat { to, .. }, 0) => *to = location.reg()?,
                (EditKind::Remat { inputs, .. }, 1) => inputs[0] = location.reg(),
                (EditKind::Remat { inst: repeated, .. }, _) => *repeated = inst,
            },
            7 => {
                let remats = self.function.remats();
                let (repeated, to) = (remats.get(any(remats.len()))?.inst, location.reg()?);
                let inputs =
                    [1, 2].map(|n| (n < self.function.operands(repeated).len()).then_some(to));
                let kind = EditKind::Remat { inst: repeated, to, inputs };
                edits.insert(
                    edits.partition_point(|edit| edit.before <= inst),
                    Edit { before: inst, kind },
                );
            }
            8 => match deleted.binary_search(&inst) {
                Ok(index) => _ = deleted.remove(index),
                Err(index) => {
                    deleted.insert(index, inst);
                    self.function.remat(inst)?;
                    locations.get_mut(self.function.operand_range(inst))?.fill(Location::NONE);
                }
            },
            9 => {
                let slot = SpillSlot::new(any(slots.len()));
                let slot = slots.get_mut(slot)?;
                (slot.offset, slot.bytes) =
                    [(0, slot.bytes), (slot.offset, bytes), (u32::MAX, bytes)][any(3)];
            }
            10 => {
                let index = any(debug_ranges.len());
                let range = debug_ranges.get_mut(index)?;
                match any(2) {
                    0 => range.location = location,
                    _ => range.insts = InstRange::new(range.insts.start(), inst),
                }
            }
            _ if any(4) == 0 => _ = locations.pop(),
            _ => edits.reverse(),
        }
        Some(())
    }
}
