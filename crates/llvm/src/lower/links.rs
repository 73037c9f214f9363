//! The ties between a machine function and its flat function.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use regsplit_machine_ir::{Clobbers, Inst, Place, Value};

use crate::machine::{InstId, MachineFunction, Site, Virtual};

/// A run of calls that destroy the same registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Call(u32);
entity_impl!(Call, "call");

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
    pub(crate) flat: PackedOption<Inst>,
    /// If it has a register mask, what that flat instruction destroys.
    pub(crate) call: PackedOption<Call>,
}

/// An index here counts machine instructions in their new order, and an id as they were given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    /// The id at each index.
    pub(crate) ids: Vec<InstId>,
    /// The index of each id, in a function with debug instructions.
    pub(crate) indices: Vec<usize>,
    /// By index.
    pub(crate) steps: Vec<Step>,
    /// For each machine operand on a virtual register, the operand of the flat instruction that
    /// places it.
    pub(crate) positions: Vec<u16>,
    /// The index of the first machine instruction in each flat one; `None` for a fall-through.
    sources: PrimaryMap<Inst, Option<u32>>,
    /// The flat instructions that copy lanes out of a tuple, ascending. No step refers to them.
    pub(crate) extractions: Vec<Inst>,
    pub(crate) calls: PrimaryMap<Call, Clobbers>,
    /// The chance that each edge is taken.
    pub(crate) chances: Vec<f32>,
    pub(crate) virtuals: PrimaryMap<Value, Virtual>,
    /// By virtual register. Each is made at the first use outside debug instructions, so that those
    /// change no number.
    pub(super) values: Vec<PackedOption<Value>>,
}

impl Links {
    /// Starts on `machine`, whose instructions are as they were given.
    pub(super) fn reset(&mut self, machine: &MachineFunction) {
        self.ids.clear();
        self.ids.extend((0..machine.insts.len()).map(InstId::new));
        refill(&mut self.steps, machine.insts.len(), Step::default());
        refill(&mut self.positions, machine.operands.len(), 0);
        refill(&mut self.values, machine.classes.len(), None.into());
        self.sources.clear();
        self.sources.reserve(machine.insts.len() + machine.blocks.len());
        self.virtuals.clear();
        self.virtuals.reserve(machine.classes.len());
        self.extractions.clear();
        self.calls.clear();
    }

    pub(super) fn invert_ids(&mut self) {
        self.indices.resize(self.ids.len(), 0);
        for (index, id) in self.ids.iter().enumerate() {
            self.indices[id.index()] = index;
        }
    }

    /// Adds a flat instruction, in which the machine instruction at `source` is the first.
    pub(super) fn add_inst(&mut self, source: Option<usize>) {
        self.sources.push(source.map(|index| index as u32));
    }

    pub(super) fn add_call(&mut self, clobbers: Clobbers) -> Call {
        match self.calls.last() {
            Some((call, latest)) if *latest == clobbers => call,
            _ => self.calls.push(clobbers),
        }
    }

    /// The index of the first machine instruction in `inst`; `None` for a fall-through.
    pub(crate) fn source(&self, inst: Inst) -> Option<usize> {
        self.sources[inst].map(|index| index as usize)
    }

    /// The value of `register`, unless only debug instructions name it.
    pub(crate) fn value(&self, register: Virtual) -> Option<Value> {
        self.values[register.index()].expand()
    }

    pub(super) fn site(&self, place: Place) -> Site {
        match place {
            Place::Block(block) => Site::Block(block.index()),
            Place::Inst(inst) | Place::Operand(inst, _) => {
                let mut earlier = self.sources.values().take(inst.index() + 1).rev();
                let index = earlier.find_map(|&source| source);
                index.map_or(Site::Function, |index| Site::Inst(self.ids[index as usize].index()))
            }
            _ => Site::Function,
        }
    }
}

/// Makes `list` so many copies of `item`.
pub(super) fn refill<T: Clone>(list: &mut Vec<T>, count: usize, item: T) {
    list.clear();
    list.resize(count, item);
}
