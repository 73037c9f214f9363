//! Puts values in SSA form, so that the passes can reason about them and need not rename.
//!
//! A pass may give a value more definitions, or turn an instruction into a copy. The [`Renamer`] then
//! adds the block parameters, and the [`Simplifier`] looks through the copies and drops what is left
//! unused. Neither changes the memory accesses or the flow.

mod graph;
mod origins;
mod rename;
mod simplify;

use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, InstData};

pub(crate) use self::graph::{Chain, ValueGraph};
pub(crate) use self::origins::{Origin, Origins, is_zero};
pub(crate) use self::rename::Renamer;
pub(crate) use self::simplify::Simplifier;

/// Visits [`InstData::read_values`], in loops that are quicker than that iterator.
#[inline(always)]
pub(crate) fn for_each_read(data: &InstData, mut visit: impl FnMut(Value)) {
    for operand in &data.operands {
        if let Some(value) = operand.value().filter(|_| operand.access().reads()) {
            visit(value);
        }
    }
    for edge in &data.edges {
        edge.args.iter().for_each(|&arg| visit(arg));
    }
}

/// Whether `body` can be changed freely: code fits on every edge, and nothing watches its values
/// or returns into it a second time.
pub(crate) fn can_normalize(body: &Body) -> bool {
    let mut branches =
        body.blocks().filter_map(|block| body.terminator(block)).map(|inst| &body[inst]);
    body.watches.is_empty()
        && !body.returns_twice
        && branches.all(|branch| branch.edges.is_empty() || branch.can_split_edges())
}
