//! Writes an allocated function as MIR, in three steps: [`code`] lays out the instructions with
//! their physical registers, [`liveness`] finds what LLVM's later passes must be told about those,
//! and [`print`] spells it all out.

mod code;
mod header;
mod liveness;
mod print;

use std::ops::AddAssign;

use regsplit_machine_ir::Allocation;

use crate::Lowered;
use crate::mir::Module;
use crate::mir::text::lines;

/// The instructions that allocation left in a function, each counted as often as its block is
/// expected to run in one call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Overhead {
    /// Moves within a bank, with those of the input's copies that remain.
    pub moves: f64,
    /// Stores to spill slots.
    pub spills: f64,
    /// Loads from spill slots.
    pub reloads: f64,
    /// Repeated instructions.
    pub remats: f64,
    /// Definitions that went away because they are repeated elsewhere.
    pub removed: f64,
    /// Callee-saved registers written, each of which costs a save and a restore.
    pub saved_registers: f64,
}

impl AddAssign for Overhead {
    fn add_assign(&mut self, other: Self) {
        self.moves += other.moves;
        self.spills += other.spills;
        self.reloads += other.reloads;
        self.remats += other.remats;
        self.removed += other.removed;
        self.saved_registers += other.saved_registers;
    }
}

impl Module<'_> {
    /// Appends the document of IR that comes before the functions, without comments and blank lines.
    pub fn write_ir(&self, out: &mut String) {
        let Some(ir) = self.ir else { return };
        out.reserve(ir.len());
        out.push_str("--- |\n");
        for line in lines(ir).map(str::trim_ascii_start) {
            if !line.is_empty() && !line.starts_with([';', '#']) {
                out.extend(["  ", line, "\n"]);
            }
        }
        out.push_str("...\n");
    }
}

impl Lowered<'_> {
    /// Appends the function's document as `allocation` has it.
    ///
    /// # Panics
    /// It may, if the checker does not accept `allocation` for [`Lowered::function`].
    pub fn write(&self, allocation: &Allocation, out: &mut String) -> Overhead {
        let mut code = code::Code::new(self, allocation);
        liveness::annotate(&mut code, &self.function);
        header::write(self, allocation, &code, out);
        print::body(self, &code, out);
        out.push_str("...\n");
        code.overhead(&self.function, allocation)
    }

    /// The number of the stack object for spill slot 0.
    fn first_slot(&self) -> u64 {
        self.frame.objects.last().map_or(0, |&last| u64::from(last) + 1)
    }
}
