//! The settings of a run, and the ways in which it can fail.

use core::fmt;

use super::{Block, Inst, VReg};

/// How hard the allocator tries. The names are those of the published crate's two allocators.
#[derive(Clone, Copy, Debug, Default)]
pub enum Algorithm {
    /// regsplit at full effort.
    #[default]
    Ion,
    /// regsplit at low effort: quicker, and with more spills.
    Fastalloc,
}

/// The settings of a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegallocOptions {
    /// Logs the allocated function, at level `info`.
    pub verbose_log: bool,
    /// Checks first that the function is in SSA form, and that its blocks end properly.
    pub validate_ssa: bool,
    /// How hard to try.
    pub algorithm: Algorithm,
}

/// Why a function was refused. Where regsplit knows more, it logs that at level `warn`.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum RegAllocError {
    /// The edge leads from a block with several successors to one with several predecessors.
    CritEdge(Block, Block),
    /// The virtual register is defined twice, used where it is not defined, or given two classes.
    /// The instruction is [`Inst::invalid`] for a block parameter.
    SSA(VReg, Inst),
    /// The block is empty, ends badly, or names a block, an instruction or a virtual register that
    /// the function does not have.
    BB(Block),
    /// The branch's arguments do not match its targets' parameters.
    Branch(Inst),
    /// A virtual register is read on a path that does not define it.
    EntryLivein,
    /// The branch has operands, and its target has other predecessors.
    DisallowedBranchArg(Inst),
    /// The operands of some instruction cannot all be placed.
    TooManyLiveRegs,
    /// An instruction has more than 65,535 operands, or the function exceeds another size limit.
    TooManyOperands,
}

impl fmt::Display for RegAllocError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl core::error::Error for RegAllocError {}
