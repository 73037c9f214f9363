//! Instructions that are not in the table.

use alloc::vec::Vec;

use crate::aarch64::{FP, FPR128_LO, LR, SP};
use crate::{Access, Clobbers, Constraint, Operand, PReg, RegClass, Value};

/// An instruction word, and where the registers of its operands go in it.
///
/// It must go on to the next instruction. It may read and write any memory and the flags, so no
/// pass moves, copies or removes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Raw {
    /// The instruction, with zeros in its register fields.
    pub word: u32,
    /// For each operand, the lowest bit of its field. One that is fixed or tied needs none.
    pub fields: Vec<Option<u8>>,
    /// The registers that it destroys besides its results.
    pub clobbers: Option<Clobbers>,
}

/// An operand of a [`Raw`] instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawOperand {
    /// What the allocator is to place.
    pub operand: Operand,
    /// The lowest bit of its field, if it has one.
    pub field: Option<u8>,
}

impl RawOperand {
    /// Reads `value` from the register that the field at bit `at` names.
    pub fn read(value: impl Into<Value>, at: u8) -> Self {
        Self::new(value, Access::Read, at)
    }

    /// Defines `variable` in that register, which an input may share.
    pub fn def(variable: impl Into<Value>, at: u8) -> Self {
        Self::new(variable, Access::Def, at)
    }

    /// Does `access` to `value` in that register.
    pub fn new(value: impl Into<Value>, access: Access, at: u8) -> Self {
        Self { operand: Operand::new(value.into(), access, Constraint::Reg), field: Some(at) }
    }

    /// Does `access` to `value` in `reg`, which the word implies.
    pub fn fixed(value: impl Into<Value>, access: Access, reg: PReg) -> Self {
        Self { operand: Operand::new(value.into(), access, Constraint::Fixed(reg)), field: None }
    }
}

impl Raw {
    /// The word with `regs`, one for each operand, in its fields.
    pub fn encode(&self, regs: &[PReg]) -> u32 {
        let fields =
            self.fields.iter().zip(regs).filter_map(|(&at, reg)| Some((at?, reg.number())));
        fields.fold(self.word, |word, (at, number)| {
            word | u32::from(number.min(31)).unbounded_shl(at.into())
        })
    }

    /// The rule that it breaks with these operands, if any.
    pub(super) fn check(
        &self,
        operands: &[Operand],
        class_of: impl Fn(Value) -> RegClass,
    ) -> Result<(), &'static str> {
        if self.fields.len() != operands.len() {
            return Err("a raw instruction has a field, or `none`, for each operand");
        }
        if self.clobbers.is_some_and(|it| [SP, FP, LR].iter().any(|&reg| it.whole.contains(reg))) {
            return Err("a raw instruction leaves sp, x29 and x30 as they are");
        }
        let mut taken = self.word;
        for (&field, &operand) in self.fields.iter().zip(operands) {
            let class = match (field, operand.constraint()) {
                (_, Constraint::Tied(input))
                    if self.fields.get(usize::from(input)) == Some(&field) =>
                {
                    continue;
                }
                (None, Constraint::Fixed(_) | Constraint::Tied(_)) => continue,
                (Some(_), Constraint::Class(class)) => Some(class),
                (Some(_), Constraint::Reg | Constraint::Fixed(_) | Constraint::Tied(_)) => {
                    operand.value().map(&class_of)
                }
                _ => {
                    return Err(
                        "an operand of a raw instruction is in a register: a fixed one, or one that a field names",
                    );
                }
            };
            let ones: u64 = if class == Some(FPR128_LO) { 15 } else { 31 };
            let mask = field.and_then(|at| u32::try_from(ones << at.min(32)).ok());
            taken |= mask.filter(|mask| mask & taken == 0).ok_or(
                "each field of a raw instruction is five zero bits of its word, \
                 or four for class fpr128_lo, and no two overlap",
            )?;
        }
        Ok(())
    }
}
