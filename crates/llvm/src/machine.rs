//! One of LLVM's machine functions just before register allocation, with every name resolved.
//!
//! The reader of MIR and the plug-in each fill in a [`MachineFunction`]. All that follows is shared.
//! Its records have C's layout, so that the plug-in's C++ writes them as they are.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use regsplit_machine_ir::{RegSet, RematCost};

use crate::IndexRange;
use crate::opcodes::Family;
pub use crate::opcodes::Opcode;
use crate::registers::is_scalable;
pub use crate::registers::{Class, P_BYTES, PREDICATES, Part, Preserved, Span, Z_BYTES};

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Virtual(u32);
entity_impl!(Virtual, "%");

/// The position of an instruction in [`MachineFunction::insts`] as it was given. Lowering moves some.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct InstId(u32);
entity_impl!(InstId, "id");

/// One of [`MachineFunction::masks`].
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Mask(u32);
entity_impl!(Mask, "mask");

/// One of [`MachineFunction::pieces`].
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Piece(u32);
entity_impl!(Piece, "piece");

/// A register that takes part in allocation: not the flags, `xzr`, `noreg` or a reserved one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// A physical register.
    Physical(Span),
    /// Part of a virtual register, or all of it.
    Virtual(Virtual, Part),
}

/// How an instruction accesses a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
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
        !self.def & !self.undef
    }
}

/// An operand that names a [`Register`]. Its [`MachineInst`] sums up the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct MachineOperand {
    /// None for a physical register.
    pub(crate) virtual_register: PackedOption<Virtual>,
    /// A physical register counts as part of the register file, in which its lane is its index.
    pub(crate) part: Part,
    pub(crate) position: u16,
    pub(crate) flags: RegisterFlags,
}

impl MachineOperand {
    /// The operand at `position` among all of its instruction's.
    pub fn new(position: u16, register: Register, flags: RegisterFlags) -> Self {
        let (virtual_register, part) = match register {
            Register::Physical(Span { first, count, bytes }) => {
                (None, Part { lane: first.index() as u8, count, bytes })
            }
            Register::Virtual(register, part) => (Some(register), part),
        };
        Self { virtual_register: virtual_register.into(), part, position, flags }
    }

    pub(crate) fn register(&self) -> Register {
        match self.virtual_register.expand() {
            Some(register) => Register::Virtual(register, self.part),
            None => Register::Physical(self.part.at_index(0)),
        }
    }

    pub(crate) fn names(&self, register: Virtual) -> bool {
        self.virtual_register == register.into()
    }
}

/// What an instruction does to memory, as far as rematerialisation cares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DebugVariable {
    /// Tells the function's variables apart, and each inlined copy of one.
    pub id: u32,
    /// The bits of the variable.
    pub bits: IndexRange,
}

impl DebugVariable {
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (bits, others) = (self.bits, other.bits);
        self.id == other.id && bits.start() < others.end() && others.start() < bits.end()
    }
}

/// An instruction.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MachineInst {
    /// Its last integer operand, if it [has one](Self::has_immediate).
    pub immediate: i64,
    /// Its part of [`MachineFunction::operands`](field@MachineFunction::operands).
    pub operands: IndexRange,
    /// The number of its operands of all kinds.
    pub operand_count: u32,
    /// Its register mask, if it is a call.
    pub mask: PackedOption<Mask>,
    /// What it sets, if it is a `DBG_VALUE` or a `DBG_VALUE_LIST`.
    pub piece: PackedOption<Piece>,
    /// Its opcode.
    pub opcode: Opcode,
    /// What it does to memory.
    pub memory: Memory,
    /// Whether it only carries debug information.
    pub is_debug: bool,
    /// Whether it belongs to the run that ends its block. An invoke or an `asm goto` starts one.
    pub is_terminator: bool,
    /// Whether a register that it reads and writes may have to stay in one place.
    pub has_ties: bool,
    /// Whether LLVM vouches that it can be rematerialised anywhere.
    pub is_rematerializable: bool,
    /// Whether that is as cheap as a move.
    pub is_cheap: bool,
    /// Whether any operand is an integer.
    pub has_immediate: bool,
    /// Whether it reads a register that the allocator leaves alone: the flags, a reserved one, or
    /// `noreg`.
    pub reads_reserved: bool,
    /// Whether it writes such a register.
    pub writes_reserved: bool,
    /// Whether the operand at position 1 reads `wzr` or `xzr`.
    pub starts_from_zero: bool,
    /// Whether any operand writes one of those.
    pub writes_zero: bool,
}

impl MachineInst {
    pub(crate) fn immediate(&self) -> Option<i64> {
        self.has_immediate.then_some(self.immediate)
    }

    /// What rematerialising it costs, where LLVM vouches for that.
    pub(crate) fn remat(&self) -> Option<RematCost> {
        let cost = if self.is_cheap { RematCost::Move } else { RematCost::Load };
        self.is_rematerializable.then_some(cost)
    }

    /// Whether it only computes registers that are allocated, from others and constants.
    pub(crate) fn is_pure(&self) -> bool {
        self.opcode.is_pure & !self.reads_reserved & !self.writes_reserved
    }

    /// Whether it is a `COPY` from the zero register.
    pub(crate) fn copies_zero(&self) -> bool {
        self.opcode.family == Family::Copy && self.starts_from_zero
    }
}

/// An edge to another block.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Successor {
    /// The position in [`MachineFunction::blocks`].
    pub block: u32,
    /// The chance that it is taken, relative to the block's other edges. It counts as at least 1.
    pub weight: u32,
}

/// A basic block. Control leaves it only at its terminators.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MachineBlock {
    /// Its part of [`MachineFunction::insts`].
    pub insts: IndexRange,
    /// Its part of [`MachineFunction::successors`].
    pub successors: IndexRange,
    /// Its part of [`MachineFunction::live_ins`].
    pub live_ins: IndexRange,
    /// If it is a landing pad, the registers that the unwinder restores.
    pub landing_pad: PackedOption<Mask>,
    /// Whether the client can put a block on each of its edges, which have different targets.
    pub can_split_edges: bool,
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct MachineFunction {
    /// The blocks in layout order; at least one.
    pub blocks: Vec<MachineBlock>,
    /// The edges of all blocks, in order.
    pub successors: Vec<Successor>,
    /// The [physical](Register::Physical) registers that are live into all blocks. The unwinder
    /// writes those of a landing pad.
    pub live_ins: Vec<Span>,
    /// The instructions of all blocks, in order.
    pub insts: Vec<MachineInst>,
    /// The operands of all instructions, each one's by position.
    pub operands: Vec<MachineOperand>,
    /// The class of each virtual register.
    pub classes: PrimaryMap<Virtual, Class>,
    /// The register masks of calls and of landing pads.
    pub masks: PrimaryMap<Mask, Preserved>,
    /// What the debug instructions set.
    pub pieces: PrimaryMap<Piece, DebugVariable>,
    /// The registers that the allocator must not hand out.
    pub reserved: RegSet,
    /// The registers that the epilogue restores, if the function writes them.
    pub callee_saved: RegSet,
    /// Whether it calls something like `setjmp`.
    pub returns_twice: bool,
}

impl MachineFunction {
    pub(crate) fn operands(&self, inst: &MachineInst) -> &[MachineOperand] {
        &self.operands[inst.operands]
    }

    /// The destination and the source, if `inst` is a `COPY` with no other operands.
    pub(crate) fn copy_sides(&self, inst: &MachineInst) -> Option<&[MachineOperand; 2]> {
        if inst.opcode.family != Family::Copy || inst.operand_count != 2 {
            return None;
        }
        self.operands(inst).as_array()
    }

    /// What `inst` sets, if it is a `DBG_VALUE` or a `DBG_VALUE_LIST`.
    pub(crate) fn variable(&self, inst: &MachineInst) -> Option<&DebugVariable> {
        inst.piece.map(|piece| &self.pieces[piece])
    }

    /// Whether any operand is a Z or a P register.
    pub(crate) fn uses_sve(&self) -> bool {
        let bytes = |operand: &MachineOperand| match operand.register() {
            Register::Physical(span) => span.bytes,
            Register::Virtual(register, _) => self.classes[register].bytes,
        };
        let operands = self.insts.iter().filter(|it| !it.is_debug).flat_map(|it| self.operands(it));
        // A union of widths is quick to take, and rules most functions out.
        let parts = self.operands.iter().fold(0, |all, operand| all | operand.part.bytes);
        is_scalable(self.classes.values().fold(parts, |all, class| all | class.bytes))
            && operands.map(bytes).any(is_scalable)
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
