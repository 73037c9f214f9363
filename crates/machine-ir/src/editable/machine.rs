//! How the rows of the instruction table become operands.

use smallvec::SmallVec;

use super::{InstData, Op};
use crate::aarch64::{FPR128_LO, Opcode, RegField, Reloc};
use crate::{Access, Constraint, Lanes, Operand, PReg, RematCost, Value};

/// What fills a register field of a machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg {
    /// A whole value. It may be wider than the field: a write then zeroes the rest.
    Value(Value),
    /// Some lanes of a tuple, which can be read, or modified in place.
    Lanes(Value, Lanes),
    /// A physical register, such as [`ZR`](crate::aarch64::ZR).
    Physical(PReg),
}

impl From<Value> for Reg {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<PReg> for Reg {
    fn from(reg: PReg) -> Self {
        Self::Physical(reg)
    }
}

impl Reg {
    /// What `operand` names; `None` if it is malformed.
    pub(crate) fn of(operand: Operand) -> Option<Self> {
        match (operand.value(), operand.lanes(), operand.constraint()) {
            (Some(value), None, _) => Some(Self::Value(value)),
            (Some(value), Some(lanes), _) => Some(Self::Lanes(value, lanes)),
            (None, None, Constraint::Fixed(reg)) => Some(Self::Physical(reg)),
            (None, ..) => None,
        }
    }

    fn operand(self, access: Access, constraint: Constraint) -> Operand {
        match self {
            Self::Value(value) => Operand::new(value, access, constraint),
            Self::Lanes(value, lanes) => Operand::new(value, access, constraint).with_lanes(lanes),
            Self::Physical(reg) => Operand::physical(reg, access),
        }
    }
}

/// Where a value must be to fill `field`.
pub(super) fn constraint_of(field: RegField) -> Constraint {
    if field.class() == FPR128_LO { Constraint::Class(FPR128_LO) } else { Constraint::Reg }
}

/// How many results and inputs `opcode` has.
pub(crate) fn arity(opcode: Opcode) -> (usize, usize) {
    let accesses = opcode.desc().regs().iter().map(|field| field.access());
    (accesses.clone().filter(|a| a.writes()).count(), accesses.filter(|a| a.reads()).count())
}

/// The fields that the results of `opcode` fill, and then those that its inputs fill.
pub(crate) fn written_then_read(opcode: Opcode) -> impl Iterator<Item = RegField> {
    let fields = opcode.desc().regs().iter().copied();
    let written = fields.clone().filter(|field| field.access().writes());
    written.chain(fields.filter(|field| field.access().reads()))
}

impl InstData {
    /// An AArch64 instruction. `results` fill the fields that it writes and `inputs` those that it
    /// reads, both in the order of the assembly text; a field that it modifies takes one of each.
    ///
    /// Mistakes are reported by [`Body::freeze`](super::Body::freeze).
    pub fn machine(
        opcode: Opcode,
        results: &[impl Into<Reg> + Copy],
        inputs: &[impl Into<Reg> + Copy],
        imms: &[i64],
    ) -> Self {
        let mut data = Self { imms: imms.into(), ..Self::new(Op::Machine(opcode), []) };
        let is_complete = arity(opcode) == (results.len(), inputs.len());
        let mut results = results.iter().map(|&reg| reg.into());
        let mut inputs = inputs.iter().map(|&reg| reg.into());
        let fields = if is_complete { opcode.desc().regs() } else { &[] };
        let mut tied = SmallVec::<[Operand; 2]>::new();
        for &field in fields {
            let (access, constraint) = (field.access(), constraint_of(field));
            let result: Option<Reg> = access.writes().then(|| results.next()).flatten();
            let input: Option<Reg> = access.reads().then(|| inputs.next()).flatten();
            data.operands.extend(match (result, input) {
                (Some(result), Some(input)) if result != input => {
                    let tie = Constraint::Tied((fields.len() + tied.len()) as u8);
                    tied.push(input.operand(Access::Read, constraint));
                    Some(result.operand(Access::Def, tie))
                }
                _ => result.or(input).map(|reg| reg.operand(access, constraint)),
            });
        }
        data.operands.extend(tied);
        data.operands.extend(results.map(|reg| reg.operand(Access::Def, Constraint::Reg)));
        data.operands.extend(inputs.map(|reg| reg.operand(Access::Read, Constraint::Reg)));
        data
    }

    /// The positions among the operands of what [`InstData::machine`] took as results.
    pub fn result_positions(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.operands.len()).filter(|&position| self.operands[position].access().writes())
    }

    /// The positions among the operands of what [`InstData::machine`] took as inputs.
    pub fn input_positions(&self) -> impl Iterator<Item = usize> + Clone {
        let ties = self.operands.iter().filter_map(|operand| match operand.constraint() {
            Constraint::Tied(input) => Some(usize::from(input)),
            _ => None,
        });
        let fields = ties.min().unwrap_or(self.operands.len());
        let inputs = self.operands.iter().take(fields).enumerate();
        inputs.filter_map(|(position, operand)| match operand.constraint() {
            Constraint::Tied(input) => {
                Some(usize::from(input)).filter(|&n| n < self.operands.len())
            }
            _ => operand.access().reads().then_some(position),
        })
    }
}

/// What it costs to rematerialise an instruction that makes a constant or a part of an address.
pub(super) fn implied_remat(opcode: Opcode, data: &InstData) -> Option<RematCost> {
    match opcode.desc().target() {
        _ if data.operands.iter().any(|operand| operand.lanes().is_some()) => None,
        Some(Reloc::AddLo12) => Some(RematCost::Move),
        Some(Reloc::GotLo12) => Some(RematCost::Load),
        _ => opcode.desc().is_rematerializable().then_some(RematCost::Move),
    }
}
