//! Virtual registers as values, and one instruction's operands as the core's.

use alloc::vec::Vec;

use cranelift_entity::{PrimaryMap, packed_option::PackedOption};
use regsplit_contract::{self as ir, Access, Constraint, FunctionBuilder, Value};

use super::registers::{limited_class, lower_reg};
use crate::{Operand, OperandConstraint, OperandKind, OperandPos, PReg, VReg};

/// What is wrong with an operand, a parameter or an argument.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// The function has fewer virtual registers.
    OutOfRange(VReg),
    /// It was of another class before.
    TwoClasses(VReg),
    /// The instruction defines it twice, and the client has not allowed that.
    DefinedTwice(VReg),
    /// The instruction or the function is past a limit.
    TooManyOperands,
    /// No place satisfies the constraints.
    Contradiction,
}

/// Where to find the place of an operand that the core does not see.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Echo {
    /// It is this register, which is not allocatable.
    Reg(PReg),
    /// It is that of an earlier definition, by position among all of the client's operands.
    SameAs(u32),
}

struct Origin {
    vreg: VReg,
    /// One more than the position, among all of the client's operands, of its latest definition.
    after_def: u32,
}

/// Numbers the virtual registers in order of appearance. Clients leave many numbers unused, and
/// the core's tables should not pay for those.
#[derive(Default)]
pub(super) struct Values {
    by_vreg: Vec<PackedOption<Value>>,
    origins: PrimaryMap<Value, Origin>,
}

impl Values {
    #[inline]
    pub(super) fn number(&mut self, vreg: VReg) -> Result<Value, Fault> {
        let entry = self.by_vreg.get_mut(vreg.vreg()).ok_or(Fault::OutOfRange(vreg))?;
        match entry.expand() {
            Some(value) if self.origins[value].vreg == vreg => Ok(value),
            Some(_) => Err(Fault::TwoClasses(vreg)),
            None => {
                let value = self.origins.push(Origin { vreg, after_def: 0 });
                *entry = value.into();
                Ok(value)
            }
        }
    }

    /// The value of `vreg`, if it has appeared.
    pub(super) fn get(&self, vreg: VReg) -> Option<Value> {
        self.by_vreg.get(vreg.vreg())?.expand()
    }

    pub(super) fn vreg(&self, value: Value) -> VReg {
        self.origins[value].vreg
    }

    pub(super) fn vregs(&self) -> impl Iterator<Item = VReg> {
        self.origins.values().map(|origin| origin.vreg)
    }
}

/// Translates operands, instruction by instruction, and remembers how to undo that.
#[derive(Default)]
pub(super) struct Operands {
    pub(super) values: Values,
    /// Where each instruction starts among all of the client's operands.
    pub(super) offsets: Vec<u32>,
    /// The operands that were left out, by position among all of the client's.
    pub(super) echoes: Vec<(u32, Echo)>,
    pub(super) uses_limits: bool,
    merges_defs: bool,
    count: u32,
}

impl Operands {
    pub(super) fn reset(&mut self, vreg_count: usize, merges_defs: bool) {
        self.values.by_vreg.clear();
        self.values.by_vreg.resize(vreg_count.min(VReg::MAX), None.into());
        self.values.origins.clear();
        self.offsets.clear();
        self.echoes.clear();
        (self.uses_limits, self.merges_defs, self.count) = (false, merges_defs, 0);
    }

    /// How many operands the client has given so far.
    #[inline]
    pub(super) fn count(&self) -> usize {
        self.count as usize
    }

    /// Gives `builder` the operands of the next instruction.
    #[inline(always)]
    pub(super) fn lower(
        &mut self,
        operands: &[Operand],
        builder: &mut FunctionBuilder,
    ) -> Result<(), Fault> {
        let start = self.count;
        self.count += operands.len() as u32;
        self.offsets.push(start);
        let mut has_def = false;
        for (index, &operand) in operands.iter().enumerate() {
            // Nearly all operands want a register, and cannot be a repeated definition.
            let is_def = operand.kind() == OperandKind::Def;
            let value = self.values.number(operand.vreg());
            let (true, Ok(value), false) = (operand.wants_reg(), value, is_def & has_def) else {
                return self.lower_rest(operands, index, builder);
            };
            has_def |= is_def;
            let fixed = operand.fixed_reg().map(lower_reg);
            let constraint = fixed.map_or(Constraint::Reg, Constraint::Fixed);
            builder.add_operand(ir::Operand::new(value, access(operand), constraint));
        }
        Ok(())
    }

    /// Continues [`Operands::lower`] from operand `first`, with all the special cases.
    #[inline(never)]
    fn lower_rest(
        &mut self,
        operands: &[Operand],
        first: usize,
        builder: &mut FunctionBuilder,
    ) -> Result<(), Fault> {
        let start = self.count - operands.len() as u32;
        let mut has_ties = false;
        for (position, &operand) in (start..).zip(operands) {
            let constraint = match operand.constraint() {
                OperandConstraint::Reg => Constraint::Reg,
                OperandConstraint::FixedReg(reg) if operand.vreg().vreg() == VReg::MAX => {
                    self.echoes.push((position, Echo::Reg(reg)));
                    continue;
                }
                OperandConstraint::FixedReg(reg) => Constraint::Fixed(lower_reg(reg)),
                OperandConstraint::Any => Constraint::Any,
                OperandConstraint::Stack => Constraint::Stack,
                OperandConstraint::Reuse(input) => {
                    has_ties = true;
                    Constraint::Tied(input as u8)
                }
                OperandConstraint::Limit(limit) => {
                    self.uses_limits = true;
                    limited_class(operand.class(), limit).map_or(Constraint::Reg, Constraint::Class)
                }
            };
            let value = self.values.number(operand.vreg())?;
            let lowered = ir::Operand::new(value, access(operand), constraint);
            if operand.kind() == OperandKind::Def {
                let after_def = &mut self.values.origins[value].after_def;
                if *after_def > start {
                    let earlier = *after_def - 1;
                    self.merge_def(earlier, position, lowered, builder.added_operands())?;
                    continue;
                }
                *after_def = position + 1;
            }
            if position >= start + first as u32 {
                builder.add_operand(lowered);
            }
        }
        if has_ties { self.renumber_ties(start, builder.added_operands()) } else { Ok(()) }
    }

    /// Where among its instruction's lowered operands the client's operand at `position` went,
    /// unless it was left out.
    fn lowered_position(&self, position: u32) -> Option<usize> {
        let start = *self.offsets.last().filter(|_| position < self.count)?;
        let echoes_before = |position| self.echoes.binary_search_by_key(&position, |echo| echo.0);
        let left_out = echoes_before(position).err()? - echoes_before(start).unwrap_or_else(|n| n);
        Some((position - start) as usize - left_out)
    }

    /// Folds a repeated definition into the first, which takes on the demands of both.
    #[cold]
    fn merge_def(
        &mut self,
        first: u32,
        position: u32,
        repeat: ir::Operand,
        lowered: &mut [ir::Operand],
    ) -> Result<(), Fault> {
        let vreg = repeat.value().map_or(VReg::invalid(), |value| self.values.vreg(value));
        let index = self.lowered_position(first).filter(|_| self.merges_defs);
        let kept = &mut lowered[index.ok_or(Fault::DefinedTwice(vreg))?];
        let constraint = both(kept.constraint(), repeat.constraint())
            .or(both(repeat.constraint(), kept.constraint()))
            .ok_or(Fault::Contradiction)?;
        let earlier = if repeat.access() == Access::EarlyDef { repeat } else { *kept };
        *kept = earlier.with_constraint(constraint);
        self.echoes.push((position, Echo::SameAs(first)));
        Ok(())
    }

    /// Points each tie at its input's position in `lowered`, and puts that input in a register.
    fn renumber_ties(&self, start: u32, lowered: &mut [ir::Operand]) -> Result<(), Fault> {
        for index in 0..lowered.len() {
            let Constraint::Tied(input) = lowered[index].constraint() else { continue };
            let input =
                self.lowered_position(start + u32::from(input)).ok_or(Fault::Contradiction)?;
            lowered[index] = lowered[index].with_constraint(Constraint::Tied(input as u8));
            if lowered[input].constraint() == Constraint::Any {
                lowered[input] = lowered[input].with_constraint(Constraint::Reg);
            }
        }
        Ok(())
    }
}

#[inline]
fn access(operand: Operand) -> Access {
    match (operand.kind(), operand.pos()) {
        (OperandKind::Use, OperandPos::Early) => Access::Read,
        (OperandKind::Use, OperandPos::Late) => Access::LateRead,
        (OperandKind::Def, OperandPos::Early) => Access::EarlyDef,
        (OperandKind::Def, OperandPos::Late) => Access::Def,
    }
}

/// `strict`, if it implies `loose`.
fn both(loose: Constraint, strict: Constraint) -> Option<Constraint> {
    let implies = match (loose, strict) {
        (Constraint::Any, _) => true,
        (Constraint::Reg, _) => strict != Constraint::Stack,
        (Constraint::Class(wide), Constraint::Class(narrow)) => narrow <= wide,
        _ => loose == strict,
    };
    implies.then_some(strict)
}
