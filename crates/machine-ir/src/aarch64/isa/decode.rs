//! From an instruction word back to its description and fields.

use core::cmp::Reverse;

use super::desc::Spelling;
use super::table::{COUNT, TABLE};
use super::{MachineInst, Opcode};

/// For each opcode, the bits outside its fields and what they are: all that a search reads.
static PATTERNS: [(u32, u32); COUNT] = {
    let mut patterns = [(0, 0); COUNT];
    let mut index = 0;
    while index < COUNT {
        let (mask, bits) = (TABLE[index].fixed_mask(), TABLE[index].bits);
        assert!(bits & !mask == 0, "a row of the table sets bits inside one of its fields");
        patterns[index] = (mask, bits);
        index += 1;
    }
    patterns
};

/// The opcodes of `spelling` whose fixed bits `word` has.
fn candidates(word: u32, spelling: Spelling) -> impl Iterator<Item = Opcode> {
    let patterns = Opcode::all().zip(&PATTERNS);
    let matching = patterns.filter(move |&(_, &(mask, bits))| word & mask == bits);
    matching.map(|(opcode, _)| opcode).filter(move |opcode| opcode.desc().spelling == spelling)
}

impl MachineInst {
    /// The instruction that `word` encodes, under its most specific name: `mov x0, x1` rather than
    /// `orr x0, xzr, x1, lsl #0`. Returns `None` for what is not in the table, or is unpredictable.
    ///
    /// Bits do not show that a field came from a symbol or that a jump is a tail call, so
    /// `ADD_LO12`, `LDR_GOT`, `TAIL_B` and their like decode as the plain instructions.
    pub fn decode(word: u32) -> Option<Self> {
        candidates(word, Spelling::Alias)
            .filter_map(|opcode| Self::read_fields(opcode, word))
            .filter(|inst| inst.encode() == Ok(word))
            .min_by_key(|inst| {
                let fixed_bits = PATTERNS[inst.opcode.index()].0.count_ones();
                (inst.regs().len() + inst.imms().len(), Reverse(fixed_bits))
            })
            .or_else(|| Self::decode_general(word))
    }

    /// As [`MachineInst::decode`], but never as an alias. An interpreter that uses this has the
    /// fewest opcodes to know.
    pub fn decode_general(word: u32) -> Option<Self> {
        candidates(word, Spelling::General)
            .filter_map(|opcode| Self::read_fields(opcode, word))
            .find(|inst| inst.encode().is_ok())
    }

    /// The instruction that `word` encodes, if it is one of `opcode`. It takes no search.
    pub fn decode_as(opcode: Opcode, word: u32) -> Option<Self> {
        let (mask, bits) = PATTERNS[opcode.index()];
        Self::read_fields(opcode, word).filter(|_| word & mask == bits)
    }

    fn read_fields(opcode: Opcode, word: u32) -> Option<Self> {
        let desc = opcode.desc();
        let mut inst = Self::blank(opcode);
        for (reg, field) in inst.regs.iter_mut().zip(desc.regs()) {
            *reg = field.decode(word);
        }
        let mut previous = 0;
        for (imm, field) in inst.imms.iter_mut().zip(desc.imms()) {
            *imm = field.decode(word, previous)?;
            previous = *imm;
        }
        if let Some(reloc) = desc.target() {
            inst.target = reloc.field().decode(word, 0)?;
        }
        Some(inst)
    }
}
