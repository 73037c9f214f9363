//! What verifying learns about a body, so that later steps need not look at each instruction again.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;

use super::{Body, FrameArea, InstData, InstId, Op};
use crate::aarch64::Template;

/// It is about the instructions in the layout. What freezing does afterwards leaves it true.
#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    /// By [`InstId`]. See [`Frozen::templates`](super::Frozen::templates).
    templates: Vec<Option<Template>>,
    /// The end of the highest access to [`FrameArea::Outgoing`].
    pub(super) outgoing_end: u32,
    pub(super) has_block_addresses: bool,
    pub(super) has_copies_of_registers: bool,
    pub(super) has_locs: bool,
    pub(super) has_opaque: bool,
    pub(super) has_remat_marks: bool,
    pub(super) has_sites: bool,
}

impl Survey {
    /// It starts with what the builder knew.
    pub(super) fn new(body: &Body) -> Self {
        Self {
            templates: body.known_templates(),
            has_locs: body.has_builder_locs,
            ..Self::default()
        }
    }

    /// Takes a valid instruction into account.
    #[inline]
    pub(super) fn note(&mut self, inst: InstId, data: &InstData, template: Option<Template>) {
        self.has_locs |= data.loc.is_some();
        if template.is_some() {
            self.templates[inst.index()] = template;
            return;
        }
        self.has_remat_marks |= data.remat.is_some();
        self.has_sites |= data.site.is_some();
        match data.op {
            Op::BlockAddress(_) => self.has_block_addresses = true,
            Op::Copy => {
                self.has_copies_of_registers |= data.operands.iter().any(|it| it.value().is_none());
            }
            Op::Opaque(_) => self.has_opaque = true,
            Op::FrameLoad { place, bytes } | Op::FrameStore { place, bytes }
                if place.area == FrameArea::Outgoing =>
            {
                self.outgoing_end = self.outgoing_end.max(place.offset + u32::from(bytes));
            }
            _ => {}
        }
    }

    #[inline]
    pub(super) fn template(&self, inst: InstId) -> Option<Template> {
        *self.templates.get(inst.index())?
    }
}
