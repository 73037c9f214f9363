//! A parsed function. Everything borrows from the text.

use std::ops::Range;

use cranelift_entity::PrimaryMap;

use super::source::FunctionText;
use super::yaml;
use crate::machine::{RegisterFlags, Virtual};

/// What the text says about a virtual register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VirtualInfo<'a> {
    /// Its first use, such as `%12`.
    pub(crate) name: &'a str,
    /// The name of its class, such as `gpr64`.
    pub(crate) class: Option<&'a str>,
}

/// The register that an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Register<'a> {
    /// A virtual register.
    Virtual(Virtual),
    /// A physical register or `noreg`, without the `$`.
    Physical(&'a str),
}

/// An operand that names a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RegisterOperand<'a> {
    /// The register.
    pub(crate) register: Register<'a>,
    /// How it is accessed.
    pub(crate) flags: RegisterFlags,
    /// The sub-register index, such as `sub_32`.
    pub(crate) sub_register: Option<&'a str>,
    /// The position of the definition that it is tied to, where the text says so.
    pub(crate) tied_def: Option<u32>,
}

/// What an operand is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum OperandKind<'a> {
    /// A register.
    Register(RegisterOperand<'a>),
    /// A block, by its position in [`ParsedFunction::blocks`].
    Block(usize),
    /// The registers that a call preserves.
    RegisterMask,
    /// An immediate, a symbol, a stack object, metadata or the like.
    Other,
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    /// All of it, with its flags or `target-flags(...)`.
    pub(crate) text: &'a str,
    /// What it is.
    pub(crate) kind: OperandKind<'a>,
}

impl<'a> Operand<'a> {
    /// The register, if the operand names one.
    #[inline]
    pub(crate) fn register(&self) -> Option<&RegisterOperand<'a>> {
        match &self.kind {
            OperandKind::Register(register) => Some(register),
            _ => None,
        }
    }
}

/// An instruction: `RESULTS = FLAGS OPCODE OPERANDS, ATTRIBUTES :: MEMORY`.
#[derive(Clone, Debug)]
pub(crate) struct Inst<'a> {
    /// Its line in the file, from 1.
    pub(crate) line: usize,
    /// All of it, without indentation and comment.
    pub(crate) text: &'a str,
    /// Words such as `nsw` and `frame-setup`; may be empty.
    pub(crate) flags: &'a str,
    /// The opcode.
    pub(crate) opcode: &'a str,
    /// How many of its operands stand left of the `=`.
    pub(crate) result_count: usize,
    /// `debug-location !7` and the like; may be empty.
    pub(crate) attributes: &'a str,
    /// The memory operands; may be empty.
    pub(crate) memory: &'a str,
    /// Whether it is inside the braces of a bundle.
    pub(crate) bundled: bool,
    pub(crate) operands: Range<usize>,
}

impl Inst<'_> {
    /// Whether it only carries debug information.
    #[inline]
    pub(crate) fn is_debug(&self) -> bool {
        self.opcode.starts_with("DBG_")
    }
}

/// An edge to another block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Successor {
    /// The position in [`ParsedFunction::blocks`].
    pub(crate) block: usize,
    /// The chance that it is taken, in units of 2^-31, where the text gives it.
    pub(crate) probability: Option<u32>,
}

/// A basic block.
#[derive(Clone, Debug)]
pub(crate) struct Block<'a> {
    /// The N of `bb.N`.
    pub(crate) number: u32,
    /// The line of its label in the file, from 1.
    pub(crate) line: usize,
    /// Its first line, with its attributes and the colon.
    pub(crate) label: &'a str,
    /// Its successors: those listed, or else those that its instructions imply.
    pub(crate) successors: Vec<Successor>,
    /// The physical registers listed as live on entry, without the `$`.
    pub(crate) live_ins: Vec<&'a str>,
    /// Its part of [`ParsedFunction::insts`].
    pub(crate) insts: Range<usize>,
}

/// A parsed function.
#[derive(Clone, Debug)]
pub struct ParsedFunction<'a> {
    pub(crate) source: &'a FunctionText<'a>,
    pub(crate) header: &'a yaml::Header<'a>,
    pub(crate) blocks: Vec<Block<'a>>,
    pub(crate) insts: Vec<Inst<'a>>,
    pub(crate) operands: Vec<Operand<'a>>,
    pub(crate) virtuals: PrimaryMap<Virtual, VirtualInfo<'a>>,
}

impl<'a> ParsedFunction<'a> {
    /// The function's name.
    pub fn name(&self) -> &'a str {
        self.source.name()
    }

    /// The blocks in layout order.
    pub(crate) fn blocks(&self) -> &[Block<'a>] {
        &self.blocks
    }

    /// The instructions of all blocks, in order.
    pub(crate) fn insts(&self) -> &[Inst<'a>] {
        &self.insts
    }

    /// The operands of `inst`, results first.
    #[inline]
    pub(crate) fn operands(&self, inst: &Inst<'a>) -> &[Operand<'a>] {
        &self.operands[inst.operands.clone()]
    }
}
