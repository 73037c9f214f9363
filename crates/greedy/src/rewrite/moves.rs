//! Puts the moves of each boundary, which happen at once, in an order that has the same effect.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_liveness::{Flow, SlotIndex};
use regsplit_machine_ir::{
    Edit, EditKind, Function, Inst, Location, PReg, RegMask, SlotInfo, SpillSlot,
};

use super::remat::{Inputs, accepted};
use crate::AllocError;
use crate::matrix::{Matrix, Shape};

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
    fn boundary(self) -> SlotIndex {
        SlotIndex::from_u32(self.0 / 2)
    }
}

/// Where a move gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    At(Location),
    Repeat(Inst, Inputs),
}

#[derive(Clone, Copy, Debug)]
struct Move {
    from: Source,
    to: Location,
    bytes: u16,
}

/// What the moves of one time do with a location.
#[derive(Clone, Copy, Debug)]
struct Traffic {
    /// The position of the move that writes it and has not been emitted.
    writer: u32,
    /// How many moves that read it have not been emitted.
    readers: u32,
}

/// The move-resolving pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Moves {
    moves: Vec<Move>,
    /// Each move's time above its position.
    order: Vec<u64>,
    group: Vec<Move>,
    /// By location; idle between groups.
    traffic: Vec<Traffic>,
}

impl Moves {
    /// Adds a move of a whole value.
    #[inline]
    pub(super) fn add(&mut self, time: Time, from: Source, to: Location, shape: Shape) {
        if from == Source::At(to) {
            return;
        }
        for lane in 0..shape.lanes {
            let from =
                if let Source::At(first) = from { Source::At(lane_of(first, lane)) } else { from };
            self.order.push(u64::from(time.0) << 32 | self.moves.len() as u64);
            self.moves.push(Move { from, to: lane_of(to, lane), bytes: shape.lane_bytes });
        }
    }

    /// Turns the moves added since the last call, which are all of the matrix's bank, into `edits`.
    pub(super) fn resolve(
        &mut self,
        flow: Flow,
        matrix: &Matrix,
        slots: &mut PrimaryMap<SpillSlot, SlotInfo>,
        edits: &mut Vec<Edit>,
    ) -> Result<(), AllocError> {
        let idle = Traffic { writer: NO_MOVE, readers: 0 };
        self.traffic.resize(self.traffic.len().max(PReg::COUNT + slots.len()), idle);
        self.order.sort_unstable();
        let mut out = Emitter::new(flow.function, matrix, slots, edits);
        for same_time in self.order.chunk_by(|a, b| a >> 32 == b >> 32) {
            self.group.clear();
            self.group.extend(same_time.iter().map(|&entry| self.moves[entry as u32 as usize]));
            out.start(Time((same_time[0] >> 32) as u32).boundary(), &self.group);
            match self.group[..] {
                [only] => out.emit(only),
                _ => sequence(&mut self.group, &mut self.traffic, &mut out),
            }
        }
        self.moves.clear();
        self.order.clear();
        out.stuck.map_or(Ok(()), |inst| Err(AllocError::Unsolvable { inst }))
    }
}

#[inline]
fn lane_of(first: Location, lane: u8) -> Location {
    match (first.reg(), first.slot()) {
        _ if lane == 0 => first,
        (Some(reg), _) => reg.lane(lane).into(),
        (_, Some(slot)) => SpillSlot::new(slot.index() + usize::from(lane)).into(),
        _ => first,
    }
}

/// Emits parallel `moves`: each once nothing needs what it overwrites, and then the cycles.
fn sequence(moves: &mut Vec<Move>, traffic: &mut [Traffic], out: &mut Emitter) {
    // Two moves to one place bring the same value.
    let mut count = 0;
    moves.retain(|it| {
        let is_first = traffic[it.to.index()].writer == NO_MOVE;
        if is_first {
            traffic[it.to.index()].writer = count;
            count += 1;
            if let Source::At(from) = it.from {
                traffic[from.index()].readers += 1;
            }
        }
        is_first
    });
    for it in moves.iter() {
        emit_chain(it.to, moves, traffic, out);
    }
    for &it in moves.iter() {
        let Source::At(from) = it.from else { continue };
        if traffic[it.to.index()].writer != NO_MOVE {
            let parked = out.park(from, it.bytes);
            traffic[it.to.index()].writer = NO_MOVE;
            traffic[from.index()].readers -= 1;
            emit_chain(from, moves, traffic, out);
            out.emit(Move { from: Source::At(parked), ..it });
            out.parked = RegMask::EMPTY;
        }
    }
}

/// Emits the move to `target` if nothing still reads that, then the move to its source, and so on.
#[inline]
fn emit_chain(mut target: Location, moves: &[Move], traffic: &mut [Traffic], out: &mut Emitter) {
    while let Traffic { writer, readers: 0 } = traffic[target.index()]
        && let Some(&it) = moves.get(writer as usize)
    {
        traffic[target.index()].writer = NO_MOVE;
        out.emit(it);
        let Source::At(from) = it.from else { break };
        traffic[from.index()].readers -= 1;
        target = from;
    }
}

/// Writes single moves as edits, finding temporaries for those that no instruction can make.
struct Emitter<'a> {
    function: &'a Function,

    matrix: &'a Matrix,
    slots: &'a mut PrimaryMap<SpillSlot, SlotInfo>,
    edits: &'a mut Vec<Edit>,
    boundary: SlotIndex,
    /// The registers that the moves of this boundary read.
    sources: RegMask,
    /// The register that holds a part of a cycle.
    parked: RegMask,
    /// Slots for a part of a cycle, and for a borrowed register's contents.
    spare_slots: [Option<SpillSlot>; 2],
    /// An instruction in front of which a move found no register at all.
    stuck: Option<Inst>,
}

impl<'a> Emitter<'a> {
    fn new(
        function: &'a Function,

        matrix: &'a Matrix,
        slots: &'a mut PrimaryMap<SpillSlot, SlotInfo>,
        edits: &'a mut Vec<Edit>,
    ) -> Self {
        let (boundary, sources, parked) = (SlotIndex::default(), RegMask::EMPTY, RegMask::EMPTY);
        let (spare_slots, stuck) = ([None; 2], None);
        Self { function, matrix, slots, edits, boundary, sources, parked, spare_slots, stuck }
    }

    #[inline]
    fn start(&mut self, boundary: SlotIndex, moves: &[Move]) {
        (self.boundary, self.sources) = (boundary, RegMask::EMPTY);
        for it in moves {
            if let Source::At(from) = it.from
                && let Some(reg) = from.reg()
            {
                self.sources |= RegMask::single(reg.number());
            }
        }
    }

    #[inline]
    fn is_memory(&self, location: Location) -> bool {
        location.reg().is_none_or(|reg| self.function.reg_file().memory.contains(reg))
    }

    #[inline]
    fn push(&mut self, kind: EditKind) {
        self.edits.push(Edit { before: self.boundary.inst(), kind });
    }

    #[inline]
    fn emit(&mut self, it: Move) {
        let Move { from, to, bytes } = it;
        match (from, to.reg()) {
            (Source::At(from), _) if !(self.is_memory(from) && self.is_memory(to)) => {
                self.push(EditKind::Move { from, to, bytes });
            }
            (Source::Repeat(inst, inputs), Some(to))
                if accepted(self.function, inst, 0).contains(to.number()) =>
            {
                self.push(EditKind::Remat { inst, to, inputs });
            }
            _ => self.emit_through_reg(it),
        }
    }

    /// Makes a move in two steps. If no register is free, it borrows one and gives it back.
    #[cold]
    fn emit_through_reg(&mut self, it: Move) {
        let usable = match it.from {
            Source::At(_) => RegMask::ALL,
            Source::Repeat(inst, _) => accepted(self.function, inst, 0),
        };
        let free = self.free_reg(usable);
        let any =
            (self.matrix.allocatable & usable).first().map(|it| PReg::new(self.matrix.bank, it));
        let Some(reg) = free.or(any).map(Location::from) else {
            self.stuck.get_or_insert(self.boundary.inst());
            return;
        };
        let saved = free.is_none().then(|| self.spare_slot(1));
        if let Some((slot, bytes)) = saved {
            self.push(EditKind::Move { from: reg, to: slot, bytes });
        }
        self.emit(Move { to: reg, ..it });
        self.emit(Move { from: Source::At(reg), ..it });
        if let Some((slot, bytes)) = saved {
            self.push(EditKind::Move { from: slot, to: reg, bytes });
        }
    }

    /// Copies `from` to a place of its own, to open a cycle.
    fn park(&mut self, from: Location, bytes: u16) -> Location {
        let reg = self.free_reg(RegMask::ALL);
        self.parked = reg.map_or(RegMask::EMPTY, |reg| RegMask::single(reg.number()));
        let to = reg.map_or_else(|| self.spare_slot(0).0, Location::from);
        self.emit(Move { from: Source::At(from), to, bytes });
        to
    }

    /// A register that holds nothing during this boundary's moves; if possible, one that needs no
    /// saving.
    fn free_reg(&self, usable: RegMask) -> Option<PReg> {
        let scratch = self.function.reg_file().scratch[self.matrix.bank];
        let unit = Shape { lanes: 1, lane_bytes: 1 };
        let free = self.matrix.free(self.boundary, self.boundary.next(), unit) | scratch;
        let free = (free & usable) - self.sources - self.parked;
        let number = (free - self.matrix.untouched).first().or(free.first())?;
        Some(PReg::new(self.matrix.bank, number))
    }

    /// One of the spare slots, and its size, which is that of a whole register.
    fn spare_slot(&mut self, which: usize) -> (Location, u16) {
        let classes =
            self.function.reg_file().classes.iter().filter(|it| it.bank == self.matrix.bank);
        let bytes = classes.map(|class| class.lane_bytes).max().unwrap_or(1);
        let slot = self.spare_slots[which]
            .get_or_insert_with(|| self.slots.push(SlotInfo { offset: 0, bytes }));
        ((*slot).into(), bytes)
    }
}
