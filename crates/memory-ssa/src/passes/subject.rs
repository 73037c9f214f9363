//! The function that the passes work on, with the analyses that they share.

use regsplit_machine_ir::editable::{Body, Module};

use super::preheaders;
use crate::values::{self, Origins};
use crate::{Aliases, Analyses, Flow, MemorySsa, Updater};

/// Whether `body` is valid, and its flow is all in its edges. One with sites or references is left
/// alone: a site must stay as and where it is, and no address may be kept across a safepoint.
pub(super) fn can_analyse(body: &Body) -> bool {
    !body.returns_twice && !body.has_sites_or_references() && body.clone().freeze().is_ok()
}

/// Runs `passes` on the body in SSA form, with a preheader for each loop.
pub(super) fn transform(
    mut edit: Updater,
    module: &Module,
    passes: impl FnOnce(&mut Subject),
) -> Facts {
    // A permission that holds only over some instructions would not survive their moving.
    for inst in Vec::from_iter(edit.body.all_insts()) {
        edit.body[inst].remat.take_if(|remat| remat.valid.is_some());
    }
    let first_new_block = edit.body.block_id_count();
    let mut subject = Subject { facts: Facts::normalizing(&mut edit, module), edit, module };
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
        Self { aliases: Aliases::with_origins(body, &flow, &origins, module), flow, origins }
    }

    /// The facts of the body, once its loops have preheaders and its values are in SSA form.
    fn normalizing(edit: &mut Updater, module: &Module) -> Self {
        let mut flow = Flow::new(edit.body);
        if preheaders::add_preheaders(edit, &flow) {
            flow = Flow::new(edit.body);
        }
        let body = &mut *edit.body;
        let origins = values::normalize(body, &flow);
        Self { aliases: Aliases::with_origins(body, &flow, &origins, module), flow, origins }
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

impl Subject<'_> {
    /// Runs a pass, which says whether it changed anything.
    pub(super) fn run(&mut self, pass: impl FnOnce(&mut Self) -> bool) -> bool {
        let has_changed = pass(self);
        if has_changed {
            debug_assert_eq!(self.edit.ssa().verify(self.edit.body), Ok(()));
            self.facts = Facts::normalizing(&mut self.edit, self.module);
        }
        has_changed
    }
}
