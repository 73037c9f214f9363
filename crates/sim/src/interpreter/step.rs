//! A function in the form that the interpreter runs.

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::editable::{InstId, SourceLoc};

use crate::counts::Category;
use crate::semantics::{Access, Compute, Test};

/// Somewhere that holds one register's worth.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// A slot of the running call.
    Slot(usize),
    Reg(PReg),
}

/// Where a number comes from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Place(Place),
    Constant(u64),
    /// An address in the frame.
    Frame(FrameAddress),
}

impl From<Place> for Source {
    fn from(place: Place) -> Self {
        Self::Place(place)
    }
}

/// An address in a frame, in which the outgoing arguments come first and the stack objects next.
#[derive(Clone, Copy)]
pub(super) enum FrameAddress {
    AboveBottom(u64),
    /// Among the incoming arguments.
    AboveTop(u64),
}

/// Sets a place to the low `bytes` of a source.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) to: Place,
    pub(super) from: Source,
    pub(super) bytes: u8,
}

/// A way out of a block.
pub(super) struct Exit {
    /// The position of the target in [`Program::block_starts`].
    pub(super) block: usize,
    /// The block arguments, which are passed all at once.
    pub(super) args: Vec<Transfer>,
}

pub(super) enum Action {
    Nothing,
    Compute(Compute),
    Access(Access),
    Load {
        to: Place,
        from: FrameAddress,
        bytes: u8,
    },
    Store {
        to: FrameAddress,
        from: Place,
        bytes: u8,
    },
    Jump,
    Branch(Test),
    Switch(Place),
    /// Takes the exit whose block has the address in this place.
    Indirect(Place),
    Call(Source),
    TailCall(Source),
    Return,
    Trap(u16),
    /// Ends the run if the test holds, or if there is none.
    Guard {
        test: Option<Test>,
        tag: Option<u64>,
        state: Vec<Source>,
    },
}

/// One instruction.
pub(super) struct Step {
    pub(super) inst: InstId,
    pub(super) loc: Option<SourceLoc>,
    pub(super) category: Category,
    pub(super) before: Vec<Transfer>,
    pub(super) action: Action,
    /// What follows the action; for a call, its return.
    pub(super) after: Vec<Transfer>,
    pub(super) exits: Vec<Exit>,
}

pub(super) struct Program {
    pub(super) name: String,
    /// The entry block comes first.
    pub(super) steps: Vec<Step>,
    /// For each block id, the position of its first step.
    pub(super) block_starts: Vec<usize>,
    pub(super) slot_count: usize,
    pub(super) frame_bytes: u64,
    /// Saves the callee-saved registers that the function writes by name.
    pub(super) prologue: Vec<Transfer>,
    /// Restores them.
    pub(super) epilogue: Vec<Transfer>,
}
