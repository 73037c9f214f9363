//! Writes an allocated function as MIR, in three steps: [`code`] lays out the instructions with
//! their physical registers, [`liveness`] finds what LLVM's later passes must be told about those,
//! and [`print`] spells it all out.

mod code;
mod header;
mod liveness;
mod print;
mod slots;

use regsplit_machine_ir::Allocation;

use crate::Lowered;
use crate::mir::Module;
use crate::mir::text::lines;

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
    pub fn write(&self, allocation: &Allocation, out: &mut String) {
        let mut code = code::Code::new(self, allocation);
        liveness::annotate(&mut code, &self.function);
        code.slot_positions = slots::positions(&code, &self.function, allocation.slots.len());
        header::write(self, allocation, &code, out);
        print::body(self, &code, out);
        out.push_str("...\n");
    }

    /// The number of the stack object for the first spill slot.
    fn first_slot(&self) -> u64 {
        self.frame.objects.last().map_or(0, |&last| u64::from(last) + 1)
    }
}
