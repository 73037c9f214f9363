//! The ties between a machine function and its flat function.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use regsplit_machine_ir::{Inst, Place, Value};

use crate::machine::{Site, Virtual};

/// How a machine instruction is written back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// As it is, with its registers filled in.
    #[default]
    Plain,
    /// A copy from the zero register to an integer register.
    Zero,
    /// A copy within a bank, which is dropped if it comes out as an identity.
    Copy,
    /// A 32-bit copy whose zeroing of the upper half may matter.
    ZeroExtension,
    /// A copy that became a fixed operand of the entry, a call or a return. It is left out.
    Passing,
}

/// What became of a machine instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Step {
    pub(crate) role: Role,
    /// The flat instruction that it is part of.
    pub(crate) flat: Option<Inst>,
}

/// An index here counts machine instructions in their new order, and an id as they were given.
#[derive(Clone, Debug)]
pub(crate) struct Links {
    /// The id at each index.
    pub(crate) ids: Vec<usize>,
    /// The index of each id.
    pub(crate) indices: Vec<usize>,
    /// By index.
    pub(crate) steps: Vec<Step>,
    /// For each machine operand on a virtual register, the operand of the flat instruction that
    /// places it.
    pub(crate) positions: Vec<u16>,
    /// The index of the first machine instruction in each flat one; `None` for a fall-through.
    pub(crate) sources: PrimaryMap<Inst, Option<usize>>,
    pub(crate) virtuals: PrimaryMap<Value, Virtual>,
    /// Made at the first use outside debug instructions, so that those change no number.
    pub(crate) values: SecondaryMap<Virtual, Option<Value>>,
}

impl Links {
    pub(super) fn site(&self, place: Place) -> Site {
        match place {
            Place::Block(block) => Site::Block(block.index()),
            Place::Inst(inst) | Place::Operand(inst, _) => {
                let mut earlier = self.sources.values().take(inst.index() + 1).rev();
                let index = earlier.find_map(|&source| source);
                index.map_or(Site::Function, |index| Site::Inst(self.ids[index]))
            }
            _ => Site::Function,
        }
    }
}
