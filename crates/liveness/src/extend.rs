//! Live-range extension, from each use back to its reaching definitions, with SSA reconstruction
//! where those meet.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;
use regsplit_contract::Block;

use crate::{
    BlockSet, CfgInfo, Intervals, Segment, SlotIndex, UsePosition, ValueInfo, ValueNumber,
};

/// A path from the entry reaches the read at this point without passing a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined(pub SlotIndex);

const NO_DEF: u32 = u32::MAX;

/// What is known of the variable in one block: the live-out cache, and the live-in segment.
#[derive(Clone, Copy, Debug)]
struct BlockState {
    /// The other fields hold only if this is the calculator's generation.
    generation: u32,
    /// The position of the block's last definition in `defs`.
    last_def: u32,
    /// The value that enters; reserved while the search for it is under way.
    live_in: ValueNumber,
    /// How far that value is live: 0 if none enters, and the maximum if it leaves again.
    live_in_end: SlotIndex,
}

/// Computes the segments of one variable at a time, in time proportional to the blocks where it is
/// live.
///
/// Call [`RangeCalc::reset`], then [`RangeCalc::define`] for each definition, then
/// [`RangeCalc::extend_range`] for each use, and last [`RangeCalc::finish`].
#[derive(Clone, Debug, Default)]
pub struct RangeCalc {
    blocks: Vec<BlockState>,
    generation: u32,
    /// The segment that each definition starts, within its block.
    defs: Vec<Segment>,
    /// The blocks whose entering value the current search is looking for.
    pending: Vec<Block>,
    live_in: BlockSet,
    phis_made: u64,
    /// The edges that searches have followed since the last reset, and how many they may.
    steps: usize,
    limit: usize,
}

impl RangeCalc {
    /// Starts on a new variable.
    #[inline]
    pub fn reset(&mut self, cfg: CfgInfo) {
        let count = cfg.function.block_count();
        if self.blocks.len() < count || self.generation == u32::MAX {
            self.generation = 0;
            self.blocks.clear();
            self.blocks.resize(count, Self::blank(0));
        }
        self.generation += 1;
        (self.steps, self.limit) = (0, usize::MAX);
        self.defs.clear();
        self.live_in.reset(count);
    }

    fn blank(generation: u32) -> BlockState {
        let (live_in, live_in_end) = (ValueNumber::reserved_value(), SlotIndex::default());
        BlockState { generation, last_def: NO_DEF, live_in, live_in_end }
    }

    #[inline]
    fn state(&mut self, block: Block) -> &mut BlockState {
        let state = &mut self.blocks[block.index()];
        if state.generation != self.generation {
            *state = Self::blank(self.generation);
        }
        state
    }

    /// Adds a definition that is live from `start` to at least `end`, within one block.
    /// Definitions come in ascending order; two at one point are the same.
    #[inline]
    pub fn define(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        start: SlotIndex,
        end: SlotIndex,
    ) {
        self.define_value(cfg, intervals, ValueInfo { def: start, is_phi: false }, end);
    }

    #[inline]
    fn define_value(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        info: ValueInfo,
        end: SlotIndex,
    ) {
        let start = info.def;
        debug_assert!(
            self.defs.last().is_none_or(|last| last.start <= start),
            "{start} is out of order"
        );
        if self.defs.last().is_some_and(|last| last.start == start) {
            return;
        }
        let value = intervals.add_value(info);
        self.state(cfg.block_at(start)).last_def = self.defs.len() as u32;
        self.defs.push(Segment { start, end, value });
    }

    /// Makes the variable live from the definitions that reach `point`, up to and including it.
    #[inline]
    pub fn extend_range(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        point: SlotIndex,
    ) -> Result<(), Undefined> {
        let block = cfg.block_at(point);
        let state = *self.state(block);
        if state.last_def != NO_DEF {
            let defs = &mut self.defs[..=state.last_def as usize];
            let before = match defs.last() {
                Some(last) if last.start <= point => defs.len(),
                _ => defs.partition_point(|def| def.start <= point),
            };
            if let Some(def) = defs[..before].last_mut().filter(|def| def.start >= cfg.start(block))
            {
                def.end = def.end.max(point.next());
                return Ok(());
            }
        }
        self.blocks[block.index()].live_in_end = state.live_in_end.max(point.next());
        if state.live_in_end == SlotIndex::default() {
            match self.find_reaching_defs(cfg, block).ok_or(Undefined(point))? {
                Reaching::One(value) => {
                    self.pending
                        .iter()
                        .for_each(|block| self.blocks[block.index()].live_in = value);
                }
                Reaching::Several => self.update_ssa(cfg, intervals),
            }
        }
        Ok(())
    }

    /// Searches backwards from the top of `first` until every path has met a definition, or a block
    /// whose value is known already. Gives `None` if a path reaches the entry instead, or at the
    /// limit.
    fn find_reaching_defs(&mut self, cfg: CfgInfo, first: Block) -> Option<Reaching> {
        self.pending.clear();
        self.pending.push(first);
        let mut reaching = None;
        let mut next = 0;
        while let Some(&block) = self.pending.get(next) {
            next += 1;
            self.steps += cfg.preds(block).len();
            if block == Block::ENTRY || self.steps > self.limit {
                return None;
            }
            self.live_in.insert(block);
            for &pred in cfg.preds(block) {
                let state = self.state(pred);
                let value = if state.last_def != NO_DEF {
                    let last_def = state.last_def as usize;
                    self.defs[last_def].end = cfg.end(pred);
                    self.defs[last_def].value
                } else {
                    let (value, was_live) =
                        (state.live_in, state.live_in_end != SlotIndex::default());
                    state.live_in_end = SlotIndex::MAX;
                    if !was_live {
                        self.pending.push(pred);
                    }
                    value
                };
                if !value.is_reserved_value() && reaching != Some(Reaching::One(value)) {
                    reaching = Some(reaching.map_or(Reaching::One(value), |_| Reaching::Several));
                }
            }
        }
        reaching
    }

    /// Gives each pending block the value that leaves its immediate dominator, or a phi value of
    /// its own if a definition below that dominator reaches it too. Repeats until nothing changes,
    /// since a new phi is such a definition.
    fn update_ssa(&mut self, cfg: CfgInfo, intervals: &mut Intervals) {
        let mut pending = core::mem::take(&mut self.pending);
        pending.sort_unstable_by_key(|&block| cfg.order().rpo_number(block));
        let mut changed = true;
        while core::mem::take(&mut changed) {
            pending.retain(|&block| {
                let inherited = self.inherited_value(cfg, intervals, block);
                let value = inherited.unwrap_or_else(|| {
                    self.phis_made += 1;
                    intervals.add_value(ValueInfo { def: cfg.start(block), is_phi: true })
                });
                changed |=
                    core::mem::replace(&mut self.blocks[block.index()].live_in, value) != value;
                inherited.is_some()
            });
        }
        self.pending = pending;
    }

    /// The value that `block` gets from its immediate dominator, or `None` if it needs a phi.
    fn inherited_value(
        &self,
        cfg: CfgInfo,
        intervals: &Intervals,
        block: Block,
    ) -> Option<ValueNumber> {
        let idom = cfg.dominators().idom(block)?;
        let inherited = self.live_out(idom)?;
        let is_rival = |value: ValueNumber| {
            value != inherited
                && cfg.dominators().dominates(idom, cfg.block_at(intervals[value].def))
        };
        let mut entering = cfg.preds(block).iter().filter_map(|&pred| self.live_out(pred));
        (!entering.any(is_rival)).then_some(inherited)
    }

    #[inline]
    fn live_out(&self, block: Block) -> Option<ValueNumber> {
        let state =
            Some(&self.blocks[block.index()]).filter(|s| s.generation == self.generation)?;
        let value = self.defs.get(state.last_def as usize).map_or(state.live_in, |def| def.value);
        (!value.is_reserved_value()).then_some(value)
    }

    /// Appends the variable's segments to `out`, ascending.
    pub fn finish(&mut self, cfg: CfgInfo, intervals: &Intervals, out: &mut Vec<Segment>) {
        let first = out.len();
        let mut defs = self.defs.iter().peekable();
        while let Some(block) = self.live_in.pop_first() {
            let (state, start) = (&self.blocks[block.index()], cfg.start(block));
            while let Some(def) = defs.next_if(|def| def.start < start) {
                def.append_to(out, first, intervals);
            }
            let end = state.live_in_end.min(cfg.end(block));
            Segment { start, end, value: state.live_in }.append_to(out, first, intervals);
        }
        defs.for_each(|def| def.append_to(out, first, intervals));
    }

    /// Appends to `out` the segments of the variable that has these sorted uses.
    pub fn compute(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        uses: &[UsePosition],
        out: &mut Vec<Segment>,
    ) -> Result<(), Undefined> {
        self.compute_within(cfg, intervals, uses, usize::MAX, out).map(drop)
    }

    /// Like [`RangeCalc::compute`], and gives the number of edges followed. It gives up with `None`
    /// rather than follow more than `limit`.
    pub(crate) fn compute_within(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        uses: &[UsePosition],
        limit: usize,
        out: &mut Vec<Segment>,
    ) -> Result<Option<usize>, Undefined> {
        self.reset(cfg);
        self.limit = limit;
        for use_pos in uses.iter().filter(|use_pos| use_pos.writes()) {
            self.define_value(cfg, intervals, use_pos.written(), use_pos.end());
        }
        for point in uses.iter().filter_map(UsePosition::read_point) {
            match self.extend_range(cfg, intervals, point) {
                Err(_) if self.steps > limit => return Ok(None),
                outcome => outcome?,
            }
        }
        self.finish(cfg, intervals, out);
        Ok(Some(self.steps))
    }

    /// How many phi values this calculator has made since the last call.
    pub fn take_phi_count(&mut self) -> u64 {
        core::mem::take(&mut self.phis_made)
    }
}

/// The outcome of a search for reaching definitions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reaching {
    One(ValueNumber),
    Several,
}
