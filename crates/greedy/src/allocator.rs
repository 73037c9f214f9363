//! The list of passes.

use log::debug;
use regsplit_contract::{Allocation, Bank, Function};
use regsplit_liveness::{Analyses, Coalescer, LaneLiveness, Liveness, SlotIndex};

use crate::error::AllocError;
use crate::history::History;
use crate::options::{Effort, Options};
use crate::policy::{Assigner, Precolouring};
use crate::report::Report;
use crate::rewrite::Rewriter;
use crate::state::{AllocState, mark_trivial_remats};
use crate::stats::Stats;

/// Allocates registers for one function after another.
///
/// It keeps its buffers, so reusing it is faster than making a new one. No result depends on what
/// it has allocated before.
#[derive(Clone, Debug, Default)]
pub struct Allocator {
    analyses: Analyses,
    liveness: Liveness,
    coalescer: Coalescer,
    lanes: LaneLiveness,
    state: AllocState,
    assigner: Assigner,
    precolours: Precolouring,
    rewriter: Rewriter,
    allocation: Allocation,
    report: Report,
}

impl Allocator {
    /// An allocator with no buffers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allocates `function`.
    ///
    /// # Errors
    /// If the function reads a value that may be undefined, or has an instruction whose operands
    /// cannot all be placed at once.
    pub fn allocate(
        &mut self,
        function: &Function,
        options: &Options,
    ) -> Result<&Allocation, AllocError> {
        self.analyses.set_budget_percent(options.budget_percent);
        let cfg = match options.effort {
            Effort::Full => self.analyses.compute(function),
            Effort::Low => self.analyses.compute_roughly(function),
        };
        debug!("allocating {} instructions with {options:?}", function.inst_count());
        let (state, report) = (&mut self.state, &mut self.report);
        state.exclusive.compute(cfg);
        self.precolours.reset();
        // If an operand finds no register, its instruction is precoloured, and everything starts
        // over.
        'attempt: loop {
            report.stats = Stats::default();
            report.history.reset(options.record);

            // The pieces in an exclusive region may span blocks.
            let AllocState { exclusive, intervals, .. } = &mut *state;
            let needs_bounds = |point: SlotIndex| exclusive.within(point, point.next()).is_some();
            let precolours = self.precolours.as_slice();
            self.liveness.compute_for_coalescing(cfg, precolours, &needs_bounds, intervals)?;
            report.stats.exhausted_liveness = self.liveness.is_exhausted().into();
            debug!("liveness: {} intervals", state.intervals.iter().len());

            report.stats.coalesced = self.coalescer.run(cfg, &mut state.intervals);
            report.stats.exhausted_coalescing = self.coalescer.is_exhausted().into();
            debug!("coalescing: {} copies removed", report.stats.coalesced);
            if !self.liveness.is_exhausted() {
                self.lanes.compute(cfg, &mut state.intervals);
            }
            state.reset_infos();
            mark_trivial_remats(cfg, &state.intervals, &mut state.infos);
            self.rewriter.start(cfg, &state.intervals, &mut self.allocation);

            for bank in Bank::ALL {
                if !state.select(function, bank) {
                    continue;
                }
                debug!("assigning: {} intervals in {bank:?}", state.in_bank.len());
                let failed = self.assigner.run(cfg, options, state, report)?;
                if !failed.is_empty() {
                    debug!("precolouring: {failed:?}");
                    self.precolours.add(cfg, state, failed)?;
                    continue 'attempt;
                }
                self.rewriter.rewrite(cfg, options.effort, state, &mut self.allocation)?;
                debug!("rewriting: {} edits so far", self.allocation.edits.len());
            }
            break;
        }
        self.rewriter.finish(cfg, options.effort, state, &mut self.allocation, &mut report.stats);

        report.stats.instructions = function.inst_count() as u64;
        report.stats.count_inserted(&self.allocation);
        self.precolours.count(&mut report.stats);
        report.history.finish(cfg, state);
        debug!("done: {:?}", report.stats);
        Ok(&self.allocation)
    }

    /// The counts of the latest allocation.
    pub fn stats(&self) -> &Stats {
        &self.report.stats
    }

    /// The decisions of the latest allocation, if its options asked for them.
    pub fn history(&self) -> &History {
        &self.report.history
    }
}
