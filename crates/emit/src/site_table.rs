//! Sites whose code has labels but no offsets yet.

use regsplit_machine_ir::RegSet;
use regsplit_machine_ir::sites::{CodeSite, Patch, SiteTable};

use crate::item::Label;

/// A [`Patch`] that still refers to labels.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LabelledPatch {
    Constant(Label),
    Branch(Label),
    Call,
}

/// A site, with labels for its offsets.
#[derive(Clone, Debug)]
pub(crate) struct LabelledSite {
    pub(crate) site: CodeSite,
    pub(crate) start: Label,
    pub(crate) exit: Option<Label>,
    pub(crate) patch: Option<LabelledPatch>,
}

pub(crate) fn resolve(
    sites: Vec<LabelledSite>,
    offset: impl Fn(Label) -> u32,
    code_bytes: u32,
    pinned: RegSet,
) -> SiteTable {
    let resolved = sites.into_iter().map(|LabelledSite { mut site, start, exit, patch }| {
        (site.offset, site.exit) = (offset(start), exit.map(&offset));
        site.patch = patch.map(|patch| match patch {
            LabelledPatch::Constant(literal) => Patch::Constant { literal: offset(literal) },
            LabelledPatch::Branch(target) => Patch::Branch { target: offset(target) },
            LabelledPatch::Call => Patch::Call,
        });
        site
    });
    SiteTable::new(resolved.collect(), code_bytes, pinned)
}
