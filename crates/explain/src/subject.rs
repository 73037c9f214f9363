//! What a report is about.

use regsplit_greedy::{History, Piece};
use regsplit_machine_ir::{Allocation, ClassInfo, Function, Inst, Operand, PReg, Shape};

use crate::listing::Listing;
use crate::variables::{Variable, Variables};

/// An allocated function, with everything that is known about it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) listing: &'a Listing,
    pub(crate) function: &'a Function,
    pub(crate) allocation: &'a Allocation,
    pub(crate) history: &'a History,
    pub(crate) variables: &'a Variables<'a>,
}

impl<'a> Subject<'a> {
    pub(crate) fn class(self, piece: &Piece) -> &'a ClassInfo {
        self.function.reg_file().class(piece.class)
    }

    pub(crate) fn shape(self, piece: &Piece) -> Shape {
        self.function.reg_file().shape(piece.class)
    }

    /// The registers that `piece` takes if it starts at `first`.
    pub(crate) fn registers(self, piece: &Piece, first: PReg) -> String {
        register_run(self.shape(piece).regs(first))
    }

    /// The operands of `inst` that are values of `variable`.
    pub(crate) fn operands_of(
        self,
        inst: Inst,
        variable: Variable,
    ) -> impl Iterator<Item = Operand> + Clone + 'a {
        let is_own = move |it: &Operand| {
            it.value().and_then(|it| self.variables.of_value(it)) == Some(variable)
        };
        self.function.operands(inst).iter().copied().filter(is_own)
    }
}

/// `v4`, or `v4–v7`.
pub(crate) fn register_run(mut regs: impl Iterator<Item = PReg>) -> String {
    let first = regs.next().expect("a value has a register");
    regs.last().map_or(first.to_string(), |last| format!("{first}–{last}"))
}
