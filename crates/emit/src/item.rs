//! A function as a list of instructions, labels and data: what every output is made from.

use cranelift_entity::{EntityRef, entity_impl, packed_option::PackedOption};
use regsplit_machine_ir::aarch64::{EncodeError, MachineInst, Opcode};
use regsplit_machine_ir::editable::{InstId, SymbolRef};
use regsplit_machine_ir::{Block, PReg};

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

/// Hands out labels, and keeps lists of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    pub(crate) count: usize,
    lists: Vec<Label>,
}

/// A list that [`Labels`] keeps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LabelList {
    start: usize,
    len: usize,
}

impl Labels {
    pub(crate) fn new(blocks: usize) -> Self {
        Self { count: blocks, lists: Vec::new() }
    }

    pub(crate) fn fresh(&mut self) -> Label {
        self.count += 1;
        Label::new(self.count - 1)
    }

    pub(crate) fn add_list(&mut self, labels: impl Iterator<Item = Label>) -> LabelList {
        let start = self.lists.len();
        self.lists.extend(labels);
        LabelList { start, len: self.lists.len() - start }
    }

    pub(crate) fn list(&self, list: LabelList) -> &[Label] {
        &self.lists[list.start..][..list.len]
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

/// An instruction. It is encoded as soon as it is made, but for its target.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AsmInst {
    pub(crate) word: u32,
    pub(crate) opcode: Opcode,
    /// Whether `word` is that of a raw instruction, for which `opcode` is only a `nop`.
    pub(crate) is_raw: bool,
    /// Whether it is a load or a store that may be paired with a neighbour.
    pub(crate) may_pair: bool,
    pub(crate) target: Target,
    /// The general-purpose registers in which a call or a return passes something, a bit for each.
    pub(crate) implicit_uses: u32,
    /// The instruction of the body that it serves.
    pub(crate) origin: PackedOption<InstId>,
}

impl AsmInst {
    #[inline]
    pub(crate) fn new(opcode: Opcode, regs: &[PReg], imms: &[i64]) -> Result<Self, EncodeError> {
        Ok(Self::encoded(opcode, opcode.encode(regs, imms)?))
    }

    #[inline]
    pub(crate) fn encoded(opcode: Opcode, word: u32) -> Self {
        Self {
            word,
            opcode,
            is_raw: false,
            may_pair: false,
            target: Target::None,
            implicit_uses: 0,
            origin: None.into(),
        }
    }

    /// # Panics
    /// If `opcode` takes a register or an immediate.
    pub(crate) fn bare(opcode: Opcode) -> Self {
        Self::new(opcode, &[], &[]).expect("the instruction has no field")
    }

    pub(crate) fn jump(label: impl Into<Label>) -> Self {
        Self::bare(Opcode::B).to(label)
    }

    /// The same instruction, referring to `label`.
    pub(crate) fn to(self, label: impl Into<Label>) -> Self {
        self.with_target(Target::Label(label.into()))
    }

    pub(crate) fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Its fields, with zero for the target.
    pub(crate) fn decoded(self) -> MachineInst {
        let word = if self.is_raw { Self::bare(self.opcode).word } else { self.word };
        MachineInst::decode_as(self.opcode, word).expect("the word was encoded from the opcode")
    }

    /// The conditional branch that is taken when this one is not.
    pub(crate) fn inverted(self) -> Self {
        if self.opcode == Opcode::B_COND {
            // Opposite conditions differ in their lowest bit.
            return Self { word: self.word ^ 1, ..self };
        }
        let inst = self.decoded().inverted_branch().expect("it is a conditional branch");
        let word = inst.encode().expect("its opposite has the same fields");
        Self { word, opcode: inst.opcode(), ..self }
    }
}

/// An element of a function's text. It owns no memory, which makes it far quicker to append and copy.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Item {
    Inst(AsmInst),
    Label(Label),
    /// The 32-bit distances from here to the cases of the indirect jump just before.
    Table(LabelList),
    /// Where the `br` just before may lead. It takes no bytes.
    Successors(LabelList),
    /// Eight bytes of constant.
    Literal(u64),
    /// Four bytes that align what follows.
    Padding,
    Cfi(Cfi),
}

impl Item {
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Inst(_) | Self::Padding => 4,
            Self::Table(cases) => 4 * cases.len,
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
