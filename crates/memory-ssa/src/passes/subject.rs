//! The function that the passes work on, with the analyses that they share.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, Module};

use super::forward::Forwarder;
use super::preheaders;
use crate::values::{Origins, Renamer, Simplifier, ValueGraph};
use crate::{Aliases, Analyses, Flow, MemorySsa, Updater, Walker};

/// Whether `body` is valid, and its flow is all in its edges. One with sites or references is left
/// alone: a site must stay as and where it is, and no address may be kept across a safepoint.
pub(super) fn can_analyse(body: &Body) -> bool {
    !body.returns_twice && !body.has_sites_or_references() && body.is_valid()
}

/// What was true of the body when the current pass began.
pub(super) struct Facts {
    pub(super) flow: Flow,
    pub(super) origins: Origins,
    pub(super) aliases: Aliases,
}

impl Facts {
    fn find_addresses(&mut self, body: &Body, ssa: &MemorySsa, module: &Module) {
        let Self { flow, origins, aliases } = self;
        aliases.compute(ValueGraph { body, flow, origins }, module, ssa.insts(body));
    }

    pub(super) fn view<'a>(&'a self, ssa: &'a MemorySsa) -> Analyses<'a> {
        Analyses { ssa, flow: &self.flow, aliases: &self.aliases }
    }
}

/// The analyses of one function, and the buffers of the passes.
pub(super) struct Workspace {
    pub(super) ssa: MemorySsa,
    pub(super) facts: Facts,
    walker: Walker,
    forwarder: Forwarder,
    renamer: Renamer,
    simplifier: Simplifier,
}

impl Default for Workspace {
    fn default() -> Self {
        let (flow, origins, walker, forwarder, renamer, simplifier) = Default::default();
        let facts = Facts { flow, origins, aliases: Aliases::empty() };
        Self { ssa: MemorySsa::empty(), facts, walker, forwarder, renamer, simplifier }
    }
}

impl Workspace {
    /// Analyses the body as it is.
    pub(super) fn analyse(&mut self, module: &Module, body: &Body) {
        self.ssa.compute(body);
        self.facts.flow.compute(body);
        self.facts.origins.compute(body, &self.facts.flow);
        self.facts.find_addresses(body, &self.ssa, module);
    }

    /// Runs `passes` on the body in SSA form, with a preheader for each loop.
    pub(super) fn transform(
        &mut self,
        module: &Module,
        body: &mut Body,
        passes: impl FnOnce(&mut Subject),
    ) {
        // A permission that holds only over some instructions would not survive their moving.
        let mut marked = Vec::new();
        body.all_insts().filter(|&it| body[it].remat.is_some()).for_each(|it| marked.push(it));
        for inst in marked {
            body[inst].remat.take_if(|remat| remat.valid.is_some());
        }
        let Self { ssa, facts, walker, forwarder, renamer, simplifier } = self;
        ssa.compute(body);
        facts.flow.compute(body);
        let (first_new_block, edit) = (body.block_id_count(), Updater::new(body, ssa));
        let mut subject = Subject { edit, facts, walker, forwarder, renamer, simplifier, module };
        subject.normalize();
        passes(&mut subject);
        preheaders::remove_empty_blocks(&mut subject.edit, first_new_block);
        debug_assert_eq!(subject.edit.ssa().verify(subject.edit.body), Ok(()));
    }
}

/// The function being optimised.
pub(super) struct Subject<'a> {
    pub(super) edit: Updater<'a>,
    pub(super) facts: &'a mut Facts,
    /// It has the answers of the last pass that used it.
    pub(super) walker: &'a mut Walker,
    pub(super) forwarder: &'a mut Forwarder,
    renamer: &'a mut Renamer,
    simplifier: &'a mut Simplifier,
    module: &'a Module,
}

/// A pass that has changed something ends by calling the least of these that covers it.
impl Subject<'_> {
    /// After accesses or what computes their addresses have moved.
    pub(super) fn find_addresses(&mut self) {
        debug_assert_eq!(self.edit.ssa().verify(self.edit.body), Ok(()));
        self.facts.find_addresses(self.edit.body, self.edit.ssa(), self.module);
    }

    /// After loads have been replaced by instructions with the same `results`. Says whether an
    /// address may look different now, and leaves it to the caller to find them again.
    pub(super) fn simplify(&mut self, results: &[Value]) -> bool {
        let Facts { flow, origins, aliases } = self.facts;
        let replaced = self.simplifier.run(self.edit.body, flow, origins);
        results.iter().chain(replaced).any(|&value| aliases.sums.has_looked_at(value))
    }

    /// After any edit, provided that the flow has only changed if there is a new block. Gives loops
    /// their preheaders, and brings values into SSA form as far as they can be.
    pub(super) fn normalize(&mut self) {
        let (edit, Facts { flow, origins, .. }) = (&mut self.edit, &mut *self.facts);
        debug_assert_eq!(edit.ssa().verify(edit.body), Ok(()));
        if flow.lacks_blocks_of(edit.body) {
            flow.compute(edit.body);
        }
        if preheaders::add_preheaders(edit, flow) {
            flow.compute(edit.body);
        }
        origins.compute(edit.body, flow);
        self.renamer.run(edit.body, flow, origins);
        self.simplifier.run(edit.body, flow, origins);
        self.find_addresses();
    }
}
