//! An instruction before translation.

use regsplit_machine_ir::Bank;
use regsplit_machine_ir::aarch64::{MachineInst, View};

use super::op::Condition;
use super::width::Width;
use crate::cpu::{Gpr, Vreg};

/// An instruction's fields, as the closures want them.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    pub(super) inst: MachineInst,
    pub(super) pc: u64,
}

impl Fields {
    pub(super) fn mnemonic(&self) -> &'static str {
        self.inst.desc().mnemonic()
    }

    pub(super) fn reg_count(&self) -> usize {
        self.inst.regs().len()
    }

    pub(super) fn view(&self, index: usize) -> View {
        self.inst.desc().regs()[index].view()
    }

    /// The size of the elements of register `index`.
    pub(super) fn width(&self, index: usize) -> Width {
        Width::of_bytes(self.view(index).element_bytes)
    }

    pub(super) fn is_general(&self, index: usize) -> bool {
        self.view(index).bank() == Bank::INT
    }

    pub(super) fn source(&self, index: usize) -> Gpr {
        Gpr::source(self.inst.regs()[index])
    }

    pub(super) fn result(&self, index: usize) -> Gpr {
        Gpr::result(self.inst.regs()[index])
    }

    /// Vector register `index`, or the last one if there are fewer.
    pub(super) fn vector(&self, index: usize) -> Vreg {
        Vreg::new(self.inst.regs()[index.min(self.reg_count() - 1)])
    }

    /// Immediate `index`, or zero if there is none.
    pub(super) fn imm(&self, index: usize) -> u64 {
        self.inst.imms().get(index).map_or(0, |&imm| imm as u64)
    }

    /// The condition, which is always the last immediate.
    pub(super) fn condition(&self) -> Option<Condition> {
        Condition::new(*self.inst.imms().last()?)
    }

    /// The address that a relative target means.
    pub(super) fn target(&self) -> u64 {
        self.pc.wrapping_add_signed(self.inst.target())
    }
}
