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

impl Lowering {
    /// The function's code as `allocation` has it.
    ///
    /// # Panics
    /// It may, if the checker does not accept `allocation` for [`Lowering::function`].
    pub fn rewrite(&self, allocation: &Allocation) -> Code {
        let mut code = layout::lay_out(self, allocation);
        let mut liveness = live::solve(&code, self);
        if self.has_peepholes {
            edges::sink(&mut code, self, &mut liveness);
        }
        annotate::annotate(&mut code, self, &liveness);
        slots::order(&mut code, self, allocation);
        code
    }
}
