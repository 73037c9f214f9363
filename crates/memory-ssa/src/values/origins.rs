//! Which values are in SSA form, and what defines them.

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::aarch64::{Opcode, ZR};
use regsplit_machine_ir::editable::{BlockId, Body, InstData, InstId, Op};
use regsplit_machine_ir::{Access, Constraint, Operand, Value};

use super::for_each_read;
use crate::Flow;
use crate::tables::refill;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    Inst(InstId),
    /// The parameter of a block at this position.
    Param(BlockId, u32),
    /// It has several definitions, or one that does not dominate its readers.
    Variable,
    /// It is modified in place or written in parts, and so keeps its name.
    Pinned,
    #[default]
    Unknown,
}

/// The origin of each value. Those of an instruction or a parameter are *stable*: they mean one
/// thing wherever they are read.
#[derive(Default)]
pub(crate) struct Origins {
    origins: SecondaryMap<Value, Origin>,
    /// Where the [scope](Flow::scope) of the block of each value's latest definition ends.
    scope_ends: SecondaryMap<Value, u32>,
    /// If not, there is no need to look for variables.
    may_have_unstable: bool,
}

impl Origins {
    pub(crate) fn compute(&mut self, body: &Body, flow: &Flow) {
        refill(&mut self.origins, body.values().len());
        refill(&mut self.scope_ends, body.values().len());
        self.may_have_unstable = false;
        for block in flow.preorder() {
            let scope = flow.scope(block);
            for (&param, position) in body[block].params.iter().zip(0..) {
                self.define(param, Origin::Param(block, position), scope.end);
            }
            for (inst, data) in body.insts(block).map(|inst| (inst, &body[inst])) {
                for_each_read(data, |value| {
                    if self.scope_ends[value] <= scope.start {
                        self.unsettle(value, Origin::Variable);
                    }
                });
                for operand in &data.operands {
                    let Some(value) = operand.value() else { continue };
                    match operand.access() {
                        Access::Read | Access::LateRead => {}
                        Access::Def | Access::EarlyDef
                            if operand.lanes().is_none() && !data.is_terminator() =>
                        {
                            self.define(value, Origin::Inst(inst), scope.end);
                        }
                        _ => self.unsettle(value, Origin::Pinned),
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn define(&mut self, value: Value, origin: Origin, scope_end: u32) {
        self.scope_ends[value] = scope_end;
        match &mut self.origins[value] {
            first @ Origin::Unknown => *first = origin,
            _ => self.unsettle(value, Origin::Variable),
        }
    }

    #[cold]
    fn unsettle(&mut self, value: Value, origin: Origin) {
        self.may_have_unstable = true;
        if self.origins[value] != Origin::Pinned {
            self.origins[value] = origin;
        }
    }

    pub(super) fn set(&mut self, value: Value, origin: Origin) {
        self.origins[value] = origin;
    }

    /// Notes the positions of the parameters of `block`, after some have been removed.
    pub(super) fn renumber_params(&mut self, block: BlockId, params: &[Value]) {
        for (&param, position) in params.iter().zip(0..) {
            if self.is_stable(param) {
                self.origins[param] = Origin::Param(block, position);
            }
        }
    }

    pub(super) fn has_variables(&self) -> bool {
        self.may_have_unstable && self.origins.values().any(|it| matches!(it, Origin::Variable))
    }

    pub(crate) fn of(&self, value: Value) -> Origin {
        self.origins[value]
    }

    pub(crate) fn is_stable(&self, value: Value) -> bool {
        matches!(self.of(value), Origin::Inst(_) | Origin::Param(..))
    }

    /// The block that now defines a stable value.
    pub(crate) fn block(&self, body: &Body, value: Value) -> Option<BlockId> {
        match self.of(value) {
            Origin::Inst(inst) => body.block_of(inst),
            Origin::Param(block, _) => Some(block),
            _ => None,
        }
    }

    /// Whether `data` names only stable values and the zero register, none in a fixed place.
    #[inline]
    pub(crate) fn has_stable_operands(&self, data: &InstData) -> bool {
        data.operands.iter().all(|&operand| match operand.value() {
            Some(value) => {
                self.is_stable(value) && !matches!(operand.constraint(), Constraint::Fixed(_))
            }
            None => is_zero(operand),
        })
    }

    /// Whether `data` computes stable values from stable values, and does nothing else.
    #[inline]
    pub(crate) fn is_pure(&self, data: &InstData) -> bool {
        let computes = match data.op {
            Op::Machine(opcode) => opcode.desc().is_pure() || opcode == Opcode::LDR_GOT,
            Op::Copy | Op::Move | Op::Const(_) | Op::Address | Op::FrameAddress(_) => true,
            _ => false,
        };
        computes && data.site.is_none() && self.has_stable_operands(data)
    }
}

/// Whether `operand` reads the zero register.
pub(crate) fn is_zero(operand: Operand) -> bool {
    operand == Operand::physical(ZR, operand.access()) && !operand.access().writes()
}
