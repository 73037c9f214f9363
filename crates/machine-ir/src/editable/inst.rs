//! An instruction of a body.

use alloc::{borrow::Cow, boxed::Box, vec, vec::Vec};

use smallvec::SmallVec;

use super::{BlockId, InstId, Label, Raw, SiteMarks, StackObject, Symbol, Trigger, Values};
use crate::aarch64::{CALL_SCRATCH, Control, Opcode, call_clobbers};
use crate::{Clobbers, Exclusive, InstKind, MemoryEffect, Operand, RematCost, Value};

/// What an instruction does: an AArch64 instruction, a pseudo-instruction that the emitter expands,
/// or something that only the client knows. Of the pseudo-instructions, only a call, a poll or a
/// raw one changes the flags.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Op {
    /// A row of the instruction table, made by [`InstData::machine`]. Calls, returns and plain
    /// jumps are pseudo-instructions instead.
    ///
    /// Operand `n` fills register field `n`. A field that the instruction modifies is either an
    /// [`Access::Modify`](crate::Access::Modify), or a definition tied to a read that follows the
    /// fields. A conditional branch has two edges: the one taken, and then the other.
    Machine(Opcode),
    /// Defines the arguments that arrive in registers, each fixed in its own. It comes first in
    /// the entry block, to which no edge may then lead.
    Args,
    /// Operand 0 becomes a copy of operand 1, as [`InstKind::Copy`] describes.
    Copy,
    /// One register of operand 0 gets the low bytes of one register of operand 1, of the same bank
    /// and no smaller: a narrowing, or a move to or from a lane. It is no code if they are the
    /// same.
    Move,
    /// Defines operand 0, an integer or a float of at most 8 bytes, as these bits.
    Const(u64),
    /// Defines operand 0 as the address of [`InstData::symbol`].
    Address,
    /// Defines operand 0 as an address in the frame.
    FrameAddress(FramePlace),
    /// Defines operand 0 from the frame, extended with zeros.
    FrameLoad {
        /// The address.
        place: FramePlace,
        /// How much to load: a power of two.
        bytes: u8,
    },
    /// Stores the low bytes of operand 0 in the frame.
    FrameStore {
        /// The address.
        place: FramePlace,
        /// How much to store: a power of two.
        bytes: u8,
    },
    /// Calls [`InstData::symbol`], or else the address in the first read. The operands are the
    /// results, that address, and the arguments; results and arguments are in fixed registers.
    Call,
    /// Leaves the function by a call. The operands are as for [`Op::Call`], without results; an
    /// address is fixed in [`Op::TAIL_CALL_REG`].
    TailCall,
    /// Leaves the function. The operands are its results, in fixed registers.
    Return,
    /// Takes its one edge.
    Jump,
    /// A jump table: takes the edge whose position operand 2 gives, an unsigned integer that must
    /// be in range. Operands 0 and 1 are 64-bit temporaries.
    Switch,
    /// A side exit through [`SiteMarks::exit`], after which the function returns. It ends its block
    /// only if it is always taken.
    Guard(Trigger),
    /// A side exit after which the function goes on. It is a safepoint.
    Poll(Trigger),
    /// Takes its second edge, or once the runtime has patched it, its first.
    PatchableBranch,
    /// All of a function that side exits lead to: it saves every register, calls
    /// [`InstData::symbol`] with the [address of them](crate::sites::exit_frame), and restores them.
    ExitStub,
    /// Defines operand 0 as the address of this block, which an [`Opcode::BR`] has among its edges.
    BlockAddress(BlockId),
    /// An instruction that is given by its bits.
    Raw(Box<Raw>),
    /// An instruction that can be allocated, but not emitted or run. It may end a block.
    Opaque(Box<Opaque>),
}

impl Op {
    /// The register for the target of an indirect tail call, which carries no argument.
    pub const TAIL_CALL_REG: crate::PReg = crate::aarch64::x(16);
}

/// What is known about an opaque instruction, apart from its operands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Opaque {
    /// Its name in text.
    pub name: Cow<'static, str>,
    /// What the allocator may assume.
    pub kind: InstKind,
    /// What it destroys. Only a plain instruction destroys anything.
    pub clobbers: Option<Clobbers>,
    /// What it does to memory. Without this it may write all that a pointer can reach, as far as
    /// loads that are not opaque are concerned.
    pub memory: Option<MemoryEffect>,
    /// Whether a collector may run during it.
    pub is_safepoint: bool,
    /// Whether it is an exclusive load or store.
    pub exclusive: Option<Exclusive>,
}

impl Opaque {
    /// A plain instruction with no clobbers.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self {
            name: name.into(),
            kind: InstKind::Plain,
            clobbers: None,
            memory: None,
            is_safepoint: false,
            exclusive: None,
        }
    }
}

impl From<Opaque> for Op {
    fn from(opaque: Opaque) -> Self {
        Self::Opaque(opaque.into())
    }
}

/// A part of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FrameArea {
    /// One of [`Body::stack_objects`](super::Body::stack_objects).
    Object(StackObject),
    /// The function's own stack arguments, from the stack pointer on entry upwards.
    Incoming,
    /// The stack arguments of the next call, from the stack pointer upwards.
    Outgoing,
}

/// An address in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FramePlace {
    /// The part of the frame.
    pub area: FrameArea,
    /// Bytes from its start.
    pub offset: u32,
}

impl From<StackObject> for FramePlace {
    fn from(object: StackObject) -> Self {
        Self { area: FrameArea::Object(object), offset: 0 }
    }
}

/// An address in or near a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolRef {
    /// The symbol.
    pub symbol: Symbol,
    /// Bytes from its start.
    pub addend: i32,
}

impl From<Symbol> for SymbolRef {
    fn from(symbol: Symbol) -> Self {
        Self { symbol, addend: 0 }
    }
}

/// A way out of a block.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// Where it leads.
    pub target: BlockId,
    /// A value for each parameter of the target.
    pub args: Vec<Value>,
}

impl BlockId {
    /// An edge to this block that passes `args`.
    pub fn with(self, args: impl Values) -> Edge {
        Edge { target: self, args: args.to_values() }
    }
}

impl<P: Values> Label<P> {
    /// An edge to this block that passes `args`.
    pub fn with(self, args: P) -> Edge {
        self.id.with(args)
    }
}

impl From<BlockId> for Edge {
    fn from(target: BlockId) -> Self {
        target.with(())
    }
}

/// A set of memory, named by the client. Accesses to different regions never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AliasRegion(pub u32);

/// What the client promises about an instruction's memory access. The default promises nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MemoryMarks {
    /// The region that it stays in; `None` if it may touch any.
    pub region: Option<AliasRegion>,
    /// The memory does not change while the function runs.
    pub read_only: bool,
    /// The access must happen as and when it is written.
    pub volatile: bool,
    /// The access would not fault wherever its operands are defined, even if it would not have run.
    pub cannot_fault: bool,
}

/// Instructions that are consecutive in the layout. A span whose bound has been removed is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first instruction; `None` for the end of the function.
    pub start: Option<InstId>,
    /// The instruction after the last; `None` for the end of the function.
    pub end: Option<InstId>,
}

/// Permission to rematerialise an instruction, which freezes into a [`Remat`](crate::Remat).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RematMark {
    /// What rematerialising it costs.
    pub cost: RematCost,
    /// The instructions before which that gives the same result, in layout order; `None` for all.
    pub valid: Option<Vec<Span>>,
}

/// A place in source text, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLoc {
    /// The line.
    pub line: u32,
    /// The character within the line.
    pub column: u32,
}

/// An instruction.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct InstData {
    /// What it does.
    pub op: Op,
    /// Its registers, exactly as the flat function will have them.
    pub operands: SmallVec<[Operand; 4]>,
    /// Its immediates, in the order of the instruction table.
    pub imms: SmallVec<[i64; 2]>,
    /// The symbol that it refers to.
    pub symbol: Option<SymbolRef>,
    /// Where execution may go next, if it ends a block.
    pub edges: Vec<Edge>,
    /// For a call, what its callee destroys, if that is not what the C convention allows.
    pub callee_clobbers: Option<Box<Clobbers>>,
    /// What is known about its memory access.
    pub memory: MemoryMarks,
    /// Permission to rematerialise it. Constants, addresses and stack arguments need none.
    pub remat: Option<RematMark>,
    /// What it says to the runtime.
    pub site: Option<Box<SiteMarks>>,
    /// What it was compiled from.
    pub loc: Option<SourceLoc>,
}

/// The derived one would copy operands and immediates one by one.
impl Clone for InstData {
    fn clone(&self) -> Self {
        Self {
            op: self.op.clone(),
            operands: SmallVec::from_slice(&self.operands),
            imms: SmallVec::from_slice(&self.imms),
            edges: self.edges.clone(),
            callee_clobbers: self.callee_clobbers.clone(),
            remat: self.remat.clone(),
            site: self.site.clone(),
            ..*self
        }
    }
}

impl InstData {
    /// An instruction with nothing but operands.
    #[inline]
    pub fn new(op: Op, operands: impl IntoIterator<Item = Operand>) -> Self {
        let mut data = Self::bare(op);
        operands.into_iter().for_each(|operand| data.operands.push(operand));
        data
    }

    #[inline]
    pub(super) fn bare(op: Op) -> Self {
        Self {
            op,
            operands: SmallVec::new(),
            imms: SmallVec::new(),
            symbol: None,
            edges: Vec::new(),
            callee_clobbers: None,
            memory: MemoryMarks::default(),
            remat: None,
            site: None,
            loc: None,
        }
    }

    /// An [`Op::Copy`].
    pub fn copy(to: Value, from: Value) -> Self {
        Self::new(Op::Copy, [Operand::def(to), Operand::read(from)])
    }

    /// An [`Op::Jump`].
    pub fn jump(edge: impl Into<Edge>) -> Self {
        Self { edges: vec![edge.into()], ..Self::bare(Op::Jump) }
    }

    /// The same instruction with these edges.
    #[must_use]
    pub fn with_edges(self, edges: impl IntoIterator<Item = Edge>) -> Self {
        Self { edges: edges.into_iter().collect(), ..self }
    }

    /// The same instruction, referring to `symbol`.
    #[must_use]
    pub fn with_symbol(self, symbol: impl Into<SymbolRef>) -> Self {
        Self { symbol: Some(symbol.into()), ..self }
    }

    /// The row of the instruction table, unless this is a pseudo-instruction or opaque.
    #[inline]
    pub fn opcode(&self) -> Option<Opcode> {
        match self.op {
            Op::Machine(opcode) => Some(opcode),
            _ => None,
        }
    }

    /// Whether it must end its block. An opaque instruction with no edges may, but need not.
    #[inline]
    pub fn is_terminator(&self) -> bool {
        match self.op {
            Op::Machine(opcode) => {
                !matches!(opcode.desc().control(), Control::Next | Control::Call)
            }
            Op::TailCall | Op::Return | Op::Jump | Op::Switch => true,
            Op::Guard(Trigger::Always) | Op::PatchableBranch | Op::ExitStub => true,
            _ => !self.edges.is_empty(),
        }
    }

    /// Whether its edges can be led elsewhere. Those of an indirect jump or an opaque instruction
    /// cannot.
    pub fn can_split_edges(&self) -> bool {
        matches!(self.op, Op::Jump | Op::PatchableBranch | Op::Switch)
            || self.opcode().is_some_and(|opcode| opcode.desc().control() == Control::Branch)
    }

    /// What the allocator may assume about it.
    #[inline]
    pub fn kind(&self) -> InstKind {
        match &self.op {
            Op::Copy => InstKind::Copy,
            Op::Move if self.operands.iter().any(|it| it.lanes().is_some()) => InstKind::LaneCopy,
            Op::Move => InstKind::Hinted,
            Op::Machine(opcode) if opcode.desc().is_move() => InstKind::Hinted,
            Op::Opaque(opaque) => opaque.kind,
            _ => InstKind::Plain,
        }
    }

    /// The registers that it destroys.
    #[inline]
    pub fn clobbers(&self) -> Option<Clobbers> {
        match (&self.op, &self.callee_clobbers) {
            (Op::Call | Op::TailCall, Some(own)) => {
                Some(Clobbers::new(own.whole | CALL_SCRATCH, own.upper))
            }
            (Op::Call, None) => Some(call_clobbers()),
            (Op::Opaque(opaque), _) => opaque.clobbers,
            (Op::Raw(raw), _) => raw.clobbers,
            _ => None,
        }
    }

    /// Whether it is an exclusive load or store, between which nothing may be spilled or reloaded.
    #[inline]
    pub fn exclusive(&self) -> Option<Exclusive> {
        match &self.op {
            Op::Machine(opcode) => {
                let effect = opcode.desc().memory().filter(|effect| effect.exclusive)?;
                Some(if effect.reads() { Exclusive::Load } else { Exclusive::Store })
            }
            Op::Opaque(opaque) => opaque.exclusive,
            _ => None,
        }
    }

    /// The values that it writes.
    pub fn written_values(&self) -> impl Iterator<Item = Value> + Clone {
        self.operands.iter().filter(|op| op.access().writes()).filter_map(|op| op.value())
    }

    /// The values that it reads, those that its edges pass included.
    pub fn read_values(&self) -> impl Iterator<Item = Value> + Clone {
        let reads = self.operands.iter().filter(|op| op.access().reads());
        let args = self.edges.iter().flat_map(|edge| &edge.args).copied();
        reads.filter_map(|op| op.value()).chain(args)
    }

    /// Replaces every value that it reads, writes or passes.
    pub fn map_values(&mut self, mut replace: impl FnMut(Value) -> Value) {
        for operand in &mut self.operands {
            if let Some(value) = operand.value() {
                *operand = operand.with_value(replace(value));
            }
        }
        self.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = replace(*arg));
    }
}
