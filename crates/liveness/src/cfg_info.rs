//! A function together with its control-flow analyses.

use regsplit_contract::analysis::{DepthFirst, Dominators, Frequencies, Loops};
use regsplit_contract::{Block, Function};

use crate::{Budget, SlotIndex};

/// The storage behind a [`CfgInfo`], reusable between functions.
#[derive(Clone, Debug, Default)]
pub struct Analyses {
    order: DepthFirst,
    dominators: Dominators,
    loops: Loops,
    frequencies: Frequencies,
    /// `None` for the usual budgets.
    budget_percent: Option<u16>,
}

impl Analyses {
    /// Scales every [`Budget`] from now on. The default is 100.
    pub fn set_budget_percent(&mut self, percent: u16) {
        self.budget_percent = Some(percent);
    }

    /// Analyses `function`.
    pub fn compute<'a>(&'a mut self, function: &'a Function) -> CfgInfo<'a> {
        self.find_structure(function);
        self.frequencies.compute(function, &self.order, &self.loops);
        CfgInfo { function, analyses: self }
    }

    /// Analyses `function`, with [rough](Frequencies::compute_roughly) frequencies.
    pub fn compute_roughly<'a>(&'a mut self, function: &'a Function) -> CfgInfo<'a> {
        self.find_structure(function);
        self.frequencies.compute_roughly(function, &self.loops);
        CfgInfo { function, analyses: self }
    }

    fn find_structure(&mut self, function: &Function) {
        self.order.compute(function.cfg());
        self.dominators.compute(function.cfg(), &self.order);
        self.loops.compute(function.cfg(), &self.order);
    }
}

/// A function with its control-flow analyses, in terms of program points. Every pass takes one.
#[derive(Clone, Copy, Debug)]
pub struct CfgInfo<'a> {
    /// The function.
    pub function: &'a Function,
    analyses: &'a Analyses,
}

impl<'a> CfgInfo<'a> {
    /// A budget whose steps are a `multiple` of the function's [size](Function::size).
    pub fn budget(self, multiple: u32) -> Budget {
        Budget::new(multiple, self.function.size(), self.budget_percent())
    }

    /// The [scale](Analyses::set_budget_percent) of budgets.
    #[inline]
    pub fn budget_percent(self) -> u16 {
        self.analyses.budget_percent.unwrap_or(100)
    }

    /// The depth-first numbering.
    #[inline]
    pub fn order(self) -> &'a DepthFirst {
        &self.analyses.order
    }

    /// The dominator tree.
    #[inline]
    pub fn dominators(self) -> &'a Dominators {
        &self.analyses.dominators
    }

    /// The loops.
    #[inline]
    pub fn loops(self) -> &'a Loops {
        &self.analyses.loops
    }

    /// How often `block` runs for each run of the entry.
    #[inline]
    pub fn frequency(self, block: Block) -> f32 {
        self.analyses.frequencies.get(block)
    }

    /// The frequency of the block that holds `point`.
    #[inline]
    pub fn frequency_at(self, point: SlotIndex) -> f32 {
        self.frequency(self.block_at(point))
    }

    /// Whether the points from `start` to `end` lie in one block.
    #[inline]
    pub fn is_local(self, start: SlotIndex, end: SlotIndex) -> bool {
        self.block_at(start) == self.block_at(end.prev())
    }

    /// The block that holds `point`.
    #[inline]
    pub fn block_at(self, point: SlotIndex) -> Block {
        self.function.block_of(point.inst())
    }

    /// The first point of `block`.
    #[inline]
    pub fn start(self, block: Block) -> SlotIndex {
        SlotIndex::entry(self.function.insts(block).start())
    }

    /// The boundary after the last point of `block`.
    #[inline]
    pub fn end(self, block: Block) -> SlotIndex {
        SlotIndex::entry(self.function.insts(block).end())
    }

    /// The last boundary in `block` at which a copy can go: the one before its terminator.
    #[inline]
    pub fn last_split_point(self, block: Block) -> SlotIndex {
        SlotIndex::early(self.function.terminator(block))
    }

    /// The blocks with an edge to `block`.
    #[inline]
    pub fn preds(self, block: Block) -> &'a [Block] {
        self.function.cfg().preds(block)
    }

    /// The targets of the edges from `block`.
    #[inline]
    pub fn succs(self, block: Block) -> &'a [Block] {
        self.function.cfg().succs(block)
    }
}
