//! What the C++ and the Rust halves hand each other. `pass/Abi.h` declares the same.
//!
//! Lists of lists are flat: a field named `*_end` is where an item's part of another list ends, and
//! that of the item before is where it starts.

use std::marker::PhantomData;

/// The absence of an index.
pub(crate) const NONE: u32 = u32::MAX;

/// Borrowed items. The pointer of an empty one may be null.
#[repr(C)]
pub(crate) struct Slice<'a, T> {
    data: *const T,
    size: usize,
    borrow: PhantomData<&'a [T]>,
}

pub(crate) type Text<'a> = Slice<'a, u8>;

impl<'a, T> Slice<'a, T> {
    pub(crate) fn new(items: &'a [T]) -> Self {
        Self { data: items.as_ptr(), size: items.len(), borrow: PhantomData }
    }

    pub(crate) fn get(&self) -> &'a [T] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: `new` made it from a slice, or the pass did from a list that outlives its call.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

/// Consecutive registers; none if the count is 0.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Span {
    pub(crate) bank: u8,
    pub(crate) first: u8,
    pub(crate) count: u8,
    pub(crate) bytes: u16,
}

#[repr(C)]
pub(crate) struct Class {
    /// That of any member.
    pub(crate) shape: Span,
    pub(crate) starts: u64,
}

#[repr(C)]
pub(crate) struct Preserved {
    pub(crate) whole: [u32; 3],
    pub(crate) quads: u32,
    pub(crate) doubles: u32,
}

#[derive(Clone, Copy)]
#[repr(u8)]
#[expect(dead_code, reason = "the pass makes them")]
pub(crate) enum OperandKind {
    Other,
    Immediate,
    Zero,
    Reserved,
    Physical,
    Virtual,
}

#[repr(C)]
pub(crate) struct Operand {
    pub(crate) kind: OperandKind,
    pub(crate) is_def: bool,
    pub(crate) is_implicit: bool,
    pub(crate) is_dead: bool,
    pub(crate) is_undef: bool,
    pub(crate) is_early_clobber: bool,
    /// For a virtual register, its lanes.
    pub(crate) registers: Span,
    /// An immediate, or the index of a virtual register.
    pub(crate) number: i64,
}

#[derive(Clone, Copy)]
#[repr(u8)]
#[expect(dead_code, reason = "the pass makes them")]
pub(crate) enum Memory {
    Other,
    ConstantLoad,
    InvariantLoad,
    ArgumentLoad,
    ArgumentStore,
    Ordered,
}

#[repr(C)]
pub(crate) struct Inst {
    /// LLVM's number for it.
    pub(crate) opcode: u32,
    pub(crate) operand_end: u32,
    /// The index of its register mask, or [`NONE`].
    pub(crate) mask: u32,
    /// The source variable that it sets, or [`NONE`].
    pub(crate) variable: u32,
    pub(crate) first_bit: u32,
    pub(crate) end_bit: u32,
    pub(crate) access: Memory,
    pub(crate) is_debug: bool,
    pub(crate) is_terminator: bool,
    pub(crate) has_ties: bool,
    pub(crate) is_rematerializable: bool,
    /// Whether it is rematerialisable, and as cheap as a move.
    pub(crate) is_cheap: bool,
}

#[repr(C)]
pub(crate) struct Successor {
    pub(crate) block: u32,
    pub(crate) probability: u32,
}

#[repr(C)]
pub(crate) struct Block {
    /// The N of `bb.N`.
    pub(crate) number: u32,
    pub(crate) inst_end: u32,
    pub(crate) successor_end: u32,
    pub(crate) live_in_end: u32,
    /// For a landing pad the index of the unwinder's mask, and else [`NONE`].
    pub(crate) pad_mask: u32,
    pub(crate) can_split_edges: bool,
}

/// What a dump tells about an instruction. Each part may be empty or 0.
#[repr(C)]
pub(crate) struct Source<'a> {
    pub(crate) callee: Text<'a>,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

#[repr(C)]
pub(crate) struct Function<'a> {
    pub(crate) name: Text<'a>,
    pub(crate) file: Text<'a>,
    /// By number. Only those of its instructions need be there.
    pub(crate) opcode_names: Slice<'a, Text<'a>>,
    pub(crate) blocks: Slice<'a, Block>,
    pub(crate) successors: Slice<'a, Successor>,
    pub(crate) live_ins: Slice<'a, Span>,
    pub(crate) insts: Slice<'a, Inst>,
    pub(crate) operands: Slice<'a, Operand>,
    pub(crate) classes: Slice<'a, Class>,
    pub(crate) masks: Slice<'a, Preserved>,
    /// One for each instruction, if the session wants them.
    pub(crate) sources: Slice<'a, Source<'a>>,
    pub(crate) reserved: [u32; 3],
    pub(crate) callee_saved: [u32; 3],
    pub(crate) returns_twice: bool,
}

/// As [`regsplit_llvm::rewrite::Kind`].
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum LineKind {
    Input,
    Remat,
    Kill,
    Debug,
    DebugAgain,
    Move,
    Zero,
    ZeroExtend,
    ImplicitDef,
    Spill,
    Reload,
}

#[repr(C)]
pub(crate) struct Line {
    pub(crate) kind: LineKind,
    /// The instruction or the slot that the kind speaks of.
    pub(crate) subject: u32,
    /// The instruction whose source location it takes, or [`NONE`].
    pub(crate) located_at: u32,
    pub(crate) assignment_end: u32,
}

#[repr(C)]
pub(crate) struct Assignment {
    /// The operand's position, or [`NONE`] for an `implicit-def` to add.
    pub(crate) position: u32,
    /// The slot that a debug instruction's operand is in, or [`NONE`].
    pub(crate) slot: u32,
    pub(crate) registers: Span,
    /// Whether it is `dead` or `killed`.
    pub(crate) is_last: bool,
    pub(crate) is_renamable: bool,
}

#[repr(C)]
pub(crate) struct CodeBlock {
    pub(crate) line_end: u32,
    pub(crate) live_in_end: u32,
    /// For a new block the positions of the source and the target of its edge, and else [`NONE`].
    pub(crate) edge: [u32; 2],
}

/// A refusal, or else the finished code.
#[repr(C)]
pub(crate) struct Outcome<'a> {
    pub(crate) refusal: Text<'a>,
    /// The instruction at fault, or [`NONE`].
    pub(crate) refused_inst: u32,
    pub(crate) blocks: Slice<'a, CodeBlock>,
    pub(crate) lines: Slice<'a, Line>,
    pub(crate) assignments: Slice<'a, Assignment>,
    pub(crate) live_ins: Slice<'a, Span>,
    /// The width of each spill slot.
    pub(crate) slots: Slice<'a, u16>,
}

const _: () = assert!(
    size_of::<Operand>() == 24
        && size_of::<Inst>() == 32
        && size_of::<Function>() == 208
        && size_of::<Line>() == 16
        && size_of::<Assignment>() == 16
        && size_of::<Outcome>() == 104
);
