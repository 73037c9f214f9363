//! Turns a [`MachineFunction`] into a flat function, and remembers the way back.
//!
//! | In LLVM | Flat |
//! |---|---|
//! | A block's terminators | One instruction, which is empty for a fall-through |
//! | An invoke | A terminator with clobbers, which also defines what the landing pad receives |
//! | A register of a debug instruction | A request for its locations throughout, labelled with the value's number |
//! | An instruction that touches only reserved registers and flags | Nothing |
//! | A register that is tied, or a tuple that is partly written | One operand that modifies it |
//! | A copy of an argument or of a returned value | A fixed operand of the entry, the call or the return |
//! | A narrow class | A value of the widest class, and a constraint on each operand outside copies |
//! | A 32-bit integer | A 64-bit value, so that truncations and most widenings are exact copies |

mod classes;
mod copies;
mod flatten;
mod links;
mod operands;
mod pairs;
mod passing;
mod remat;
mod sink;

pub use classes::Options;
pub(crate) use links::{Links, Role};
use regsplit_machine_ir::{Function, FunctionBuilder, Inst, Place, Value};

use crate::machine::{MachineFunction, MachineInst, Refusal, Site, Virtual};

/// A machine function, with the flat [`Function`] that stands for it.
#[derive(Clone, Debug)]
pub struct Lowering {
    /// Its instructions are in their new order, which `links.ids` undoes.
    pub(crate) machine: MachineFunction,
    pub(crate) function: Function,
    pub(crate) links: Links,
    pub(crate) has_peepholes: bool,
}

impl Lowering {
    /// Lowers `machine`, or says what in it is not supported.
    ///
    /// # Panics
    /// If an index in `machine` is out of range.
    pub fn new(machine: MachineFunction, options: &Options) -> Result<Self, Refusal> {
        Self::with_builder(machine, options, &mut FunctionBuilder::new())
    }

    /// As [`Lowering::new`], in the memory that [`Lowering::recycle`] has given to `builder`.
    pub fn with_builder(
        mut machine: MachineFunction,
        options: &Options,
        builder: &mut FunctionBuilder,
    ) -> Result<Self, Refusal> {
        for (id, inst) in machine.insts.iter().enumerate() {
            if let Some(cause) = inst.opcode.refusal() {
                return Err(Refusal::new(Site::Inst(id), cause));
            }
        }
        let mut ids = Vec::from_iter(0..machine.insts.len());
        if options.peepholes {
            sink::sink_to_copies(&mut machine, &mut ids);
            pairs::hoist_to_neighbours(&mut machine, &mut ids);
        }
        builder.clear();
        let (function, links) = flatten::flatten(&mut machine, ids, options, builder)?;
        Ok(Self { machine, function, links, has_peepholes: options.peepholes })
    }

    /// Gives the memory of the flat function to `builder`, for the next one.
    pub fn recycle(self, builder: &mut FunctionBuilder) {
        builder.recycle(self.function);
    }

    /// The function to allocate. Its blocks are those of the machine function, in order.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The position of the machine instruction behind `inst`: the first, where several end a block,
    /// and none for a fall-through.
    pub fn source(&self, inst: Inst) -> Option<usize> {
        self.links.sources[inst].map(|index| self.links.ids[index])
    }

    /// The instruction that was given at the position `id`.
    pub(crate) fn given_inst(&self, id: usize) -> &MachineInst {
        &self.machine.insts[self.links.indices[id]]
    }

    /// The virtual register behind `value`.
    pub fn virtual_register(&self, value: Value) -> Virtual {
        self.links.virtuals[value]
    }

    /// What `place`, of which the allocator or the checker speaks, came from.
    pub fn site(&self, place: Place) -> Site {
        self.links.site(place)
    }
}
