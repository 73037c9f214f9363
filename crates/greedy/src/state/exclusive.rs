//! Exclusive regions: the code between an exclusive load and its store, where nothing may be
//! spilled.
//!
//! A value can go to or from memory only at a region's borders. So a region starts just before its
//! load, and takes in both ends of every edge that leaves it, with the rest of that edge's bundle.
//!
//! ```text
//!   |-- load -- branch |-- store --|       |-- the branch's other target
//!       ======================             =
//! ```

use alloc::vec::Vec;

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use regsplit_contract::{Block, Exclusive, Function, Inst};
use regsplit_liveness::{CfgInfo, SlotIndex, UnionFind};

/// Consecutive points of one block that lie in a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stretch {
    /// The same for all stretches that edges connect.
    pub(crate) region: u32,
    pub(crate) start: SlotIndex,
    pub(crate) end: SlotIndex,
}

/// The exclusive regions of one function. Most have none, and then all of this is empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExclusiveRegions {
    /// By instruction, whether only moves between registers may go in front of it.
    moves_only: BitVec,
    by_position: Vec<Stretch>,
    by_region: Vec<Stretch>,
}

impl ExclusiveRegions {
    #[inline]
    pub(crate) fn compute(&mut self, cfg: CfgInfo) {
        if !cfg.function.exclusives().is_empty() {
            self.moves_only = after_loads(cfg.function) & before_stores(cfg.function);
            self.find_stretches(cfg, &self.points(cfg));
        } else if !self.is_empty() {
            *self = Self::default();
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.by_position.is_empty()
    }

    /// Whether only moves between registers may go in front of `inst`.
    #[inline]
    pub(crate) fn forbids_memory_before(&self, inst: Inst) -> bool {
        !self.is_empty() && self.moves_only[inst.index()]
    }

    /// The first region that has a point from `start` to `end`.
    pub(crate) fn within(&self, start: SlotIndex, end: SlotIndex) -> Option<u32> {
        let next = self.by_position.partition_point(|stretch| stretch.end <= start);
        self.by_position.get(next).filter(|stretch| stretch.start < end).map(|it| it.region)
    }

    pub(crate) fn stretches(&self, region: u32) -> &[Stretch] {
        let rest = &self.by_region[self.by_region.partition_point(|it| it.region < region)..];
        &rest[..rest.partition_point(|stretch| stretch.region == region)]
    }

    /// A bit for each point that lies in a region.
    fn points(&self, cfg: CfgInfo) -> BitVec {
        let index = |point: SlotIndex| point.as_u32() as usize;
        let mut points =
            BitVec::repeat(false, self.moves_only.len() * SlotIndex::PER_INST as usize);
        let (mut tops, mut bottoms) = (Vec::new(), Vec::new());
        for inst in self.moves_only.iter_ones().map(Inst::new) {
            let block = cfg.function.block_of(inst);
            let start = if inst == cfg.function.insts(block).start() {
                bottoms.extend_from_slice(cfg.preds(block));
                SlotIndex::entry(inst)
            } else {
                SlotIndex::early(Inst::new(inst.index() - 1))
            };
            points[index(start)..index(SlotIndex::after(inst))].fill(true);
            if inst == cfg.function.terminator(block) {
                tops.extend_from_slice(cfg.succs(block));
            }
        }
        while !(tops.is_empty() && bottoms.is_empty()) {
            for block in tops.drain(..) {
                if !points.replace(index(cfg.start(block)), true) {
                    bottoms.extend_from_slice(cfg.preds(block));
                }
            }
            for block in bottoms.drain(..) {
                let terminator =
                    &mut points[index(cfg.last_split_point(block))..index(cfg.end(block))];
                if terminator.not_all() {
                    terminator.fill(true);
                    tops.extend_from_slice(cfg.succs(block));
                }
            }
        }
        points
    }

    fn find_stretches(&mut self, cfg: CfgInfo, points: &BitVec) {
        self.by_position.clear();
        for point in points.iter_ones().map(|index| SlotIndex::from_u32(index as u32)) {
            let region = self.by_position.len() as u32;
            match self.by_position.last_mut() {
                Some(last) if last.end == point && cfg.is_local(last.start, point.next()) => {
                    last.end = point.next();
                }
                _ => self.by_position.push(Stretch { region, start: point, end: point.next() }),
            }
        }
        let mut regions = UnionFind::default();
        regions.reset(self.by_position.len());
        for stretch in &self.by_position {
            let block = cfg.block_at(stretch.start);
            for &succ in cfg.succs(block).iter().filter(|_| stretch.end == cfg.end(block)) {
                let next = self.within(cfg.start(succ), cfg.start(succ).next());
                let next = next.expect("a region has both ends of an edge");
                regions.join(stretch.region as usize, next as usize);
            }
        }
        for stretch in &mut self.by_position {
            stretch.region = regions.find(stretch.region as usize) as u32;
        }
        self.by_region.clone_from(&self.by_position);
        self.by_region.sort_unstable();
    }
}

/// Whether no exclusive load pairs with a store across `inst`.
fn ends_pairing(function: &Function, inst: Inst) -> bool {
    function.exclusive(inst).is_some() || function.clobbers(inst).is_some()
}

fn exclusives(function: &Function, kind: Exclusive) -> Vec<Inst> {
    function.exclusives().iter().filter(|entry| entry.1 == kind).map(|entry| entry.0).collect()
}

/// The instructions in front of which an exclusive load may be waiting for its store.
fn after_loads(function: &Function) -> BitVec {
    let mut reached = BitVec::repeat(false, function.inst_count());
    let mut work = exclusives(function, Exclusive::Load);
    while let Some(inst) = work.pop() {
        let block = function.block_of(inst);
        let is_last = inst == function.terminator(block);
        let succs: &[Block] = if is_last { function.cfg().succs(block) } else { &[] };
        let within = (!is_last).then(|| Inst::new(inst.index() + 1));
        for next in succs.iter().map(|&succ| function.insts(succ).start()).chain(within) {
            if !reached.replace(next.index(), true) && !ends_pairing(function, next) {
                work.push(next);
            }
        }
    }
    reached
}

/// The instructions from the front of which an exclusive store may come next.
fn before_stores(function: &Function) -> BitVec {
    let mut reached = BitVec::repeat(false, function.inst_count());
    let mut work = exclusives(function, Exclusive::Store);
    while let Some(inst) = work.pop() {
        if reached.replace(inst.index(), true) {
            continue;
        }
        let block = function.block_of(inst);
        let is_first = inst == function.insts(block).start();
        let preds: &[Block] = if is_first { function.cfg().preds(block) } else { &[] };
        let within = (!is_first).then(|| Inst::new(inst.index() - 1));
        let previous = preds.iter().map(|&pred| function.terminator(pred)).chain(within);
        work.extend(previous.filter(|&previous| !ends_pairing(function, previous)));
    }
    reached
}
