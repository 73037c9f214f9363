//! The state of an allocation in progress: the intervals, where each one is, and its spill weight.

mod exclusive;
mod info;
mod remat;
mod weight;

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use regsplit_contract::{Bank, Function, PReg, RegMask, Shape};
use regsplit_liveness::{CfgInfo, Interval, Intervals, Requirement};

pub(crate) use self::exclusive::ExclusiveRegions;
pub use self::info::Assignment;
pub(crate) use self::info::{IntervalInfo, IntervalInfos};
pub(crate) use self::remat::{accepted_regs, mark_trivial_remats, sole_remat};
pub(crate) use self::weight::{SpillCosts, length, rough_weight};
use crate::interference::{Footprint, IntervalUnions, RegMatrix};

/// The intervals of a function, and the interference in the register bank that is being allocated.
#[derive(Clone, Debug, Default)]
pub(crate) struct AllocState {
    pub(crate) intervals: Intervals,
    pub(crate) infos: IntervalInfos,
    pub(crate) exclusive: ExclusiveRegions,
    pub(crate) matrix: RegMatrix,
    pub(crate) unions: IntervalUnions,
    /// The intervals of that bank that are live somewhere.
    pub(crate) in_bank: Vec<Interval>,
    /// Those of them that are pieces or were spilled, some more than once.
    pub(crate) split_or_spilled: Vec<Interval>,
    /// A bit for each bank that may have intervals.
    banks: u8,
}

impl AllocState {
    /// Starts on freshly coalesced intervals.
    pub(crate) fn reset_infos(&mut self) {
        self.banks = !0;
        self.infos.0.clear();
        self.infos.0.resize(self.intervals.iter().len(), IntervalInfo::default());
    }

    /// Turns to `bank`, and says whether it has any intervals.
    pub(crate) fn select(&mut self, function: &Function, bank: Bank) -> bool {
        self.in_bank.clear();
        self.split_or_spilled.clear();
        let (file, intervals) = (function.reg_file(), &self.intervals);
        if self.banks >> bank.index() & 1 == 0 {
            return false;
        }

        // Writing every interval, and keeping only some, takes no branch.
        self.in_bank.resize(intervals.iter().len(), Interval::new(0));
        let (classes, listed, mut count, mut banks) =
            (&file.classes[..], &mut self.in_bank[..], 0, 0);
        for (interval, info) in intervals.entries() {
            let own = u8::from(!info.is_empty()) << classes[info.class().index()].bank.index();
            listed[count] = interval;
            count += usize::from(own == 1 << bank.index());
            banks |= own;
        }
        self.in_bank.truncate(count);
        self.banks = banks;
        if !self.in_bank.is_empty() {
            self.matrix.reset(function, bank, intervals.fixed_ranges());
            self.unions.reset(function, self.matrix.allocatable);
        }
        !self.in_bank.is_empty()
    }

    /// Sets [`IntervalInfo::def_frequency`] before the first split of an origin.
    pub(crate) fn note_def_frequency(&mut self, cfg: CfgInfo, interval: Interval) {
        if self.intervals[interval].origin() == interval {
            // What a collector writes during a call is in the spill slot already.
            let defs = self.intervals.uses(interval).iter().filter(|it| it.writes());
            let defs = defs.filter(|it| it.requirement() != Some(Requirement::StackState));
            self[interval].def_frequency = defs.map(|def| cfg.frequency_at(def.point)).sum();
        }
    }

    /// Replaces `parent` by the intervals that were added since the last call.
    pub(crate) fn adopt_children(&mut self, parent: Interval) {
        debug_assert_eq!(
            self[parent].assignment,
            Assignment::None,
            "{parent} is split while assigned"
        );
        let IntervalInfo { split_depth, def_frequency, remat, .. } = self[parent];
        let child = IntervalInfo { split_depth, def_frequency, remat, ..IntervalInfo::default() };
        let children = (self.infos.0.len()..self.intervals.iter().len()).map(Interval::new);
        self.in_bank.extend(children.clone());
        self.split_or_spilled.extend(children);
        self.infos.0.resize(self.intervals.iter().len(), child);
        self[parent].assignment = Assignment::Split;
    }

    #[inline]
    pub(crate) fn shape(&self, cfg: CfgInfo, interval: Interval) -> Shape {
        cfg.function.reg_file().shape(self.intervals[interval].class())
    }

    #[inline]
    pub(crate) fn footprint(&self, interval: Interval, shape: Shape) -> Footprint<'_> {
        Footprint::new(&self.intervals, interval, shape)
    }

    #[inline(always)]
    pub(crate) fn assign(&mut self, interval: Interval, reg: PReg, shape: Shape) {
        debug_assert_eq!(
            self[interval].assignment,
            Assignment::None,
            "{interval} is assigned twice"
        );
        debug_assert!(
            self.matrix
                .free_among(RegMask::ALL, self.footprint(interval, shape))
                .contains(reg.number()),
            "{interval} interferes in {reg}"
        );
        self.matrix.occupy(Footprint::new(&self.intervals, interval, shape), reg);
        self.unions.add(interval, shape, reg);
        self[interval].assignment = Assignment::Register(reg);
    }

    /// Takes away the register of `interval` and returns it, if it has one.
    pub(crate) fn unassign(&mut self, cfg: CfgInfo, interval: Interval) -> Option<PReg> {
        let Assignment::Register(reg) = self[interval].assignment else { return None };
        let shape = self.shape(cfg, interval);
        let footprint = Footprint::new(&self.intervals, interval, shape);
        self.matrix.release(footprint, reg);
        self.unions.update(&self.intervals, shape.units(RegMask::single(reg.number())));
        self.unions.remove(footprint, reg);
        self[interval].assignment = Assignment::None;
        Some(reg)
    }

    /// Leaves `interval` in its spill slot, or to rematerialisation.
    pub(crate) fn spill(&mut self, interval: Interval) {
        debug_assert_eq!(
            self[interval].assignment,
            Assignment::None,
            "{interval} is spilled while assigned"
        );
        self.split_or_spilled.push(interval);
        let info = &mut self[interval];
        info.assignment =
            if info.remat.is_some() { Assignment::Remat } else { Assignment::SpillSlot };
    }

    #[inline]
    pub(crate) fn weight(&mut self, cfg: CfgInfo, interval: Interval) -> f32 {
        self.infos.weight(cfg, &self.intervals, interval)
    }
}

impl Index<Interval> for AllocState {
    type Output = IntervalInfo;
    #[inline]
    fn index(&self, interval: Interval) -> &IntervalInfo {
        &self.infos[interval]
    }
}

impl IndexMut<Interval> for AllocState {
    #[inline]
    fn index_mut(&mut self, interval: Interval) -> &mut IntervalInfo {
        &mut self.infos[interval]
    }
}
