//! Lowers the operands that want more than some register.

use cranelift_entity::EntityRef;
use regsplit_contract::{Access, Constraint, Inst, Operand, PReg, RegClass, RegSet, Value};

use super::{Lowering, constraint_of, occupied};
use crate::{CopyKind, FixedRange, Interval, Requirement, SlotIndex, UseKind};

/// The operand being lowered.
#[derive(Clone, Copy)]
struct OperandRef {
    inst: Inst,
    position: usize,
    is_terminator: bool,
}

impl Lowering<'_> {
    #[inline(never)]
    pub(super) fn lower_constrained(&mut self, inst: Inst, is_terminator: bool) {
        let operands = self.function.operands(inst);
        let has_ties = operands.iter().any(|it| matches!(it.constraint(), Constraint::Tied(_)));
        // An input that a result is tied to is lowered with that result.
        let is_tied = |position: usize| {
            u8::try_from(position).is_ok_and(|it| {
                has_ties && operands.iter().any(|op| op.constraint() == Constraint::Tied(it))
            })
        };
        let (first, mut fixed) = (self.function.operand_range(inst).start, [RegSet::EMPTY; 2]);
        for (position, &operand) in operands.iter().enumerate() {
            let constraint = if has_ties || !self.precolours.is_empty() {
                constraint_of(self.function, self.precolours, inst, position)
            } else {
                operand.constraint()
            };
            let operand_ref = OperandRef { inst, position, is_terminator };
            if let Constraint::Fixed(reg) = constraint {
                self.intervals.fixed_operands.push(((first + position) as u32, reg));
            }
            match (operand.value(), constraint) {
                (None, Constraint::Fixed(reg)) => self.out.physical.insert(reg),
                (None, _) => {}
                (Some(value), Constraint::Fixed(reg)) => {
                    self.lower_fixed(operand_ref, value, reg, &mut fixed)
                }
                (Some(value), Constraint::Tied(input)) => {
                    self.lower_tie(operand_ref, value, input.into())
                }
                _ if is_tied(position) => {}
                (Some(value), _) => self.lower_untied(operand_ref, value),
            }
        }
    }

    fn class_of(&self, operand: Operand, value: Value) -> RegClass {
        match operand.constraint() {
            Constraint::Class(class) => class,
            _ => self.function.class(value),
        }
    }

    /// Whether `inst` records `value` in its spill slot, as an indirect call may do with its
    /// target. It looks only at the trailing state operands; missing another costs at most a spill.
    fn is_stack_state(&self, inst: Inst, value: Value) -> bool {
        let operands = self.function.operands(inst).iter().rev();
        let mut state = operands.take_while(|it| it.constraint() == Constraint::StackState);
        state.any(|operand| operand.value() == Some(value))
    }

    /// Lowers an operand that is neither fixed nor part of a tie.
    fn lower_untied(&mut self, operand_ref: OperandRef, value: Value) {
        let OperandRef { inst, position, is_terminator } = operand_ref;
        let operand = self.function.operands(inst)[position];
        let (access, class) = (operand.access(), self.class_of(operand, value));
        let requirement = match operand.constraint() {
            Constraint::Any => Requirement::Any,
            Constraint::Stack => Requirement::Stack,
            Constraint::State => Requirement::State,
            Constraint::StackState => Requirement::StackState,
            _ => Requirement::Reg,
        };
        let interval = if access == Access::Undef {
            self.new_interval(class)
        } else if is_terminator && access.writes()
            || requirement == Requirement::Stack && !self.keep_on_stack(value)
            || (requirement, access) == (Requirement::Reg, Access::Read)
                && self.is_stack_state(inst, value)
        {
            self.temporary(operand_ref, value, access.reads().then_some(value), access.writes())
        } else {
            self.interval(value)
        };
        let index = self.function.operand_range(inst).start + position;
        self.operand(interval, inst, index, access, class, requirement);
    }

    /// Keeps `value` in its spill slot for good, if no operand wants it in some register.
    fn keep_on_stack(&mut self, value: Value) -> bool {
        if self.out.wants_reg.is_empty() {
            self.out.wants_reg.resize(self.function.value_count(), false);
            for operand in self.function.all_operands() {
                let wants_reg = matches!(
                    operand.constraint(),
                    Constraint::Reg | Constraint::Class(_) | Constraint::Tied(_)
                );
                if let Some(value) = operand.value().filter(|_| wants_reg) {
                    self.out.wants_reg.set(value.index(), true);
                }
            }
        }
        let (interval, is_stack_only) = (self.interval(value), !self.out.wants_reg[value.index()]);
        self.intervals.intervals[interval].is_stack_only = is_stack_only;
        is_stack_only
    }

    fn lower_tie(&mut self, operand_ref: OperandRef, result: Value, input: usize) {
        let OperandRef { inst, position, is_terminator } = operand_ref;
        let operands = self.function.operands(inst);
        let Some(source) = operands[input].value() else { return };
        let reads_result = |op: &Operand| op.access().reads() && op.value() == Some(result);
        let interval = if is_terminator || source != result && operands.iter().any(reads_result) {
            self.temporary(operand_ref, result, Some(source), true)
        } else {
            let (source, result) = (self.interval(source), self.interval(result));
            if source != result {
                self.copy_at(source, result, SlotIndex::early(inst), CopyKind::Coalescable);
            }
            result
        };
        let first = self.function.operand_range(inst).start;
        let (input_class, class) =
            (self.class_of(operands[input], source), self.function.class(result));
        self.operand(interval, inst, first + input, Access::Read, input_class, Requirement::Reg);
        self.operand(interval, inst, first + position, Access::Modify, class, Requirement::Reg);
    }

    /// An interval that stands in for `value` during one instruction. It starts as a copy of
    /// `input`, and is copied to `value` afterwards if it `is_written`.
    fn temporary(
        &mut self,
        operand_ref: OperandRef,
        value: Value,
        input: Option<Value>,
        is_written: bool,
    ) -> Interval {
        let inst = operand_ref.inst;
        if is_written {
            self.out.temporaries.resize(self.function.value_count(), None);
            if let Some((_, shared)) = self.out.temporaries[value.index()].filter(|t| t.0 == inst) {
                return shared;
            }
        }
        let temporary = self.new_interval(self.function.class(value));
        if let Some(input) = input {
            let input = self.interval(input);
            self.copy_at(input, temporary, SlotIndex::early(inst), CopyKind::NoCoalesce);
        }
        if is_written {
            self.out.temporaries[value.index()] = Some((inst, temporary));
            self.define_result(operand_ref, value, |this, result, at| {
                this.copy(temporary, SlotIndex::late(inst), result, at, CopyKind::NoCoalesce);
            });
        }
        temporary
    }

    /// Calls `define` for each boundary at which a result of the instruction reaches `value`.
    #[inline]
    fn define_result(
        &mut self,
        operand_ref: OperandRef,
        value: Value,
        mut define: impl FnMut(&mut Self, Interval, SlotIndex),
    ) {
        let (function, result) = (self.function, self.interval(value));
        if !operand_ref.is_terminator {
            return define(self, result, SlotIndex::after(operand_ref.inst));
        }
        let succs = function.cfg().succs(function.block_of(operand_ref.inst));
        if succs.iter().any(|&succ| function.cfg().sole_pred(succ).is_none()) {
            self.out.edge_results.push((value, operand_ref.inst));
        }
        for &succ in succs {
            if function.cfg().sole_pred(succ).is_some() {
                define(self, result, SlotIndex::entry(function.insts(succ).start()));
            }
        }
    }

    /// `taken` has the registers of the instruction's earlier fixed operands, for each half.
    fn lower_fixed(
        &mut self,
        operand_ref: OperandRef,
        value: Value,
        reg: PReg,
        taken: &mut [RegSet; 2],
    ) {
        let inst = operand_ref.inst;
        let access = self.function.operands(inst)[operand_ref.position].access();
        let (start, end) = occupied(inst, access);
        let mut may_conflict = access == Access::LateRead;
        for reg in self.function.shape(value).regs(reg) {
            self.intervals.fixed_ranges.push(FixedRange { reg, start, end });
            for (taken, occupies) in taken.iter_mut().zip([access.is_early(), access.is_late()]) {
                if occupies {
                    may_conflict |= taken.contains(reg);
                    taken.insert(reg);
                }
            }
        }
        if may_conflict && self.out.fixed_overlaps.last() != Some(&inst) {
            self.out.fixed_overlaps.push(inst);
        }
        if access.reads() {
            let interval = self.interval(value);
            self.add_use(interval, SlotIndex::gap(inst), UseKind::ToReg(reg));
        }
        if access.writes() {
            self.define_result(operand_ref, value, |this, result, at| {
                this.add_use(result, at, UseKind::FromReg(reg))
            });
        }
    }
}
