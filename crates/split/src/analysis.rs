//! Where an interval is used, and which blocks it only passes through.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::EntityRef;
use regsplit_contract::Block;
use regsplit_liveness::{
    BlockSet, CfgInfo, Effect, Interval, Intervals, PointKind, Requirement, SlotIndex, UseKind,
    UsePosition,
};

use crate::live_in::LiveIn;

/// Uses so close together that no copy fits between them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UseSite {
    /// The last boundary before the uses at which a piece can start.
    pub start: SlotIndex,
    /// The boundary after them.
    pub end: SlotIndex,
    /// Their positions among the interval's uses.
    pub uses: Range<usize>,
    /// Whether the value that arrives is needed.
    pub reads: bool,
    /// Whether a new value starts here.
    pub writes: bool,
    /// Whether one of them is an operand that must be in a register.
    pub needs_reg: bool,
}

impl UseSite {
    /// The first boundary from which the value can go on in another piece. For an instruction that
    /// only reads, that is before it: the site's piece then overlaps the next.
    #[inline]
    pub fn first_exit(&self) -> SlotIndex {
        if !self.writes && self.start.kind() == PointKind::Early { self.start } else { self.end }
    }
}

/// A block in which the interval is used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UseBlock {
    /// The block.
    pub block: Block,
    /// The positions of its sites in [`SplitAnalysis::sites`].
    pub sites: Range<usize>,
    /// Whether a value enters from the predecessors.
    pub live_in: bool,
    /// Whether one leaves for some successor, or the interval goes on unread to the block's end.
    pub live_out: bool,
}

/// One interval as a splitting policy needs to see it. The time taken is in its uses and
/// segments, not in the blocks that it passes through.
#[derive(Clone, Debug, Default)]
pub struct SplitAnalysis {
    sites: Vec<UseSite>,
    use_blocks: Vec<UseBlock>,
    live_in: LiveIn,
    used: BlockSet,
    /// Whether the interval is unbounded. `live_in` is then empty, and `entered` has the blocks
    /// that read it before they write it.
    is_unbounded: bool,
    entered: BlockSet,
}

impl SplitAnalysis {
    /// Looks at `interval`.
    pub fn analyze(&mut self, cfg: CfgInfo, intervals: &Intervals, interval: Interval) {
        self.used.reset(cfg.function.block_count());
        self.is_unbounded = intervals[interval].is_unbounded();
        if self.is_unbounded {
            self.entered.reset(cfg.function.block_count());
        }
        let segments = if self.is_unbounded { &[] } else { intervals.segments(interval) };
        let runs = segments.iter().map(|segment| {
            let (first, info) = (cfg.block_at(segment.start), intervals[segment.value]);
            let enters =
                segment.start == cfg.start(first) && (info.is_phi || info.def != segment.start);
            let last = cfg.block_at(segment.end.prev());
            first.index() + usize::from(!enters)..last.index() + 1
        });
        self.live_in.assign(cfg.function.block_count(), runs);
        self.find_sites(intervals.uses(interval));

        self.use_blocks.clear();
        for (index, site) in self.sites.iter().enumerate() {
            let block = cfg.block_at(site.start);
            match self.use_blocks.last_mut().filter(|last| last.block == block) {
                Some(last) => last.sites.end = index + 1,
                None => {
                    if self.is_unbounded && site.reads {
                        self.entered.insert(block);
                    }
                    let live_in =
                        if self.is_unbounded { site.reads } else { self.live_in.contains(block) };
                    let live_out = self.is_unbounded
                        || cfg.succs(block).iter().any(|&succ| self.live_in.contains(succ));
                    self.use_blocks.push(UseBlock {
                        block,
                        sites: index..index + 1,
                        live_in,
                        live_out,
                    });
                    self.used.insert(block);
                }
            }
        }
        // Liveness that has spent its budget keeps a value beyond its last read in a dead end.
        for used in self.use_blocks.iter_mut().filter(|used| !used.live_out) {
            let last = cfg.end(used.block).prev();
            used.live_out = self.sites[used.sites.end - 1].end <= last
                && intervals.value_at(interval, last).is_some();
        }
    }

    fn find_sites(&mut self, uses: &[UsePosition]) {
        self.sites.clear();
        for (index, use_pos) in uses.iter().enumerate() {
            let (point, effect) = (use_pos.point, use_pos.effect());
            let is_in_inst = point.kind() == PointKind::Late && effect != Effect::Write;
            let start = if is_in_inst { point.prev() } else { point };
            let needs_reg =
                matches!(use_pos.kind, UseKind::Operand { requirement: Requirement::Reg, .. });
            // What is written in the early point cannot be copied on before the instruction ends.
            let stays = use_pos.writes() && point.kind() == PointKind::Early;
            let end = if stays { SlotIndex::after(point.inst()) } else { point.next() };
            match self.sites.last_mut() {
                Some(site) if site.start >= start => {
                    site.end = site.end.max(end);
                    site.uses.end = index + 1;
                    site.writes |= use_pos.writes();
                    site.needs_reg |= needs_reg;
                }
                last => {
                    if let Some(site) = last {
                        site.end = site.end.min(start);
                    }
                    let (reads, writes) = (use_pos.read_point().is_some(), use_pos.writes());
                    self.sites.push(UseSite {
                        start,
                        end,
                        uses: index..index + 1,
                        reads,
                        writes,
                        needs_reg,
                    });
                }
            }
        }
    }

    /// The sites, ascending.
    #[inline]
    pub fn sites(&self) -> &[UseSite] {
        &self.sites
    }

    /// The blocks that have sites, ascending.
    #[inline]
    pub fn use_blocks(&self) -> &[UseBlock] {
        &self.use_blocks
    }

    /// Whether a value enters `block` from its predecessors.
    #[inline]
    pub fn is_live_in(&self, block: Block) -> bool {
        self.live_in.contains(block)
            || self.is_unbounded && (!self.used.contains(block) || self.entered.contains(block))
    }

    /// Whether the interval passes through `block` without a use.
    #[inline]
    pub fn is_through(&self, block: Block) -> bool {
        (self.is_unbounded || self.live_in.contains(block)) && !self.used.contains(block)
    }
}
