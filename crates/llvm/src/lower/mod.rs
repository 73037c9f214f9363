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
mod frequencies;
mod links;
mod operands;
mod pairs;
mod passing;
mod remat;
mod sink;
mod survey;

pub use classes::Options;
use cranelift_entity::EntityRef;
pub(crate) use links::{Call, Links, Role, Step};
use regsplit_machine_ir::{Function, Inst, Place, Value};

use self::survey::Survey;
use crate::machine::{MachineFunction, Refusal, Site, Virtual};

/// Lowers one function after another. It keeps its buffers, so reusing it is faster.
#[derive(Default)]
pub struct Lowerer {
    links: Links,
    moved: Vec<usize>,
    buffers: flatten::Buffers,
}

impl Lowerer {
    /// Lowers `machine`, or says what in it is not supported.
    ///
    /// # Panics
    /// If an index in `machine` is out of range.
    pub fn lower(
        &mut self,
        mut machine: MachineFunction,
        options: &Options,
    ) -> Result<Lowering, Refusal> {
        let survey = Survey::new(&machine)?;
        let mut links = std::mem::take(&mut self.links);
        links.reset(&machine);
        if options.peepholes {
            sink::sink_to_copies(&mut machine, &mut links.ids, &mut self.moved);
            pairs::hoist_to_neighbours(&mut machine, &mut links.ids);
        }
        if survey.has_debug {
            links.invert_ids();
        }
        let function = self.buffers.flatten(&mut machine, survey, options, &mut links)?;
        let (has_debug, has_peepholes) = (survey.has_debug, options.peepholes);
        Ok(Lowering { machine, function, links, has_debug, has_peepholes })
    }

    /// Takes back the memory of `lowering`, and returns its machine function to be filled again.
    pub fn recycle(&mut self, lowering: Lowering) -> MachineFunction {
        self.buffers.builder.recycle(lowering.function);
        self.links = lowering.links;
        lowering.machine
    }
}

/// A machine function, with the flat [`Function`] that stands for it.
#[derive(Clone, Debug)]
pub struct Lowering {
    /// Its instructions are in their new order, which `links.ids` undoes.
    pub(crate) machine: MachineFunction,
    pub(crate) function: Function,
    pub(crate) links: Links,
    pub(crate) has_debug: bool,
    pub(crate) has_peepholes: bool,
}

impl Lowering {
    /// As [`Lowerer::lower`], for a single function.
    pub fn new(machine: MachineFunction, options: &Options) -> Result<Self, Refusal> {
        Lowerer::default().lower(machine, options)
    }

    /// The function to allocate. Its blocks are those of the machine function, in order.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The position of the machine instruction behind `inst`: the first, where several end a block,
    /// and none for a fall-through.
    pub fn source(&self, inst: Inst) -> Option<usize> {
        self.links.source(inst).map(|index| self.links.ids[index].index())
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
