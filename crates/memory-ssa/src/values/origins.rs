//! Which values are in SSA form, and what defines them.

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::aarch64::{Opcode, ZR};
use regsplit_machine_ir::editable::{BlockId, Body, InstData, InstId, Op};
use regsplit_machine_ir::{Access, Constraint, Operand, Value};

use super::for_each_read;
use crate::Flow;
use crate::tables::table;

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
pub(crate) struct Origins(SecondaryMap<Value, Origin>);

impl Origins {
    pub(crate) fn new(body: &Body, flow: &Flow) -> Self {
        let mut origins = Self(table(body.values().len()));
        // The block of each value's latest definition.
        let mut homes = table::<Value, PackedOption<BlockId>>(body.values().len());
        for block in flow.preorder() {
            for (&param, position) in body[block].params.iter().zip(0..) {
                origins.define(param, Origin::Param(block, position));
                homes[param] = block.into();
            }
            for (inst, data) in body.insts(block).map(|inst| (inst, &body[inst])) {
                for_each_read(data, |value| {
                    let home = homes[value].expand();
                    if !home.is_some_and(|home| home == block || flow.dominates(home, block)) {
                        origins.define(value, Origin::Variable);
                    }
                });
                for operand in &data.operands {
                    let Some(value) = operand.value() else { continue };
                    match operand.access() {
                        Access::Read | Access::LateRead => {}
                        Access::Def | Access::EarlyDef
                            if operand.lanes().is_none() && !data.is_terminator() =>
                        {
                            origins.define(value, Origin::Inst(inst));
                            homes[value] = block.into();
                        }
                        _ => origins.0[value] = Origin::Pinned,
                    }
                }
            }
        }
        origins
    }

    fn define(&mut self, value: Value, origin: Origin) {
        self.0[value] = match self.0[value] {
            Origin::Unknown => origin,
            Origin::Pinned => Origin::Pinned,
            _ => Origin::Variable,
        };
    }

    pub(super) fn set(&mut self, value: Value, origin: Origin) {
        self.0[value] = origin;
    }

    /// Notes the positions of the parameters of `block`, after some have been removed.
    pub(super) fn renumber_params(&mut self, block: BlockId, params: &[Value]) {
        for (&param, position) in params.iter().zip(0..) {
            if self.is_stable(param) {
                self.0[param] = Origin::Param(block, position);
            }
        }
    }

    pub(super) fn has_variables(&self) -> bool {
        self.0.values().any(|origin| matches!(origin, Origin::Variable))
    }

    pub(crate) fn of(&self, value: Value) -> Origin {
        self.0[value]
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
    pub(crate) fn has_stable_operands(&self, data: &InstData) -> bool {
        data.operands.iter().all(|&operand| match operand.value() {
            Some(value) => {
                self.is_stable(value) && !matches!(operand.constraint(), Constraint::Fixed(_))
            }
            None => is_zero(operand),
        })
    }

    /// Whether `data` computes stable values from stable values, and does nothing else.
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
