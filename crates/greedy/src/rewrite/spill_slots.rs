//! Stack slot colouring: each spilled origin gets a spill slot, shared with those that it never
//! meets.

use alloc::collections::binary_heap::{BinaryHeap, PeekMut};
use alloc::vec::Vec;
use core::cmp::Reverse;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_contract::{RegMask, Shape, SlotInfo, SpillSlot};
use regsplit_liveness::{
    CfgInfo, CopyInfo, CopyKind, Interval, Intervals, Segment, SlotIndex, UseKind,
};

use crate::interference::OccupancyBitmap;
use crate::options::Effort;
use crate::state::{AllocState, Assignment};

pub(super) type SlotTable = PrimaryMap<SpillSlot, SlotInfo>;

/// The slots that one round fills, as if they were registers.
const ROUND: RegMask = RegMask::range(0, 31);

/// Rounds of slots that are shared segment by segment. Too few, and large frames are larger
/// still; too many, and thousands of values that are live at once take quadratic time.
const MAX_EXACT_ROUNDS: usize = 8;
/// The fewest origins of one size that are shared segment by segment to save space. Too few, and
/// small functions pay for the bitmap; too many, and their frames grow.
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
    /// The origins that are still to be tried in the slot at hand.
    partners: Vec<Interval>,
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
        cfg: CfgInfo,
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
                state.shape(cfg, origin),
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
            let shares = !cfg.function.returns_twice();
            let rounds = if effort == Effort::Full { MAX_EXACT_ROUNDS } else { 0 };
            for _ in 0..rounds {
                let saves_space = self.waiting.len() >= MIN_EXACT_ORIGINS;
                let has_partner =
                    |&origin: &Interval| spilled_partners(state, origin).next().is_some();
                if shares && (saves_space || self.waiting.iter().any(has_partner)) {
                    self.share_exactly(cfg, state, same_size[0].0, slots);
                }
            }
            self.assign_rest(&state.intervals, same_size[0].0, shares, slots);
        }
        self.order = order;
    }

    /// Fits as many of the waiting origins as possible into a round of new slots. An origin takes
    /// its copy partners along into its slot where they fit, which removes the copies between them.
    fn share_exactly(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        shape: Shape,
        slots: &mut SlotTable,
    ) {
        let Self { by_origin, waiting, taken, partners, .. } = self;
        taken.reset(cfg.function.inst_count() * SlotIndex::PER_INST as usize, ROUND);
        let mut made = [None; ROUND.len()];
        for &first in waiting.iter() {
            let mut numbers = ROUND;
            partners.push(first);
            while let Some(origin) = partners.pop() {
                let segments = state.intervals.segments(origin);
                let narrow = |free: RegMask, it: &Segment| {
                    Some(taken.absent(free, it.start, it.end)).filter(|free| !free.is_empty())
                };
                if by_origin[origin.index()].is_none()
                    && let Some(number) =
                        segments.iter().try_fold(numbers, narrow).and_then(RegMask::first)
                {
                    numbers = RegMask::single(number);
                    segments.iter().for_each(|it| taken.insert(it.start, it.end, numbers));
                    let slot =
                        made[usize::from(number)].get_or_insert_with(|| new_slot(shape, slots));
                    by_origin[origin.index()] = (*slot).into();
                    for partner in spilled_partners(state, origin) {
                        if partners.last() != Some(&partner) {
                            partners.push(partner);
                        }
                    }
                }
            }
        }
        waiting.retain(|origin| by_origin[origin.index()].is_none());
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

/// The other origins that `origin` is copied to or from while both are in memory.
fn spilled_partners(state: &AllocState, origin: Interval) -> impl Iterator<Item = Interval> {
    state.intervals.uses(origin).iter().filter_map(move |use_pos| {
        let (UseKind::Source(copy) | UseKind::Dest(copy)) = use_pos.kind else { return None };
        let CopyInfo { source, dest, kind, .. } = state.intervals[copy];
        let is_spilled = |side| state[side].assignment == Assignment::SpillSlot;
        let is_move = matches!(kind, CopyKind::Coalescable | CopyKind::NoCoalesce);
        let origins = [source, dest].map(|side| state.intervals[side].origin());
        origins
            .into_iter()
            .find(|&it| it != origin && is_move && is_spilled(source) && is_spilled(dest))
    })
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
