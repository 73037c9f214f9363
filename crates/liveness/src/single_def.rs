//! Bit-vector liveness, for 64 variables at once that are each defined in one place.
//!
//! That place is an instruction, or the top of a block that has it as a parameter. Such
//! variables need no search for phis, so a bit for each is all that has to flow through the blocks.
//! Those that are defined close together are mostly live in the same blocks, and share the walk.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;
use regsplit_contract::Block;

use crate::interval::Span;
use crate::{
    BlockSet, CfgInfo, Effect, Interval, Intervals, Segment, SlotIndex, UsePosition, ValueInfo,
    ValueNumber,
};

const WIDTH: usize = u64::BITS as usize;

/// The variables that concern one block, a bit for each.
#[derive(Clone, Copy, Debug, Default)]
struct BlockBits {
    live_in: u64,
    live_out: u64,
    defined: u64,
}

#[derive(Clone, Debug)]
struct Variable {
    interval: Interval,
    value: ValueNumber,
    def: SlotIndex,
    /// The end of the uses that the backward scan has not passed.
    use_end: usize,
    /// Where its open segment ends.
    end: SlotIndex,
    segment_count: usize,
}

/// A batch of variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct SingleDefBatch {
    variables: Vec<Variable>,
    /// All zero between batches.
    blocks: Vec<BlockBits>,
    pending: BlockSet,
    touched: BlockSet,
    /// The finished segments, the last first, each with the position of its variable.
    found: Vec<(u8, Segment)>,
}

impl SingleDefBatch {
    /// Makes room for the blocks of a function.
    pub(crate) fn prepare(&mut self, cfg: CfgInfo) {
        let count = cfg.function.block_count();
        self.blocks.resize(self.blocks.len().max(count), BlockBits::default());
        self.pending.reset(count);
        self.touched.reset(count);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.variables.len() == WIDTH
    }

    /// Adds `interval`, which has these sorted `uses` and this [sole definition](sole_definition).
    #[inline]
    pub(crate) fn add(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        interval: Interval,
        info: ValueInfo,
        uses: &[UsePosition],
    ) {
        let def = info.def;
        let (bit, def_block) = (1 << self.variables.len(), cfg.block_at(def));
        self.blocks[def_block.index()].defined |= bit;
        self.touched.insert(def_block);
        let mut latest = Block::reserved_value();
        for use_pos in uses {
            let block = cfg.block_at(use_pos.point);
            // An argument's segment may then run on into the next block.
            let reaches_end = use_pos.point.next() == cfg.end(block);
            self.blocks[block.index()].live_out |= bit * u64::from(reaches_end);
            if block != latest && (block != def_block || use_pos.point < def) {
                latest = block;
                self.blocks[block.index()].live_in |= bit;
                self.pending.insert(block);
            }
        }
        let value = intervals.add_value(info);
        let use_end = intervals[interval].uses.range().end;
        self.variables.push(Variable { interval, value, def, use_end, end: def, segment_count: 0 });
    }

    /// Appends the segments of the variables to `out`, and empties the batch. Gives the number of
    /// edges followed and segments found.
    ///
    /// # Errors
    /// An interval that is read where it may be undefined.
    pub(crate) fn finish(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        uses: &[UsePosition],
        out: &mut Vec<Segment>,
    ) -> Result<usize, Interval> {
        let Some(first) = self.variables.first() else { return Ok(0) };
        let filler = Segment { start: first.def, end: first.def, value: first.value };
        let edges = self.propagate(cfg);
        if let Some(position) = bits(self.blocks[Block::ENTRY.index()].live_in).next() {
            let undefined = self.variables[position].interval;
            while let Some(block) = self.touched.pop_last() {
                self.blocks[block.index()] = BlockBits::default();
            }
            self.variables.clear();
            return Err(undefined);
        }
        self.scan(cfg, uses);
        let steps = edges + self.found.len();

        let mut next = out.len();
        out.resize(next + self.found.len(), filler);
        for variable in &mut self.variables {
            let span = Span::new(next, next + variable.segment_count);
            intervals.intervals[variable.interval].segments = span;
            next += variable.segment_count;
            variable.segment_count = next;
        }
        for (position, segment) in self.found.drain(..) {
            let variable = &mut self.variables[usize::from(position)];
            variable.segment_count -= 1;
            out[variable.segment_count] = segment;
        }
        self.variables.clear();
        Ok(steps)
    }

    /// Makes what is live into a block live out of its predecessors. Taking the last block first,
    /// most are visited once. Gives the number of edges followed.
    fn propagate(&mut self, cfg: CfgInfo) -> usize {
        let mut edges = 0;
        while let Some(block) = self.pending.pop_last() {
            self.touched.insert(block);
            let live = self.blocks[block.index()].live_in;
            edges += cfg.preds(block).len();
            for &pred in cfg.preds(block) {
                let state = &mut self.blocks[pred.index()];
                state.live_out |= live;
                let passing = live & !state.defined & !state.live_in;
                if passing != 0 {
                    state.live_in |= passing;
                    self.pending.insert(pred);
                }
            }
        }
        edges
    }

    /// Walks the blocks backwards, and finds a segment's ends where its bit changes.
    fn scan(&mut self, cfg: CfgInfo, uses: &[UsePosition]) {
        // The variables that are live into the block visited last, and where that starts.
        let (mut open, mut boundary) = (0, SlotIndex::MAX);
        while let Some(block) = self.touched.pop_last() {
            let BlockBits { live_in, live_out, defined } =
                core::mem::take(&mut self.blocks[block.index()]);
            let end = cfg.end(block);
            let continuing = if end == boundary { open & live_out } else { 0 };
            if (open | live_in | live_out) & !(continuing & live_in) | defined == 0 {
                boundary = cfg.start(block);
                continue;
            }
            bits(open & !continuing).for_each(|position| self.close(position, boundary));

            bits(live_out & !continuing).for_each(|position| self.variables[position].end = end);
            for position in bits((live_in | defined) & !live_out) {
                let variable = &mut self.variables[position];
                while uses[variable.use_end - 1].point >= end {
                    variable.use_end -= 1;
                }
                variable.end = uses[variable.use_end - 1].end();
            }
            bits(defined).for_each(|position| self.close(position, self.variables[position].def));
            (open, boundary) = (live_in & !defined, cfg.start(block));
        }
        bits(open).for_each(|position| self.close(position, boundary));
    }

    #[inline]
    fn close(&mut self, position: usize, start: SlotIndex) {
        let Variable { end, value, .. } = self.variables[position];
        let segment = Segment { start, end, value };
        self.variables[position].segment_count += 1;
        self.found.push((position as u8, segment));
    }
}

/// The one place that defines the variable with these sorted `uses`, of which `count` write,
/// if it is read too.
#[inline]
pub(crate) fn sole_definition(uses: &[UsePosition], count: usize) -> Option<ValueInfo> {
    let def = uses.iter().find(|use_pos| use_pos.writes())?;
    (count == 1 && uses.len() > 1 && def.effect() != Effect::Update).then(|| def.written())
}

/// The positions of the bits that are set.
#[inline]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let position = (word != 0).then_some(word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}
