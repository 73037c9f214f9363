//! Tells the allocator where each load would still read the same.
//!
//! From the version that a load sees, the search goes forwards over the definitions that miss its
//! bytes, and over the phis whose operands have all been reached. The load may be rematerialised
//! wherever one of those versions [is current](super::stretches). Overlap is judged by [`Effects`],
//! which is also all that the checker will know.

use std::ops::Range;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::editable::{
    BlockId, Body, Effects, FrameArea, InstData, InstId, Op, RematMark, Span,
};
use regsplit_machine_ir::limits::MAX_REMAT_INPUTS;
use regsplit_machine_ir::{
    Access, Constraint, Footprint, MemoryEffect, Operand, RematCost, Storage, Value,
};

use super::stretches::Stretches;
use crate::tables::refill;
use crate::values::for_each_read;
use crate::{AccessId, Aliases, MemorySsa, Stats};

#[derive(Clone, Copy, Default)]
struct Life {
    /// The block of the latest definition.
    home: PackedOption<BlockId>,
    /// A position from which on it is not read: after its last reader if it stays in one block, and
    /// else the highest.
    horizon: u32,
}

struct Load {
    inst: InstId,
    access: AccessId,
    position: u32,
}

/// Marks the loads that may be rematerialised. Positions are those of instructions in the layout.
#[derive(Default)]
pub(super) struct Marker {
    /// By position.
    insts: Vec<InstId>,
    loads: Vec<Load>,
    /// The definitions, each with the position after it.
    defs: Vec<(AccessId, u32)>,
    /// The blocks, each with the position after it.
    blocks: Vec<(BlockId, u32)>,
    lives: SecondaryMap<Value, Life>,
    stretches: Stretches,
    /// What each definition writes, found on first need.
    footprints: SecondaryMap<AccessId, Option<Footprint>>,
}

impl Marker {
    pub(super) fn run(
        &mut self,
        body: &mut Body,
        ssa: &mut MemorySsa,
        aliases: &Aliases,
        stats: &mut Stats,
    ) {
        self.survey(body, ssa);
        let Self { insts, loads, defs, blocks, lives, stretches, footprints } = self;
        loads.iter().for_each(|load| note_what_is_known(body, aliases, load.inst));
        let horizon = |result: Value| lives[result].horizon.min(insts.len() as u32);
        // Nothing is reloaded directly after its definition.
        loads.retain(|load| {
            let result = rematerialisable_result(body, &body[load.inst]);
            body[load.inst].remat.is_none()
                && result.is_some_and(|it| load.position + 2 < horizon(it))
        });
        if loads.is_empty() {
            return;
        }
        let effects = Effects::new(body);
        stretches.compute(ssa, blocks, defs);
        refill(footprints, ssa.id_count());
        // Freezing rematerialises a stack argument that never changes.
        let keeps_incoming = body.incoming_bytes > 0
            && effects.is_private(FrameArea::Incoming)
            && !defs.iter().filter_map(|def| ssa.inst(def.0)).any(|it| is_incoming(&body[it]));
        for &Load { inst, access, position } in &*loads {
            let Some(MemoryEffect::Read { footprint, .. }) = effects.of(body, inst) else {
                continue;
            };
            let data = &body[inst];
            if keeps_incoming && is_incoming(data) {
                continue;
            }
            let spans = (footprint.storage != Storage::Constant).then(|| {
                let result = data.operands[0].value().expect("the load has a result");
                let is_harmless = |def| {
                    let store = ssa.inst(def).expect("a definition has an instruction");
                    let written =
                        footprints[def].get_or_insert_with(|| match effects.of(body, store) {
                            Some(MemoryEffect::Write(written)) => written,
                            _ => unreachable!("a definition writes"),
                        });
                    !footprint.may_overlap(&data.operands, written, &body[store].operands)
                };
                let span = |range: &Range<u32>| Span {
                    start: Some(insts[range.start as usize]),
                    end: insts.get(range.end as usize).copied(),
                };
                let within = position + 1..horizon(result);
                let unchanged = stretches.unchanged(ssa, ssa.defining(access), within, is_harmless);
                Vec::from_iter(unchanged.iter().map(span))
            });
            if spans.as_ref().is_none_or(|spans| !spans.is_empty()) {
                body[inst].remat = Some(RematMark { cost: RematCost::Load, valid: spans });
                stats.load_remats += 1;
            }
        }
    }

    fn survey(&mut self, body: &Body, ssa: &MemorySsa) {
        let Self { insts, loads, defs, blocks, lives, .. } = self;
        insts.clear();
        insts.reserve(body.inst_id_count());
        loads.clear();
        defs.clear();
        blocks.clear();
        refill(lives, body.values().len());
        for block in body.blocks() {
            for (inst, data) in body.insts(block).map(|inst| (inst, &body[inst])) {
                let position = insts.len() as u32;
                insts.push(inst);
                match ssa.access(inst) {
                    Some(def) if ssa.is_def(def) => defs.push((def, position + 1)),
                    Some(access) => loads.push(Load { inst, access, position }),
                    None => {}
                }
                let passes_on = data.edges.iter().any(|edge| !edge.args.is_empty());
                let end =
                    if matches!(data.op, Op::Copy) || passes_on { u32::MAX } else { position + 1 };
                for_each_read(data, |value| {
                    let Life { home, horizon } = &mut lives[value];
                    *horizon = if *home == block.into() { end.max(*horizon) } else { u32::MAX };
                });
                data.written_values().for_each(|value| lives[value].home = block.into());
            }
            blocks.push((block, insts.len() as u32));
        }
    }
}

/// Hands on to the checker what the analysis of addresses knows of a load.
fn note_what_is_known(body: &mut Body, aliases: &Aliases, load: InstId) {
    let (Some(location), Some(_)) = (aliases.location(load), body[load].opcode()) else { return };
    let mut marks = body[load].memory;
    marks.read_only |= location.is_read_only;
    marks.cannot_fault |= location.is_in_bounds;
    if marks != body[load].memory {
        body[load].memory = marks;
    }
}

/// Whether `data` loads or stores a stack argument.
fn is_incoming(data: &InstData) -> bool {
    match data.op {
        Op::FrameLoad { place, .. } | Op::FrameStore { place, .. } => {
            place.area == FrameArea::Incoming
        }
        _ => false,
    }
}

/// The result of an instruction that has the shape which rematerialisation needs.
pub(super) fn rematerialisable_result(body: &Body, data: &InstData) -> Option<Value> {
    let is_simple = |operand: &Operand, access| {
        (operand.access(), operand.constraint(), operand.lanes()) == (access, Constraint::Reg, None)
            && operand
                .value()
                .is_some_and(|value| body.reg_file.class(body.class(value)).lanes == 1)
    };
    let (result, inputs) = data.operands.split_first()?;
    let has_shape = is_simple(result, Access::Def)
        && inputs.len() <= MAX_REMAT_INPUTS
        && inputs
            .iter()
            .all(|input| is_simple(input, Access::Read) && input.value() != result.value());
    result.value().filter(|_| has_shape)
}
