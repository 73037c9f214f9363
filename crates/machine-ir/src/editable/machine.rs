//! How the rows of the instruction table become operands.

use smallvec::SmallVec;

use super::{InstData, Op};
use crate::aarch64::{FPR128_LO, Opcode, RegField, Reloc, ZR};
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

    #[inline]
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
    opcode.desc().arity()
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
    #[inline]
    pub fn machine(
        opcode: Opcode,
        results: &[impl Into<Reg> + Copy],
        inputs: &[impl Into<Reg> + Copy],
        imms: &[i64],
    ) -> Self {
        let results = results.iter().map(|&reg| reg.into());
        let inputs = inputs.iter().map(|&reg| reg.into());
        let (desc, counts) = (opcode.desc(), (results.len(), inputs.len()));
        let operands = if desc.arity() == counts && counts.0 + counts.1 == desc.regs().len() {
            one_for_each_field(desc.regs(), results, inputs)
        } else {
            with_ties(if desc.arity() == counts { desc.regs() } else { &[] }, results, inputs)
        };
        let imms = match *imms {
            [] => SmallVec::new(),
            [imm] => SmallVec::from_buf_and_len([imm, 0], 1),
            _ => imms.into(),
        };
        Self { operands, imms, ..Self::bare(Op::Machine(opcode)) }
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

/// The operands of an instruction that modifies none of its `fields`.
#[inline]
fn one_for_each_field(
    fields: &[RegField],
    mut results: impl Iterator<Item = Reg>,
    mut inputs: impl Iterator<Item = Reg>,
) -> SmallVec<[Operand; 4]> {
    let mut operands = [Operand::physical(ZR, Access::Undef); 4];
    for (operand, &field) in operands.iter_mut().zip(fields) {
        if let Some(reg) = if field.access().writes() { results.next() } else { inputs.next() } {
            *operand = reg.operand(field.access(), constraint_of(field));
        }
    }
    SmallVec::from_buf_and_len(operands, fields.len())
}

/// The operands of any instruction. What no field takes comes last, for freezing to refuse.
fn with_ties(
    fields: &[RegField],
    mut results: impl Iterator<Item = Reg>,
    mut inputs: impl Iterator<Item = Reg>,
) -> SmallVec<[Operand; 4]> {
    let (mut operands, mut tied) = (SmallVec::new(), SmallVec::<[Operand; 2]>::new());
    for &field in fields {
        let (access, constraint) = (field.access(), constraint_of(field));
        let result = access.writes().then(|| results.next()).flatten();
        let input = access.reads().then(|| inputs.next()).flatten();
        operands.extend(match (result, input) {
            (Some(result), Some(input)) if result != input => {
                let tie = Constraint::Tied((fields.len() + tied.len()) as u8);
                tied.push(input.operand(Access::Read, constraint));
                Some(result.operand(Access::Def, tie))
            }
            _ => result.or(input).map(|reg| reg.operand(access, constraint)),
        });
    }
    operands.extend(tied);
    operands.extend(results.map(|reg| reg.operand(Access::Def, Constraint::Reg)));
    operands.extend(inputs.map(|reg| reg.operand(Access::Read, Constraint::Reg)));
    operands
}

/// What it costs to rematerialise an instruction that makes a constant or a part of an address.
#[inline]
pub(super) fn implied_remat(opcode: Opcode, data: &InstData) -> Option<RematCost> {
    let cost = match opcode.desc().target() {
        Some(Reloc::AddLo12) => RematCost::Move,
        Some(Reloc::GotLo12) => RematCost::Load,
        _ => opcode.desc().is_rematerializable().then_some(RematCost::Move)?,
    };
    data.operands.iter().all(|operand| operand.lanes().is_none()).then_some(cost)
}
