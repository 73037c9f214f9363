//! Coalescing into lanes: intervals that are copied to or from the lanes of a tuple get their
//! registers together with it.
//!
//! ```text
//!   a = ...            v4   |=======|
//!   b = ...            v5      |=========|
//!   t[0] = a           v4           |==========|      the lanes of t
//!   t[1] = b           v5                |=====|
//!   st2 t
//! ```
//!
//! The members of a group stay intervals of their own. So one that is evicted or split costs only
//! its own copy, and never needs the registers of a whole tuple.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use regsplit_contract::{PReg, RegMask, Shape};
use regsplit_liveness::{CfgInfo, CopyKind, Interval, SlotIndex};

use super::Assigner;
use super::hints::Hints;
use crate::cost;
use crate::report::Report;
use crate::state::{AllocState, Assignment};

/// The most intervals in a group. Too few, and long chains through tuples keep some copies; too
/// many, and one register is seldom free for them all.
const MAX_MEMBERS: usize = 64;

/// The furthest that a member may start from its group's first, in registers.
const MAX_OFFSET: u8 = 16;

/// An interval, and how many registers after its group's origin it starts.
pub(super) type Member = (Interval, i8);

#[derive(Clone, Debug, Default)]
struct Group {
    members: Vec<Member>,
    /// By offset and end, the start of each segment of the members.
    taken: BTreeMap<(i8, SlotIndex), SlotIndex>,
}

impl Group {
    fn of(state: &AllocState, interval: Interval) -> Self {
        let lane = |lane: u8| {
            let segments = state.intervals.lane_segments(interval, lane).iter();
            segments.map(move |it| ((lane as i8, it.end), it.start))
        };
        let taken = (0..state.intervals[interval].lanes()).flat_map(lane).collect();
        Self { members: alloc::vec![(interval, 0)], taken }
    }

    /// Whether `other` fits in, if its origin lies `distance` after this one's.
    fn admits(&self, other: &Self, distance: i8) -> bool {
        self.members.len() + other.members.len() <= MAX_MEMBERS
            && other.members.iter().all(|it| (it.1 + distance).unsigned_abs() <= MAX_OFFSET)
            && other.taken.iter().all(|(&(offset, end), &start)| {
                let offset = offset + distance;
                let next = self.taken.range((offset, start.next())..).next();
                next.is_none_or(|(key, &own_start)| key.0 != offset || own_start >= end)
            })
    }
}

/// The groups of the selected bank.
#[derive(Clone, Debug, Default)]
pub(super) struct LaneGroups {
    groups: Vec<Group>,
    /// Each member's group, and its offset there.
    places: BTreeMap<Interval, (usize, i8)>,
}

impl LaneGroups {
    /// Joins the sides of the hints that involve a tuple, hottest first.
    pub(super) fn build(&mut self, cfg: CfgInfo, state: &AllocState) {
        self.groups.clear();
        self.places.clear();
        if !state.intervals.has_tuples() {
            return;
        }
        let file = cfg.function.reg_file();
        let mut hints = Vec::from_iter(state.intervals.copies().filter_map(|(_, copy)| {
            let CopyKind::Hint(offset) = copy.kind else { return None };
            let sides = [copy.source, copy.dest].map(|side| state.intervals[side]);
            let is_wanted = sides.iter().any(|side| side.lanes() > 1)
                && sides.iter().all(|side| file.class(side.class()).bank == state.matrix.bank);
            is_wanted.then_some((cfg.frequency_at(copy.at), copy.source, copy.dest, offset))
        }));
        hints.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, source, dest, offset) in hints {
            let (from, to) = (self.place(state, source), self.place(state, dest));
            let distance = from.1 + offset - to.1;
            if self.groups[from.0].taken.len() >= self.groups[to.0].taken.len() {
                self.try_join(from.0, to.0, distance);
            } else {
                self.try_join(to.0, from.0, -distance);
            }
        }
    }

    fn place(&mut self, state: &AllocState, interval: Interval) -> (usize, i8) {
        *self.places.entry(interval).or_insert_with(|| {
            self.groups.push(Group::of(state, interval));
            (self.groups.len() - 1, 0)
        })
    }

    fn try_join(&mut self, kept: usize, other: usize, distance: i8) {
        if kept == other || !self.groups[kept].admits(&self.groups[other], distance) {
            return;
        }
        let Group { members, taken } = core::mem::take(&mut self.groups[other]);
        let group = &mut self.groups[kept];
        group
            .taken
            .extend(taken.into_iter().map(|((at, end), start)| ((at + distance, end), start)));
        for (member, offset) in members {
            group.members.push((member, offset + distance));
            self.places.insert(member, (kept, offset + distance));
        }
    }

    /// Takes the group of `interval`, if it has one that nobody has taken. Gives the members that
    /// are unassigned, with their offsets from `interval`, and the shape of a tuple among them.
    #[inline]
    pub(super) fn take(
        &mut self,
        cfg: CfgInfo,
        state: &AllocState,
        interval: Interval,
    ) -> Option<(Vec<Member>, Shape)> {
        let &(group, own) = self.places.get(&interval)?;
        let mut members = core::mem::take(&mut self.groups[group].members);
        members.retain(|it| state[it.0].assignment == Assignment::None);
        members.iter_mut().for_each(|member| member.1 -= own);
        let widest = members.iter().map(|it| state.shape(cfg, it.0)).max()?;
        (members.len() > 1).then_some((members, widest))
    }
}

impl Assigner {
    /// Assigns all `members` of a group, if registers are free for them at once.
    #[cold]
    pub(super) fn assign_together(
        &mut self,
        cfg: CfgInfo,
        members: &[Member],
        tuple: Shape,
        state: &mut AllocState,
        report: &mut Report,
    ) {
        let [mut free, mut unsaved, mut straight] = [RegMask::ALL; 3];
        let mut savings = [0.0; PReg::PER_BANK];
        for &(member, offset) in members {
            self.hints.gather(cfg, state, member);
            let Hints { shape, allowed, preferred, hinted, needs_slot, .. } = self.hints;
            let allowed = if needs_slot { RegMask::EMPTY } else { allowed };
            free &= tuple
                .shift(state.matrix.free_among(allowed, state.footprint(member, shape)), -offset);
            unsaved &=
                tuple.shift(shape.starts(RegMask::ALL - state.matrix.unused_callee_saved), -offset);
            straight &= Shape::single(1).shift(preferred & state.matrix.allocatable, -offset);
            for reg in tuple.shift(hinted, -offset).iter() {
                savings[usize::from(reg)] += self.hints.saving(offset_reg(tuple, reg, offset));
            }
        }
        let gain = |reg: u8| {
            savings[usize::from(reg)] + if unsaved.contains(reg) { cost::CALLEE_SAVED } else { 0.0 }
        };
        let rank = |&reg: &u8| (gain(reg).to_bits(), straight.contains(reg));
        let Some(origin) = free.iter().max_by_key(rank) else { return };
        for &(member, offset) in members {
            self.hints.gather(cfg, state, member);
            let reg = offset_reg(tuple, origin, offset);
            // In a bank of few registers, a group can wrap around onto itself.
            let footprint = state.footprint(member, self.hints.shape);
            if !state.matrix.free_among(RegMask::single(reg), footprint).is_empty() {
                self.assign(member, reg, state, report);
            }
        }
    }
}

/// The register that lies `offset` after `reg`, which exists.
fn offset_reg(tuple: Shape, reg: u8, offset: i8) -> u8 {
    tuple.shift(RegMask::single(reg), offset).first().expect("the group fits")
}
