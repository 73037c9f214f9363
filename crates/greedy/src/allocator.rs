//! The list of passes.

use regsplit_contract::{Allocation, Bank, Function};
use regsplit_liveness::{Analyses, Coalescer, Liveness};

use crate::assign::{Assigner, Log};
use crate::board::Board;
use crate::pins::Pins;
use crate::rewrite::{Rewriter, mark_repeatable};
use crate::{AllocError, Effort, History, Options, Stats};

/// Allocates registers for one function after another.
///
/// It keeps its buffers, so reusing it is faster than making a new one. No result depends on what it
/// has allocated before.
#[derive(Clone, Debug, Default)]
pub struct Allocator {
    analyses: Analyses,
    liveness: Liveness,
    coalescer: Coalescer,
    board: Board,
    assigner: Assigner,
    pins: Pins,
    rewriter: Rewriter,
    allocation: Allocation,
    log: Log,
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
        let (board, log) = (&mut self.board, &mut self.log);
        self.pins.reset();
        // Operands that crowd each other out are pinned to registers, and everything starts over.
        'attempt: loop {
            log.stats = Stats::default();
            log.history.reset(options.record);
            if options.rough_liveness {
                self.liveness.compute_within(0, flow, self.pins.as_slice(), &mut board.intervals)
            } else {
                self.liveness.compute(flow, self.pins.as_slice(), &mut board.intervals)
            }?;
            if options.effort == Effort::Full {
                log.stats.coalesced = self.coalescer.run(flow, &mut board.intervals);
            }
            board.reset_standings();
            mark_repeatable(flow, board);
            self.rewriter.start(function, self.pins.as_slice(), &mut self.allocation);

            for bank in Bank::ALL {
                if !board.select(function, bank) {
                    continue;
                }
                let crowded = self.assigner.run(flow, options, board, log);
                if !crowded.is_empty() {
                    self.pins.add(function, bank, &board.matrix, crowded)?;
                    continue 'attempt;
                }
                self.rewriter.rewrite(flow, options.effort, board, &mut self.allocation)?;
            }
            break;
        }
        self.rewriter.finish(flow, board, &mut self.allocation);

        log.stats.instructions = function.inst_count() as u64;
        log.stats.pinned = self.pins.inst_count();
        log.stats.count_inserted(&self.allocation);
        log.history.finish(flow, board);
        Ok(&self.allocation)
    }

    /// The counts of the latest allocation.
    pub fn stats(&self) -> &Stats {
        &self.log.stats
    }

    /// The decisions of the latest allocation, if its options asked for them.
    pub fn history(&self) -> &History {
        &self.log.history
    }
}
