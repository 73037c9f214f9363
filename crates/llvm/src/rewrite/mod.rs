//! Turns an allocation into the finished [`Code`] of a machine function.
//!
//! It merges the instructions with the allocation's edits, sinks some onto edges, finds what LLVM's
//! later passes must be told about the physical registers, and orders the spill slots. No decision is
//! left to whoever then prints the code or applies it.

mod annotate;
mod code;
mod debug;
mod edges;
mod layout;
mod live;
mod slots;

pub use code::{Assignment, Code, CodeBlock, DebugLocation, DebugOperand, Kind, Line};
use regsplit_machine_ir::Allocation;

use crate::lower::Lowering;

/// Finishes one function after another. It keeps its buffers, so reusing it is faster.
#[derive(Default)]
pub struct Rewriter {
    code: Code,
    liveness: live::Liveness,
    sinker: edges::Buffers,
    draft: Vec<Line>,
    slots: slots::SlotOrder,
}

impl Rewriter {
    /// The code of `lowering` as `allocation` has it.
    ///
    /// # Panics
    /// It may, if the checker does not accept `allocation` for [`Lowering::function`].
    pub fn rewrite(&mut self, lowering: &Lowering, allocation: &Allocation) -> &Code {
        let Self { code, liveness, sinker, draft, slots } = self;
        layout::lay_out(code, lowering, allocation);
        liveness.solve(code, lowering);
        if lowering.has_peepholes {
            sinker.sink(code, lowering, liveness);
        }
        annotate::annotate(code, lowering, liveness, draft);
        slots.apply(code, lowering, allocation);
        code
    }

    /// The code of the latest function.
    pub fn code(&self) -> &Code {
        &self.code
    }
}

impl Lowering {
    /// As [`Rewriter::rewrite`], for a single function.
    pub fn rewrite(&self, allocation: &Allocation) -> Code {
        let mut rewriter = Rewriter::default();
        rewriter.rewrite(self, allocation);
        rewriter.code
    }
}
