//! Replays a history, to tell who held which register at the time of a decision.
//!
//! The final allocation cannot tell that: a register that was taken when a value was split may have
//! been vacated since, and the other way round.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use regsplit_greedy::{Event, PieceId};
use regsplit_liveness::{PointKind, SlotIndex};
use regsplit_machine_ir::{ClassInfo, PReg, RegMask, RegSet};

use crate::subject::Subject;

/// What keeps a value out of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occupant {
    /// The instruction destroys it.
    Clobber,
    /// A fixed or physical operand has it.
    FixedRange,
    Piece(PieceId),
}

/// The registers after some of the history's events.
pub(crate) struct Occupancy<'a> {
    subject: Subject<'a>,
    replayed: usize,
    /// By slot index, the registers that pieces and reservations take.
    taken: Vec<RegSet>,
    /// By register and start, the end of each assigned segment and its piece.
    segments: BTreeMap<(PReg, SlotIndex), (SlotIndex, PieceId)>,
    assigned: SecondaryMap<PieceId, Option<PReg>>,
}

impl<'a> Occupancy<'a> {
    /// The registers before the first event.
    pub(crate) fn new(subject: Subject<'a>) -> Self {
        let length = subject.function.inst_count() * SlotIndex::PER_INST as usize;
        let mut taken = vec![RegSet::EMPTY; length];
        for reservation in subject.history.fixed_ranges() {
            let range = position(reservation.start)..position(reservation.end);
            taken[range].iter_mut().for_each(|regs| regs.insert(reservation.reg));
        }
        Self {
            subject,
            replayed: 0,
            taken,
            segments: BTreeMap::new(),
            assigned: SecondaryMap::new(),
        }
    }

    /// Goes on to just before the event at position `end`.
    pub(crate) fn replay(&mut self, end: usize) {
        for &event in &self.subject.history.events()[self.replayed..end] {
            match event {
                // Only recolouring gives a piece a second register, after its bank's last decision.
                Event::Assigned { piece, reg } if self.assigned[piece].is_none() => {
                    self.set(piece, reg, true);
                }
                Event::Evicted { piece, reg, .. } => self.set(piece, reg, false),
                _ => {}
            }
        }
        self.replayed = end;
    }

    fn set(&mut self, id: PieceId, first: PReg, holds: bool) {
        let piece = self.subject.variables.piece(id);
        self.assigned[id] = holds.then_some(first);
        for (reg, lane) in self.subject.shape(piece).regs(first).zip(0..) {
            for segment in piece.lane_segments(lane) {
                let taken = self.taken[position(segment.start)..position(segment.end)].iter_mut();
                if holds {
                    taken.for_each(|regs| regs.insert(reg));
                    self.segments.insert((reg, segment.start), (segment.end, id));
                } else {
                    taken.for_each(|regs| regs.remove(reg));
                    self.segments.remove(&(reg, segment.start));
                }
            }
        }
    }

    /// The registers that a value of `class` cannot be in at `at`.
    pub(crate) fn unavailable(&self, class: &ClassInfo, at: SlotIndex) -> RegMask {
        self.taken[position(at)][class.bank] | self.clobbered(class, at)
    }

    /// Why `reg` is [unavailable](Self::unavailable).
    pub(crate) fn occupant(&self, class: &ClassInfo, reg: PReg, at: SlotIndex) -> Occupant {
        if self.clobbered(class, at).contains(reg.number()) {
            return Occupant::Clobber;
        }
        match self.segments.range((reg, SlotIndex::default())..=(reg, at)).next_back() {
            Some((_, &(end, piece))) if at < end => Occupant::Piece(piece),
            _ => Occupant::FixedRange,
        }
    }

    fn clobbered(&self, class: &ClassInfo, at: SlotIndex) -> RegMask {
        let clobbers =
            (at.kind() == PointKind::Late).then(|| self.subject.function.clobbers(at.inst()));
        clobbers.flatten().map_or(RegMask::EMPTY, |it| it.destroying(class.lane_bytes)[class.bank])
    }
}

fn position(at: SlotIndex) -> usize {
    at.as_u32() as usize
}
