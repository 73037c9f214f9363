//! Rules that each inserted instruction must obey, whatever it carries.

use core::cell::LazyCell;

use regsplit_contract::{
    Allocation, Bank, Constraint, Edit, EditKind, Function, Inst, InstKind, Location, Operand,
    PReg, RegSet,
};

use crate::tables::check_location;
use crate::variables::widest_bytes;
use crate::{CheckError, Fault, Site};

pub(crate) fn check_edits(function: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    let rules = Rules { function, allocation, widest: widest_bytes(function.reg_file()) };
    let (own, mut index) = (function.reg_file().allocatable | function.reg_file().scratch, 0);
    for gap in allocation.edits.chunk_by(|a, b| a.before == b.before) {
        let filled = LazyCell::new(|| filled_before(function, gap[0].before));
        let is_writable = |reg| own.contains(reg) || filled.contains(reg);
        for edit in gap {
            rules.check(edit, is_writable).map_err(|f| f.at(Site::Edit(edit.before, index)))?;
            index += 1;
        }
    }
    Ok(())
}

/// The registers in which `inst` asks the allocator to put a value.
fn filled_before(function: &Function, inst: Inst) -> RegSet {
    let mut filled = RegSet::EMPTY;
    for &operand in function.operands(inst) {
        let is_filled = match operand.value() {
            Some(_) => operand.access().reads(),
            None => operand.access().writes() && function.kind(inst) == InstKind::Copy,
        };
        if let (Constraint::Fixed(reg), true) = (operand.constraint(), is_filled) {
            function.operand_shape(operand).regs(reg).for_each(|reg| filled.insert(reg));
        }
    }
    filled
}

struct Rules<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    widest: [u16; Bank::COUNT],
}

impl Rules<'_> {
    fn check(&self, edit: &Edit, is_writable: impl Fn(PReg) -> bool) -> Result<(), Fault> {
        let written = match edit.kind {
            EditKind::Move { from, to, bytes } => {
                self.check_move(from, to, bytes)?;
                to.reg()
            }
            EditKind::Remat { inst, to, inputs } => {
                self.check_remat(edit.before, inst, to, &inputs)?;
                Some(to)
            }
        };
        match written {
            Some(reg) if !is_writable(reg) => Err(Fault::ReservedWrite(reg)),
            _ => Ok(()),
        }
    }

    fn check_move(&self, from: Location, to: Location, bytes: u16) -> Result<(), Fault> {
        check_location(self.function.reg_file(), self.allocation, from, bytes)?;
        check_location(self.function.reg_file(), self.allocation, to, bytes)?;
        let memory = self.function.reg_file().memory;
        let is_reg = |reg: &PReg| !memory.contains(*reg);
        let reg =
            from.reg().filter(is_reg).or(to.reg().filter(is_reg)).ok_or(Fault::MemoryToMemory)?;
        if from.reg().zip(to.reg()).is_some_and(|(from, to)| from.bank() != to.bank()) {
            return Err(Fault::CrossBankMove);
        }
        if !bytes.is_power_of_two() || bytes > self.widest[reg.bank().index()] {
            return Err(Fault::BadMoveSize(bytes));
        }
        Ok(())
    }

    fn check_remat(
        &self,
        before: Inst,
        inst: Inst,
        to: PReg,
        inputs: &[Option<PReg>],
    ) -> Result<(), Fault> {
        if !self.function.remat(inst).is_some_and(|remat| remat.is_valid_before(before)) {
            return Err(Fault::NoRemat(inst));
        }
        let operands = self.function.operands(inst);
        let mut regs = [Some(to)].into_iter().chain(inputs.iter().copied()).enumerate();
        let all_suit = regs.all(|(position, reg)| match (operands.get(position), reg) {
            (Some(&operand), Some(reg)) => self.accepts(operand, reg),
            (operand, reg) => operand.is_none() && reg.is_none(),
        });
        if all_suit { Ok(()) } else { Err(Fault::BadRematRegisters) }
    }

    /// Whether a rematerialised instruction can be encoded with `reg` for `operand`.
    fn accepts(&self, operand: Operand, reg: PReg) -> bool {
        let file = self.function.reg_file();
        let info = match (operand.constraint(), operand.value()) {
            (Constraint::Class(class), _) => file.class(class),
            (_, Some(value)) => self.function.class_info(value),
            (_, None) => return false,
        };
        info.bank == reg.bank() && info.starts.contains(reg.number()) && !file.memory.contains(reg)
    }
}
