//! Turns a body into the flat function that the allocator reads.

use alloc::{format, string::String, string::ToString, vec::Vec};
use core::fmt::Display;

use cranelift_entity::EntityRef;

use super::flatten::flatten;
use super::{
    BlockId, Body, Flaw, FreezeError, InstData, InstId, Numbering, Site, SourceLoc, advice, verify,
};
use crate::aarch64::Template;
use crate::{Block, Function, FunctionBuilder, Inst, Place, Problem, ValidationError};

/// A body beside its flat function. Their blocks and instructions correspond one to one, and so do
/// the operands of each instruction and the edges of each block. Their values are the same.
#[derive(Clone, Debug)]
pub struct Frozen {
    body: Body,
    function: Function,
    numbering: Numbering,
    templates: Vec<Option<Template>>,
    outgoing_bytes: u32,
    has_locs: bool,
}

impl Body {
    /// Removes unreachable blocks, checks the rest, marks those that end in a trap as cold, splits
    /// critical edges and flattens the result.
    ///
    /// A copy of a reserved register is left out where its readers can use the register itself.
    /// State values that are constants move into their tables, and safepoints get their roots.
    /// Constants, addresses and incoming stack arguments get [remats](crate::Remat) on the way. If a
    /// load has one, the function also gets the [effects](crate::MemoryEffect) that the checker
    /// proves it from.
    pub fn freeze(self) -> Result<Frozen, FreezeError> {
        self.freeze_in(&mut FunctionBuilder::new())
    }

    /// Like [`Body::freeze`], in the memory of `flat`, which is cleared first. To use that memory
    /// again, [recycle](FunctionBuilder::recycle) [the function](Frozen::into_function).
    pub fn freeze_in(mut self, flat: &mut FunctionBuilder) -> Result<Frozen, FreezeError> {
        self.remove_unreachable_blocks();
        let survey = verify::check(&self).map_err(|(site, flaw)| {
            let advice = match site {
                Site::Inst(inst) | Site::Operand(inst, _) => {
                    advice::explain(&self, &self[inst].without_site(), flaw)
                }
                _ => None,
            };
            let cause = advice.unwrap_or_else(|| flaw.to_string());
            let cause = Numbering::new(&self).describe(&self, &cause);
            FreezeError { site, flaw, cause }
        })?;
        if survey.has_sites {
            self.fold_state_constants();
        }
        self.forward_reserved_registers(&survey);
        self.mark_traps_cold();
        let own_blocks = self.block_id_count();
        self.split_critical_edges();
        let numbering = Numbering::new(&self);
        flatten(&self, &survey, &numbering, flat);
        match flat.finish(self.reg_file.clone()) {
            Ok(function) => {
                self.adopt_roots(&function, &numbering);
                Ok(Frozen {
                    templates: numbering.inst_ids.values().map(|&id| survey.template(id)).collect(),
                    outgoing_bytes: survey.outgoing_end.next_multiple_of(16),
                    has_locs: survey.has_locs,
                    body: self,
                    function,
                    numbering,
                })
            }
            Err(error) => Err(self.explain(error, &numbering, own_blocks)),
        }
    }

    /// The validator's `error` in the terms of the body, whose blocks past `own_blocks` split edges.
    #[cold]
    fn explain(
        &self,
        error: ValidationError,
        numbering: &Numbering,
        own_blocks: usize,
    ) -> FreezeError {
        let ValidationError { place, problem, .. } = error;
        let is_about_edge = matches!(
            problem,
            Problem::ArgCount { .. }
                | Problem::ArgShape { .. }
                | Problem::ConflictingEdges(_)
                | Problem::ResultOnSharedEdge(_)
        );
        let site = match numbering.site(place) {
            Site::Block(block) if is_about_edge => {
                let leads_here = |&it: &BlockId| self.edges(it).iter().any(|e| e.target == block);
                let source = self.blocks().find(leads_here).filter(|_| block.index() >= own_blocks);
                self.terminator(source.unwrap_or(block)).map_or(Site::Block(block), Site::Inst)
            }
            site => site,
        };
        let class = |value| &self.reg_file.class(self.class(value)).name;
        let cause = match problem {
            Problem::ArgShape { arg, param } => {
                format!("{arg} is {}, but the parameter {param} is {}", class(arg), class(param))
            }
            _ => problem.to_string(),
        };
        FreezeError { site, flaw: Flaw::Flat(problem), cause: numbering.describe(self, &cause) }
    }
}

impl Frozen {
    /// The body, with its critical edges split.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The flat function.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Gives the flat function up, and drops the rest.
    pub fn into_function(self) -> Function {
        self.function
    }

    /// What the flat instruction `inst` does.
    #[inline]
    pub fn data(&self, inst: Inst) -> &InstData {
        &self.body[self.inst_id(inst)]
    }

    /// By flat instruction, all that there is to it besides its operands. Most have a template, which
    /// is far quicker to get at than [their data](Frozen::data).
    ///
    /// One that does is no site, has no remat and is not marked as read-only, and each of its
    /// operands is a whole register.
    #[inline]
    pub fn templates(&self) -> &[Option<Template>] {
        &self.templates
    }

    /// The instruction of the body that `inst` stands for.
    #[inline]
    pub fn inst_id(&self, inst: Inst) -> InstId {
        self.numbering.inst_ids[inst]
    }

    /// The block of the body that `block` stands for.
    pub fn block_id(&self, block: Block) -> BlockId {
        self.numbering.block_ids[block]
    }

    /// The flat instruction for `id`; `None` if that was removed or unreachable.
    pub fn flat_inst(&self, id: InstId) -> Option<Inst> {
        self.numbering.insts[id].expand()
    }

    /// The flat block for `id`; `None` if that was removed or unreachable.
    pub fn flat_block(&self, id: BlockId) -> Option<Block> {
        self.numbering.blocks[id].expand()
    }

    /// The part of the body that `place` stands for.
    pub fn site(&self, place: Place) -> Site {
        self.numbering.site(place)
    }

    /// Rewrites a message about the flat function with the names of the body's values and blocks.
    pub fn describe(&self, message: &dyn Display) -> String {
        self.numbering.describe(&self.body, message)
    }

    /// The bytes of [`FrameArea::Outgoing`](super::FrameArea::Outgoing) that the function uses, rounded up to 16.
    pub fn outgoing_bytes(&self) -> u32 {
        self.outgoing_bytes
    }

    /// The instructions that say what they were compiled from, in layout order.
    pub fn locs(&self) -> impl Iterator<Item = (InstId, SourceLoc)> {
        let ids = self.has_locs.then(|| self.numbering.inst_ids.values());
        ids.into_iter().flatten().filter_map(|&id| Some((id, self.body[id].loc?)))
    }
}
