//! The rewriter: turns the assignments of intervals into an [`Allocation`].

mod debug;
mod edits;
mod parallel_moves;
mod redundant_moves;
mod remat;
mod spill_slots;
mod stores;
mod value_locations;

use alloc::vec::Vec;

use regsplit_contract::{Allocation, Edit, Function, InstKind, Location};
use regsplit_liveness::{CfgInfo, CopyKind, Interval, Intervals, SlotIndex, UseKind, UsePosition};

use self::debug::DebugRanges;
use self::edits::Source;
use self::parallel_moves::{ParallelMoves, Time};
use self::redundant_moves::RedundantMoves;
use self::remat::LateRemats;
use self::spill_slots::SpillSlots;
use self::stores::StorePlacement;
use self::value_locations::ValueLocations;
use crate::error::AllocError;
use crate::options::Effort;
use crate::state::{AllocState, Assignment};
use crate::stats::Stats;

/// The rewriting pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rewriter {
    /// The bank's intervals whose origin is split or spilled, each under that origin.
    siblings_by_origin: Vec<(Interval, Interval)>,
    value_locations: ValueLocations,
    late_remats: LateRemats,
    slots: SpillSlots,
    stores: StorePlacement,
    redundant_moves: RedundantMoves,
    moves: ParallelMoves,
    debug_ranges: DebugRanges,
    /// The edits of the bank at hand.
    edits: Vec<Edit>,
}

impl Rewriter {
    /// Empties `out`, and enters what does not depend on the allocator: fixed operands and copies.
    pub(crate) fn start(&mut self, cfg: CfgInfo, intervals: &Intervals, out: &mut Allocation) {
        let function = cfg.function;
        out.clear();
        out.locations.resize(function.all_operands().len(), Location::NONE);
        for &(index, reg) in intervals.fixed_operands() {
            out.locations[index as usize] = reg.into();
        }
        out.deleted.extend(intervals.copy_insts());
        self.slots.reset();
        self.stores.min_cut.set_budget_percent(cfg.budget_percent());
    }

    /// Adds the operands and the edits of the bank at hand, whose intervals all have their
    /// assignments.
    pub(crate) fn rewrite(
        &mut self,
        cfg: CfgInfo,
        effort: Effort,
        state: &mut AllocState,
        out: &mut Allocation,
    ) -> Result<(), AllocError> {
        self.group_siblings(state);
        self.late_remats.reset();
        self.value_locations.forget();
        for siblings in self.siblings_by_origin.chunk_by(|a, b| a.0 == b.0) {
            self.late_remats.try_siblings(cfg, state, siblings, &mut self.value_locations);
            let unread = remat::unread_definition(state, siblings);
            out.deleted.extend(unread.filter(|&inst| !cfg.function.may_fault(inst)));
        }
        self.slots.assign(cfg, effort, state, &self.siblings_by_origin, &mut out.slots);

        for siblings in self.siblings_by_origin.chunk_by(|a, b| a.0 == b.0) {
            if let Some(slot) = self.slots.of(siblings[0].0) {
                let live = state.footprint(siblings[0].0, state.shape(cfg, siblings[0].0));
                self.stores.place(cfg, state, siblings, |time, reg| {
                    self.moves.add(
                        time,
                        Source::At(reg.into()),
                        slot.into(),
                        live,
                        time.boundary(),
                    );
                });
            }
        }
        for &interval in &state.in_bank {
            match state[interval].assignment {
                Assignment::Split => {}
                Assignment::Register(reg) if state.intervals[interval].is_unconstrained() => {
                    place_operands(state.intervals.uses(interval), reg.into(), &mut out.locations);
                }
                _ => self.rewrite_uses(cfg, state, interval, &mut out.locations),
            }
        }
        self.add_lane_copies(cfg.function, state, out);

        self.edits.clear();
        self.moves.resolve(cfg, state, &mut out.slots, &mut self.edits)?;
        merge_edits(&mut out.edits, &self.edits);
        Ok(())
    }

    /// Completes `out` once every bank is rewritten.
    pub(crate) fn finish(
        &mut self,
        cfg: CfgInfo,
        effort: Effort,
        state: &mut AllocState,
        out: &mut Allocation,
        stats: &mut Stats,
    ) {
        stats.exhausted_min_cut += self.stores.min_cut.take_exhaustions();
        if !out.deleted.is_sorted() {
            out.deleted.sort_unstable();
        }
        for &inst in &out.deleted {
            out.locations[cfg.function.operand_range(inst)].fill(Location::NONE);
        }
        debug_assert!(out.edits.is_sorted_by_key(|edit| edit.before), "the edits are out of order");
        if effort == Effort::Full {
            self.redundant_moves.remove(cfg.function, out);
        }
        spill_slots::lay_out(&mut out.slots);
        self.value_locations.forget();
        self.debug_ranges.add(cfg, state, &self.slots, &mut self.value_locations, out);
        let is_wanted = !cfg.function.debug_values().is_empty();
        stats.exhausted_debug_ranges = u64::from(is_wanted && self.debug_ranges.budget.is_spent());
    }

    fn group_siblings(&mut self, state: &AllocState) {
        self.siblings_by_origin.clear();
        let settled =
            state.split_or_spilled.iter().filter(|&&it| state[it].assignment != Assignment::Split);
        self.siblings_by_origin.extend(settled.map(|&it| (state.intervals[it].origin(), it)));
        self.siblings_by_origin.sort_unstable();
        self.siblings_by_origin.dedup();
    }

    #[inline]
    fn location(&self, state: &AllocState, interval: Interval) -> Option<Location> {
        match state[interval].assignment {
            Assignment::Register(reg) => Some(reg.into()),
            _ => self.slots.of(state.intervals[interval].origin()).map(Location::from),
        }
    }

    /// Where a move at boundary `at` finds the value of `interval`.
    #[inline]
    fn source(&self, state: &AllocState, interval: Interval, at: SlotIndex) -> Source {
        match self.location(state, interval) {
            Some(location) => Source::At(location),
            None => self.late_remats.source(state, interval, at),
        }
    }

    /// Gives the operands of `interval` its location. Adds the moves into it, and those from it into
    /// fixed registers.
    #[inline(never)]
    fn rewrite_uses(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        interval: Interval,
        locations: &mut [Location],
    ) {
        let (location, shape) = (self.location(state, interval), state.shape(cfg, interval));
        let is_in_reg = matches!(state[interval].assignment, Assignment::Register(_));

        debug_assert!(
            location.is_some() || state[interval].assignment == Assignment::Remat,
            "{interval} has no location"
        );
        for use_pos in state.intervals.uses(interval) {
            let (at, from, to) = match (use_pos.kind, location) {
                (UseKind::Operand { index, .. }, _) => {
                    locations[index as usize] = location.unwrap_or(Location::NONE);
                    continue;
                }

                (UseKind::ToReg(reg), _) => {
                    let at = use_pos.point.next();

                    (at, self.source(state, interval, at), reg.into())
                }
                (UseKind::FromReg(reg), Some(to)) => (use_pos.point, Source::At(reg.into()), to),
                (UseKind::Dest(copy), Some(to)) => match state.intervals[copy].kind {
                    CopyKind::Remat(inst) => (use_pos.point, Source::Remat(inst, [None; 2]), to),
                    // The stores among these have been placed already.
                    CopyKind::Split if !is_in_reg => continue,
                    _ => {
                        let source = state.intervals[copy].source;
                        (use_pos.point, self.source(state, source, use_pos.point), to)
                    }
                },
                _ => continue,
            };

            self.moves.add(Time::at(at), from, to, state.footprint(interval, shape), use_pos.point);
        }
    }

    /// Adds the moves that stand for the copies of lanes in the selected bank, whose operands have
    /// their registers.
    fn add_lane_copies(&mut self, function: &Function, state: &AllocState, out: &Allocation) {
        let (bank, copies) = (state.matrix.bank, state.intervals.copy_insts().iter());
        for &inst in copies.filter(|&&inst| function.kind(inst) == InstKind::LaneCopy) {
            let placed = |position: usize| {
                let (operand, first) =
                    (function.operands(inst)[position], out.locations_of(function, inst)[position]);
                let (shape, first) =
                    (function.operand_shape(operand), first.reg().filter(|reg| reg.bank() == bank));
                function
                    .touched_lanes(operand)
                    .filter_map(move |lane| Some(shape.lane(first?, lane)))
            };
            let bytes = function.operand_shape(function.operands(inst)[0]).lane_bytes;
            for (to, from) in placed(0).zip(placed(1)) {
                let time = Time::at(SlotIndex::late(inst));
                self.moves.add_single(time, Source::At(from.into()), to.into(), bytes);
            }
        }
    }
}

/// Gives the operands among `uses` this `location`.
#[inline]
fn place_operands(uses: &[UsePosition], location: Location, locations: &mut [Location]) {
    for use_pos in uses {
        if let UseKind::Operand { index, .. } = use_pos.kind {
            locations[index as usize] = location;
        }
    }
}

/// Merges `more` into `edits`. Both are in order, and in front of one instruction `more` goes last.
fn merge_edits(edits: &mut Vec<Edit>, mut more: &[Edit]) {
    let mut kept = edits.len();
    edits.extend_from_slice(more);
    while let (Some(last), Some(&other)) = (kept.checked_sub(1), more.last()) {
        let target = last + more.len();
        if edits[last].before > other.before {
            (edits[target], kept) = (edits[last], last);
        } else {
            (edits[target], more) = (other, &more[..more.len() - 1]);
        }
    }
    edits[..more.len()].copy_from_slice(more);
}
