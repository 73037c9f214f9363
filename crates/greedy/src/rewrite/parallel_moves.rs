//! Parallel-move resolution: orders the moves of one boundary, and breaks their cycles.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{Edit, Location, PReg, Shape, SpillSlot};
use regsplit_liveness::{CfgInfo, Segment, SlotIndex};

use super::edits::{EditWriter, Move, Source};
use super::spill_slots::SlotTable;
use crate::error::AllocError;
use crate::interference::Footprint;
use crate::state::AllocState;

const NO_MOVE: u32 = u32::MAX;

/// When a move happens: with the others of a boundary, or just after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time(u32);

impl Time {
    #[inline]
    pub(super) fn at(boundary: SlotIndex) -> Self {
        Self(2 * boundary.as_u32())
    }

    #[inline]
    pub(super) fn after(boundary: SlotIndex) -> Self {
        Self(2 * boundary.as_u32() + 1)
    }

    #[inline]
    pub(super) fn boundary(self) -> SlotIndex {
        SlotIndex::from_u32(self.0 / 2)
    }
}

/// What the moves of one time do with a location.
#[derive(Clone, Copy, Debug)]
struct LocationState {
    /// The position of the move that writes it and has not been emitted.
    writer: u32,
    /// How many moves that read it have not been emitted.
    readers: u32,
}

/// The move-resolving pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct ParallelMoves {
    moves: Vec<Move>,
    /// Sort keys: a move's time in the high half, its position in the low.
    order: Vec<u64>,
    group: Vec<Move>,
    /// By location; idle between groups.
    locations: Vec<LocationState>,
}

impl ParallelMoves {
    /// Adds a move of the lanes of a value that are `live` at `point`.
    #[inline]
    pub(super) fn add(
        &mut self,
        time: Time,
        from: Source,
        to: Location,
        live: Footprint,
        point: SlotIndex,
    ) {
        let Footprint { shape, .. } = live;
        match from {
            Source::At(from) if shape.lanes > 1 => {
                let is_live = |&lane: &u8| Segment::containing(live.lane(lane), point).is_some();
                for lane in (0..shape.lanes).filter(is_live) {
                    let [from, to] = [from, to].map(|first| lane_of(shape, first, lane));
                    self.add_single(time, Source::At(from), to, shape.lane_bytes);
                }
            }
            _ => self.add_single(time, from, to, shape.lane_bytes),
        }
    }

    /// Adds a move of one register.
    #[inline]
    pub(super) fn add_single(&mut self, time: Time, from: Source, to: Location, bytes: u16) {
        if from != Source::At(to) {
            self.order.push(u64::from(time.0) << 32 | self.moves.len() as u64);
            self.moves.push(Move { from, to, bytes });
        }
    }

    /// Turns the moves added since the last call, which are all of the selected bank, into `edits`.
    pub(super) fn resolve(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        slots: &mut SlotTable,
        edits: &mut Vec<Edit>,
    ) -> Result<(), AllocError> {
        let idle = LocationState { writer: NO_MOVE, readers: 0 };
        self.locations.resize(self.locations.len().max(PReg::COUNT + slots.len()), idle);
        self.order.sort_unstable();
        let mut out = EditWriter::new(cfg.function, state, slots, edits);
        for same_time in self.order.chunk_by(|a, b| a >> 32 == b >> 32) {
            self.group.clear();
            self.group.extend(same_time.iter().map(|&entry| self.moves[entry as u32 as usize]));
            out.start(Time((same_time[0] >> 32) as u32).boundary(), &self.group);
            match self.group[..] {
                [only] => out.emit(only),
                _ => sequence(&mut self.group, &mut self.locations, &mut out),
            }
            out.give_back();
        }
        debug_assert!(
            self.locations.iter().all(|it| it.writer == NO_MOVE && it.readers == 0),
            "a move was not emitted"
        );
        self.moves.clear();
        self.order.clear();
        out.finish()
    }
}

#[inline]
fn lane_of(shape: Shape, first: Location, lane: u8) -> Location {
    match (first.reg(), first.slot()) {
        _ if lane == 0 => first,
        (Some(reg), _) => shape.lane(reg, lane).into(),
        (_, Some(slot)) => SpillSlot::new(slot.index() + usize::from(lane)).into(),
        _ => first,
    }
}

/// Emits parallel `moves`: each once nothing needs what it overwrites, and then the cycles.
fn sequence(moves: &mut Vec<Move>, locations: &mut [LocationState], out: &mut EditWriter) {
    // Two moves to one place bring the same value.
    let mut count = 0;
    moves.retain(|it| {
        let is_first = locations[it.to.index()].writer == NO_MOVE;
        if is_first {
            locations[it.to.index()].writer = count;
            count += 1;
            if let Source::At(from) = it.from {
                locations[from.index()].readers += 1;
            }
        }
        is_first
    });
    for it in moves.iter() {
        emit_chain(it.to, moves, locations, out);
    }
    for &it in moves.iter() {
        let Source::At(from) = it.from else { continue };
        if locations[it.to.index()].writer != NO_MOVE {
            let cycle_temp = out.save_to_temp(from, it.bytes);
            locations[it.to.index()].writer = NO_MOVE;
            locations[from.index()].readers -= 1;
            emit_chain(from, moves, locations, out);
            out.restore_from_temp(Move { from: Source::At(cycle_temp), ..it });
        }
    }
}

/// Emits the move to `target` if nothing still reads that, then the move to its source, and so on.
#[inline]
fn emit_chain(
    mut target: Location,
    moves: &[Move],
    locations: &mut [LocationState],
    out: &mut EditWriter,
) {
    while let LocationState { writer, readers: 0 } = locations[target.index()]
        && let Some(&it) = moves.get(writer as usize)
    {
        locations[target.index()].writer = NO_MOVE;
        out.emit(it);
        let Source::At(from) = it.from else { break };
        locations[from.index()].readers -= 1;
        target = from;
    }
}
