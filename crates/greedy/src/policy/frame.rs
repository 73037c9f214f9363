//! Keeps callee-saved registers off the paths that make no call, so that the client can
//! shrink-wrap.
//!
//! The *frame region* is what the nearest common dominator of all calls dominates. An interval that
//! enters it and needs a callee-saved register is split at its borders.
//!
//! ```text
//!   entry   a in x0
//!     |  \
//!     |   slow: x19 = x0; call; read x19; return      the region
//!   return x0
//! ```

use alloc::vec::Vec;

use regsplit_contract::Block;
use regsplit_liveness::{CfgInfo, Interval, Intervals, SlotIndex};
use regsplit_split::SplitEditor;

/// The frame region of one function, found when it is first asked for.
#[derive(Clone, Debug, Default)]
pub(super) struct FrameRegion {
    is_known: bool,
    /// The block that dominates it, unless that runs as often as the entry.
    top: Option<Block>,
    /// Its runs of blocks in the layout.
    stretches: Vec<(SlotIndex, SlotIndex)>,
    /// The edges that leave it.
    exits: Vec<(Block, Block)>,
}

impl FrameRegion {
    pub(super) fn reset(&mut self) {
        self.is_known = false;
    }

    /// The block that dominates the region, if there is one.
    #[inline]
    pub(super) fn top(&mut self, cfg: CfgInfo) -> Option<Block> {
        if !core::mem::replace(&mut self.is_known, true) {
            self.top = find_top(cfg);
            self.top.inspect(|&top| self.find_borders(cfg, top));
        }
        self.top
    }

    fn find_borders(&mut self, cfg: CfgInfo, top: Block) {
        self.stretches.clear();
        self.exits.clear();
        let is_inside = |block| cfg.dominators().dominates(top, block);
        for block in cfg.function.blocks().filter(|&block| is_inside(block)) {
            let start = if block == top { cfg.start(top).next() } else { cfg.start(block) };
            match self.stretches.last_mut() {
                Some(last) if last.1 == start => last.1 = cfg.end(block),
                _ => self.stretches.push((start, cfg.end(block))),
            }
            let outside = cfg.succs(block).iter().filter(|&&succ| !is_inside(succ));
            self.exits.extend(outside.map(|&succ| (block, succ)));
        }
    }

    /// Has `editor` give the part of `interval` in the region a piece of its own. Returns how often
    /// the copies at the borders run, or `None` if the interval does not enter or cannot be copied
    /// out.
    pub(super) fn write_script(
        &mut self,
        cfg: CfgInfo,
        intervals: &Intervals,
        interval: Interval,
        editor: &mut SplitEditor,
    ) -> Option<f32> {
        let top = self.top(cfg)?;
        let enters = |block| {
            let value = intervals.value_at(interval, cfg.start(block)).map(|it| intervals[it]);
            value.is_some_and(|info| info.is_phi || info.def != cfg.start(block))
        };
        let gap = cfg.start(top).next();
        if !enters(top)
            || intervals.value_at(interval, gap) != intervals.value_at(interval, gap.prev())
        {
            return None;
        }
        editor.reset(interval);
        editor.open_intv();
        editor.enter_intv_at(gap);
        let mut frequency = cfg.frequency(top);
        let mut leaving =
            self.exits.iter().filter(|exit| enters(exit.1)).map(|exit| exit.0).peekable();
        for &(mut start, end) in &self.stretches {
            while let Some(block) = leaving.next_if(|&block| cfg.start(block) < end) {
                if cfg.succs(block).len() > 1
                    || !cfg.function.operands(cfg.function.terminator(block)).is_empty()
                {
                    return None;
                }
                let exit = editor.leave_intv_at(cfg.last_split_point(block));
                editor.use_intv(start, exit);
                (start, frequency) = (cfg.end(block), frequency + cfg.frequency(block));
            }
            editor.use_intv(start, end);
        }
        Some(frequency)
    }
}

/// The nearest block outside all loops that dominates every call, if some path avoids it.
fn find_top(cfg: CfgInfo) -> Option<Block> {
    let mut calls = cfg.function.all_clobbers().map(|call| cfg.function.block_of(call.0));
    let first = calls.next().filter(|&block| block != Block::ENTRY)?;
    let meet =
        |a, b| Some(cfg.dominators().common_dominator(a, b)).filter(|&it| it != Block::ENTRY);
    let mut top = calls.try_fold(first, meet)?;
    while cfg.loops().depth(top) > 0 {
        top = cfg.dominators().idom(top)?;
    }
    (cfg.frequency(top) < cfg.frequency(Block::ENTRY)).then_some(top)
}
