//! Writes a valid body as a flat function.

use alloc::vec::Vec;

use super::{Body, Effects, FrameArea, InstData, InstId, MemoryRole, Numbering, Op, Span, Survey};
use crate::{DebugValue, FunctionBuilder, MemoryEffect, Remat, RematCost};

pub(super) fn flatten(
    body: &Body,
    survey: &Survey,
    numbering: &Numbering,
    flat: &mut FunctionBuilder,
) {
    flat.clear();
    body.classes().iter().for_each(|&class| _ = flat.new_value(class));
    let context = Context::new(body, survey, numbering);
    for block in body.blocks() {
        flat.add_params(body[block].params.iter().copied());
        for id in body.insts(block) {
            match survey.template(id) {
                Some(it) if context.effects.is_none() || it.opcode().desc().memory().is_none() => {
                    flat.push_inst(body[id].operands.iter().copied());
                }
                _ => context.push_inst(id, flat),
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

/// What it takes to describe any instruction.
struct Context<'a> {
    body: &'a Body,
    numbering: &'a Numbering,
    /// Whether the function has stack arguments, and they never change.
    keeps_incoming: bool,
    /// Only if a load may be rematerialised.
    effects: Option<Effects>,
}

impl<'a> Context<'a> {
    fn new(body: &'a Body, survey: &Survey, numbering: &'a Numbering) -> Self {
        let others =
            || body.all_insts().filter(|&id| survey.template(id).is_none()).map(|id| &body[id]);
        let keeps_incoming = body.incoming_bytes > 0 && !others().any(may_change_incoming);
        let is_remat_load = |data: &InstData| {
            data.memory_role() == Some(MemoryRole::Load)
                && (data.remat.is_some() || implied_remat(body, data, keeps_incoming).is_some())
        };
        let has_remat_loads =
            (keeps_incoming || survey.has_remat_marks) && others().any(is_remat_load);
        Self {
            body,
            numbering,
            keeps_incoming,
            effects: has_remat_loads.then(|| Effects::new(body)),
        }
    }

    #[inline(never)]
    fn push_inst(&self, id: InstId, flat: &mut FunctionBuilder) {
        let (body, data) = (self.body, &self.body[id]);
        let operands = data.operands.iter().copied();
        let inst = match data.clobbers() {
            Some(clobbers) => flat.push_clobbering_inst(operands, clobbers),
            None => flat.push_inst_of_kind(data.kind(), operands),
        };
        if body.is_safepoint(data) {
            flat.set_safepoint();
        }
        data.exclusive().inspect(|&half| flat.set_exclusive(half));

        let ranges = |spans: &Vec<Span>| {
            spans.iter().filter_map(|&span| self.numbering.range(span)).collect()
        };
        let remat = match &data.remat {
            Some(mark) => {
                Some(Remat { inst, cost: mark.cost, valid: mark.valid.as_ref().map(ranges) })
            }
            None => {
                implied_remat(body, data, self.keeps_incoming).map(|cost| Remat::new(inst, cost))
            }
        };
        let effect = match &data.op {
            Op::Opaque(opaque) if opaque.memory.is_some() => opaque.memory,
            _ => (self.effects.as_ref().and_then(|effects| effects.of(body, id)))
                .filter(|effect| matches!(effect, MemoryEffect::Read { .. }) == remat.is_some()),
        };
        effect.inspect(|&effect| flat.set_memory_effect(effect));
        if let Some(remat) = remat {
            flat.add_remat(remat);
        }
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
