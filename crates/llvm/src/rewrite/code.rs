//! An allocated function: its instructions in order, with their physical registers.
//!
//! The records have C's layout, so that the plug-in's C++ reads them as they are.

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use regsplit_machine_ir::{Block, SpillSlot};

use super::live::{Regs, span_bits};
use crate::IndexRange;
use crate::lower::{Call, Role};
use crate::machine::InstId;
use crate::registers::Span;

/// What a line is. An instruction of the machine function that no line names is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Kind {
    /// That instruction.
    Input(InstId),
    /// A duplicate of it.
    Remat(InstId),
    /// That copy as a `KILL`: it moves nothing, but makes more of its register live.
    Kill(InstId),
    /// That debug instruction.
    Debug(InstId),
    /// A duplicate of it, where its register has moved.
    DebugAgain(InstId),
    /// A `COPY` to the first operand from the second.
    Move,
    /// A `COPY` of `xzr` to the operand.
    Zero,
    /// An `ORRWrs` of `wzr` and the second operand to the first. Later passes take it for no copy,
    /// so they keep its zeroing of the upper half.
    ZeroExtend,
    /// An `IMPLICIT_DEF` of the operand.
    ImplicitDef,
    /// A store of the operand.
    Spill(SpillSlot),
    /// A load of the operand.
    Reload(SpillSlot),
}

/// An instruction of the finished code.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Line {
    /// What it is.
    pub kind: Kind,
    /// Its part of [`Code::debug_operands`] for a debug instruction, and else of [`Code::operands`].
    pub(super) operands: IndexRange,
    /// For a new instruction or a rematerialised one, the one whose source location it takes.
    pub located_at: PackedOption<InstId>,
    /// What it destroys, if it is a call.
    pub(super) call: PackedOption<Call>,
    pub(super) role: Role,
    /// Whether it may run later, or not at all where nothing reads its results.
    pub(super) is_pure: bool,
    /// Whether no line may move past it.
    pub(super) is_fence: bool,
}

impl Line {
    pub(super) fn new(kind: Kind, operands: IndexRange) -> Self {
        Self {
            kind,
            operands,
            located_at: None.into(),
            call: None.into(),
            role: Role::Plain,
            is_pure: false,
            is_fence: false,
        }
    }

    pub(super) fn is_debug(&self) -> bool {
        matches!(self.kind, Kind::Debug(_) | Kind::DebugAgain(_))
    }
}

/// The registers of one operand. Reserved registers and the flags have none, and stay as they are.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Assignment {
    /// The operand's position in its instruction, or [`Assignment::ADDED`].
    pub position: u16,
    /// Its registers.
    pub span: Span,
    /// Whether it writes them.
    pub writes: bool,
    /// Whether it reads them. An operand that does neither is `undef`.
    pub reads: bool,
    /// Whether later passes may choose other registers.
    pub is_renamable: bool,
    /// How many bytes of the registers are read later: of the new contents for a write, and of the
    /// old ones for a read. With none, the operand is `dead` or `killed`.
    pub live_bytes: u16,
}

impl Assignment {
    /// The position of an `implicit-def` that the instruction gains. It tells of a register that is
    /// defined beyond the width that an operand names, as a write to `w0` defines `x0`.
    pub const ADDED: u16 = u16::MAX;

    /// An operand of a new instruction.
    pub(super) fn new(position: u16, span: Span, writes: bool) -> Self {
        Self { position, span, writes, reads: !writes, is_renamable: true, live_bytes: 0 }
    }
}

/// Where a debugger finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum DebugLocation {
    /// It is gone.
    Nowhere,
    /// In these registers.
    Register(Span),
    /// At the start of this spill slot.
    Slot(SpillSlot),
}

/// A register operand of a debug instruction that must change.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DebugOperand {
    /// Its position in its instruction.
    pub position: u16,
    /// What it becomes.
    pub location: DebugLocation,
}

impl DebugOperand {
    pub(super) fn regs(&self) -> Regs {
        if let DebugLocation::Register(span) = self.location { span_bits(span) } else { 0 }
    }
}

/// A block of the finished code.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct CodeBlock {
    /// Its part of [`Code::lines`].
    pub lines: IndexRange,
    /// Its part of [`Code::live_ins`].
    pub live_ins: IndexRange,
    /// If it is new, the source of the edge that it goes on.
    pub source: PackedOption<Block>,
    /// The target of that edge.
    pub target: PackedOption<Block>,
}

/// The finished code of a machine function.
#[derive(Clone, Debug, Default)]
pub struct Code {
    /// One for each block of the machine function, and then the new ones.
    pub blocks: Vec<CodeBlock>,
    /// The instructions of all blocks.
    pub lines: Vec<Line>,
    /// The operands of all but the debug instructions.
    pub operands: Vec<Assignment>,
    /// The operands of the debug instructions.
    pub debug_operands: Vec<DebugOperand>,
    /// The registers that are live into all blocks, apart from reserved ones and the flags.
    pub live_ins: Vec<Span>,
    /// The width of each spill slot, in the order that they should have in the frame.
    pub slots: PrimaryMap<SpillSlot, u16>,
}

impl Code {
    /// The operands of `line`; none for a debug instruction.
    pub fn operands_of(&self, line: &Line) -> &[Assignment] {
        if line.is_debug() { &[] } else { &self.operands[line.operands] }
    }

    /// The operands of `line` that change, if it is a debug instruction.
    pub fn debug_operands_of(&self, line: &Line) -> &[DebugOperand] {
        if line.is_debug() { &self.debug_operands[line.operands] } else { &[] }
    }

    /// The registers of the operands that are [added](Assignment::ADDED) to `line`.
    pub fn implicit_defs_of(&self, line: &Line) -> impl Iterator<Item = Span> {
        let operands = self.operands_of(line).iter();
        operands.filter(|operand| operand.position == Assignment::ADDED).map(|operand| operand.span)
    }

    pub(super) fn clear(&mut self) {
        self.blocks.clear();
        self.lines.clear();
        self.operands.clear();
        self.debug_operands.clear();
        self.live_ins.clear();
        self.slots.clear();
    }
}
