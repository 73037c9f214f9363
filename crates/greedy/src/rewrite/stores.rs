//! Spill placement by minimum cut: an origin's spill slot is up to date wherever it leaves
//! registers.
//!
//! A value in a register is *stale* if the slot may differ from it. Definitions make stale values,
//! reloads make fresh ones, and copies and phis pass on what they get. A store can go after a
//! definition, after a copy, before a phi or at the exit to memory, and the cheapest set that
//! separates definitions from exits is a minimum cut.
//!
//! ```text
//!   a = ...              a = ...; store
//!   loop: read a         loop: read a
//!     store; call          call
//!     load                 load
//! ```

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::PReg;
use regsplit_liveness::{
    CfgInfo, CopyKind, Interval, Intervals, Segment, SlotIndex, UseKind, UsePosition, ValueNumber,
};

use super::parallel_moves::Time;
use crate::min_cut::MinCut;
use crate::state::{AllocState, Assignment};

/// A place for a store, which is needed if the value comes stale and must go on fresh.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    /// The value that arrives; none at a definition.
    from: Option<ValueNumber>,
    /// The value that goes on; none at an exit.
    to: Option<ValueNumber>,
    time: Time,
    reg: PReg,
    frequency: f32,
}

/// The store-placing pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct StorePlacement {
    candidates: Vec<Candidate>,
    /// By value number, its node; meaningful for the values of the siblings at hand.
    nodes: Vec<u32>,
    pub(super) min_cut: MinCut,
}

impl StorePlacement {
    /// Calls `store` with the time and the source of each store that `siblings` needs.
    pub(super) fn place(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        siblings: &[(Interval, Interval)],
        mut store: impl FnMut(Time, PReg),
    ) {
        self.candidates.clear();
        self.nodes.resize(self.nodes.len().max(state.intervals.value_number_count()), 0);
        let mut node_count = 0;
        for &(_, piece) in siblings {
            let Assignment::Register(reg) = state[piece].assignment else { continue };
            for segment in state.intervals.segments(piece) {
                let info = state.intervals[segment.value];
                if info.def == segment.start {
                    self.nodes[segment.value.index()] = node_count;
                    node_count += 1;
                    if info.is_phi {
                        self.add_phi(cfg, &state.intervals, piece, reg, segment);
                    }
                }
            }
            for use_pos in state.intervals.uses(piece) {
                self.add_use(cfg, state, piece, reg, use_pos);
            }
        }

        let node = |value: ValueNumber| self.nodes[value.index()];
        self.min_cut.reset(node_count as usize);
        for &Candidate { from, to, frequency, time, .. } in &self.candidates {
            if let Some(to) =
                to.filter(|_| state.exclusive.forbids_memory_before(time.boundary().inst()))
            {
                self.min_cut.force(node(to), false);
            }
            match (from.map(node), to.map(node)) {
                (Some(from), Some(to)) => self.min_cut.connect([from, to], [0.0, frequency]),
                (Some(from), None) => self.min_cut.add_gain(from, frequency),
                (None, Some(to)) => self.min_cut.add_gain(to, -frequency),
                (None, None) => {}
            }
        }
        self.min_cut.solve();
        let is_stale = |value| !self.min_cut.is_chosen(node(value));
        for candidate in &self.candidates {
            if candidate.from.is_none_or(is_stale) && !candidate.to.is_some_and(is_stale) {
                store(candidate.time, candidate.reg);
            }
        }
    }

    fn add_phi(
        &mut self,
        cfg: CfgInfo,
        intervals: &Intervals,
        piece: Interval,
        reg: PReg,
        phi: &Segment,
    ) {
        for &pred in cfg.preds(cfg.block_at(phi.start)) {
            let from = intervals.value_at(piece, cfg.end(pred).prev());
            if from.is_some_and(|from| from != phi.value) {
                let (time, frequency) =
                    (Time::after(cfg.last_split_point(pred)), cfg.frequency(pred));
                self.candidates.push(Candidate { from, to: Some(phi.value), time, reg, frequency });
            }
        }
    }

    #[inline]
    fn add_use(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        piece: Interval,
        reg: PReg,
        use_pos: &UsePosition,
    ) {
        let (intervals, point) = (&state.intervals, use_pos.point);
        let here = || intervals.value_at(piece, point);
        let is_spilled = |interval| state[interval].assignment == Assignment::SpillSlot;
        let (from, to, time) = match use_pos.kind {
            UseKind::Source(copy) if intervals[copy].kind == CopyKind::Split => {
                if !is_spilled(intervals[copy].dest) {
                    return;
                }
                (here(), None, Time::at(intervals[copy].at))
            }
            UseKind::Dest(copy) if intervals[copy].kind == CopyKind::Split => {
                let source = intervals[copy].source;
                if is_spilled(source) {
                    return;
                }
                (intervals.value_at(source, point.prev()), here(), Time::after(point))
            }
            UseKind::Dest(_) | UseKind::FromReg(_) => (None, here(), Time::after(point)),
            _ if use_pos.writes() => (None, here(), Time::at(SlotIndex::after(point.inst()))),
            _ => return,
        };
        self.candidates.push(Candidate { from, to, time, reg, frequency: cfg.frequency_at(point) });
    }
}
