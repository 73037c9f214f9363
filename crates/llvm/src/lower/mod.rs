//! Turns a parsed function into a flat one, and remembers the way back.
//!
//! | MIR | Flat |
//! |---|---|
//! | A block's terminators | One instruction, which is empty for a fall-through |
//! | A debug instruction | A request for each register's whereabouts |
//! | An instruction that touches only reserved registers and flags | Nothing |
//! | A register that is tied, or a tuple that is partly written | One operand that modifies it |
//! | A copy of an argument or of a returned value | A fixed operand of the entry, the call or the return |
//! | A narrow class | A value of the widest class, and a constraint on each operand outside copies |
//! | A 32-bit integer | A 64-bit value, so that truncations and most widenings are exact copies |

mod copies;
mod debug;
mod flatten;
mod operands;
mod passing;
mod recipes;
mod resolve;
mod round_trip;
mod sink;

use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_machine_ir::{Function, Inst, Place, RegSet, Value};

use crate::aarch64::registers::{Part, Span};
use crate::aarch64::reserved::{Frame, reserved_registers};
use crate::error::{Error, Fault, Parsed, quoted};
use crate::mir::{MachineFunction, Virtual};

/// Choices that shape the flat function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Leaves at most this many allocatable registers in each bank.
    pub regs: Option<usize>,
}

/// Where in the MIR a flat instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// The line, from 1.
    pub line: usize,
    /// The instruction; the first, where several end a block, and empty for a fall-through.
    pub text: &'a str,
}

/// What an operand of the MIR means to the allocator.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mention {
    /// Nothing: it is a reserved register, a flag, or no register.
    Ignored,
    Physical(Span),
    Virtual {
        register: Virtual,
        part: Part,
        /// The operand of the flat instruction that places it.
        position: u16,
    },
}

/// How an instruction of the MIR is written back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// As it is, with its registers filled in.
    Plain,
    Debug,
    /// A copy from the zero register to an integer register.
    Zero,
    /// A copy within a bank, which is dropped if it comes out as an identity.
    Copy,
    /// A 32-bit copy whose zeroing of the upper half may matter.
    ZeroExtension,
    /// A copy that became a fixed operand of the entry, a call or a return. It is left out.
    Passing,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) role: Role,
    /// The flat instruction that it is part of.
    pub(crate) flat: Option<Inst>,
}

/// A function of MIR, with the flat [`Function`] that stands for it.
#[derive(Clone, Debug)]
pub struct Lowered<'a> {
    pub(crate) machine: MachineFunction<'a>,
    pub(crate) function: Function,
    pub(crate) frame: Frame,
    pub(crate) reserved: RegSet,
    pub(crate) links: Links,
}

/// The ties between the MIR and the flat function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    /// One for each operand of the MIR.
    pub(crate) mentions: Vec<Mention>,
    /// One for each instruction of the MIR.
    pub(crate) steps: Vec<Step>,
    /// The first instruction of the MIR in each flat one; `None` for a fall-through.
    pub(crate) sources: PrimaryMap<Inst, Option<usize>>,
    pub(crate) virtuals: PrimaryMap<Value, Virtual>,
}

impl<'a> Lowered<'a> {
    /// Lowers `machine`, or says what in it is malformed or not supported.
    pub fn new(machine: MachineFunction<'a>, options: &Options) -> Result<Self, Error> {
        let (file, name) = (machine.source.file, machine.name());
        Self::lower(machine, options).map_err(|fault| in_function(fault.locate(file), name))
    }

    fn lower(mut machine: MachineFunction<'a>, options: &Options) -> Parsed<'a, Self> {
        let frame = Frame::read(&machine)?;
        let reserved = reserved_registers(&machine, &frame);
        let mut resolved = resolve::resolve(&machine, &frame, reserved)?;
        sink::sink_to_copies(&mut machine, &mut resolved.mentions);
        let (function, links) = flatten::flatten(&machine, resolved, reserved, options)?;
        Ok(Self { machine, function, frame, reserved, links })
    }

    /// The function to allocate. Its blocks are those of the MIR, in order.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The function's name.
    pub fn name(&self) -> &'a str {
        self.machine.name()
    }

    /// The number by which the MIR knows a block of [`Lowered::function`].
    pub fn block_number(&self, block: regsplit_machine_ir::Block) -> u32 {
        self.machine.blocks[block.index()].number
    }

    /// The source of an instruction of [`Lowered::function`].
    pub fn origin(&self, inst: Inst) -> Origin<'a> {
        match self.links.sources[inst].map(|index| &self.machine.insts[index]) {
            Some(source) => Origin { line: source.line, text: source.text },
            None => {
                let block = &self.machine.blocks[self.function.block_of(inst).index()];
                let last = self.machine.insts[block.insts.clone()].last();
                Origin { line: last.map_or(block.line, |last| last.line), text: "" }
            }
        }
    }

    /// What the MIR calls a value of [`Lowered::function`], such as `%12`.
    pub fn value_name(&self, value: Value) -> &'a str {
        self.machine.virtuals[self.links.virtuals[value]].name
    }

    /// An error at the text that `place` came from, for what the allocator or the checker reports.
    pub fn error_at(&self, place: Place, cause: impl Into<String>) -> Error {
        let at = self.links.text_of(&self.machine, place);
        in_function(Fault::new(at, cause).locate(self.machine.source.file), self.machine.name())
    }
}

fn in_function(error: Error, name: &str) -> Error {
    Error { cause: format!("in {}: {}", quoted(name), error.cause), ..error }
}

impl Links {
    fn text_of<'a>(&self, machine: &MachineFunction<'a>, place: Place) -> &'a str {
        let text = match place {
            Place::Block(block) => machine.blocks.get(block.index()).map(|block| block.label),
            Place::Inst(inst) | Place::Operand(inst, _) => {
                let mut earlier = self.sources.values().take(inst.index() + 1).rev();
                earlier.find_map(|&source| Some(machine.insts[source?].text))
            }
            _ => None,
        };
        text.unwrap_or(machine.source.name_scalar)
    }
}
