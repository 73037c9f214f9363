//! The state of an allocation in progress: the intervals, and where each one is.

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use regsplit_contract::{Bank, Function, Inst, PReg, RematCost};
use regsplit_liveness::{
    CopyKind, Flow, Interval, Intervals, Mention, Need, Role, Segment, SlotIndex,
};

use crate::cost;
use crate::matrix::{Matrix, Shape};
use crate::occupants::Occupants;

/// Added to every interval's length when weighing it, in instructions. Too low, and a short interval
/// with one cold use outweighs a loop counter; too high, and length stops counting.
const LENGTH_BIAS: f32 = 100.0;

/// Where an interval is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Home {
    /// Nowhere: it is waiting, or it is never live.
    #[default]
    None,
    /// In this register; a tuple starts there.
    Register(PReg),
    /// In the spill slot that all pieces of its origin share.
    Slot,
    /// Nowhere, since its definition is repeated wherever it is needed.
    Rebuilt,
    /// In the pieces that it was split into.
    Split,
}

/// What the allocator knows of one interval.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Standing {
    pub(crate) home: Home,
    /// How many splits lie between it and its origin, with those that changed nothing.
    pub(crate) round: u8,
    /// Whether no split can make it smaller.
    pub(crate) is_final: bool,
    /// It may evict only intervals with a lower number. 0 if it has never met an eviction.
    pub(crate) cascade: u32,
    /// 0 until it is first needed.
    weight: f32,
    /// The summed frequencies of its origin's definitions, once that is split.
    pub(crate) def_frequency: f32,
    /// Its origin's only definition, if that can be repeated anywhere.
    pub(crate) remat: PackedOption<Inst>,
}

/// The costs of keeping one interval out of registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prices {
    pub(crate) load: f32,
    pub(crate) store: f32,
}

/// The intervals, their standings and the interference in the bank at hand.
#[derive(Clone, Debug, Default)]
pub(crate) struct Board {
    pub(crate) intervals: Intervals,
    pub(crate) standings: Standings,
    pub(crate) matrix: Matrix,
    pub(crate) occupants: Occupants,
    /// The intervals of that bank that are live somewhere.
    pub(crate) members: Vec<Interval>,
    /// Those of them that are pieces or were spilled, some more than once.
    pub(crate) scattered: Vec<Interval>,
    /// Which other banks may have intervals.
    banks: [bool; Bank::COUNT],
}

/// A [`Standing`] for each interval.
#[derive(Clone, Debug, Default)]
pub(crate) struct Standings(Vec<Standing>);

impl Board {
    /// Starts on freshly coalesced intervals.
    pub(crate) fn reset_standings(&mut self) {
        self.banks = [true; Bank::COUNT];
        self.standings.0.clear();
        self.standings.0.resize(self.intervals.iter().len(), Standing::default());
    }

    /// Turns to `bank`, and says whether it has any intervals.
    pub(crate) fn select(&mut self, function: &Function, bank: Bank) -> bool {
        self.members.clear();
        self.scattered.clear();
        let (file, intervals) = (function.reg_file(), &self.intervals);
        if !self.banks[bank.index()] {
            return false;
        }
        self.banks = [false; Bank::COUNT];
        for interval in intervals.iter().filter(|&it| !intervals.segments(it).is_empty()) {
            match file.class(intervals[interval].class()).bank {
                own if own == bank => self.members.push(interval),
                other => self.banks[other.index()] = true,
            }
        }
        if !self.members.is_empty() {
            self.matrix.reset(function, bank, intervals.reservations());
            self.occupants.reset(function, self.matrix.allocatable);
        }
        !self.members.is_empty()
    }

    /// Replaces `parent` by the intervals that were added since the last call.
    pub(crate) fn adopt_children(&mut self, parent: Interval) {
        let Standing { round, def_frequency, remat, .. } = self[parent];
        let child = Standing { round, def_frequency, remat, ..Standing::default() };
        let children = (self.standings.0.len()..self.intervals.iter().len()).map(Interval::new);
        self.members.extend(children.clone());
        self.scattered.extend(children);
        self.standings.0.resize(self.intervals.iter().len(), child);
        self[parent].home = Home::Split;
    }

    #[inline]
    pub(crate) fn shape(&self, flow: Flow, interval: Interval) -> Shape {
        Shape::of(flow.function.reg_file().class(self.intervals[interval].class()))
    }

    #[inline]
    pub(crate) fn assign(&mut self, interval: Interval, reg: PReg, shape: Shape) {
        let units = shape.units(reg.number());
        self.matrix.occupy(self.intervals.segments(interval), units);
        self.occupants.add(interval, units);
        self[interval].home = Home::Register(reg);
    }

    /// Takes away the register of `interval` and returns it, if it has one.
    pub(crate) fn unassign(&mut self, flow: Flow, interval: Interval) -> Option<PReg> {
        let Home::Register(reg) = self[interval].home else { return None };
        let units = self.shape(flow, interval).units(reg.number());
        self.matrix.vacate(self.intervals.segments(interval), units);
        self.occupants.update(&self.intervals);
        self.occupants.remove(interval, self.intervals.segments(interval), units);
        self[interval].home = Home::None;
        Some(reg)
    }

    pub(crate) fn spill(&mut self, interval: Interval) {
        self.scattered.push(interval);
        let standing = &mut self[interval];
        standing.home = if standing.remat.is_some() { Home::Rebuilt } else { Home::Slot };
    }

    #[inline]
    pub(crate) fn weight(&mut self, flow: Flow, interval: Interval) -> f32 {
        self.standings.weight(flow, &self.intervals, interval)
    }
}

impl Standings {
    /// What `interval` gains from a register for each instruction that it occupies one.
    #[inline]
    pub(crate) fn weight(&mut self, flow: Flow, intervals: &Intervals, interval: Interval) -> f32 {
        if self[interval].weight == 0.0 {
            self[interval].weight = self.weigh(flow, intervals, interval).max(f32::MIN_POSITIVE);
        }
        self[interval].weight
    }

    fn weigh(&self, flow: Flow, intervals: &Intervals, interval: Interval) -> f32 {
        let (segments, mentions) = (intervals.segments(interval), intervals.mentions(interval));
        let (Some(first), Some(last)) = (segments.first(), segments.last()) else { return 0.0 };
        let inst = first.start.inst();
        let is_within_inst =
            first.start >= SlotIndex::early(inst) && last.end <= SlotIndex::after(inst);
        let needs_reg = |mention| self.needs_reg(interval, mention);
        if (is_within_inst || self[interval].is_final) && mentions.iter().any(needs_reg) {
            return f32::INFINITY;
        }
        let prices = self.prices(flow, interval);
        let gains = mentions.iter().map(|mention| {
            self.gain(intervals, interval, mention, prices).max(0.0)
                * flow.frequency_at(mention.slot)
        });
        per_instruction(gains.sum(), length(segments))
    }

    #[inline]
    pub(crate) fn prices(&self, flow: Flow, interval: Interval) -> Prices {
        match self[interval].remat.expand().and_then(|inst| flow.function.remat(inst)) {
            None => Prices { load: cost::LOAD, store: cost::STORE },
            Some(recipe) if recipe.cost == RematCost::Move => {
                Prices { load: cost::MOVE, store: 0.0 }
            }
            Some(_) => Prices { load: cost::LOAD, store: 0.0 },
        }
    }

    /// Whether `interval` must be in a register for `mention`. A definition that is repeated
    /// elsewhere need not run at all.
    #[inline]
    pub(crate) fn needs_reg(&self, interval: Interval, mention: &Mention) -> bool {
        matches!(mention.role, Role::Operand { need: Need::Reg, .. })
            && !(mention.writes() && self[interval].remat.is_some())
    }

    /// What one run of `mention` saves if `interval` is in a register. It is negative where the
    /// value is on its way to or from memory anyway.
    #[inline]
    pub(crate) fn gain(
        &self,
        intervals: &Intervals,
        interval: Interval,
        mention: &Mention,
        prices: Prices,
    ) -> f32 {
        let is_spilled = |other: Interval| matches!(self[other].home, Home::Slot | Home::Rebuilt);
        match mention.role {
            Role::Operand { need: Need::Any, .. } => cost::MEMORY_OPERAND,
            Role::Operand { .. } if mention.writes() && self[interval].remat.is_some() => {
                -prices.load
            }
            Role::Operand { .. } | Role::ToReg(_) | Role::FromReg(_) => {
                if mention.writes() {
                    prices.store
                } else {
                    prices.load
                }
            }
            Role::Source(copy) => match intervals[copy].kind {
                CopyKind::Dead | CopyKind::Hint(_) => 0.0,
                CopyKind::Split if is_spilled(intervals[copy].dest) => 0.0,
                _ => prices.load,
            },
            Role::Dest(copy) => match intervals[copy].kind {
                CopyKind::Remat(_) => -prices.load,
                CopyKind::Split if is_spilled(intervals[copy].source) => -prices.load,
                _ => prices.store,
            },
            _ => 0.0,
        }
    }
}

/// A quick stand-in for the [weight](Standings::weight) of an interval from `start` to `end`: all of
/// its `mentions` gain the same, and its holes count as length.
#[inline]
pub(crate) fn rough_weight(
    flow: Flow,
    mentions: &[Mention],
    start: SlotIndex,
    end: SlotIndex,
) -> f32 {
    let gains = mentions.iter().map(|mention| flow.frequency_at(mention.slot));
    per_instruction(gains.sum(), end.as_u32() - start.as_u32())
}

#[inline]
fn per_instruction(gain: f32, slots: u32) -> f32 {
    gain / (slots as f32 / SlotIndex::PER_INST as f32 + LENGTH_BIAS)
}

/// The number of slots in `segments`.
#[inline]
pub(crate) fn length(segments: &[Segment]) -> u32 {
    segments.iter().map(|it| it.end.as_u32() - it.start.as_u32()).sum()
}

impl Index<Interval> for Standings {
    type Output = Standing;
    #[inline]
    fn index(&self, interval: Interval) -> &Standing {
        &self.0[interval.index()]
    }
}

impl IndexMut<Interval> for Standings {
    #[inline]
    fn index_mut(&mut self, interval: Interval) -> &mut Standing {
        &mut self.0[interval.index()]
    }
}

impl Index<Interval> for Board {
    type Output = Standing;
    #[inline]
    fn index(&self, interval: Interval) -> &Standing {
        &self.standings[interval]
    }
}

impl IndexMut<Interval> for Board {
    #[inline]
    fn index_mut(&mut self, interval: Interval) -> &mut Standing {
        &mut self.standings[interval]
    }
}
