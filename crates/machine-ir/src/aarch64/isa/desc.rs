//! The description of one instruction.

use super::{ImmField, MemEffect, Opcode, RegField, Reloc, View, ViewKind};
use crate::Access;
use crate::aarch64::regs::FPR128_LO;

/// The most register fields that an instruction has.
pub(super) const MAX_REGS: usize = 4;
/// The most immediates that an instruction has, besides its target.
pub(super) const MAX_IMMS: usize = 3;

/// Where execution goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Control {
    /// To the next instruction.
    Next,
    /// To its target.
    Jump,
    /// To its target or to the next instruction.
    Branch,
    /// To the address in its register, within the function.
    IndirectJump,
    /// To a function, at its target or in its register, and back.
    Call,
    /// To a function, at its target or in its register, for good.
    TailCall,
    /// To the caller.
    Return,
    /// Nowhere.
    Trap,
}

/// How a description relates to the others that match the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    /// The instruction in its general form. No two of these overlap.
    General,
    /// A special case with a name of its own, which decoding prefers.
    Alias,
    /// A special case that the bits do not reveal, such as the use of a symbol.
    Intent,
}

/// Everything that is known about an [`Opcode`].
#[derive(Clone, Copy, Debug)]
pub struct Desc {
    pub(super) opcode: Opcode,
    pub(super) name: &'static str,
    pub(super) mnemonic: &'static str,
    /// The operands in assembly. `$n` is a register, `%n` an immediate and `@` the target. A part
    /// in parentheses is left out when the last immediate is zero.
    pub(super) syntax: &'static str,
    /// The instruction word with every field zero.
    pub(super) bits: u32,
    pub(super) spelling: Spelling,
    regs: [RegField; MAX_REGS],
    imms: [ImmField; MAX_IMMS],
    reg_count: u8,
    imm_count: u8,
    result_count: u8,
    input_count: u8,
    target: Option<Reloc>,
    memory: Option<MemEffect>,
    control: Control,
    reads_flags: bool,
    writes_flags: bool,
    is_move: bool,
    is_regular: bool,
    /// Whether it is of the kind that a [`Template`](super::Template) describes.
    pub(super) has_template: bool,
}

impl Desc {
    /// The first word in assembly, which many opcodes may share.
    pub const fn mnemonic(&self) -> &'static str {
        self.mnemonic
    }

    /// The register operands, in the order of the assembly text.
    #[inline]
    pub const fn regs(&self) -> &[RegField] {
        self.regs.split_at(self.reg_count as usize).0
    }

    /// How many of those it writes, and how many it reads.
    pub(crate) const fn arity(&self) -> (usize, usize) {
        (self.result_count as usize, self.input_count as usize)
    }

    /// Whether each field is any one register of its bank, which is only read. The first may be only
    /// written instead.
    pub(crate) const fn is_regular(&self) -> bool {
        self.is_regular
    }

    /// The immediates, in the order of the assembly text, without the target.
    #[inline]
    pub const fn imms(&self) -> &[ImmField] {
        self.imms.split_at(self.imm_count as usize).0
    }

    /// How the instruction refers to a label or a symbol, if it does.
    pub const fn target(&self) -> Option<Reloc> {
        self.target
    }

    /// Its memory access or barrier. What a called function does is not counted.
    pub const fn memory(&self) -> Option<MemEffect> {
        self.memory
    }

    /// Where execution goes next.
    pub const fn control(&self) -> Control {
        self.control
    }

    /// Whether it reads the condition flags.
    pub const fn reads_flags(&self) -> bool {
        self.reads_flags
    }

    /// Whether it sets the condition flags. What a called function does is not counted.
    pub const fn writes_flags(&self) -> bool {
        self.writes_flags
    }

    /// Whether it only copies register 1 to register 0, within one bank.
    pub const fn is_move(&self) -> bool {
        self.is_move
    }

    /// Whether it only computes register 0 from its other fields, and cannot fault. It may then be
    /// moved, rematerialised or dropped.
    pub fn is_pure(&self) -> bool {
        self.regs().first().is_some_and(|result| result.access().writes())
            && self.memory.is_none()
            && self.control == Control::Next
            && !(self.reads_flags || self.writes_flags)
    }

    /// Whether it is pure and reads no register, so that it gives the same result anywhere.
    #[inline]
    pub fn is_rematerializable(&self) -> bool {
        self.input_count == 0 && self.is_pure()
    }

    /// The bits that belong to no field.
    pub(super) const fn fixed_mask(&self) -> u32 {
        let mut fields = match self.target {
            Some(reloc) => reloc.field().bits.mask(),
            None => 0,
        };
        let mut index = 0;
        while index < MAX_REGS {
            if index < self.regs().len() {
                fields |= self.regs[index].mask();
            }
            if index < self.imms().len() {
                fields |= self.imms[index].bits.mask();
            }
            index += 1;
        }
        !fields
    }
}

/// What the table builds descriptions with.
impl Desc {
    pub(super) const fn new(bits: u32, syntax: &'static str, regs: &[RegField]) -> Self {
        let mut desc = Self {
            opcode: Opcode(0),
            name: "",
            mnemonic: "",
            syntax,
            bits,
            spelling: Spelling::General,
            regs: [RegField::new(Access::Undef, View::new(ViewKind::General, 1, 8), 0); MAX_REGS],
            imms: [ImmField::unsigned(super::imm::bits(0, 0)); MAX_IMMS],
            reg_count: regs.len() as u8,
            imm_count: 0,
            result_count: 0,
            input_count: 0,
            target: None,
            memory: None,
            control: Control::Next,
            reads_flags: false,
            writes_flags: false,
            is_move: false,
            is_regular: true,
            has_template: false,
        };
        desc.regs.split_at_mut(regs.len()).0.copy_from_slice(regs);
        let mut rest = regs;
        while let [field, tail @ ..] = rest {
            desc.result_count += field.access().writes() as u8;
            desc.input_count += field.access().reads() as u8;
            let is_result = rest.len() == regs.len() && matches!(field.access(), Access::Def);
            desc.is_regular &= (is_result || matches!(field.access(), Access::Read))
                && field.view().regs == 1
                && !matches!(field.class(), FPR128_LO);
            rest = tail;
        }
        desc
    }

    /// Makes it the row of `opcode`, once all else is said.
    pub(super) const fn finish(
        self,
        opcode: Opcode,
        name: &'static str,
        mnemonic: &'static str,
    ) -> Self {
        let has_template = self.is_regular
            && self.input_count > 0
            && matches!(self.control, Control::Next)
            && self.target.is_none()
            && !self.is_move
            && !matches!(self.memory, Some(MemEffect { exclusive: true, .. }));
        Self { opcode, name, mnemonic, has_template, ..self }
    }

    pub(super) const fn imm(mut self, field: ImmField) -> Self {
        self.imms[self.imm_count as usize] = field;
        self.imm_count += 1;
        self
    }

    pub(super) const fn refers(self, reloc: Reloc) -> Self {
        Self { target: Some(reloc), ..self }
    }

    pub(super) const fn accesses(self, effect: MemEffect) -> Self {
        Self { memory: Some(effect), ..self }
    }

    pub(super) const fn goes(self, control: Control) -> Self {
        Self { control, ..self }
    }

    pub(super) const fn tests_flags(self) -> Self {
        Self { reads_flags: true, ..self }
    }

    pub(super) const fn sets_flags(self) -> Self {
        self.sets_flags_if(true)
    }

    pub(super) const fn sets_flags_if(self, writes_flags: bool) -> Self {
        Self { writes_flags, ..self }
    }

    pub(super) const fn moves(self) -> Self {
        Self { is_move: true, ..self }
    }

    pub(super) const fn alias(self) -> Self {
        Self { spelling: Spelling::Alias, ..self }
    }

    pub(super) const fn intent(self) -> Self {
        Self { spelling: Spelling::Intent, ..self }
    }
}
