//! A function as a list of instructions, labels and data: what every output is made from.

use cranelift_entity::{EntityRef, entity_impl, packed_option::PackedOption};
use regsplit_machine_ir::aarch64::{MachineInst, Opcode};
use regsplit_machine_ir::editable::{InstId, SymbolRef};
use regsplit_machine_ir::{Block, PReg, RegMask};

use crate::unwind::Cfi;

/// A place in a function. Blocks have the first labels, by their own numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label(u32);
entity_impl!(Label, "at");

impl From<Block> for Label {
    fn from(block: Block) -> Self {
        Self::new(block.index())
    }
}

/// Hands out labels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Labels {
    pub(crate) count: usize,
}

impl Labels {
    pub(crate) fn fresh(&mut self) -> Label {
        self.count += 1;
        Label::new(self.count - 1)
    }
}

/// What the target field of an instruction refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    None,
    Label(Label),
    Symbol(SymbolRef),
    /// A constant, until relaxation gives it a place and a label.
    Literal(u64),
    /// A constant that is to get this label, and an aligned place that it shares with no other.
    OwnLiteral(u64, Label),
}

/// An instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AsmInst {
    pub(crate) inst: MachineInst,
    pub(crate) target: Target,
    /// The word of a raw instruction, for which `inst` is only a `nop` that keeps its place.
    pub(crate) raw: Option<u32>,
    /// The general-purpose registers in which a call or a return passes something.
    pub(crate) implicit_uses: RegMask,
    /// The instruction of the body that it serves.
    pub(crate) origin: PackedOption<InstId>,
}

impl AsmInst {
    /// # Panics
    /// If the registers or the immediates are not as many as `opcode` takes.
    pub(crate) fn new(opcode: Opcode, regs: &[PReg], imms: &[i64]) -> Self {
        let inst = MachineInst::new(opcode, regs, imms).expect("each field is given");
        Self {
            inst,
            target: Target::None,
            raw: None,
            implicit_uses: RegMask::EMPTY,
            origin: None.into(),
        }
    }

    pub(crate) fn jump(label: impl Into<Label>) -> Self {
        Self::new(Opcode::B, &[], &[]).to(label)
    }

    /// The same instruction, referring to `label`.
    pub(crate) fn to(self, label: impl Into<Label>) -> Self {
        Self { target: Target::Label(label.into()), ..self }
    }

    /// The conditional branch that is taken when this one is not.
    pub(crate) fn inverted(self) -> Self {
        Self { inst: self.inst.inverted_branch().expect("it is a conditional branch"), ..self }
    }
}

/// An element of a function's text.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    Inst(AsmInst),
    Label(Label),
    /// The 32-bit distances from here to the cases of the indirect jump just before.
    Table(Box<[Label]>),
    /// Where the `br` just before may lead. It takes no bytes.
    Successors(Box<[Label]>),
    /// Eight bytes of constant.
    Literal(u64),
    /// Four bytes that align what follows.
    Padding,
    Cfi(Cfi),
}

impl Item {
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Inst(_) | Self::Padding => 4,
            Self::Table(cases) => 4 * cases.len(),
            Self::Literal(_) => 8,
            Self::Label(_) | Self::Successors(_) | Self::Cfi(_) => 0,
        }
    }
}

/// Each item with its distance from the first.
pub(crate) fn with_offsets(items: &[Item]) -> impl Iterator<Item = (u32, &Item)> + Clone {
    items.iter().scan(0, |next, item| {
        let offset = *next;
        *next += item.bytes() as u32;
        Some((offset, item))
    })
}
