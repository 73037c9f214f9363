//! The syntax of MIR, before or after allocation. Everything borrows from the text.
//!
//! [`Module::parse`] only finds the functions, so that each can be parsed on a thread of its own.
//!
//! ```
//! use regsplit_llvm::mir::{Module, OperandKind, Register};
//!
//! let module = Module::parse("---\nname: f\nbody: |\n  bb.0:\n    RET undef $lr\n...\n")?;
//! let function = module.functions()[0].parse()?;
//! let inst = &function.insts()[0];
//! assert_eq!((inst.opcode, inst.line), ("RET", 5));
//! let OperandKind::Register(operand) = function.operands(inst)[0].kind else { panic!() };
//! assert_eq!(operand.register, Register::Physical("lr"));
//! # Ok::<(), regsplit_llvm::Error>(())
//! ```

mod body;
mod inst;
mod ir;
mod module;
pub(crate) mod text;
pub(crate) mod yaml;

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
pub use module::{FunctionText, Module};

/// A virtual register, numbered in the order in which the body first mentions it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Virtual(u32);
entity_impl!(Virtual, "virtual");

/// What the text says about a virtual register.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VirtualInfo<'a> {
    /// Its first mention, such as `%12`.
    pub name: &'a str,
    /// The name of its class, such as `gpr64`.
    pub class: Option<&'a str>,
}

/// The register that an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register<'a> {
    /// A virtual register.
    Virtual(Virtual),
    /// A physical register or `noreg`, without the `$`. [`units`](crate::units) decodes it.
    Physical(&'a str),
}

/// The words in front of a register, but for `renamable`, `killed`, `internal` and `debug-use`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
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

/// An operand that names a register.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RegisterOperand<'a> {
    /// The register.
    pub register: Register<'a>,
    /// How it is accessed.
    pub flags: RegisterFlags,
    /// The sub-register index, such as `sub_32`.
    pub sub_register: Option<&'a str>,
    /// The position of the definition that it is tied to, where the text says so.
    pub tied_def: Option<u32>,
}

/// What an operand is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum OperandKind<'a> {
    /// A register.
    Register(RegisterOperand<'a>),
    /// A block, by its position in [`MachineFunction::blocks`].
    Block(usize),
    /// The registers that a call preserves. [`clobbers`](crate::clobbers) decodes its text.
    RegisterMask,
    /// An immediate, a symbol, a stack object, metadata or the like.
    Other,
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operand<'a> {
    /// All of it, with its flags or `target-flags(...)`.
    pub text: &'a str,
    /// What it is.
    pub kind: OperandKind<'a>,
}

impl<'a> Operand<'a> {
    /// The register, if the operand names one.
    #[inline]
    pub fn register(&self) -> Option<&RegisterOperand<'a>> {
        match &self.kind {
            OperandKind::Register(register) => Some(register),
            _ => None,
        }
    }
}

/// An instruction: `RESULTS = FLAGS OPCODE OPERANDS, ATTRIBUTES :: MEMORY`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inst<'a> {
    /// Its line in the file, from 1.
    pub line: usize,
    /// All of it, without indentation and comment.
    pub text: &'a str,
    /// Words such as `nsw` and `frame-setup`; may be empty.
    pub flags: &'a str,
    /// The opcode.
    pub opcode: &'a str,
    /// How many of its operands stand left of the `=`.
    pub result_count: usize,
    /// `debug-location !7` and the like; may be empty.
    pub attributes: &'a str,
    /// The memory operands; may be empty.
    pub memory: &'a str,
    /// Whether it is inside the braces of a bundle.
    pub bundled: bool,
    pub(crate) operands: Range<usize>,
}

impl Inst<'_> {
    /// Whether it only carries debug information.
    #[inline]
    pub fn is_debug(&self) -> bool {
        self.opcode.starts_with("DBG_")
    }
}

/// An edge to another block.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Successor {
    /// The position in [`MachineFunction::blocks`].
    pub block: usize,
    /// The chance that it is taken, in units of 2^-31, where the text gives one.
    pub probability: Option<u32>,
}

/// A basic block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block<'a> {
    /// The N of `bb.N`.
    pub number: u32,
    /// The line of its label in the file, from 1.
    pub line: usize,
    /// Its first line, with its attributes and the colon.
    pub label: &'a str,
    /// Its successors: those listed, or else those that its instructions imply.
    pub successors: Vec<Successor>,
    /// The physical registers listed as live on entry, without the `$`.
    pub live_ins: Vec<&'a str>,
    /// Its part of [`MachineFunction::insts`].
    pub insts: Range<usize>,
}

/// A parsed function.
#[derive(Clone, Debug)]
pub struct MachineFunction<'a> {
    pub(crate) source: &'a FunctionText<'a>,
    pub(crate) header: &'a yaml::Header<'a>,
    pub(crate) blocks: Vec<Block<'a>>,
    pub(crate) insts: Vec<Inst<'a>>,
    pub(crate) operands: Vec<Operand<'a>>,
    pub(crate) virtuals: PrimaryMap<Virtual, VirtualInfo<'a>>,
}

impl<'a> MachineFunction<'a> {
    /// The function's name.
    pub fn name(&self) -> &'a str {
        self.source.name()
    }

    /// The text of a top-level key's value, such as that of `jumpTable`, with its nested lines.
    pub fn field(&self, key: &str) -> Option<&'a str> {
        self.header.get(key)
    }

    /// The blocks in layout order.
    pub fn blocks(&self) -> &[Block<'a>] {
        &self.blocks
    }

    /// The instructions of all blocks, in order.
    pub fn insts(&self) -> &[Inst<'a>] {
        &self.insts
    }

    /// The operands of `inst`, results first.
    #[inline]
    pub fn operands(&self, inst: &Inst<'a>) -> &[Operand<'a>] {
        &self.operands[inst.operands.clone()]
    }

    /// The name and class of a virtual register.
    pub fn virtual_info(&self, register: Virtual) -> VirtualInfo<'a> {
        self.virtuals[register]
    }
}
