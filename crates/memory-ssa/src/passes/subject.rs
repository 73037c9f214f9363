//! The function that the passes work on, with the analyses that they share.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, Module};

use super::preheaders;
use crate::values::{self, Origins, ValueGraph};
use crate::{Aliases, Analyses, Flow, MemorySsa, Updater};

/// Whether `body` is valid, and its flow is all in its edges. One with sites or references is left
/// alone: a site must stay as and where it is, and no address may be kept across a safepoint.
pub(super) fn can_analyse(body: &Body) -> bool {
    !body.returns_twice && !body.has_sites_or_references() && body.is_valid()
}

/// Runs `passes` on the body in SSA form, with a preheader for each loop.
pub(super) fn transform(
    mut edit: Updater,
    module: &Module,
    passes: impl FnOnce(&mut Subject),
) -> Facts {
    // A permission that holds only over some instructions would not survive their moving.
    let marked = edit.body.all_insts().filter(|&inst| edit.body[inst].remat.is_some());
    for inst in Vec::from_iter(marked) {
        edit.body[inst].remat.take_if(|remat| remat.valid.is_some());
    }
    let first_new_block = edit.body.block_id_count();
    let facts = Facts::normalizing(Flow::new(edit.body), &mut edit, module);
    let mut subject = Subject { edit, facts, module };
    passes(&mut subject);
    preheaders::remove_empty_blocks(&mut subject.edit, first_new_block);
    debug_assert_eq!(subject.edit.ssa().verify(subject.edit.body), Ok(()));
    subject.facts
}

/// What was true of the body when the current pass began.
pub(super) struct Facts {
    pub(super) flow: Flow,
    pub(super) origins: Origins,
    pub(super) aliases: Aliases,
}

impl Facts {
    pub(super) fn of(body: &Body, module: &Module) -> Self {
        let flow = Flow::new(body);
        let origins = Origins::new(body, &flow);
        Self::with(body, flow, origins, module)
    }

    /// The facts of the body, once its loops have preheaders and its values are in SSA form.
    fn normalizing(mut flow: Flow, edit: &mut Updater, module: &Module) -> Self {
        if preheaders::add_preheaders(edit, &flow) {
            flow.compute(edit.body);
        }
        let origins = values::normalize(edit.body, &flow);
        Self::with(edit.body, flow, origins, module)
    }

    fn with(body: &Body, flow: Flow, origins: Origins, module: &Module) -> Self {
        let aliases = Aliases::of(ValueGraph { body, flow: &flow, origins: &origins }, module);
        Self { flow, origins, aliases }
    }

    pub(super) fn view<'a>(&'a self, ssa: &'a MemorySsa) -> Analyses<'a> {
        Analyses { ssa, flow: &self.flow, aliases: &self.aliases }
    }
}

/// The function being optimised.
pub(super) struct Subject<'a> {
    pub(super) edit: Updater<'a>,
    pub(super) facts: Facts,
    module: &'a Module,
}

/// A pass that has changed something ends by calling the least of these that covers it.
impl Subject<'_> {
    /// After accesses or what computes their addresses have moved.
    pub(super) fn find_addresses(&mut self) {
        debug_assert_eq!(self.edit.ssa().verify(self.edit.body), Ok(()));
        let Facts { flow, origins, aliases } = &mut self.facts;
        *aliases = Aliases::of(ValueGraph { body: self.edit.body, flow, origins }, self.module);
    }

    /// After loads have been replaced by instructions with the same `results`. Says whether an
    /// address may look different now, and leaves it to the caller to find them again.
    pub(super) fn simplify(&mut self, results: &[Value]) -> bool {
        let Facts { flow, origins, aliases } = &mut self.facts;
        let replaced = values::simplify(self.edit.body, flow, origins);
        results.iter().chain(&replaced).any(|&value| aliases.sums.has_looked_at(value))
    }

    /// After any edit, provided that the flow has only changed if there is a new block.
    pub(super) fn normalize(&mut self) {
        debug_assert_eq!(self.edit.ssa().verify(self.edit.body), Ok(()));
        let mut flow = std::mem::take(&mut self.facts.flow);
        if flow.lacks_blocks_of(self.edit.body) {
            flow.compute(self.edit.body);
        }
        self.facts = Facts::normalizing(flow, &mut self.edit, self.module);
    }
}
