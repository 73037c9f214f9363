//! Lowers copy instructions, and those that would like to be copies.

use regsplit_contract::{Constraint, Inst, Operand, PReg};

use super::Lowering;
use crate::{CopyInfo, CopyKind, Interval, SlotIndex, UseKind};

enum Side {
    Interval(Interval),
    Reg(PReg),
}

impl Lowering<'_> {
    #[inline(never)]
    pub(super) fn lower_copy(&mut self, inst: Inst) {
        let &[to, from] = self.function.operands(inst) else { return };
        let (early, late) = (SlotIndex::early(inst), SlotIndex::late(inst));
        match (self.side(from), self.side(to)) {
            (Some(Side::Interval(source)), Some(Side::Interval(dest))) => {
                self.copy_at(source, dest, late, CopyKind::Coalescable);
            }
            (Some(Side::Interval(source)), Some(Side::Reg(reg))) => {
                self.add_use(source, early, UseKind::ToReg(reg));
            }
            (Some(Side::Reg(reg)), Some(Side::Interval(dest))) => {
                self.add_use(dest, late, UseKind::FromReg(reg));
            }
            _ => {}
        }
    }

    /// One side of a copy or a hint, if it is a physical register or just wants some register.
    fn side(&mut self, operand: Operand) -> Option<Side> {
        match (operand.value(), operand.constraint()) {
            (None, Constraint::Fixed(reg)) => {
                self.out.physical.insert(reg);
                Some(Side::Reg(reg))
            }
            (Some(value), Constraint::Reg | Constraint::Class(_)) => {
                Some(Side::Interval(self.interval(value)))
            }
            _ => None,
        }
    }

    #[inline(never)]
    pub(super) fn lower_hint(&mut self, inst: Inst) {
        let operands = self.function.operands(inst);
        let &[to, from, ..] = operands else { return };
        let precolours = self.precolours.get(self.function.operand_range(inst)).unwrap_or_default();
        if !to.access().writes()
            || !from.access().reads()
            || precolours.iter().any(Option::is_some)
            || operands.iter().any(|operand| matches!(operand.constraint(), Constraint::Tied(_)))
        {
            return;
        }
        let first_lane = |operand: Operand| operand.lanes().map_or(0, |lanes| lanes.first as i8);
        let offset = first_lane(from) - first_lane(to);
        let (early, late) = (SlotIndex::early(inst), SlotIndex::late(inst));
        let (interval, point, reg, offset) = match (self.side(from), self.side(to)) {
            (Some(Side::Interval(source)), Some(Side::Interval(dest))) => {
                let kind = CopyKind::Hint(offset);
                let hint = self.intervals.copies.push(CopyInfo { source, dest, at: late, kind });
                self.add_use(source, early, UseKind::Source(hint));
                return self.add_use(dest, late, UseKind::HintDest(hint));
            }
            (Some(Side::Interval(source)), Some(Side::Reg(reg))) => (source, early, reg, -offset),
            (Some(Side::Reg(reg)), Some(Side::Interval(dest))) => (dest, late, reg, offset),
            _ => return,
        };
        let number = reg.number().checked_add_signed(offset);
        if let Some(number) = number.filter(|&number| usize::from(number) < PReg::PER_BANK) {
            self.add_use(interval, point, UseKind::RegHint(PReg::new(reg.bank(), number)));
        }
    }
}
