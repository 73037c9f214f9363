//! Rules that each inserted instruction must obey, whatever it carries.

use regsplit_contract::{
    Allocation, Bank, Constraint, Edit, EditKind, Function, Inst, InstKind, Location, Operand,
    PReg, RegSet,
};

use crate::tables::check_location;
use crate::variables::widest_bytes;
use crate::{CheckError, Fault, Site};

pub(crate) fn check_edits(function: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    let rules = Rules { function, allocation, widest: widest_bytes(function.reg_file()) };
    let own = function.reg_file().allocatable | function.reg_file().scratch;
    let mut filled = (None, RegSet::EMPTY);
    for (edit, index) in allocation.edits.iter().zip(0..) {
        let site = Site::Edit(edit.before, index);
        let written = rules.check(edit).map_err(|fault| fault.at(site))?;
        if let Some(reg) = written.filter(|&reg| !own.contains(reg)) {
            if filled.0 != Some(edit.before) {
                filled = (Some(edit.before), filled_before(function, edit.before));
            }
            if !filled.1.contains(reg) {
                return Err(Fault::ReservedWrite(reg).at(site));
            }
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
    /// Returns the register that `edit` writes.
    #[inline]
    fn check(&self, edit: &Edit) -> Result<Option<PReg>, Fault> {
        match edit.kind {
            EditKind::Move { from, to, bytes } => {
                self.check_move(from, to, bytes).map(|()| to.reg())
            }
            EditKind::Remat { inst, to, inputs } => {
                self.check_remat(edit.before, inst, to, &inputs).map(|()| Some(to))
            }
        }
    }

    #[inline]
    fn check_move(&self, from: Location, to: Location, bytes: u16) -> Result<(), Fault> {
        let file = self.function.reg_file();
        let check_slot = |slot| check_location(file, self.allocation, slot, bytes);
        let reg = match (from.reg(), to.reg()) {
            (Some(from), Some(to)) if file.memory.contains(from) && file.memory.contains(to) => {
                None
            }
            (Some(from), Some(to)) if from.bank() != to.bank() => return Err(Fault::CrossBankMove),
            (Some(from), Some(to)) => Some(if file.memory.contains(from) { to } else { from }),
            (Some(reg), None) => check_slot(to).map(|()| Some(reg))?,
            (None, reg) => check_slot(from).and_then(|()| check_slot(to)).map(|()| reg)?,
        };
        let reg = reg.filter(|&reg| !file.memory.contains(reg)).ok_or(Fault::MemoryToMemory)?;
        if !bytes.is_power_of_two() || bytes > self.widest[reg.bank().index()] {
            return Err(Fault::BadMoveSize(bytes));
        }
        Ok(())
    }

    #[inline(never)]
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
