//! Writes allocated functions as MIR.

mod fields;
mod header;
mod print;
mod stack;

use regsplit_machine_ir::RegSet;
pub(super) use stack::Stack;

use super::syntax::function::ParsedFunction;
use super::syntax::module::Module;
use super::syntax::text::lines;
use crate::rewrite::Code;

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

/// Appends the document of the function that `parsed` has become.
pub(super) fn function(
    parsed: &ParsedFunction,
    reserved: RegSet,
    stack: &Stack,
    code: &Code,
    out: &mut String,
) {
    header::write(parsed, stack, code, out);
    print::body(parsed, reserved, stack.first_slot(), code, out);
    out.push_str("...\n");
}
