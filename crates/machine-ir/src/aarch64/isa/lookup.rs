//! Finds the table's rows: by opcode, by name and by addressing mode.

use core::fmt::{self, Write};

use super::table::{COUNT, TABLE};
use super::{AddrMode, Desc, MemEffect, Opcode};
use crate::Bank;

/// An open-addressed hash table of the opcodes by name, at most half full.
static BY_NAME: [Option<Opcode>; NAME_SLOTS] = {
    let mut slots = [None; NAME_SLOTS];
    let mut index = 0;
    while index < COUNT {
        let mut slot = name_slot(TABLE[index].name);
        while slots[slot].is_some() {
            slot = (slot + 1) % NAME_SLOTS;
        }
        slots[slot] = Some(Opcode(index as u16));
        index += 1;
    }
    slots
};
const NAME_SLOTS: usize = (2 * COUNT).next_power_of_two();

const fn name_slot(name: &str) -> usize {
    let (mut hash, mut rest) = (0_u32, name.as_bytes());
    while let [byte, tail @ ..] = rest {
        hash = (hash ^ byte.to_ascii_uppercase() as u32).wrapping_mul(0x9e37_79b1);
        rest = tail;
    }
    (hash >> (32 - NAME_SLOTS.ilog2())) as usize
}

impl Opcode {
    /// Every opcode, family by family.
    pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
        (0..COUNT as u16).map(Self)
    }

    /// Its row of the table.
    #[inline]
    pub fn desc(self) -> &'static Desc {
        &TABLE[self.index()]
    }

    /// The opcode called `name`, in either case.
    pub fn from_name(name: &str) -> Option<Self> {
        (name_slot(name)..)
            .map_while(|slot| BY_NAME[slot % NAME_SLOTS])
            .find(|opcode| opcode.desc().name.eq_ignore_ascii_case(name))
    }

    /// The load and the store of the low 1, 2, 4, 8 or 16 `bytes` of a register, at an offset.
    pub(crate) fn load_and_store(bank: Bank, bytes: u8) -> [Self; 2] {
        match (bank, bytes) {
            (Bank::INT, 1) => [Self::LDRB, Self::STRB],
            (Bank::INT, 2) => [Self::LDRH, Self::STRH],
            (Bank::INT, 4) => [Self::LDR_W, Self::STR_W],
            (Bank::INT, _) => [Self::LDR_X, Self::STR_X],
            (_, 1) => [Self::LDR_B, Self::STR_B],
            (_, 2) => [Self::LDR_H, Self::STR_H],
            (_, 4) => [Self::LDR_S, Self::STR_S],
            (_, 8) => [Self::LDR_D, Self::STR_D],
            _ => [Self::LDR_Q, Self::STR_Q],
        }
    }

    /// The load or store that moves the same data as this one, addressed by `mode`.
    pub fn with_addr_mode(self, mode: AddrMode) -> Option<Self> {
        let wanted = self.desc().transfer()?;
        // The forms of one transfer lie close together, so search outwards.
        (0..COUNT as u16)
            .flat_map(|distance| [self.0 + distance, self.0.wrapping_sub(distance)])
            .filter(|&index| usize::from(index) < COUNT)
            .map(Self)
            .filter(|&other| other != Self::LDR_GOT)
            .filter(|other| other.desc().memory().is_some_and(|effect| effect.mode == mode))
            .find(|other| other.desc().transfer() == Some(wanted))
    }
}

impl Desc {
    /// What a load or store moves, apart from where.
    fn transfer(&self) -> Option<impl PartialEq + Copy + use<>> {
        let effect = self.memory()?;
        let data = self.regs().first()?.view();
        let structure = self.mnemonic.bytes().find(u8::is_ascii_digit);
        let regs = effect.base.unwrap_or(1);
        let effect = MemEffect { mode: AddrMode::None, base: None, ..effect };
        // Atomic operations differ in more than this, but have a single mode.
        Some((effect, data, structure, regs))
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.desc().name.chars().try_for_each(|letter| f.write_char(letter.to_ascii_lowercase()))
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.desc().name)
    }
}
