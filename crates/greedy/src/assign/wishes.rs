//! Which registers an interval accepts, and which it would like.

use regsplit_liveness::{CopyKind, Flow, Interval, Need, Role};
use regsplit_machine_ir::{PReg, RegMask};

use crate::Home;
use crate::board::Board;
use crate::matrix::{Matrix, Shape};
use crate::rewrite::accepted;

/// The constraints and hints of one interval.
#[derive(Clone, Debug)]
pub(super) struct Wishes {
    pub(super) shape: Shape,
    /// The registers at which all of its operands let it start.
    pub(super) allowed: RegMask,
    /// Those to which its definition can be repeated without a further move.
    preferred: RegMask,
    pub(super) needs_slot: bool,
    /// The registers in which it saves a move.
    pub(super) hinted: RegMask,
    /// For each of those, how often.
    savings: [f32; PReg::PER_BANK],
}

impl Default for Wishes {
    fn default() -> Self {
        Self {
            shape: Shape { lanes: 1, lane_bytes: 1 },
            allowed: RegMask::EMPTY,
            preferred: RegMask::ALL,
            needs_slot: false,
            hinted: RegMask::EMPTY,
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
        let remat = board[interval].remat.expand();
        self.preferred = remat.map_or(RegMask::ALL, |inst| accepted(flow.function, inst, 0));
        for mention in intervals.mentions(interval) {
            let (copy, partner, sign) = match mention.role {
                Role::Operand { class, need, .. } => {
                    self.allowed &= file.class(class).starts;
                    self.needs_slot |= need == Need::Stack;
                    continue;
                }
                Role::ToReg(reg) | Role::FromReg(reg) | Role::Prefer(reg) => {
                    self.hint(reg.number(), flow.frequency_at(mention.slot));
                    continue;
                }
                Role::Source(copy) => (intervals[copy], intervals[copy].dest, -1),
                Role::Dest(copy) | Role::HintDest(copy) => {
                    (intervals[copy], intervals[copy].source, 1)
                }
                _ => continue,
            };
            if let Home::Register(reg) = board[partner].home {
                let offset = if let CopyKind::Hint(offset) = copy.kind { sign * offset } else { 0 };
                self.hint(reg.number().wrapping_add_signed(offset), flow.frequency_at(copy.at));
            }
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

    /// The most moves that the interval saves in one of `regs`.
    pub(super) fn best_saving(&self, regs: RegMask) -> f32 {
        (regs & self.hinted).iter().map(|reg| self.saving(reg)).fold(0.0, f32::max)
    }

    /// The best of the `free` registers: a hinted one; else one that costs nothing to use and that
    /// others are unlikely to want.
    #[inline]
    pub(super) fn choose(&self, free: RegMask, matrix: &Matrix) -> Option<u8> {
        let free = if (free & self.preferred).is_empty() { free } else { free & self.preferred };
        let hinted = (free & self.hinted).iter();
        if let Some(reg) = hinted.max_by(|&a, &b| self.saving(a).total_cmp(&self.saving(b))) {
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
