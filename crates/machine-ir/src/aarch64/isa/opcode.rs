//! The name of a row of the table.

/// One form of an instruction, with its operand sizes settled.
///
/// A name is the mnemonic, the size or arrangement, and then the form where there are several:
/// `ADD_X`, `ADD_W_IMM`, `LDR_D_POST`, `FMLA_4S_LANE`. In text it is written in lower case.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub(super) u16);

impl Opcode {
    /// The position in [`Opcode::all`], which may change between versions.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}
