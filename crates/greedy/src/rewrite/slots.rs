//! Gives each spilled origin a slot, shared with others that are live elsewhere.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_liveness::{Flow, Interval, SlotIndex};
use regsplit_machine_ir::{SlotInfo, SpillSlot};

use crate::Home;
use crate::board::Board;

/// The slot-assigning pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Slots {
    /// By origin, its slot. The lanes of a tuple have consecutive ones.
    by_origin: Vec<PackedOption<SpillSlot>>,
    /// The origins that need one: by size, and then by where they start.
    order: Vec<((u16, u8), SlotIndex, Interval)>,
    /// The slots of the size at hand, by where they fall free.
    releases: BinaryHeap<Reverse<(SlotIndex, SpillSlot)>>,
}

impl Slots {
    pub(super) fn reset(&mut self) {
        self.by_origin.clear();
    }

    #[inline]
    pub(super) fn of(&self, origin: Interval) -> Option<SpillSlot> {
        self.by_origin.get(origin.index())?.expand()
    }

    /// A slot is taken from its origin's first segment to its last, so that a store can be placed
    /// anywhere in between.
    pub(super) fn assign(
        &mut self,
        flow: Flow,
        board: &Board,
        families: &[(Interval, Interval)],
        slots: &mut PrimaryMap<SpillSlot, SlotInfo>,
    ) {
        self.order.clear();
        for &(origin, _) in families.iter().filter(|pair| board[pair.1].home == Home::Slot) {
            let shape = board.shape(flow, origin);
            let start = board.intervals.segments(origin)[0].start;
            self.order.push(((shape.lane_bytes, shape.lanes), start, origin));
        }
        if self.order.is_empty() {
            return;
        }
        self.order.dedup();
        self.order.sort_unstable();
        self.by_origin.resize(board.intervals.iter().len(), None.into());
        for same_size in self.order.chunk_by(|a, b| a.0 == b.0) {
            self.releases.clear();
            for &((bytes, lanes), start, origin) in same_size {
                let slot = match self.releases.peek() {
                    Some(&Reverse((end, slot))) if end <= start => {
                        self.releases.pop();
                        slot
                    }
                    _ => {
                        let first = slots.next_key();
                        (0..lanes).for_each(|_| _ = slots.push(SlotInfo { offset: 0, bytes }));
                        first
                    }
                };
                self.by_origin[origin.index()] = slot.into();
                // After a second return, a value is read where it seemed dead.
                if !flow.function.returns_twice() {
                    let last = board.intervals.segments(origin).last();
                    self.releases.extend(last.map(|last| Reverse((last.end, slot))));
                }
            }
        }
    }
}

/// Gives the slots their offsets: the largest first, so that none needs padding.
pub(super) fn lay_out(slots: &mut PrimaryMap<SpillSlot, SlotInfo>) {
    let (mut sizes, mut offset) = (slots.values().fold(0, |sizes, slot| sizes | slot.bytes), 0);
    while let Some(exponent) = sizes.checked_ilog2() {
        sizes -= 1 << exponent;
        for slot in slots.values_mut().filter(|slot| slot.bytes == 1 << exponent) {
            slot.offset = offset;
            offset += u32::from(slot.bytes);
        }
    }
}
