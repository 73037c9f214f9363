//! What an instruction says to the runtime.

use alloc::vec::Vec;

use super::ids::Symbol;
use crate::aarch64::Opcode;

/// When a guard or a poll takes its side exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// When this conditional branch is taken, whose operands and immediates the instruction has.
    Branch(Opcode),
    /// Every time.
    Always,
    /// Once the runtime has patched it. Until then it is a `nop`.
    Patched,
}

/// An entry of a state table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateItem {
    /// The next of the instruction's [state operands](super::InstData::state_operands).
    Operand,
    /// These bits.
    Constant(u64),
}

/// What makes an instruction a [site](crate::sites::CodeSite). No pass moves, copies or removes one
/// that can be reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SiteMarks {
    /// The client's name for it.
    pub tag: Option<u64>,
    /// The state table of a call or a side exit. State operands beyond those that it takes are roots.
    pub state: Vec<StateItem>,
    /// The exit stub of a guard or a poll; or of a load or a store, for when it faults.
    pub exit: Option<Symbol>,
    /// Whether the runtime may change this constant, or the target of this direct call.
    pub is_patchable: bool,
    /// Whether no collector runs during this call, so that it is no safepoint.
    pub is_gc_leaf: bool,
}
