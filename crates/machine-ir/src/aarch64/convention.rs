//! What a callee preserves.

use super::{LR, call_clobbers};
use crate::{Clobbers, RegFile, RegMask, RegSet};

/// The registers that any call destroys, whatever its callee does: those that a linker's veneer
/// may use, and the link register.
pub const CALL_SCRATCH: RegSet = RegSet::new(
    RegMask(RegMask::range(16, 17).0 | RegMask::single(LR.number()).0),
    RegMask::EMPTY,
    RegMask::EMPTY,
);

/// Which registers a callee preserves. Arguments and results lie in the same places under each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// x19 to x29, and the low halves of v8 to v15.
    #[default]
    C,
    /// Those, and x9 to x15, as under clang's attribute `preserve_most`.
    PreserveMost,
    /// Those, and all of v8 to v31, as under clang's attribute `preserve_all`.
    PreserveAll,
}

impl Convention {
    /// The whole registers that it preserves, and C does not.
    const fn further_preserved(self) -> RegSet {
        let (general, vectors) = match self {
            Self::C => (RegMask::EMPTY, RegMask::EMPTY),
            Self::PreserveMost => (RegMask::range(9, 15), RegMask::EMPTY),
            Self::PreserveAll => (RegMask::range(9, 15), RegMask::range(8, 31)),
        };
        RegSet::new(general, vectors, RegMask::EMPTY)
    }

    /// What a call to such a function destroys.
    pub fn clobbers(self) -> Clobbers {
        let (usual, kept) = (call_clobbers(), self.further_preserved());
        Clobbers::new(usual.whole - kept, usual.upper - kept)
    }

    /// Makes a function with the register file `file` follow it.
    pub fn apply(self, file: &mut RegFile) {
        file.callee_saved |= self.further_preserved();
    }
}
