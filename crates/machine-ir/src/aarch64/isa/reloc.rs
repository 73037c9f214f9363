//! The field of an instruction that refers to a label or a symbol.

use super::imm::{Codec, ImmField, bits};

/// How an instruction refers to an address, named after the relocation that fills the field in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reloc {
    /// The distance of a jump or a tail call: 128 MiB either way.
    Jump26,
    /// The distance of a call: 128 MiB either way.
    Call26,
    /// The distance of a conditional branch: 1 MiB either way.
    Branch19,
    /// The distance of a branch on one bit: 32 KiB either way.
    Branch14,
    /// The distance of a literal: 1 MiB either way, in multiples of 4.
    Literal19,
    /// The distance of any byte: 1 MiB either way.
    Adr21,
    /// The distance between the 4 KiB pages of the instruction and the address: 4 GiB either way.
    Page21,
    /// As [`Reloc::Page21`], for the symbol's entry in the global offset table.
    GotPage21,
    /// The address within its page, for an addition.
    AddLo12,
    /// The address within its page, for an access of `bytes`, to which it must be aligned.
    AccessLo12 {
        /// The size of the access: 1, 2, 4, 8 or 16.
        bytes: u8,
    },
    /// The place of the symbol's entry in the global offset table, within its page.
    GotLo12,
}

impl Reloc {
    /// The values that the field holds, in bytes.
    pub const fn field(self) -> ImmField {
        let split = bits(29, 2).below(bits(5, 19));
        match self {
            Self::Jump26 | Self::Call26 => ImmField::signed(bits(0, 26), 4),
            Self::Branch19 | Self::Literal19 => ImmField::signed(bits(5, 19), 4),
            Self::Branch14 => ImmField::signed(bits(5, 14), 4),
            Self::Adr21 => ImmField::signed(split, 1),
            Self::Page21 | Self::GotPage21 => ImmField::signed(split, 4096),
            Self::AddLo12 => Self::AccessLo12 { bytes: 1 }.field(),
            Self::GotLo12 => Self::AccessLo12 { bytes: 8 }.field(),
            Self::AccessLo12 { bytes } => ImmField::new(
                bits(10, 12),
                Codec::Unsigned { max: 4096 - bytes as u16, step: bytes },
            ),
        }
    }

    /// Whether the field refers to the symbol's entry in the global offset table.
    pub const fn is_got(self) -> bool {
        matches!(self, Self::GotPage21 | Self::GotLo12)
    }

    /// What the field of the instruction at `place` holds to refer to `address`.
    pub const fn value(self, place: u64, address: u64) -> i64 {
        (match self {
            Self::Page21 | Self::GotPage21 => (address & !0xfff).wrapping_sub(place & !0xfff),
            Self::AddLo12 | Self::AccessLo12 { .. } | Self::GotLo12 => address & 0xfff,
            _ => address.wrapping_sub(place),
        }) as i64
    }

    /// Makes `word`, the instruction at `place`, refer to `address`. Returns `None` if that is out
    /// of reach or misaligned.
    pub fn patch(self, word: u32, place: u64, address: u64) -> Option<u32> {
        let field = self.field();
        Some(word & !field.bits.mask() | field.encode(self.value(place, address), 0)?)
    }
}
