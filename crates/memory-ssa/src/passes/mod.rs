//! The passes, in order.
//!
//! The graph is built once, and each pass keeps it true through an [`Updater`]. A pass handles all
//! loops with the dominators and addresses that it started with; those are found again afterwards,
//! if it changed anything.

mod checks;
mod counted;
mod forward;
mod hoist;
mod marked;
mod motion;
mod pressure;
mod promote;
mod ranges;
mod remat;
mod shape;
mod transfer;
mod version;

use regsplit_machine_ir::editable::{Body, MemoryRole, Module};

pub use self::marked::optimize_marked;
use crate::alias::Checked;
use crate::values::{self, Origins};
use crate::{Aliases, Analyses, Flow, MemorySsa, Stats, Updater};

/// How often loads are forwarded in a row. Each round makes the addresses that were loaded in the
/// last one equal, so this is the length of the longest chain of pointers that is merged.
const FORWARD_ROUNDS: usize = 3;

/// Applies [`optimize`] to every function of `module`.
pub fn optimize_module(module: &mut Module) -> Stats {
    let mut stats = Stats::default();
    for symbol in module.symbols() {
        if let Some(mut body) = module.body(symbol).cloned() {
            stats += &optimize(module, &mut body);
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
    let mut stats = Stats::default();
    let has_load = body.all_insts().any(|inst| body[inst].memory_role() == Some(MemoryRole::Load));
    if !has_load || !can_analyse(body) {
        return stats;
    }
    body.remove_unreachable_blocks();
    let (mut ssa, is_free) = (MemorySsa::new(body), values::can_normalize(body));
    let facts = if is_free {
        transform(Updater::new(body, &mut ssa), module, |it| all_passes(it, &mut stats))
    } else {
        Facts::of(body, module)
    };
    remat::attach(body, &mut ssa, &facts.aliases, &mut stats);
    stats
}

fn can_analyse(body: &Body) -> bool {
    !body.returns_twice && body.clone().freeze().is_ok()
}

fn all_passes(subject: &mut Subject, stats: &mut Stats) {
    (0..FORWARD_ROUNDS).all(|_| subject.run(|it| forward::run(it, stats)));
    subject.run(|it| shape::rotate_loops(it, stats));
    let mut checked = Checked::default();
    let mut has_moved = subject.run(|it| hoist::run(it, &checked, stats));
    if subject.run(|it| version::run(it, &mut checked, stats)) {
        has_moved |= subject.run(|it| hoist::run(it, &checked, stats));
    }
    has_moved |= subject.run(|it| promote::run(it, &checked, stats));
    if has_moved {
        subject.run(|it| forward::run(it, stats));
    }
}

/// Runs `passes` on the body in SSA form, with a preheader for each loop.
fn transform(mut edit: Updater, module: &Module, passes: impl FnOnce(&mut Subject)) -> Facts {
    // A permission that holds only over some instructions would not survive their moving.
    for inst in Vec::from_iter(edit.body.all_insts()) {
        edit.body[inst].remat.take_if(|remat| remat.valid.is_some());
    }
    let first_new_block = edit.body.block_id_count();
    let mut subject = Subject { facts: Facts::normalizing(&mut edit, module), edit, module };
    passes(&mut subject);
    shape::remove_empty_blocks(&mut subject.edit, first_new_block);
    debug_assert_eq!(subject.edit.ssa().verify(subject.edit.body), Ok(()));
    subject.facts
}

/// What was true of the body when the current pass began.
struct Facts {
    flow: Flow,
    origins: Origins,
    aliases: Aliases,
}

impl Facts {
    fn of(body: &Body, module: &Module) -> Self {
        let flow = Flow::new(body);
        let origins = Origins::new(body, &flow);
        Self { aliases: Aliases::with_origins(body, &flow, &origins, module), flow, origins }
    }

    /// The facts of the body, once its loops have preheaders and its values are in SSA form.
    fn normalizing(edit: &mut Updater, module: &Module) -> Self {
        let mut flow = Flow::new(edit.body);
        if shape::add_preheaders(edit, &flow) {
            flow = Flow::new(edit.body);
        }
        let body = &mut *edit.body;
        let origins = values::normalize(body, &flow);
        Self { aliases: Aliases::with_origins(body, &flow, &origins, module), flow, origins }
    }

    fn view<'a>(&'a self, ssa: &'a MemorySsa) -> Analyses<'a> {
        Analyses { ssa, flow: &self.flow, aliases: &self.aliases }
    }
}

/// The function being optimised.
struct Subject<'a> {
    edit: Updater<'a>,
    facts: Facts,
    module: &'a Module,
}

impl Subject<'_> {
    /// Runs a pass, which says whether it changed anything.
    fn run(&mut self, pass: impl FnOnce(&mut Self) -> bool) -> bool {
        let has_changed = pass(self);
        if has_changed {
            debug_assert_eq!(self.edit.ssa().verify(self.edit.body), Ok(()));
            self.facts = Facts::normalizing(&mut self.edit, self.module);
        }
        has_changed
    }
}
