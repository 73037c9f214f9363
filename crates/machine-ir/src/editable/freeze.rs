//! Turns a body into the flat function that the allocator reads.

use alloc::{string::String, string::ToString, vec::Vec};
use core::fmt::Display;

use super::{
    BlockId, Body, Effects, Flaw, FrameArea, FreezeError, InstData, InstId, MemoryRole, Numbering,
    Op, Site, Span, advice, verify,
};
use crate::{
    Block, DebugValue, Function, FunctionBuilder, Inst, MemoryEffect, Place, Remat, RematCost,
};

/// A body beside its flat function. Their blocks and instructions correspond one to one, and so do
/// the operands of each instruction and the edges of each block. Their values are the same.
#[derive(Clone, Debug)]
pub struct Frozen {
    body: Body,
    function: Function,
    numbering: Numbering,
}

impl Body {
    /// Removes unreachable blocks, checks the rest, marks those that end in a trap as cold, splits
    /// critical edges and flattens the result.
    ///
    /// A copy of a reserved register is left out where its readers can use the register itself.
    /// State values that are constants move into their tables, and safepoints get their roots.
    /// Constants, addresses and incoming stack arguments get [`Remat`]s on the way. If a load has
    /// one, the function also gets the [`MemoryEffect`]s that the checker proves it from.
    pub fn freeze(self) -> Result<Frozen, FreezeError> {
        self.freeze_in(&mut FunctionBuilder::new())
    }

    /// Like [`Body::freeze`], in the memory of `flat`, which is cleared first. To use that memory
    /// again, [recycle](FunctionBuilder::recycle) [the function](Frozen::into_function).
    pub fn freeze_in(mut self, flat: &mut FunctionBuilder) -> Result<Frozen, FreezeError> {
        self.remove_unreachable_blocks();
        verify::check(&self).map_err(|(site, flaw)| {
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
        self.fold_state_constants();
        self.forward_reserved_registers();
        self.mark_traps_cold();
        self.split_critical_edges();
        let numbering = Numbering::new(&self);
        flatten(&self, &numbering, flat);
        match flat.finish(self.reg_file.clone()) {
            Ok(function) => {
                self.adopt_roots(&function, &numbering);
                Ok(Frozen { body: self, function, numbering })
            }
            Err(error) => Err(FreezeError {
                site: numbering.site(error.place),
                flaw: Flaw::Flat(error.problem),
                cause: numbering.describe(&self, &error.problem),
            }),
        }
    }
}

fn flatten(body: &Body, numbering: &Numbering, flat: &mut FunctionBuilder) {
    flat.clear();
    body.values().for_each(|value| _ = flat.new_value(body.class(value)));
    let has_any = |test: &dyn Fn(&InstData) -> bool| body.all_insts().any(|id| test(&body[id]));
    let keeps_incoming = body.incoming_bytes > 0 && !has_any(&may_change_incoming);
    let has_remat = |data: &InstData| {
        data.remat.is_some() || implied_remat(body, data, keeps_incoming).is_some()
    };
    let is_remat_load =
        |data: &InstData| data.memory_role() == Some(MemoryRole::Load) && has_remat(data);
    let may_remat_loads = keeps_incoming || body.may_have(|data| data.remat.is_some());
    let effects = (may_remat_loads && has_any(&is_remat_load)).then(|| Effects::new(body));
    for block in body.blocks() {
        flat.add_params(body[block].params.iter().copied());
        for (id, data) in body.insts(block).map(|id| (id, &body[id])) {
            let operands = data.operands.iter().copied();
            let inst = match data.clobbers() {
                Some(clobbers) => flat.push_clobbering_inst(operands, clobbers),
                None => flat.push_inst_of_kind(data.kind(), operands),
            };
            if body.is_safepoint(data) {
                flat.set_safepoint();
            }
            let effect = match &data.op {
                Op::Opaque(opaque) if opaque.memory.is_some() => opaque.memory,
                _ => (effects.as_ref().and_then(|effects| effects.of(body, id))).filter(|effect| {
                    matches!(effect, MemoryEffect::Read { .. }) == has_remat(data)
                }),
            };
            data.exclusive().inspect(|&half| flat.set_exclusive(half));
            effect.inspect(|&effect| flat.set_memory_effect(effect));
            if let Some(remat) = &data.remat {
                let ranges = |spans: &Vec<Span>| {
                    spans.iter().filter_map(|&span| numbering.range(span)).collect()
                };
                let valid = remat.valid.as_ref().map(ranges);
                flat.add_remat(Remat { inst, cost: remat.cost, valid });
            } else if let Some(cost) = implied_remat(body, data, keeps_incoming) {
                flat.add_remat(Remat::new(inst, cost));
            }
        }
        for edge in body.edges(block) {
            flat.add_edge(numbering.blocks[edge.target].unwrap(), edge.args.iter().copied());
        }
        body[block].frequency.inspect(|&frequency| flat.set_frequency(frequency));
        if body[block].cold {
            flat.set_cold();
        }
        flat.end_block();
    }
    for watch in &body.watches {
        if let Some(insts) = numbering.range(watch.span) {
            flat.add_debug_value(DebugValue { value: watch.value, insts, label: watch.label });
        }
    }
    body.references.iter().for_each(|(&value, &reference)| flat.add_reference(value, reference));
    if body.is_allocated {
        flat.set_lists_roots();
    }
    if body.returns_twice {
        flat.set_returns_twice();
    }
}

/// A volatile load says that something else may write the stack arguments.
fn may_change_incoming(data: &InstData) -> bool {
    match data.op {
        Op::FrameStore { place, .. } | Op::FrameAddress(place) => place.area == FrameArea::Incoming,
        Op::FrameLoad { place, .. } => place.area == FrameArea::Incoming && data.memory.volatile,
        _ => false,
    }
}

/// What it costs to rematerialise an instruction that gives the same result anywhere.
#[inline]
fn implied_remat(body: &Body, data: &InstData, keeps_incoming: bool) -> Option<RematCost> {
    let cost = match data.op {
        Op::Const(bits) => {
            let info = body.reg_file.class(body.class(data.operands.first()?.value()?));
            let halves = || (0..info.lane_bytes / 2).map(|half| (bits >> (16 * half)) as u16);
            let is_one_move = |filler| halves().filter(|&half| half != filler).count() <= 1;
            let is_cheap = info.bank == crate::Bank::INT && (is_one_move(0) || is_one_move(!0));
            Some(if bits == 0 || is_cheap { RematCost::Move } else { RematCost::Load })
        }
        Op::Address => Some(RematCost::Load),
        Op::FrameAddress(_) | Op::BlockAddress(_) => Some(RematCost::Move),
        Op::FrameLoad { place, .. } => {
            let is_stable = place.area == FrameArea::Incoming && keeps_incoming;
            (is_stable && !data.memory.volatile).then_some(RematCost::Load)
        }
        Op::Machine(opcode) => super::machine::implied_remat(opcode, data),
        _ => None,
    }?;
    let is_on_values = data.operands.iter().all(|operand| operand.value().is_some());
    (data.site.is_none() && is_on_values).then_some(cost)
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

    /// The bytes of [`FrameArea::Outgoing`] that the function uses, rounded up to 16.
    pub fn outgoing_bytes(&self) -> u32 {
        if !self
            .body
            .may_have(|data| matches!(data.op, Op::FrameStore { .. } | Op::FrameLoad { .. }))
        {
            return 0;
        }
        let ends = self.numbering.inst_ids.values().filter_map(|&id| match self.body[id].op {
            Op::FrameStore { place, bytes } | Op::FrameLoad { place, bytes } => {
                (place.area == FrameArea::Outgoing).then(|| place.offset + u32::from(bytes))
            }
            _ => None,
        });
        ends.max().unwrap_or(0).next_multiple_of(16)
    }
}
