//! Decides where to split an interval, for all registers at once.
//!
//! The interval becomes a [`Graph`] of the places where it is mentioned or crosses edges. A minimum
//! cut says which of them have it in a register and which in memory. Neighbours that can share a
//! register are then joined into pieces, hottest first, and the editor makes those.
//!
//! ```text
//!   |--r--r---xxxxx---r--yyy--r--|     r: a read
//!   =======                            x: no register is free
//!                     ====             y: only other registers are free
//!                         =====
//! ```

mod cut;
mod graph;
mod pieces;
mod script;

use regsplit_contract::RegMask;
use regsplit_liveness::{Flow, Interval, Intervals, SlotIndex};
use regsplit_split::{Child, Complement, SplitAnalysis, SplitEditor, SplitStats};

use self::cut::{Terms, cut_again};
use self::graph::{Graph, Reach, Subject};
use self::pieces::Pieces;
use crate::board::{Board, Standing};
use crate::budget::Budget;
use crate::min_cut::MinCut;
use crate::{Effort, Options, SplitKind};

/// Edges and nodes that region splitting may visit, for each instruction. Too low, and large
/// functions reload in every block; too high, and many long intervals take quadratic time.
const STEPS_PER_INST: usize = 256;
/// The round that gives every mention a piece of its own. Too early, and a piece that is evicted
/// twice is reloaded at every use; too late, and long chains of evictions take time.
pub(crate) const LAST_ROUND: u8 = 4;

/// A way to split an interval. Costs are in register moves for each run of the function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) kind: SplitKind,
    pub(crate) cost: f32,
    /// The cost of a load or a store at every mention.
    pub(crate) spill_cost: f32,
    /// The pieces in registers.
    pub(crate) piece_count: usize,
    /// Whether a register is free for each.
    pub(crate) fits: bool,
    pub(crate) round: u8,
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
    editor: SplitEditor,
}

impl Splitter {
    pub(crate) fn reset(&mut self, flow: Flow) {
        self.budget = Budget::new(STEPS_PER_INST, flow.function.inst_count());
    }

    /// Finds the cheapest way to split `interval` among `regs`.
    pub(crate) fn plan(
        &mut self,
        flow: Flow,
        options: &Options,
        board: &mut Board,
        interval: Interval,
        regs: RegMask,
    ) -> Plan {
        if board.intervals[interval].origin() == interval {
            let defs = board.intervals.mentions(interval).iter().filter(|it| it.writes());
            board[interval].def_frequency = defs.map(|def| flow.frequency_at(def.slot)).sum();
        }
        let mut round = board[interval].round;
        let is_regional =
            options.effort == Effort::Full && options.region_splitting && !self.budget.is_spent();
        self.analysis.analyze(flow, &board.intervals, interval);
        self.editor.reset(interval);
        let prices = board.standings.prices(flow, interval);
        let terms = Terms { prices, def_frequency: board[interval].def_frequency };
        loop {
            let reach = match round {
                LAST_ROUND.. => Reach::Mentions,
                _ if is_regional => Reach::Function,
                _ => Reach::Blocks,
            };
            let subject =
                Subject { flow, board, analysis: &self.analysis, interval, regs, reach, terms };
            self.budget.spend(self.graph.build(subject, &mut self.min_cut));
            if self.pieces.foresee_moves(&mut self.graph) {
                self.budget.spend(cut_again(&mut self.graph, terms, &mut self.min_cut));
            }
            let summary = self.pieces.join(&mut self.graph, terms);
            let is_last = reach == Reach::Mentions;
            if summary.is_whole && !is_last {
                round = LAST_ROUND;
                continue;
            }
            return Plan {
                kind: self.graph.kind(&self.analysis),
                cost: summary.cost,
                spill_cost: self.graph.spill_cost,
                piece_count: summary.piece_count,
                fits: summary.fits,
                round,
                is_last,
            };
        }
    }

    /// Has the editor carry out the latest plan. The complement is the part in memory.
    pub(crate) fn apply(
        &mut self,
        flow: Flow,
        intervals: &mut Intervals,
        standing: Standing,
    ) -> &[Child] {
        if let Some(inst) = standing.remat.expand() {
            self.editor.allow_remat(inst);
        }
        script::write(flow, &self.analysis, &self.graph, self.pieces.count(), &mut self.editor);
        debug_assert_eq!(self.editor.verify(flow, intervals), Ok(()));
        let children = self.editor.finish(flow, intervals, Complement::Covering);
        children.expect("a plan copies the value wherever it changes pieces")
    }

    pub(crate) fn take_stats(&mut self) -> SplitStats {
        self.editor.take_stats()
    }
}

/// Whether every split of `interval` among `regs` costs `limit` or more. This looks only at the
/// reloads that single blocks need, and so is much quicker than a plan.
pub(crate) fn must_cost(
    flow: Flow,
    board: &Board,
    interval: Interval,
    regs: RegMask,
    mut limit: f32,
) -> bool {
    let (shape, prices) = (board.shape(flow, interval), board.standings.prices(flow, interval));
    let mut previous = SlotIndex::default();
    board.intervals.mentions(interval).iter().any(|mention| {
        let block = flow.block_at(mention.slot);
        let start = core::mem::replace(&mut previous, mention.slot).max(flow.start(block));
        if !mention.writes() && (board.matrix.free(start, mention.slot, shape) & regs).is_empty() {
            let gain = board.standings.gain(&board.intervals, interval, mention, prices);
            limit -= gain * flow.frequency(block);
        }
        limit <= 0.0
    })
}
