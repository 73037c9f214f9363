//! The passes, in order.
//!
//! The graph is built once, and each pass keeps it true through an [`Updater`]. A pass handles all
//! loops with the dominators and addresses that it started with; afterwards it has those found
//! again that it may have changed.

mod checks;
mod counted;
mod forward;
mod hoist;
mod marked;
mod motion;
mod preheaders;
mod pressure;
mod promote;
mod ranges;
mod remat;
mod rotate;
mod stretches;
mod subject;
mod transfer;
mod version;

use std::fmt;

use regsplit_machine_ir::editable::{Body, InstId, MemoryRole, Module};

pub use self::marked::optimize_marked;
use self::remat::Marker;
use self::subject::{Subject, Workspace, can_analyse};
use crate::groups::Checked;
use crate::{Stats, values};

/// How often loads are forwarded in a row. Each round makes the addresses that were loaded in the
/// last one equal, so this is the length of the longest chain of pointers that is merged.
const FORWARD_ROUNDS: usize = 3;

/// Applies [`optimize`] to every function of `module`.
pub fn optimize_module(module: &mut Module) -> Stats {
    let (mut optimizer, mut stats) = (Optimizer::new(), Stats::default());
    for symbol in module.symbols() {
        if let Some(mut body) = module.body(symbol).cloned() {
            stats += &optimizer.optimize(module, &mut body);
            module.redefine(symbol, body.into());
        }
    }
    stats
}

/// Makes `body` load less, and [marks](regsplit_machine_ir::editable::RematMark) the loads that the
/// allocator may rematerialise. It is the last thing to do before [`Body::freeze`]: later edits may
/// falsify the marks.
///
/// The program must keep [the promises](crate#what-the-program-promises). `module` gives the sizes
/// of data, and says which of it is constant.
///
/// A body that is not valid is left for `freeze` to refuse. One with edges that cannot be split, or
/// with watched values, only gets the marks, and one that returns twice gets nothing.
pub fn optimize(module: &Module, body: &mut Body) -> Stats {
    Optimizer::new().optimize(module, body)
}

/// Does what [`optimize`] does, and reuses its buffers from one function to the next.
#[derive(Default)]
pub struct Optimizer {
    workspace: Workspace,
    marker: Marker,
}

impl Optimizer {
    /// An optimizer that has no buffers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// See [`optimize`].
    pub fn optimize(&mut self, module: &Module, body: &mut Body) -> Stats {
        let mut stats = Stats::default();
        let is_load = |inst: InstId| body[inst].memory_role() == Some(MemoryRole::Load);
        if !body.all_insts().any(is_load) || !can_analyse(body) {
            return stats;
        }
        body.remove_unreachable_blocks();
        if values::can_normalize(body) {
            self.workspace.transform(module, body, |subject| all_passes(subject, &mut stats));
        } else {
            self.workspace.analyse(module, body);
        }
        let Workspace { ssa, facts, .. } = &mut self.workspace;
        self.marker.run(body, ssa, &facts.aliases, &mut stats);
        stats
    }
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Optimizer").finish_non_exhaustive()
    }
}

fn all_passes(subject: &mut Subject, stats: &mut Stats) {
    (0..FORWARD_ROUNDS).all(|_| forward::run(subject, stats));
    rotate::run(subject, stats);
    let mut checked = Checked::default();
    let mut has_moved = hoist::run(subject, &checked, stats);
    if version::run(subject, &mut checked, stats) {
        has_moved |= hoist::run(subject, &checked, stats);
    }
    has_moved |= promote::run(subject, &checked, stats);
    if has_moved {
        forward::run(subject, stats);
    }
}
