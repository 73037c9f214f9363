//! Live-range splitting by minimum cut, for all registers at once.
//!
//! The interval becomes a [`Graph`] of the places where it is used or crosses edges. A minimum
//! cut says which of them have it in a register and which in memory. Neighbours that can share a
//! register are then joined into pieces, hottest first, and the editor makes those.
//!
//! ```text
//!   |--r--r---xxxxx---r--yyy--r--|     r: a read
//!   =======                            x: no register is free
//!                     ====             y: only other registers are free
//!                         =====
//! ```

mod costs;
mod graph;
mod pieces;
mod recut;
mod script;

use regsplit_contract::RegMask;
use regsplit_liveness::{Budget, CfgInfo, Interval, Intervals, SlotIndex};
use regsplit_split::{Child, Complement, SplitAnalysis, SplitEditor, UseSite};

use self::costs::CrossingCosts;
use self::graph::{Graph, Request, Scope};
use self::pieces::Pieces;
use self::recut::recut;
use crate::history::SplitKind;
use crate::min_cut::MinCut;
use crate::options::{Effort, Options};
use crate::state::{AllocState, IntervalInfo, SpillCosts};
use crate::stats::Stats;

/// Edges and nodes that region splitting may visit, as a multiple of the function's size. Too low,
/// and large functions reload in every block; too high, and many long intervals take quadratic
/// time.
const REGION_STEPS: u32 = 80;
/// The split depth at which every use gets a piece of its own. Too low, and a piece that is evicted
/// twice is reloaded at every use; too high, and long chains of evictions take time.
pub(crate) const MAX_SPLIT_DEPTH: u8 = 4;

/// A way to split an interval. Costs are for each run of the function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) kind: SplitKind,
    /// What its spills, reloads and moves cost, with those to and from fixed registers.
    pub(crate) cost: f32,
    /// What the moves to and from fixed registers would cost if no hint were met.
    pub(crate) hint_cost: f32,
    /// The pieces in registers.
    pub(crate) piece_count: usize,
    /// Whether a register is free for each.
    pub(crate) fits: bool,
    pub(crate) split_depth: u8,
    /// Whether the pieces are as small as they can be.
    pub(crate) is_last: bool,
}

/// The splitting pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Splitter {
    budget: Budget,
    analysis: SplitAnalysis,
    graph: Graph,
    min_cut: MinCut,
    pieces: Pieces,
    pub(super) editor: SplitEditor,
}

impl Splitter {
    pub(crate) fn reset(&mut self, cfg: CfgInfo) {
        self.graph.reset();
        self.budget = cfg.budget(REGION_STEPS);
        self.min_cut.set_budget_percent(cfg.budget_percent());
    }

    /// Adds the work since the last call to `stats`.
    pub(crate) fn count(&mut self, stats: &mut Stats) {
        let work = self.editor.take_stats();
        stats.complex_mappings += work.complex_mappings;
        stats.phis += work.phis;
        stats.exhausted_region_splitting += u64::from(self.budget.is_spent());
        stats.exhausted_min_cut += self.min_cut.take_exhaustions();
    }

    /// Finds the cheapest way to split `interval` among `regs`.
    pub(crate) fn plan(
        &mut self,
        cfg: CfgInfo,
        options: &Options,
        state: &mut AllocState,
        interval: Interval,
        regs: RegMask,
    ) -> Plan {
        state.note_def_frequency(cfg, interval);
        let mut split_depth = state[interval].split_depth;
        let is_regional = options.effort == Effort::Full
            && options.region_splitting
            && !self.budget.is_spent()
            && !state.intervals[interval].is_unbounded();
        self.analysis.analyze(cfg, &state.intervals, interval);
        self.editor.reset(interval);
        let spill_costs = state.infos.spill_costs(cfg, interval);
        let costs = CrossingCosts { spill_costs, def_frequency: state[interval].def_frequency };
        loop {
            let scope = match split_depth {
                MAX_SPLIT_DEPTH.. => Scope::Uses,
                _ if is_regional => Scope::Function,
                _ => Scope::Blocks,
            };
            let request =
                Request { cfg, state, analysis: &self.analysis, interval, regs, scope, costs };
            self.budget.spend(self.graph.build(request, &mut self.min_cut));

            if self.pieces.estimate_moves(&mut self.graph) {
                self.budget.spend(recut(&mut self.graph, costs, &mut self.min_cut));
            }
            let summary = self.pieces.join(&mut self.graph, costs);
            let is_last = scope == Scope::Uses;
            if summary.is_whole && !is_last {
                split_depth = MAX_SPLIT_DEPTH;
                continue;
            }
            return Plan {
                kind: self.graph.kind(&self.analysis),
                cost: summary.cost,
                hint_cost: summary.hint_cost,
                piece_count: summary.piece_count,
                fits: summary.fits,
                split_depth,
                is_last,
            };
        }
    }

    /// What it would cost instead of the latest plan to load `interval` before each of its use
    /// sites that reads, and store it after each that writes.
    pub(crate) fn spill_everywhere_cost(
        &self,
        cfg: CfgInfo,
        state: &AllocState,
        interval: Interval,
    ) -> f32 {
        let SpillCosts { load, store } = state.infos.spill_costs(cfg, interval);
        let cost = |site: &UseSite| {
            (f32::from(site.reads) * load + f32::from(site.writes) * store)
                * cfg.frequency_at(site.start)
        };
        self.analysis.sites().iter().map(cost).sum()
    }

    /// Has the editor carry out the latest plan. The complement is the part in memory.
    pub(crate) fn apply(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        info: IntervalInfo,
    ) -> &[Child] {
        if let Some(inst) = info.remat.expand() {
            self.editor.allow_remat(inst);
        }
        script::write(cfg, &self.analysis, &self.graph, self.pieces.count(), &mut self.editor);
        debug_assert_eq!(self.editor.verify(cfg, intervals), Ok(()));
        let children = self.editor.finish(cfg, intervals, Complement::Spilled);
        children.expect("a plan copies the value wherever it changes pieces")
    }
}

/// Whether every split of `interval` among `regs` costs `limit` or more. This looks only at the
/// reloads that single blocks need, and so is much quicker than a plan.
pub(crate) fn costs_at_least(
    cfg: CfgInfo,
    state: &AllocState,
    interval: Interval,
    regs: RegMask,
    mut limit: f32,
) -> bool {
    let (shape, spill_costs) = (state.shape(cfg, interval), state.infos.spill_costs(cfg, interval));
    let mut previous = SlotIndex::default();
    state.intervals.uses(interval).iter().any(|use_pos| {
        let block = cfg.block_at(use_pos.point);
        let start = core::mem::replace(&mut previous, use_pos.point).max(cfg.start(block));
        if !use_pos.writes() && (state.matrix.free(start, use_pos.point, shape) & regs).is_empty() {
            let gain = state.infos.gain(&state.intervals, interval, use_pos, spill_costs);
            limit -= gain * cfg.frequency(block);
        }
        limit <= 0.0
    })
}
