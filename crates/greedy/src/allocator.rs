//! The list of passes.

use regsplit_contract::{Allocation, Bank, Function};
use regsplit_liveness::{Analyses, Coalescer, Liveness};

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
        let flow = match options.effort {
            Effort::Full => self.analyses.compute(function),
            Effort::Low => self.analyses.compute_roughly(function),
        };
        let (state, report) = (&mut self.state, &mut self.report);
        self.precolours.reset();
        // If an operand finds no register, its instruction is precoloured, and everything starts
        // over.
        'attempt: loop {
            report.stats = Stats::default();
            report.history.reset(options.record);
            if options.rough_liveness {
                self.liveness.compute_within(
                    0,
                    flow,
                    self.precolours.as_slice(),
                    &mut state.intervals,
                )
            } else {
                self.liveness.compute(flow, self.precolours.as_slice(), &mut state.intervals)
            }?;
            if options.effort == Effort::Full {
                report.stats.coalesced = self.coalescer.run(flow, &mut state.intervals);
            }
            state.reset_infos();
            mark_trivial_remats(flow, &state.intervals, &mut state.infos);
            self.rewriter.start(function, self.precolours.as_slice(), &mut self.allocation);

            for bank in Bank::ALL {
                if !state.select(function, bank) {
                    continue;
                }
                let failed = self.assigner.run(flow, options, state, report);
                if !failed.is_empty() {
                    self.precolours.add(function, bank, &state.matrix, failed)?;
                    continue 'attempt;
                }
                self.rewriter.rewrite(flow, options.effort, state, &mut self.allocation)?;
            }
            break;
        }
        self.rewriter.finish(flow, state, &mut self.allocation);

        report.stats.instructions = function.inst_count() as u64;
        report.stats.pinned = self.precolours.inst_count();
        report.stats.count_inserted(&self.allocation);
        report.history.finish(flow, state);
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
