//! Virtual registers as values, and one instruction's operands as the core's.

use alloc::vec::Vec;

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_contract::{self as ir, Access, Constraint, FunctionBuilder, Value};

use super::registers::{limited_class, lower_reg};
use crate::{Operand, OperandConstraint, OperandKind, OperandPos, PReg, RegClass, VReg};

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

/// The classes of the virtual registers. Each is the value of the same number.
#[derive(Default)]
pub(super) struct Values {
    /// A bit for the class; none for one that has not appeared.
    pub(super) classes: Vec<u8>,
}

impl Values {
    #[inline]
    pub(super) fn number(&mut self, vreg: VReg) -> Result<Value, Fault> {
        let known = self.classes.get_mut(vreg.vreg()).ok_or(Fault::OutOfRange(vreg))?;
        *known |= class_bit(vreg.class());
        let is_consistent = *known == class_bit(vreg.class());
        if is_consistent { Ok(Value::new(vreg.vreg())) } else { Err(Fault::TwoClasses(vreg)) }
    }

    /// The value of `vreg`, if it has appeared.
    pub(super) fn get(&self, vreg: VReg) -> Option<Value> {
        (*self.classes.get(vreg.vreg())? != 0).then(|| Value::new(vreg.vreg()))
    }

    pub(super) fn vreg(&self, value: Value) -> VReg {
        VReg::new(value.index(), class_of_bit(self.classes[value.index()]))
    }
}

#[inline]
pub(super) const fn class_bit(class: RegClass) -> u8 {
    1 << class as u8
}

#[inline]
pub(super) fn class_of_bit(bit: u8) -> RegClass {
    RegClass::from_low_bits(u32::from(bit) / 2)
}

/// What an operand's [form](Operand::form) means to the core.
#[derive(Clone, Copy)]
struct Form {
    /// All but the value.
    lowered: ir::Operand,
    class_bit: u8,
    /// 1 for a definition, and [`NEEDS_CARE`] for any constraint but a register or a tie. An
    /// instruction whose operands add up to less needs no special case.
    weight: u8,
}

const NEEDS_CARE: u8 = 2;

impl Form {
    const fn of(operand: Operand) -> Self {
        let defs = matches!(operand.kind(), OperandKind::Def) as u8;
        let (constraint, weight) = match operand.constraint() {
            OperandConstraint::Reg => (Constraint::Reg, defs),
            OperandConstraint::FixedReg(reg) => (Constraint::Fixed(lower_reg(reg)), defs),
            OperandConstraint::Reuse(input) => (Constraint::Tied(input as u8), defs),
            _ => (Constraint::Reg, NEEDS_CARE),
        };
        let lowered = ir::Operand::physical(lower_reg(PReg::invalid()), access(operand));
        Self {
            lowered: lowered.with_constraint(constraint),
            class_bit: class_bit(operand.class()),
            weight,
        }
    }
}

static FORMS: [Form; Operand::FORMS] = {
    let (mut forms, mut index) = ([Form::of(Operand::of_form(0)); _], 0);
    while index < forms.len() {
        forms[index] = Form::of(Operand::of_form(index));
        index += 1;
    }
    forms
};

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
    /// One more than the position, among all of the client's operands, of the value's latest
    /// definition by an instruction with special cases.
    after_def: SecondaryMap<Value, u32>,
}

impl Operands {
    pub(super) fn reset(&mut self, vreg_count: usize, merges_defs: bool) {
        self.values.classes.clear();
        self.values.classes.resize(vreg_count, 0);
        self.after_def.clear();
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
        let (classes, mut weight) = (&mut self.values.classes[..], 0);
        for &operand in operands {
            let (form, number) = (&FORMS[operand.form()], operand.vreg().vreg());
            weight += form.weight;
            match classes.get_mut(number) {
                Some(known) if weight < NEEDS_CARE && *known & !form.class_bit == 0 => {
                    *known = form.class_bit
                }
                _ => return self.lower_with_care(operands, builder),
            }
            builder.add_operand(form.lowered.with_value(Value::new(number)));
        }
        Ok(())
    }

    /// Does the work of [`Operands::lower`] again, with all the special cases.
    #[inline(never)]
    fn lower_with_care(
        &mut self,
        operands: &[Operand],
        builder: &mut FunctionBuilder,
    ) -> Result<(), Fault> {
        builder.discard_added_operands();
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
                let after_def = &mut self.after_def[value];
                if *after_def > start {
                    let earlier = *after_def - 1;
                    self.merge_def(earlier, position, lowered, builder.added_operands())?;
                    continue;
                }
                *after_def = position + 1;
            }
            builder.add_operand(lowered);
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
const fn access(operand: Operand) -> Access {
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
