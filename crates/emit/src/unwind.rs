//! How to find the caller from any instruction, as DWARF call frame information.

use std::fmt;

use regsplit_machine_ir::aarch64::{LR, SP};
use regsplit_machine_ir::{Bank, PReg};

const ADVANCE_LOC: u8 = 0x40;
const ADVANCE_LOC4: u8 = 0x04;
const OFFSET_EXTENDED: u8 = 0x05;
const RESTORE_EXTENDED: u8 = 0x06;
const DEF_CFA: u8 = 0x0c;
/// Addresses are signed 32-bit distances from where they are stored.
const PCREL_SDATA4: u8 = 0x1b;
/// Addresses are eight bytes, as they are.
const ABSOLUTE: u8 = 0x00;

/// A call frame instruction. What it says holds from the next instruction on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cfi {
    /// The caller's sp is `base + offset`.
    Frame { base: PReg, offset: u32 },
    /// The caller's `reg` is `depth` bytes below the caller's sp.
    Saved { reg: PReg, depth: u32 },
    /// The register is the caller's again.
    Restored(PReg),
}

fn dwarf_number(reg: PReg) -> u8 {
    reg.number() + if reg.bank() == Bank::INT { 0 } else { 64 }
}

/// The assembler's directive.
impl fmt::Display for Cfi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Frame { base, offset } => {
                write!(f, ".cfi_def_cfa {}, {offset}", dwarf_number(base))
            }
            Self::Saved { reg, depth } => write!(f, ".cfi_offset {}, -{depth}", dwarf_number(reg)),
            Self::Restored(reg) => write!(f, ".cfi_restore {}", dwarf_number(reg)),
        }
    }
}

/// The contents of `.eh_frame`.
#[derive(Debug)]
pub(crate) struct EhFrame {
    pub(crate) bytes: Vec<u8>,
}

impl EhFrame {
    /// A section with the entry that all functions share: code counts in units of 4 bytes and data
    /// in units of -8, the return address is in x30, and sp is still the caller's.
    pub(crate) fn new() -> Self {
        Self::with_addresses(PCREL_SDATA4)
    }

    /// A whole section for one function at `address`, and the offset of its entry.
    pub(crate) fn of_function(
        address: u64,
        bytes: u32,
        steps: impl Iterator<Item = (u32, Cfi)>,
    ) -> (Vec<u8>, usize) {
        let mut section = Self::with_addresses(ABSOLUTE);
        let start =
            section.function([address, bytes.into()].map(u64::to_le_bytes).as_flattened(), steps);
        section.bytes.extend([0; 4]);
        (section.bytes, start)
    }

    fn with_addresses(encoding: u8) -> Self {
        let mut section = Self { bytes: Vec::new() };
        section.entry(|section| {
            let (id, version, minus_eight) = ([0; 4], 1, 0x78);
            section.bytes.extend(id.into_iter().chain([version]).chain(*b"zR\0"));
            section.bytes.extend([4, minus_eight, dwarf_number(LR), 1, encoding]);
            section.step(Cfi::Frame { base: SP, offset: 0 });
        });
        section
    }

    /// Describes a function of `bytes`, whose `steps` come with their offsets. Gives the offset of
    /// the field that must refer to its start.
    pub(crate) fn add(&mut self, bytes: u32, steps: impl Iterator<Item = (u32, Cfi)>) -> usize {
        self.function([0, bytes].map(u32::to_le_bytes).as_flattened(), steps) + 8
    }

    /// Adds an entry for the code whose start and length are `extent`, and gives its offset.
    fn function(&mut self, extent: &[u8], steps: impl Iterator<Item = (u32, Cfi)>) -> usize {
        let start = self.bytes.len();
        self.entry(|section| {
            section.bytes.extend((start as u32 + 4).to_le_bytes());
            section.bytes.extend(extent.iter().chain(&[0]));
            let mut described = 0;
            for (offset, step) in steps {
                section.advance((offset - described) / 4);
                section.step(step);
                described = offset;
            }
        });
        start
    }

    /// Adds what `write` does, after its length, and padded with no-ops.
    fn entry(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        self.bytes.extend([0; 4]);
        write(self);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        let length = (self.bytes.len() - start - 4) as u32;
        self.bytes[start..start + 4].copy_from_slice(&length.to_le_bytes());
    }

    fn advance(&mut self, insts: u32) {
        match insts {
            0 => {}
            1..64 => self.bytes.push(ADVANCE_LOC | insts as u8),
            _ => self.bytes.extend([ADVANCE_LOC4].into_iter().chain(insts.to_le_bytes())),
        }
    }

    fn step(&mut self, step: Cfi) {
        let (opcode, reg, number) = match step {
            Cfi::Frame { base, offset } => (DEF_CFA, base, Some(offset)),
            Cfi::Saved { reg, depth } => (OFFSET_EXTENDED, reg, Some(depth / 8)),
            Cfi::Restored(reg) => (RESTORE_EXTENDED, reg, None),
        };
        self.bytes.extend([opcode, dwarf_number(reg)]);
        self.bytes.extend(number.into_iter().flat_map(uleb128));
    }
}

/// `number` in groups of seven bits, the lowest first.
pub(crate) fn uleb128(number: u32) -> impl Iterator<Item = u8> {
    let rests = std::iter::successors(Some(number), |&rest| (rest >= 0x80).then_some(rest >> 7));
    rests.map(|rest| (rest & 0x7f) as u8 | u8::from(rest >= 0x80) << 7)
}
