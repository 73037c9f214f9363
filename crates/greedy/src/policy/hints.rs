//! Register hints and constraints: which registers an interval accepts, and which save it moves.

use regsplit_contract::{PReg, RegMask, Shape};
use regsplit_liveness::{
    CfgInfo, CopyKind, Interval, Requirement, SlotIndex, UseKind, UsePosition,
};

use crate::interference::RegMatrix;
use crate::state::{AllocState, Assignment, accepted_regs};

/// The uses of an unassigned copy partner that are searched for hints. Too few, and its hints are
/// missed; too many, and a value with many copies takes quadratic time.
const MAX_FOLLOWED: usize = 8;

/// How many registers are handed out before one is used again. Too few, and a load waits for the
/// register of its neighbour, so the two cannot be paired; too many, and no register stays free for
/// the pieces of split intervals.
const ROTATION: usize = 4;

/// The constraints and hints of one interval.
#[derive(Clone, Debug)]
pub(super) struct Hints {
    /// Whether copy partners without a register count, now through their own hints and later in
    /// recolouring. Low effort does neither.
    follows_unassigned: bool,
    pub(super) shape: Shape,
    /// The registers at which all of its operands let it start.
    pub(super) allowed: RegMask,
    /// The registers that suit its rematerialised definition, or its place outside the frame
    /// region; for a tuple, those from which it does not wrap around.
    pub(super) preferred: RegMask,
    pub(super) needs_slot: bool,
    /// The registers in which it saves a move.
    pub(super) hinted: RegMask,
    /// Whether it is copied to or from an interval that has no assignment yet.
    has_unassigned_partner: bool,
    /// The registers that the latest intervals took.
    recent: RegMask,

    /// For each hinted register, how often.
    savings: [f32; PReg::PER_BANK],
}

impl Default for Hints {
    fn default() -> Self {
        Self {
            follows_unassigned: true,
            shape: Shape::single(1),
            allowed: RegMask::EMPTY,
            preferred: RegMask::ALL,
            needs_slot: false,
            hinted: RegMask::EMPTY,
            has_unassigned_partner: false,
            recent: RegMask::EMPTY,

            savings: [0.0; PReg::PER_BANK],
        }
    }
}

impl Hints {
    #[inline(always)]
    pub(super) fn gather(&mut self, cfg: CfgInfo, state: &AllocState, interval: Interval) {
        let (file, intervals) = (cfg.function.reg_file(), &state.intervals);
        self.shape = state.shape(cfg, interval);
        (self.allowed, self.hinted, self.needs_slot) = (RegMask::ALL, RegMask::EMPTY, false);
        self.has_unassigned_partner = false;
        let remat = state[interval].remat.expand();
        self.preferred = remat.map_or(RegMask::ALL, |inst| accepted_regs(cfg.function, inst, 0));
        if self.shape.lanes > 1 {
            self.preferred &= state.matrix.allocatable.tuple_starts(self.shape.lanes);
        }
        if state[interval].is_frameless {
            self.preferred -= state.matrix.callee_saved;
        }
        if intervals[interval].is_unconstrained() {
            self.allowed = file.class(intervals[interval].class()).starts;
        } else {
            self.gather_from_uses(cfg, state, interval);
        }
    }

    #[inline(never)]
    fn gather_from_uses(&mut self, cfg: CfgInfo, state: &AllocState, interval: Interval) {
        let file = cfg.function.reg_file();
        for use_pos in state.intervals.uses(interval) {
            match use_pos.kind {
                UseKind::Operand { requirement: Requirement::StackState, .. } => {
                    self.allowed = RegMask::EMPTY;
                }
                UseKind::Operand { class, requirement, .. } => {
                    self.allowed &= file.class(class).starts;
                    self.needs_slot |= requirement == Requirement::Stack;
                }
                UseKind::ToReg(reg) | UseKind::FromReg(reg) | UseKind::RegHint(reg) => {
                    self.hint(reg.number(), cfg.frequency_at(use_pos.point));
                }
                _ => self.add_copy(cfg, state, interval, use_pos),
            }
        }
    }

    fn add_copy(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        interval: Interval,
        use_pos: &UsePosition,
    ) {
        if let Some((partner, offset, at)) = copy_partner(state, use_pos) {
            match state[partner].assignment {
                _ if partner == interval => {}
                Assignment::Register(reg) => {
                    self.hint(reg.number().wrapping_add_signed(offset), cfg.frequency_at(at));
                }
                Assignment::None if self.follows_unassigned => {
                    self.has_unassigned_partner = true;
                    self.follow(cfg, state, partner, offset, cfg.frequency_at(at));
                }
                _ => {}
            }
        }
    }

    /// Takes on the hints of `partner`, which has no register yet.
    fn follow(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        partner: Interval,
        offset: i8,
        saving: f32,
    ) {
        let uses = state.intervals.uses(partner);
        for use_pos in uses.iter().take(MAX_FOLLOWED) {
            let (reg, further) = match (use_pos.kind, copy_partner(state, use_pos)) {
                (UseKind::ToReg(reg) | UseKind::FromReg(reg) | UseKind::RegHint(reg), _) => {
                    (reg, 0)
                }
                (_, Some((other, further, _))) => {
                    let Assignment::Register(reg) = state[other].assignment else { continue };
                    (reg, further)
                }
                _ => continue,
            };
            let number = reg.number().wrapping_add_signed(offset + further);
            self.hint(number, saving.min(cfg.frequency_at(use_pos.point)));
        }
    }

    #[inline]
    fn hint(&mut self, reg: u8, frequency: f32) {
        if let Some(saving) = self.savings.get_mut(usize::from(reg)) {
            *saving = if self.hinted.contains(reg) { *saving + frequency } else { frequency };
            self.hinted |= RegMask::single(reg);
        }
    }

    /// Starts on a new bank.
    pub(super) fn reset(&mut self, follows_unassigned: bool) {
        (self.follows_unassigned, self.recent) = (follows_unassigned, RegMask::EMPTY);
    }

    /// Has the next few intervals avoid `reg`, where that costs nothing.
    #[inline]
    pub(super) fn note_taken(&mut self, reg: u8) {
        let earlier = if self.recent.len() < ROTATION - 1 { self.recent } else { RegMask::EMPTY };
        self.recent = earlier | RegMask::single(reg);
    }

    /// How many moves the interval saves in `reg`.
    #[inline]
    pub(super) fn saving(&self, reg: u8) -> f32 {
        if self.hinted.contains(reg) { self.savings[usize::from(reg)] } else { 0.0 }
    }

    /// Whether some register may turn out better than `reg`, and is worth looking for later.
    #[inline]
    pub(super) fn may_improve_on(&self, reg: u8, matrix: &RegMatrix) -> bool {
        // What takes a callee-saved register nearly always lives across a call.
        let possible =
            if matrix.callee_saved.contains(reg) { matrix.callee_saved } else { RegMask::ALL };
        let is_better = |other| self.saving(other) > self.saving(reg);
        self.follows_unassigned
            && (self.has_unassigned_partner
                || ((self.hinted & possible) - RegMask::single(reg)).iter().any(is_better))
    }

    /// The one of `regs` in which the interval saves the most moves, if it saves any.
    #[inline]
    pub(super) fn best_hint(&self, regs: RegMask) -> Option<u8> {
        // Savings are positive, so their bits are in the same order.
        (regs & self.hinted).iter().max_by_key(|&reg| self.savings[usize::from(reg)].to_bits())
    }

    /// The most moves that the interval saves in one of `regs`.
    pub(super) fn best_saving(&self, regs: RegMask) -> f32 {
        self.best_hint(regs).map_or(0.0, |reg| self.saving(reg))
    }

    /// The best of the `free` registers: a hinted one; else one that costs nothing to use and that
    /// others are unlikely to want.
    #[inline(always)]
    pub(super) fn choose(&self, free: RegMask, matrix: &RegMatrix) -> Option<u8> {
        let free = if (free & self.preferred).is_empty() { free } else { free & self.preferred };
        if !(free & self.hinted).is_empty() {
            return self.best_hint(free);
        }
        let within = |units: RegMask| free & self.shape.starts(units);
        self.choose_volatile(within, matrix)
            .or_else(|| within(matrix.allocatable - matrix.unused_callee_saved).first())
            .or_else(|| free.first())
    }

    /// The best register that needs no saving. `within` gives the candidates among some registers.
    #[inline(always)]
    pub(super) fn choose_volatile(
        &self,
        within: impl Fn(RegMask) -> RegMask,
        matrix: &RegMatrix,
    ) -> Option<u8> {
        let volatile = matrix.allocatable - matrix.callee_saved;
        (within(volatile - matrix.fixed_regs - self.recent).last())
            .or_else(|| within(volatile - matrix.fixed_regs).last())
            .or_else(|| within(volatile).last())
    }
}

/// The other side of the copy that `use_pos` belongs to, how many registers after that side this
/// one would like to start, and where the copy is.
#[inline]
fn copy_partner(state: &AllocState, use_pos: &UsePosition) -> Option<(Interval, i8, SlotIndex)> {
    let (UseKind::Source(id) | UseKind::Dest(id) | UseKind::HintDest(id)) = use_pos.kind else {
        return None;
    };
    let copy = state.intervals[id];
    let offset = match copy.kind {
        CopyKind::Dead | CopyKind::Remat(_) => return None,
        CopyKind::Hint(offset) => offset,
        _ => 0,
    };
    let is_source = use_pos.kind == UseKind::Source(id);
    Some(if is_source { (copy.dest, -offset, copy.at) } else { (copy.source, offset, copy.at) })
}
