//! Which registers an interval accepts, and which it would like.

use regsplit_contract::{PReg, RegMask};
use regsplit_liveness::{CopyKind, Flow, Interval, Mention, Need, Role, SlotIndex};

use crate::Home;
use crate::board::Board;
use crate::matrix::{Matrix, Shape};
use crate::rewrite::accepted;

/// What a hint counts for that comes through a partner without a register. Too low, and chains of
/// copies are broken at random; too high, and it overrides hints that are certain.
const INDIRECT_SHARE: f32 = 0.5;
/// The mentions of such a partner that are looked at. Too few, and its hints are missed; too many,
/// and a value with many copies takes quadratic time.
const MAX_FOLLOWED: usize = 8;

/// The constraints and hints of one interval.
#[derive(Clone, Debug)]
pub(super) struct Wishes {
    /// Whether to mind hints that cannot be followed yet.
    pub(super) looks_ahead: bool,
    pub(super) shape: Shape,
    /// The registers at which all of its operands let it start.
    pub(super) allowed: RegMask,
    /// Those that suit its repeated definition, and the tuples that it is a lane of.
    preferred: RegMask,
    pub(super) needs_slot: bool,
    /// The registers in which it saves a move.
    pub(super) hinted: RegMask,
    /// Whether it is copied to or from an interval that has no home yet.
    has_open_hints: bool,
    /// For each hinted register, how often.
    savings: [f32; PReg::PER_BANK],
}

impl Default for Wishes {
    fn default() -> Self {
        Self {
            looks_ahead: true,
            shape: Shape { lanes: 1, lane_bytes: 1 },
            allowed: RegMask::EMPTY,
            preferred: RegMask::ALL,
            needs_slot: false,
            hinted: RegMask::EMPTY,
            has_open_hints: false,
            savings: [0.0; PReg::PER_BANK],
        }
    }
}

impl Wishes {
    #[inline]
    pub(super) fn gather(&mut self, flow: Flow, board: &Board, interval: Interval) {
        let (file, intervals) = (flow.function.reg_file(), &board.intervals);
        self.shape = board.shape(flow, interval);
        (self.allowed, self.hinted, self.needs_slot) = (RegMask::ALL, RegMask::EMPTY, false);
        self.has_open_hints = false;
        let remat = board[interval].remat.expand();
        self.preferred = remat.map_or(RegMask::ALL, |inst| accepted(flow.function, inst, 0));
        if intervals[interval].is_plain() {
            self.allowed = file.class(intervals[interval].class()).starts;
            return;
        }
        for mention in intervals.mentions(interval) {
            match mention.role {
                Role::Operand { class, need, .. } => {
                    self.allowed &= file.class(class).starts;
                    self.needs_slot |= need == Need::Stack;
                }
                Role::ToReg(reg) | Role::FromReg(reg) | Role::Prefer(reg) => {
                    self.hint(reg.number(), flow.frequency_at(mention.slot));
                }
                _ => self.add_copy(flow, board, interval, mention),
            }
        }
    }

    fn add_copy(&mut self, flow: Flow, board: &Board, interval: Interval, mention: &Mention) {
        if let Some((partner, offset, at)) = copy_partner(board, mention) {
            match board[partner].home {
                _ if partner == interval => {}
                Home::Register(reg) => {
                    self.hint(reg.number().wrapping_add_signed(offset), flow.frequency_at(at));
                }
                Home::None if self.looks_ahead => {
                    self.has_open_hints = true;
                    self.follow(
                        flow,
                        board,
                        partner,
                        offset,
                        INDIRECT_SHARE * flow.frequency_at(at),
                    );
                }
                _ => {}
            }
        }
    }

    /// Wishes for the registers that `partner`, which has none yet, will wish for.
    fn follow(&mut self, flow: Flow, board: &Board, partner: Interval, offset: i8, saving: f32) {
        let mentions = board.intervals.mentions(partner);
        for mention in mentions.iter().take(MAX_FOLLOWED) {
            let (reg, further) = match (mention.role, copy_partner(board, mention)) {
                (Role::ToReg(reg) | Role::FromReg(reg) | Role::Prefer(reg), _) => (reg, 0),
                (_, Some((other, further, _))) => {
                    let Home::Register(reg) = board[other].home else { continue };
                    (reg, further)
                }
                _ => continue,
            };
            let number = reg.number().wrapping_add_signed(offset + further);
            self.hint(number, saving.min(flow.frequency_at(mention.slot)));
        }
        // A lane of a tuple must leave room for the others.
        let shape = board.shape(flow, partner);
        if shape.lanes > 1 {
            let starts =
                board.matrix.free_among(RegMask::ALL, board.intervals.segments(partner), shape);
            self.preferred &= RegMask(starts.0.rotate_left(i32::from(offset).cast_unsigned()));
        }
    }

    #[inline]
    fn hint(&mut self, reg: u8, frequency: f32) {
        if let Some(saving) = self.savings.get_mut(usize::from(reg)) {
            *saving = if self.hinted.contains(reg) { *saving + frequency } else { frequency };
            self.hinted |= RegMask::single(reg);
        }
    }

    /// How many moves the interval saves in `reg`.
    #[inline]
    pub(super) fn saving(&self, reg: u8) -> f32 {
        if self.hinted.contains(reg) { self.savings[usize::from(reg)] } else { 0.0 }
    }

    /// Whether some register may turn out better than `reg`, and is worth looking for later.
    #[inline]
    pub(super) fn may_improve_on(&self, reg: u8) -> bool {
        self.looks_ahead
            && (self.has_open_hints || !(self.hinted - RegMask::single(reg)).is_empty())
    }

    /// The one of `regs` in which the interval saves the most moves, if it saves any.
    #[inline]
    pub(super) fn best_hint(&self, regs: RegMask) -> Option<u8> {
        (regs & self.hinted).iter().max_by(|&a, &b| self.saving(a).total_cmp(&self.saving(b)))
    }

    /// The most moves that the interval saves in one of `regs`.
    pub(super) fn best_saving(&self, regs: RegMask) -> f32 {
        self.best_hint(regs).map_or(0.0, |reg| self.saving(reg))
    }

    /// The best of the `free` registers: a hinted one; else one that costs nothing to use and that
    /// others are unlikely to want.
    #[inline]
    pub(super) fn choose(&self, free: RegMask, matrix: &Matrix) -> Option<u8> {
        let free = if (free & self.preferred).is_empty() { free } else { free & self.preferred };
        if let Some(reg) = self.best_hint(free) {
            return Some(reg);
        }
        let within = |units: RegMask| free & self.shape.starts(units);
        let volatile = matrix.allocatable - matrix.callee_saved;
        (within(volatile - matrix.named).last())
            .or_else(|| within(volatile).last())
            .or_else(|| within(matrix.allocatable - matrix.untouched).first())
            .or_else(|| free.first())
    }
}

/// The other side of the copy that `mention` belongs to, how many registers after that side this one
/// would like to start, and where the copy is.
#[inline]
fn copy_partner(board: &Board, mention: &Mention) -> Option<(Interval, i8, SlotIndex)> {
    let (Role::Source(id) | Role::Dest(id) | Role::HintDest(id)) = mention.role else {
        return None;
    };
    let copy = board.intervals[id];
    let offset = match copy.kind {
        CopyKind::Dead | CopyKind::Remat(_) => return None,
        CopyKind::Hint(offset) => offset,
        _ => 0,
    };
    let is_source = mention.role == Role::Source(id);
    Some(if is_source { (copy.dest, -offset, copy.at) } else { (copy.source, offset, copy.at) })
}
