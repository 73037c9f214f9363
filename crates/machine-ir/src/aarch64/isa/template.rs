//! An instruction that is encoded but for its registers.

use core::num::NonZeroU32;

use super::Opcode;
use crate::Location;

/// An everyday instruction, such as an addition or a load, with its immediates in place.
///
/// It reads single registers, may write one, and goes on to the next instruction. It has no
/// target, and is neither a move nor exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Template {
    opcode: Opcode,
    word: NonZeroU32,
}

impl Template {
    /// `None` if `opcode` is not of that kind, or does not take `imms`.
    #[inline]
    pub fn new(opcode: Opcode, imms: &[i64]) -> Option<Self> {
        let desc = Some(opcode.desc()).filter(|desc| desc.has_template)?;
        Some(Self { opcode, word: NonZeroU32::new(desc.bits | desc.encode_imms(imms).ok()?)? })
    }

    /// Which instruction it is.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.opcode
    }

    /// The word that [`Opcode::encode`] gives for a location in each field. It is `None` unless all
    /// are registers of the right bank that are numbered up to 30.
    #[inline]
    pub fn encode(self, locations: &[Location]) -> Option<u32> {
        let (fields, mut word) = (self.opcode.desc().regs(), self.word.get());
        for (field, &location) in fields.iter().zip(locations) {
            word |= field.encode_location(location)?;
        }
        (fields.len() == locations.len()).then_some(word)
    }
}
