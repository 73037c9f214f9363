//! Everything that the allocated function reads.

use regsplit_contract::{Bank, Constraint, Edit, EditKind, Inst, InstKind, Location, Operand};

use crate::proof::{Prover, Read};
use crate::tables::insts;
use crate::timeline::{Event, Point};
use crate::variables::{lane_location, widest_bytes};
use crate::{CheckError, Site};

pub(crate) fn prove_reads(prover: &mut Prover) -> Result<(), CheckError> {
    let Prover { function, allocation, .. } = *prover;
    let mut reads = Reads { prover, widest: widest_bytes(function.reg_file()) };
    for (inst, is_deleted) in insts(function, allocation) {
        if !is_deleted {
            reads.of_inst(inst)?;
        } else if function.kind(inst) == InstKind::Copy {
            reads.of_copy(inst)?;
        }
    }
    for (index, edit) in allocation.edits.iter().enumerate() {
        reads.of_edit(index, edit)?;
    }
    prover.finish()?;
    prover.slot_owners.take().map_or(Ok(()), |owners| owners.check(function, allocation))
}

struct Reads<'p, 'a> {
    prover: &'p mut Prover<'a>,
    widest: [u16; Bank::COUNT],
}

impl Reads<'_, '_> {
    fn of_inst(&mut self, inst: Inst) -> Result<(), CheckError> {
        let Prover { function, allocation, .. } = *self.prover;
        let placed = function.operands(inst).iter().zip(allocation.locations_of(function, inst));
        for (position, (&operand, &location)) in placed.enumerate() {
            if operand.access().reads() {
                let site = Site::Operand(inst, position as u16);
                self.require(Point::after_edits(inst), site, operand, location)?;
            }
        }
        Ok(())
    }

    /// A copy to a register like the stack pointer matters even if no operand reads it.
    fn of_copy(&mut self, inst: Inst) -> Result<(), CheckError> {
        let function = self.prover.function;
        if let [to, from] = *function.operands(inst)
            && let Constraint::Fixed(reg) = to.constraint()
            && !function.reg_file().allocatable.contains(reg)
        {
            self.require(Point::after_edits(inst), Site::Operand(inst, 0), from, reg.into())?;
        }
        Ok(())
    }

    /// A rematerialised load may fault, so its inputs matter even if its result does not.
    fn of_edit(&mut self, index: usize, edit: &Edit) -> Result<(), CheckError> {
        let EditKind::Remat { inst, inputs, .. } = edit.kind else { return Ok(()) };
        let point = Point::new(edit.before, Event::Edit(index));
        let operands = &self.prover.function.operands(inst)[1..];
        for (&operand, reg) in operands.iter().zip(inputs.into_iter().flatten()) {
            self.require(point, Site::Edit(edit.before, index as u32), operand, reg.into())?;
        }
        Ok(())
    }

    fn require(
        &mut self,
        point: Point,
        site: Site,
        operand: Operand,
        first: Location,
    ) -> Result<(), CheckError> {
        let Prover { function, variables, .. } = *self.prover;
        let bytes = match operand.value() {
            Some(value) => function.class_info(value).lane_bytes,
            None => first.reg().map_or(u16::MAX, |reg| self.widest[reg.bank().index()]),
        };
        let shape = function.operand_shape(operand);
        function.touched_lanes(operand).try_for_each(|lane| {
            let (location, variable) =
                (lane_location(shape, first, lane), variables.of_operand(operand, lane));
            self.prover.require(point, Read { site, location, variable, bytes })
        })
    }
}
