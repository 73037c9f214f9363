//! Stack slot colouring: each spilled origin gets a spill slot, shared with those that it never
//! meets.

use alloc::collections::binary_heap::{BinaryHeap, PeekMut};
use alloc::vec::Vec;
use core::cmp::Reverse;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_contract::{RegMask, SlotInfo, SpillSlot};
use regsplit_liveness::{Flow, Interval, Intervals, Segment, SlotIndex};

use crate::interference::{OccupancyBitmap, Shape};
use crate::options::Effort;
use crate::state::{AllocState, Assignment};

pub(super) type SlotTable = PrimaryMap<SpillSlot, SlotInfo>;

/// Rounds of 64 slots that are shared segment by segment. Too few, and large frames are larger
/// still; too many, and thousands of values that are live at once take quadratic time.
const MAX_EXACT_ROUNDS: usize = 4;
/// Origins of one size from which that is worth its time.
const MIN_EXACT_ORIGINS: usize = 3;

/// The slot-assigning pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct SpillSlots {
    /// By origin, its slot. The lanes of a tuple have consecutive ones.
    by_origin: Vec<PackedOption<SpillSlot>>,
    /// The origins that need one: by size, and then by where they start.
    order: Vec<(Shape, SlotIndex, Interval)>,
    /// Those of the size at hand that have none yet.
    waiting: Vec<Interval>,
    /// Which of the round's slots are taken where, as if they were registers.
    taken: OccupancyBitmap,
    /// The slots of the size at hand, by where they fall free.
    releases: BinaryHeap<Reverse<(SlotIndex, SpillSlot)>>,
}

impl SpillSlots {
    pub(super) fn reset(&mut self) {
        self.by_origin.clear();
    }

    #[inline]
    pub(super) fn of(&self, origin: Interval) -> Option<SpillSlot> {
        self.by_origin.get(origin.index())?.expand()
    }

    /// A slot is taken wherever its origin is live, so that a store can be placed anywhere.
    pub(super) fn assign(
        &mut self,
        flow: Flow,
        effort: Effort,
        state: &AllocState,
        siblings_by_origin: &[(Interval, Interval)],
        slots: &mut SlotTable,
    ) {
        let mut order = core::mem::take(&mut self.order);
        order.clear();
        for &(origin, _) in siblings_by_origin
            .iter()
            .filter(|pair| state[pair.1].assignment == Assignment::SpillSlot)
        {
            order.push((
                state.shape(flow, origin),
                state.intervals.segments(origin)[0].start,
                origin,
            ));
            self.by_origin.resize(state.intervals.iter().len(), None.into());
        }
        order.dedup();
        order.sort_unstable();
        for same_size in order.chunk_by(|a, b| a.0 == b.0) {
            self.waiting.extend(same_size.iter().map(|entry| entry.2));
            // After a second return, a value is read where it seemed dead.
            let shares = !flow.function.returns_twice();
            for _ in 0..MAX_EXACT_ROUNDS {
                if shares && effort == Effort::Full && self.waiting.len() >= MIN_EXACT_ORIGINS {
                    self.share_exactly(flow, &state.intervals, same_size[0].0, slots);
                }
            }
            self.assign_rest(&state.intervals, same_size[0].0, shares, slots);
        }
        self.order = order;
    }

    /// Fits as many of the waiting origins as possible into 64 new slots.
    fn share_exactly(
        &mut self,
        flow: Flow,
        intervals: &Intervals,
        shape: Shape,
        slots: &mut SlotTable,
    ) {
        self.taken.reset(flow.function.inst_count() * SlotIndex::PER_INST as usize);
        let mut made = [None; u64::BITS as usize];
        self.waiting.retain(|&origin| {
            let segments = intervals.segments(origin);
            let narrow = |free, it: &Segment| self.taken.absent(free, it.start, it.end);
            let Some(number) = segments.iter().fold(RegMask::ALL, narrow).first() else {
                return true;
            };
            segments
                .iter()
                .for_each(|it| self.taken.insert(it.start, it.end, RegMask::single(number)));
            let slot = *made[usize::from(number)].get_or_insert_with(|| new_slot(shape, slots));
            self.by_origin[origin.index()] = slot.into();
            false
        });
    }

    /// Gives each waiting origin a slot from its first segment to its last.
    fn assign_rest(
        &mut self,
        intervals: &Intervals,
        shape: Shape,
        shares: bool,
        slots: &mut SlotTable,
    ) {
        self.releases.clear();
        for origin in self.waiting.drain(..) {
            let segments = intervals.segments(origin);
            let slot = match self.releases.peek_mut() {
                Some(first) if shares && first.0.0 <= segments[0].start => PeekMut::pop(first).0.1,
                _ => new_slot(shape, slots),
            };
            self.by_origin[origin.index()] = slot.into();
            self.releases.push(Reverse((segments[segments.len() - 1].end, slot)));
        }
    }
}

fn new_slot(shape: Shape, slots: &mut SlotTable) -> SpillSlot {
    let first = slots.next_key();
    (0..shape.lanes).for_each(|_| _ = slots.push(SlotInfo { offset: 0, bytes: shape.lane_bytes }));
    first
}

/// Gives the slots their offsets: the largest first, so that none needs padding.
pub(super) fn lay_out(slots: &mut SlotTable) {
    let (mut sizes, mut offset) = (slots.values().fold(0, |sizes, slot| sizes | slot.bytes), 0);
    while let Some(exponent) = sizes.checked_ilog2() {
        sizes -= 1 << exponent;
        for slot in slots.values_mut().filter(|slot| slot.bytes == 1 << exponent) {
            slot.offset = offset;
            offset += u32::from(slot.bytes);
        }
    }
}
