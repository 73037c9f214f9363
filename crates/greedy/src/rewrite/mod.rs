//! Turns the homes of intervals into an [`Allocation`].

mod debug;
mod emitter;
mod lingering;
mod moves;
mod remat;
mod slots;
mod stores;
mod whereabouts;

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::{
    Allocation, Constraint, Edit, Function, Inst, InstKind, Location, PReg, RegMask,
};
use regsplit_liveness::{CopyKind, Flow, Interval, Role, SlotIndex};

use self::debug::DebugRanges;
use self::lingering::Lingering;
use self::moves::{Moves, Source, Time};
use self::remat::Repeats;
pub(crate) use self::remat::{accepted, mark_repeatable};
use self::slots::Slots;
use self::stores::Stores;
use self::whereabouts::Whereabouts;
use crate::board::Board;
use crate::{AllocError, Effort, Home};

/// The rewriting pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rewriter {
    /// The bank's intervals whose origin is split or spilled, each under that origin.
    families: Vec<(Interval, Interval)>,
    whereabouts: Whereabouts,
    repeats: Repeats,
    slots: Slots,
    stores: Stores,
    lingering: Lingering,
    moves: Moves,
    debug_ranges: DebugRanges,
    /// The edits of the bank at hand.
    edits: Vec<Edit>,
}

impl Rewriter {
    /// Empties `out`, and enters what does not depend on the allocator: fixed operands and copies.
    pub(crate) fn start(
        &mut self,
        function: &Function,
        pins: &[Option<PReg>],
        out: &mut Allocation,
    ) {
        out.clear();
        // A result is fixed if it is tied to a fixed input. Few are tied, so `inst` lags behind.
        let (operands, mut inst) = (function.all_operands(), Inst::new(0));
        out.locations.extend(operands.iter().enumerate().map(|(index, operand)| {
            let mut constraint = operand.constraint();
            if let Constraint::Tied(input) = constraint {
                while function.operand_range(inst).end <= index {
                    inst = Inst::new(inst.index() + 1);
                }
                constraint = function.operands(inst)[usize::from(input)].constraint();
            }
            if let Constraint::Fixed(reg) = constraint { reg.into() } else { Location::NONE }
        }));
        let insts = (0..function.inst_count()).map(Inst::new);
        out.deleted.extend(insts.filter(|&inst| function.kind(inst) == InstKind::Copy));
        for (pin, location) in pins.iter().zip(&mut out.locations) {
            *location = pin.map_or(*location, Location::from);
        }
        self.slots.reset();
    }

    /// Adds the operands and the edits of the bank at hand, whose intervals all have their homes.
    pub(crate) fn rewrite(
        &mut self,
        flow: Flow,
        effort: Effort,
        board: &mut Board,
        out: &mut Allocation,
    ) -> Result<(), AllocError> {
        self.find_families(board);
        self.repeats.reset();
        self.whereabouts.forget();
        for family in self.families.chunk_by(|a, b| a.0 == b.0) {
            self.repeats.try_family(flow, board, family, &mut self.whereabouts);
            let unread = remat::unread_definition(board, family);
            out.deleted.extend(unread.filter(|&inst| !flow.function.may_fault(inst)));
        }
        self.slots.assign(flow, effort, board, &self.families, &mut out.slots);

        for family in self.families.chunk_by(|a, b| a.0 == b.0) {
            if let Some(slot) = self.slots.of(family[0].0) {
                let shape = board.shape(flow, family[0].0);
                self.stores.place(flow, board, family, |time, reg| {
                    self.moves.add(time, Source::At(reg.into()), slot.into(), shape);
                });
            }
        }
        for &interval in &board.members {
            if board[interval].home != Home::Split && self.place_operands(board, interval, out) {
                self.add_moves(flow, effort, board, interval);
            }
        }
        self.lingering.reserve(&mut board.matrix);
        self.edits.clear();
        self.moves.resolve(flow, &board.matrix, &mut out.slots, &mut self.edits)?;
        merge_edits(&mut out.edits, &self.edits);
        Ok(())
    }

    /// Completes `out` once every bank is rewritten.
    pub(crate) fn finish(&mut self, flow: Flow, board: &mut Board, out: &mut Allocation) {
        if !out.deleted.is_sorted() {
            out.deleted.sort_unstable();
        }
        for &inst in &out.deleted {
            out.locations[flow.function.operand_range(inst)].fill(Location::NONE);
        }
        slots::lay_out(&mut out.slots);
        self.whereabouts.forget();
        self.debug_ranges.add(flow, board, &self.slots, &mut self.whereabouts, out);
    }

    fn find_families(&mut self, board: &Board) {
        self.families.clear();
        let settled = board.scattered.iter().filter(|&&it| board[it].home != Home::Split);
        self.families.extend(settled.map(|&it| (board.intervals[it].origin(), it)));
        self.families.sort_unstable();
        self.families.dedup();
    }

    #[inline]
    fn location(&self, board: &Board, interval: Interval) -> Option<Location> {
        match board[interval].home {
            Home::Register(reg) => Some(reg.into()),
            _ => self.slots.of(board.intervals[interval].origin()).map(Location::from),
        }
    }

    /// Where a move at boundary `at` finds the value of `interval`.
    #[inline]
    fn source(&self, board: &Board, interval: Interval, at: SlotIndex) -> Source {
        match self.location(board, interval) {
            Some(location) => Source::At(location),
            None => self.repeats.source(board, interval, at),
        }
    }

    /// Gives the operands of `interval` its location. Says whether it has other mentions.
    #[inline]
    fn place_operands(&self, board: &Board, interval: Interval, out: &mut Allocation) -> bool {
        let location = self.location(board, interval).unwrap_or(Location::NONE);
        let mut has_others = false;
        for mention in board.intervals.mentions(interval) {
            match mention.role {
                Role::Operand { index, .. } => out.locations[index as usize] = location,
                _ => has_others = true,
            }
        }
        has_others
    }

    /// Adds the moves into `interval`, and those from it into fixed registers.
    fn add_moves(&mut self, flow: Flow, effort: Effort, board: &Board, interval: Interval) {
        let (location, shape) = (self.location(board, interval), board.shape(flow, interval));
        let is_in_reg = matches!(board[interval].home, Home::Register(_));
        let origin = board.intervals[interval].origin();
        // The registers in which the value has arrived. A piece does not see all of them.
        let mut arrivals = if origin == interval { RegMask::EMPTY } else { RegMask::ALL };
        for mention in board.intervals.mentions(interval) {
            let (at, from, to) = match (mention.role, location) {
                (Role::ToReg(reg), _) => {
                    let at = mention.slot.next();
                    let may_linger = effort == Effort::Full
                        && arrivals.contains(reg.number())
                        && location != Some(reg.into());
                    if may_linger && self.lingering.claim(flow, board, origin, reg, at) {
                        continue;
                    }
                    (at, self.source(board, interval, at), reg.into())
                }
                (Role::FromReg(reg), Some(to)) => {
                    arrivals |= RegMask::single(reg.number());
                    (mention.slot, Source::At(reg.into()), to)
                }
                (Role::Dest(copy), Some(to)) => match board.intervals[copy].kind {
                    CopyKind::Remat(inst) => (mention.slot, Source::Repeat(inst, [None; 2]), to),
                    // The stores among these have been placed already.
                    CopyKind::Split if !is_in_reg => continue,
                    _ => {
                        let source = board.intervals[copy].source;
                        (mention.slot, self.source(board, source, mention.slot), to)
                    }
                },
                _ => continue,
            };
            self.moves.add(Time::at(at), from, to, shape);
        }
    }
}

/// Merges `more` into `edits`. Both are in order, and in front of one instruction `more` goes last.
fn merge_edits(edits: &mut Vec<Edit>, mut more: &[Edit]) {
    let mut kept = edits.len();
    edits.extend_from_slice(more);
    while let (Some(last), Some(&other)) = (kept.checked_sub(1), more.last()) {
        let target = last + more.len();
        if edits[last].before > other.before {
            (edits[target], kept) = (edits[last], last);
        } else {
            (edits[target], more) = (other, &more[..more.len() - 1]);
        }
    }
    edits[..more.len()].copy_from_slice(more);
}
