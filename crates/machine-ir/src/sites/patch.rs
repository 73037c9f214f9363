//! The one store that patches a site.

use super::table::{CodeSite, Patch};
use crate::aarch64::{MachineInst, Opcode};

/// An aligned store, which other threads see whole or not at all while they run the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// Replaces an instruction, so the instruction cache must be told.
    Inst {
        /// Where.
        address: u64,
        /// The new instruction.
        word: u32,
    },
    /// Replaces data.
    Literal {
        /// Where.
        address: u64,
        /// The new constant.
        bits: u64,
    },
}

/// Each takes the address at which the function starts, and gives `None` if the site has another
/// kind of [`Patch`].
impl CodeSite {
    /// Makes a patchable constant `bits`.
    pub fn patch_constant(&self, start: u64, bits: u64) -> Option<Store> {
        let Patch::Constant { literal } = self.patch? else { return None };
        Some(Store::Literal { address: start + u64::from(literal), bits })
    }

    /// Makes a patchable branch, guard or poll be taken, or not.
    pub fn patch_branch(&self, start: u64, is_taken: bool) -> Option<Store> {
        let Patch::Branch { target } = self.patch? else { return None };
        self.replace(
            start,
            if is_taken { Opcode::B } else { Opcode::NOP },
            start + u64::from(target),
        )
    }

    /// Makes a patchable call reach `target`; `None` also if that is over 128 MiB away.
    pub fn patch_call(&self, start: u64, target: u64) -> Option<Store> {
        let Patch::Call = self.patch? else { return None };
        self.replace(start, Opcode::BL, target)
    }

    fn replace(&self, start: u64, opcode: Opcode, target: u64) -> Option<Store> {
        let address = start + u64::from(self.offset);
        let word = MachineInst::new(opcode, &[], &[]).ok()?.encode().ok()?;
        let word =
            opcode.desc().target().map_or(Some(word), |it| it.patch(word, address, target))?;
        Some(Store::Inst { address, word })
    }
}
