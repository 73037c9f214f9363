//! One of LLVM's machine functions just before register allocation, with every name resolved.
//!
//! The reader of MIR and the plug-in each fill in a [`MachineFunction`]. All that follows is shared.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use regsplit_machine_ir::{RegSet, RematCost};

pub use crate::opcodes::Opcode;
use crate::registers::is_scalable;
pub use crate::registers::{Class, P_BYTES, PREDICATES, Part, Preserved, Span, Z_BYTES};

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Virtual(u32);
entity_impl!(Virtual, "%");

/// The register that an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// `wzr` or `xzr`.
    Zero,
    /// One that the allocator leaves alone: the flags, a reserved register, or `noreg`.
    Reserved,
    /// Any other physical register.
    Physical(Span),
    /// Part of a virtual register, or all of it.
    Virtual(Virtual, Part),
}

/// How an instruction accesses a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterFlags {
    /// The instruction writes it.
    pub def: bool,
    /// It is no part of the encoding.
    pub implicit: bool,
    /// Nothing reads what is written.
    pub dead: bool,
    /// The earlier contents do not matter.
    pub undef: bool,
    /// It is written before the inputs are read.
    pub early_clobber: bool,
}

impl RegisterFlags {
    /// Whether it is an input whose contents matter.
    pub(crate) fn reads(self) -> bool {
        !self.def && !self.undef
    }
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineOperand {
    /// A register.
    Register(Register, RegisterFlags),
    /// An integer.
    Immediate(i64),
    /// A symbol, a block, a stack object, a mask, metadata or the like.
    Other,
}

impl MachineOperand {
    /// The virtual register, if it names one.
    pub(crate) fn virtual_register(self) -> Option<(Virtual, RegisterFlags)> {
        match self {
            Self::Register(Register::Virtual(register, _), flags) => Some((register, flags)),
            _ => None,
        }
    }
}

/// What an instruction does to memory, as far as rematerialisation cares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    /// None of the following.
    #[default]
    Other,
    /// It loads what outlives the function, unchanged.
    ConstantLoad,
    /// It loads what does not change, but may be freed.
    InvariantLoad,
    /// It loads an immutable argument from the stack.
    ArgumentLoad,
    /// It stores among the arguments on the stack.
    ArgumentStore,
    /// It is volatile or atomic.
    Ordered,
}

/// The piece of a source variable that a debug instruction sets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugVariable {
    /// Tells the function's variables apart, and each inlined copy of one.
    pub id: u32,
    /// The bits of the variable.
    pub bits: Range<u32>,
}

impl DebugVariable {
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.id == other.id && self.bits.start < other.bits.end && other.bits.start < self.bits.end
    }
}

/// An instruction.
#[derive(Clone, Debug, Default)]
pub struct MachineInst {
    /// Its opcode.
    pub opcode: Opcode,
    /// Its part of the function's operands.
    pub operands: Range<usize>,
    /// Whether it only carries debug information.
    pub is_debug: bool,
    /// Whether it belongs to the run that ends its block. An invoke or an `asm goto` starts one.
    pub is_terminator: bool,
    /// Whether a register that it reads and writes may have to stay in one place.
    pub has_ties: bool,
    /// Its register mask, if it is a call.
    pub preserved: Option<Preserved>,
    /// The cost of rematerialising it, where LLVM vouches that this is possible anywhere.
    pub remat: Option<RematCost>,
    /// What it does to memory.
    pub memory: Memory,
    /// What it sets, if it is a `DBG_VALUE` or a `DBG_VALUE_LIST`.
    pub variable: Option<DebugVariable>,
}

/// An edge to another block.
#[derive(Clone, Copy, Debug)]
pub struct Successor {
    /// The position in [`MachineFunction::blocks`].
    pub block: usize,
    /// The chance that it is taken, in units of 2^-31, where that is known.
    pub probability: Option<u32>,
}

/// A basic block. Control leaves it only at its terminators.
#[derive(Clone, Debug, Default)]
pub struct MachineBlock {
    /// Its part of [`MachineFunction::insts`].
    pub insts: Range<usize>,
    /// Its successors.
    pub successors: Vec<Successor>,
    /// The [physical](Register::Physical) registers that are live on entry. The unwinder writes
    /// those of a landing pad.
    pub live_ins: Vec<Span>,
    /// If it is a landing pad, the registers that the unwinder restores.
    pub landing_pad: Option<Preserved>,
    /// Whether the client can put a block on each of its edges, which have different targets.
    pub can_split_edges: bool,
}

impl MachineBlock {
    /// The chance of going to each successor.
    pub(crate) fn chances(&self) -> impl Iterator<Item = f32> + Clone {
        let weights = self.successors.iter().map(|it| it.probability.unwrap_or(1).max(1) as f32);
        let total: f32 = weights.clone().sum();
        weights.map(move |weight| weight / total)
    }
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct MachineFunction {
    /// The blocks in layout order; at least one.
    pub blocks: Vec<MachineBlock>,
    /// The instructions of all blocks, in order.
    pub insts: Vec<MachineInst>,
    /// The operands of all instructions.
    pub operands: Vec<MachineOperand>,
    /// The class of each virtual register.
    pub classes: PrimaryMap<Virtual, Class>,
    /// The registers that the allocator must not hand out.
    pub reserved: RegSet,
    /// The registers that the epilogue restores, if the function writes them.
    pub callee_saved: RegSet,
    /// Whether it calls something like `setjmp`.
    pub returns_twice: bool,
}

impl MachineFunction {
    /// The operands of `inst`, results first.
    #[inline]
    pub(crate) fn operands(&self, inst: &MachineInst) -> &[MachineOperand] {
        &self.operands[inst.operands.clone()]
    }

    /// Whether `inst` only computes registers that are allocated, from others and constants.
    pub(crate) fn is_pure(&self, inst: &MachineInst) -> bool {
        let is_reserved = |it: &_| matches!(it, MachineOperand::Register(Register::Reserved, _));
        inst.opcode.is_pure && !self.operands(inst).iter().any(is_reserved)
    }

    /// Whether any operand is a Z or a P register.
    pub(crate) fn uses_sve(&self) -> bool {
        let insts = self.insts.iter().filter(|inst| !inst.is_debug);
        insts.flat_map(|inst| self.operands(inst)).any(|operand| match *operand {
            MachineOperand::Register(Register::Physical(span), _) => is_scalable(span.bytes),
            MachineOperand::Register(Register::Virtual(register, _), _) => {
                is_scalable(self.classes[register].bytes)
            }
            _ => false,
        })
    }
}

/// A place in a [`MachineFunction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// All of it.
    Function,
    /// The block at this position.
    Block(usize),
    /// The instruction at this position.
    Inst(usize),
}

/// Why a function cannot be allocated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// Where the obstacle is.
    pub site: Site,
    /// What it is, as a phrase.
    pub cause: String,
}

impl Refusal {
    /// A refusal of what stands at `site`.
    pub fn new(site: Site, cause: impl Into<String>) -> Self {
        Self { site, cause: cause.into() }
    }
}
