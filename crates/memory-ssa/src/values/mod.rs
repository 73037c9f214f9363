//! Puts values in SSA form, so that the passes can reason about them and need not rename.
//!
//! A pass may give a value more definitions, or turn an instruction into a copy. [`normalize`]
//! then adds the block parameters, looks through the copies and drops what is left unused.
//! Without new definitions, [`simplify()`] is enough.

mod graph;
mod origins;
mod rename;
mod simplify;

use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, InstData};

pub(crate) use self::graph::ValueGraph;
pub(crate) use self::origins::{Origin, Origins, is_zero};
pub(crate) use self::simplify::simplify;
use crate::Flow;

/// Visits [`InstData::read_values`], in loops that are quicker than that iterator.
#[inline]
pub(crate) fn for_each_read(data: &InstData, mut visit: impl FnMut(Value)) {
    for operand in data.operands.iter().filter(|operand| operand.access().reads()) {
        operand.value().into_iter().for_each(&mut visit);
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

/// Brings `body` into SSA form as far as it can be, with no needless copy, parameter or
/// computation. Its memory accesses and its flow stay as they are.
pub(crate) fn normalize(body: &mut Body, flow: &Flow) -> Origins {
    let mut origins = Origins::new(body, flow);
    rename::rename_variables(body, flow, &mut origins);
    simplify(body, flow, &mut origins);
    origins
}
