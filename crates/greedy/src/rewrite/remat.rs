//! Late rematerialisation, of definitions that have inputs or are valid only in places.
//!
//! Whether their inputs are in registers is known only after assignment. Such a definition replaces
//! the spill slot if it can serve every reload of its value.

use alloc::vec::Vec;

use regsplit_contract::{Inst, InstKind, Remat};
use regsplit_liveness::{CfgInfo, CopyKind, Interval, SlotIndex, UseKind, UsePosition};

use super::edits::{Inputs, Source};
use super::value_locations::ValueLocations;
use crate::state::{AllocState, Assignment, accepted_regs, sole_remat};

/// The definition of `siblings`, if all of its readers get the value by rematerialisation.
pub(super) fn unread_definition(
    state: &AllocState,
    siblings: &[(Interval, Interval)],
) -> Option<Inst> {
    let inst = state[siblings[0].0].remat.expand()?;
    let is_def = |it: &UsePosition| matches!(it.kind, UseKind::Operand { .. }) && it.writes();
    let is_exit = |it: &UsePosition| {
        matches!(it.kind, UseKind::Source(copy) if state.intervals[copy].kind == CopyKind::Split
            && state[state.intervals[copy].dest].assignment == Assignment::Remat)
    };
    let &(_, piece) = siblings.iter().find(|it| state.intervals.uses(it.1).iter().any(is_def))?;
    let is_unread = state[piece].assignment == Assignment::Remat
        || state.intervals.uses(piece).iter().all(|it| is_def(it) || is_exit(it));
    is_unread.then_some(inst)
}

/// The reloads that became rematerialisations after allocation.
#[derive(Clone, Debug, Default)]
pub(super) struct LateRemats {
    /// By origin and boundary, ascending.
    inputs: Vec<((Interval, SlotIndex), Inputs)>,
}

impl LateRemats {
    pub(super) fn reset(&mut self) {
        self.inputs.clear();
    }

    /// How a move at boundary `at` gets the value of `interval`, which is rematerialised.
    pub(super) fn source(&self, state: &AllocState, interval: Interval, at: SlotIndex) -> Source {
        let origin = state.intervals[interval].origin();
        let found = self.inputs.binary_search_by_key(&(origin, at), |entry| entry.0);
        let inputs = found.map_or(Inputs::default(), |index| self.inputs[index].1);
        Source::Remat(state[origin].remat.expect("what has no location is rematerialised"), inputs)
    }

    /// Rematerialises the spilled pieces of `siblings` instead, if its definition can replace every
    /// reload.
    pub(super) fn try_siblings(
        &mut self,
        cfg: CfgInfo,
        state: &mut AllocState,
        siblings: &[(Interval, Interval)],
        value_locations: &mut ValueLocations,
    ) {
        let (origin, first) = (siblings[0].0, self.inputs.len());
        if cfg.function.remats().is_empty() || state[origin].remat.is_some() {
            return;
        }
        let Some(remat) = sole_remat(cfg.function, &state.intervals, origin) else { return };
        let spilled =
            siblings.iter().filter(|pair| state[pair.1].assignment == Assignment::SpillSlot);
        for use_pos in spilled.flat_map(|pair| state.intervals.uses(pair.1)) {
            let target = match use_pos.kind {
                UseKind::ToReg(reg) => Assignment::Register(reg),
                UseKind::Source(copy) => match state.intervals[copy] {
                    info if info.kind == CopyKind::Dead => continue,
                    info if info.kind == CopyKind::Split
                        && state[info.dest].assignment == Assignment::SpillSlot =>
                    {
                        continue;
                    }
                    info => state[info.dest].assignment,
                },
                _ => continue,
            };
            let at = use_pos.point.next();
            let fits = matches!(target, Assignment::Register(reg)
                if accepted_regs(cfg.function, remat.inst, 0).contains(reg.number()));
            match inputs_before(cfg, state, remat, at.inst(), value_locations).filter(|_| fits) {
                Some(inputs) => self.inputs.push(((origin, at), inputs)),
                None => return self.inputs.truncate(first),
            }
        }
        self.inputs[first..].sort_unstable_by_key(|entry| entry.0);
        state[origin].remat = remat.inst.into();
        for &(_, piece) in siblings {
            if state[piece].assignment == Assignment::SpillSlot {
                state[piece].assignment = Assignment::Remat;
            }
        }
    }
}

/// The registers that hold the inputs of `remat` through all edits in front of `inst`, if it is
/// valid there.
fn inputs_before(
    cfg: CfgInfo,
    state: &AllocState,
    remat: &Remat,
    inst: Inst,
    value_locations: &mut ValueLocations,
) -> Option<Inputs> {
    let (intervals, mut inputs) = (&state.intervals, Inputs::default());
    let (start, end) = (SlotIndex::entry(inst), SlotIndex::early(inst));
    for (position, operand) in cfg.function.operands(remat.inst).iter().enumerate().skip(1) {
        // A register may still hold a reference that is dead, and whose object has moved.
        let input = operand.value().filter(|&it| cfg.function.reference(it).is_none())?;
        let origin = intervals.of_value(input)?;
        let original = intervals.value_at(origin, SlotIndex::early(remat.inst))?;
        let in_reg = *value_locations.segments_after(state, origin, end).first()?;
        let info = intervals[in_reg.segment.value];
        let is_there = in_reg.segment.start <= start && (info.def != start || info.is_phi);
        // A copy instruction's edits may overwrite what it reads.
        let survives_copy = !matches!(cfg.function.kind(inst), InstKind::Copy | InstKind::LaneCopy)
            || in_reg.segment.end > end.next();
        let is_accepted =
            accepted_regs(cfg.function, remat.inst, position).contains(in_reg.reg.number());
        let is_unchanged = intervals.value_at(origin, end) == Some(original)
            && intervals.has_same_definition(input, [SlotIndex::early(remat.inst), end]);
        if !(is_there && survives_copy && is_accepted && is_unchanged) {
            return None;
        }
        inputs[position - 1] = Some(in_reg.reg);
    }
    remat.is_valid_before(inst).then_some(inputs)
}
