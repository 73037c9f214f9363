//! Tells the allocator where each load would still read the same.
//!
//! From the version that a load sees, the search goes forwards over the definitions that miss its
//! bytes, and over the phis whose operands have all been reached. The load may be rematerialised
//! wherever one of those versions is current. Overlap is judged by [`Effects`], which is also all that the
//! checker will know.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::editable::{
    BlockId, Body, Effects, FrameArea, InstData, Op, RematMark, Span,
};
use regsplit_machine_ir::limits::MAX_REMAT_INPUTS;
use regsplit_machine_ir::{
    Access, Constraint, Footprint, MemoryEffect, Operand, RematCost, Storage, Value,
};
use smallvec::SmallVec;

use crate::tables::table;
use crate::values::for_each_read;
use crate::{AccessId, AccessKind, Aliases, MemorySsa, Stats};

/// The most versions that are searched for one load, and the most spans in its remat. Too few
/// spill a value that lives through many stores; too many cost time for every load.
const MAX_VERSIONS: usize = 48;
const MAX_SPANS: usize = 32;

pub(super) fn attach(body: &mut Body, ssa: &mut MemorySsa, aliases: &Aliases, stats: &mut Stats) {
    let (mut insts, mut loads) = (Vec::with_capacity(body.inst_id_count()), Vec::new());
    body.all_insts().for_each(|inst| insts.push(inst));
    for (position, &inst) in insts.iter().enumerate() {
        let Some(access) = ssa.access(inst).filter(|&access| !ssa.is_def(access)) else { continue };
        loads.push((position, inst, access));
        if let Some(location) = aliases.location(inst)
            && (location.is_read_only || location.is_in_bounds)
            && body[inst].opcode().is_some()
        {
            let data = &mut body[inst];
            data.memory.read_only |= location.is_read_only;
            data.memory.cannot_fault |= location.is_in_bounds;
        }
    }
    let (effects, horizons) = (Effects::new(body), horizons(body));
    let mut versions = Versions::new(body, ssa, &effects);
    let keeps_incoming = body.incoming_bytes > 0 && effects.is_private(FrameArea::Incoming)
        && !insts.iter().any(|&it| matches!(body[it].op, Op::FrameStore { place, .. } if place.area == FrameArea::Incoming));
    for (position, inst, access) in loads {
        let data = &body[inst];
        // Freezing rematerialises a stack argument that never changes.
        let is_implied = keeps_incoming
            && matches!(data.op, Op::FrameLoad { place, .. } if place.area == FrameArea::Incoming);
        let result = rematerialisable_result(body, data);
        let Some(result) = result.filter(|_| !is_implied && data.remat.is_none()) else { continue };
        let Some(MemoryEffect::Read { footprint, .. }) = effects.of(body, inst) else { continue };
        // Nothing is reloaded directly after its definition.
        let wanted = position + 2..horizons[result].min(insts.len());
        let spans = (footprint.storage != Storage::Constant && !wanted.is_empty()).then(|| {
            let unchanged =
                versions.unchanged(body, ssa, ssa.defining(access), data, &footprint, wanted.end);
            let span = |range: Range<usize>| Span {
                start: Some(insts[range.start]),
                end: insts.get(range.end).copied(),
            };
            Vec::from_iter(versions.stretches_of(&unchanged, position + 1..wanted.end).map(span))
        });
        if !wanted.is_empty() && spans.as_ref().is_none_or(|spans| !spans.is_empty()) {
            body[inst].remat = Some(RematMark { cost: RematCost::Load, valid: spans });
            stats.load_remats += 1;
        }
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

/// For each value, a position in the layout from which on it is not read: after its last reader if
/// it stays in one block, and else the highest.
fn horizons(body: &Body) -> SecondaryMap<Value, usize> {
    let mut horizons = table::<Value, usize>(body.values().len());
    let mut homes = table::<Value, PackedOption<BlockId>>(body.values().len());
    let mut position = 0;
    for block in body.blocks() {
        for data in body.insts(block).map(|inst| &body[inst]) {
            position += 1;
            let goes_on =
                matches!(data.op, Op::Copy) || data.edges.iter().any(|edge| !edge.args.is_empty());
            for_each_read(data, |value| {
                let end =
                    if homes[value] == block.into() && !goes_on { position } else { usize::MAX };
                horizons[value] = horizons[value].max(end);
            });
            data.written_values().for_each(|value| homes[value] = block.into());
        }
    }
    horizons
}

#[derive(Default)]
struct Version {
    /// The definitions and phis that name it.
    next: SmallVec<[AccessId; 4]>,
    /// The versions that it names, each once.
    previous: SmallVec<[AccessId; 4]>,
    /// The positions before which it is current, ascending.
    stretches: SmallVec<[Range<usize>; 2]>,
    written: Footprint,
    is_reached: bool,
}

struct Versions(PrimaryMap<AccessId, Version>);

impl Versions {
    fn new(body: &Body, ssa: &mut MemorySsa, effects: &Effects) -> Self {
        let blocks: Vec<_> = body.blocks().collect();
        let entering = ssa.versions_entering(&blocks);
        let mut versions = Self((0..ssa.id_count()).map(|_| Version::default()).collect());
        let mut position = 0;
        for (block, mut current) in blocks.into_iter().zip(entering) {
            ssa.phi(block).inspect(|&phi| versions.link(ssa, phi));
            let mut start = position;
            for inst in body.insts(block) {
                position += 1;
                if let Some(def) = ssa.access(inst).filter(|&access| ssa.is_def(access)) {
                    if let Some(MemoryEffect::Write(written)) = effects.of(body, inst) {
                        versions.0[def].written = written;
                    }
                    versions.link(ssa, def);
                    versions.add_stretch(current, start..position);
                    (current, start) = (def, position);
                }
            }
            versions.add_stretch(current, start..position);
        }
        versions
    }

    fn link(&mut self, ssa: &MemorySsa, version: AccessId) {
        for &earlier in ssa.operands(version) {
            if self.0[earlier].next.last() != Some(&version) {
                self.0[earlier].next.push(version);
                self.0[version].previous.push(earlier);
            }
        }
    }

    fn add_stretch(&mut self, version: AccessId, stretch: Range<usize>) {
        let stretches = &mut self.0[version].stretches;
        match stretches.last_mut() {
            _ if stretch.is_empty() => {}
            Some(last) if last.end == stretch.start => last.end = stretch.end,
            _ => stretches.push(stretch),
        }
    }

    /// Versions in which what `load` reads is as it was in `start`. Those that first become current
    /// at `horizon` or later are of no interest.
    fn unchanged(
        &mut self,
        body: &Body,
        ssa: &MemorySsa,
        start: AccessId,
        load: &InstData,
        read: &Footprint,
        horizon: usize,
    ) -> SmallVec<[AccessId; 32]> {
        let (mut reached, mut done) = (SmallVec::from_slice(&[start]), 0);
        self.0[start].is_reached = true;
        while let Some(&version) = reached.get(done) {
            for index in 0..self.0[version].next.len().min(MAX_VERSIONS) {
                let next = self.0[version].next[index];
                let Version { stretches, written, is_reached, .. } = &self.0[next];
                let is_harmless = match ssa.kind(next) {
                    AccessKind::Def(store) => {
                        !read.may_overlap(&load.operands, written, &body[store].operands)
                    }
                    _ => true,
                };
                let is_wanted = stretches.first().is_some_and(|first| first.start < horizon);
                if is_harmless && is_wanted && !is_reached && reached.len() < MAX_VERSIONS {
                    self.0[next].is_reached = true;
                    reached.push(next);
                }
            }
            done += 1;
        }
        // Phis were taken on trust, so that loops are crossed.
        let mut count = 0;
        while std::mem::replace(&mut count, reached.len()) != reached.len() {
            reached.retain(|&mut version| {
                let holds = version == start
                    || self.0[version].previous.iter().all(|&it| self.0[it].is_reached);
                self.0[version].is_reached = holds;
                holds
            });
        }
        reached.iter().for_each(|&version| self.0[version].is_reached = false);
        reached
    }

    /// The first positions in `within` before which one of `versions` is current.
    fn stretches_of(
        &self,
        versions: &[AccessId],
        within: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let mut found = Vec::with_capacity(versions.len());
        for &version in versions {
            let all = &self.0[version].stretches;
            let later =
                all[all.partition_point(|it| it.end <= within.start)..].iter().take(MAX_SPANS);
            let clipped = later.map(|it| it.start.max(within.start)..it.end.min(within.end));
            found.extend(clipped.take_while(|it| !it.is_empty()));
        }
        found.sort_unstable_by_key(|range| range.start);
        found.dedup_by(|next, last| {
            let is_adjacent = last.end == next.start;
            last.end = if is_adjacent { next.end } else { last.end };
            is_adjacent
        });
        found.into_iter().take(MAX_SPANS)
    }
}
