//! Aggressive coalescing with value-based interference: joins the sides of copies, hottest first.
//!
//! Two intervals may be joined if, wherever both are live, they hold the same value:
//!
//! ```text
//!   a  |--------r------r--|        a and b overlap, but b is a copy of a there
//!   b       copy----r--|
//! ```
//!
//! The smaller group always goes into the larger, so all joins together take `n log n` steps. Only
//! the attempts that fail need a budget.

mod chunks;
mod unions;

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::RegMask;

use self::unions::GroupSegments;
use crate::arguments::ArgumentCopies;
use crate::interval::Span;
use crate::{
    Budget, CfgInfo, CopyId, CopyInfo, CopyKind, Interval, Intervals, Segment, SlotIndex,
    UnionFind, UseKind, UsePosition, ValueNumber,
};

/// Segments that failing attempts may visit, as a multiple of the function's size. Too low, and
/// copies in large functions stay; too high, and interleaved intervals take quadratic time.
const FAILED_JOIN_STEPS: u32 = 16;
/// Segments that one attempt may still visit once that budget is spent. Too few, and even short
/// temporaries keep their copies; too many, and the budget bounds nothing.
const STEPS_WITHOUT_BUDGET: usize = 32;

/// A set of joined intervals, described at its representative.
#[derive(Clone, Copy, Debug)]
struct Group {
    /// The registers that the classes of all members allow.
    allowed: RegMask,
    /// The members form a ring.
    next_member: Interval,
    member_count: u32,
    /// The latest source that it interfered with, and how many members the two had together. A
    /// block parameter meets the same argument on edge after edge.
    refused: (Interval, u32),
}

impl Group {
    fn new(only: Interval, allowed: RegMask) -> Self {
        Self { allowed, next_member: only, member_count: 1, refused: (only, 0) }
    }
}

/// The coalescing pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub struct Coalescer {
    /// Runs of copies that are equally hot, hottest first: the inverted bits of the frequency, the
    /// first copy and the one after the last.
    order: Vec<(u32, u32, u32)>,
    /// The copies whose sides were not joined at their turn.
    refused: Vec<CopyId>,
    /// By coalescable copy, the value numbers that it reads and writes.
    copied: Vec<[ValueNumber; 2]>,
    /// By value number: the one that a coalescable copy made it from, or else itself.
    copied_from: Vec<ValueNumber>,
    /// By interval, the representative of its group.
    representatives: Vec<Interval>,
    /// By interval; meaningful for the sides of the copies in `order`.
    groups: Vec<Group>,
    unions: GroupSegments,
    equal_values: UnionFind,
    /// The values that the two groups at hand hold at the same time: an original and its copy.
    overlaps: Vec<[ValueNumber; 2]>,
    /// The groups that lost a copy, some more than once.
    changed: Vec<Interval>,
    segments: Vec<Segment>,
    budget: Budget,
    arguments: ArgumentCopies,
}

impl Coalescer {
    /// Coalesces freshly computed `intervals`, and gives the number of copies removed.
    pub fn run(&mut self, cfg: CfgInfo, intervals: &mut Intervals) -> u64 {
        self.budget = cfg.budget(FAILED_JOIN_STEPS);
        // After a second return, a value may be read from a spill slot that a partner has
        // overwritten.
        let may_join = !cfg.function.returns_twice() && self.find_copies(cfg, intervals);
        let removed = if may_join { self.join_all(intervals) } else { 0 };
        self.arguments.insert(cfg, intervals);
        removed
    }

    fn join_all(&mut self, intervals: &mut Intervals) -> u64 {
        self.reset(intervals);

        let mut removed = 0;
        for index in 0..self.order.len() {
            let (_, first, end) = self.order[index];
            for copy in (first..end).map(CopyId::from_u32) {
                if self.try_remove(intervals, copy, true) {
                    removed += 1;
                } else {
                    self.refused.push(copy);
                }
            }
        }
        // A copy that was refused may have had its sides joined through others since.
        while let Some(copy) = self.refused.pop() {
            removed += u64::from(self.try_remove(intervals, copy, false));
        }
        self.finish(intervals);
        removed
    }

    /// Whether the latest run spent its budget, and so may have left copies that could go.
    pub fn is_exhausted(&self) -> bool {
        self.budget.is_spent()
    }

    /// Lists the coalescable copies, and says whether there are any.
    fn find_copies(&mut self, cfg: CfgInfo, intervals: &Intervals) -> bool {
        self.order.clear();
        if intervals.copies.is_empty() {
            return false;
        }
        self.copied.clear();

        self.copied_from.clear();
        self.copied_from.extend(intervals.values.keys());
        let (file, count) =
            (cfg.function.reg_file(), intervals.iter().len().max(self.groups.len()));
        self.groups.resize(count, Group::new(Interval::new(0), RegMask::EMPTY));
        for (id, copy) in intervals.copies() {
            if intervals[copy.source].is_unbounded || intervals[copy.dest].is_unbounded {
                continue;
            } else if copy.kind == CopyKind::Coalescable {
                let read = intervals.value_at(copy.source, copy.at.prev());
                let Some((read, written)) = read.zip(intervals.value_at(copy.dest, copy.at)) else {
                    continue;
                };
                self.copied.resize(id.index() + 1, [read, written]);
                self.copied_from[written.index()] = read;
            } else if copy.kind != (CopyKind::Argument { is_read: true }) {
                continue;
            }
            for side in [copy.source, copy.dest] {
                let info = &intervals[side];
                let allowed =
                    if info.is_stack_only { RegMask::EMPTY } else { file.class(info.class).starts };
                self.groups[side.index()] = Group::new(side, allowed);
            }
            let hottest_first = !cfg.frequency_at(copy.at).to_bits();
            match self.order.last_mut() {
                Some(run) if (run.0, run.2) == (hottest_first, id.as_u32()) => run.2 += 1,
                _ => self.order.push((hottest_first, id.as_u32(), id.as_u32() + 1)),
            }
        }
        self.order.sort_unstable();
        !self.order.is_empty()
    }

    fn reset(&mut self, intervals: &Intervals) {
        self.representatives.clear();
        self.representatives.extend(intervals.iter());
        self.unions.reset(intervals.iter().len());
        self.equal_values.reset(intervals.value_number_count());
    }

    fn find(&self, interval: Interval) -> Interval {
        self.representatives[interval.index()]
    }

    #[inline(always)]
    fn try_remove(&mut self, intervals: &mut Intervals, id: CopyId, may_join: bool) -> bool {
        let CopyInfo { source, dest, kind, .. } = intervals[id];
        let (source, dest) = (self.find(source), self.find(dest));
        if source != dest && !(may_join && self.try_join(intervals, source, dest)) {
            return false;
        }
        if kind == CopyKind::Coalescable {
            let [read, written] = self.copied[id.index()];
            self.equal_values.join(read.index(), written.index());
        }
        intervals.copies[id].kind = CopyKind::Coalesced;
        if self.changed.last() != Some(&dest) {
            self.changed.push(dest);
        }
        true
    }

    #[inline(never)]
    fn try_join(&mut self, intervals: &mut Intervals, source: Interval, dest: Interval) -> bool {
        let (from, to) = (self.groups[source.index()], self.groups[dest.index()]);
        let (allowed, member_count) =
            (from.allowed & to.allowed, from.member_count + to.member_count);
        if allowed.is_empty() || to.refused == (source, member_count) {
            return false;
        }
        let size =
            |group, info: Group| self.unions.len(intervals, group) + info.member_count as usize;
        let is_larger = size(source, from) >= size(dest, to);
        let (large, small) = if is_larger { (source, dest) } else { (dest, source) };
        if self.interferes(intervals, large, small) {
            self.groups[dest.index()].refused = (source, member_count);
            return false;
        }
        for [original, copy] in self.overlaps.drain(..) {
            self.equal_values.join(original.index(), copy.index());
        }
        self.unions.add(intervals, large, &self.segments);
        let mut member = small;
        while core::mem::replace(&mut self.representatives[member.index()], large) == small {
            member = self.groups[member.index()].next_member;
        }
        (self.groups[source.index()].next_member, self.groups[dest.index()].next_member) =
            (to.next_member, from.next_member);
        let group = &mut self.groups[large.index()];
        (group.allowed, group.member_count) = (allowed, member_count);
        true
    }

    /// Whether the two groups hold different values anywhere. If not, this leaves the segments of
    /// `small` and the overlaps of the two in the buffers.
    fn interferes(&mut self, intervals: &Intervals, large: Interval, small: Interval) -> bool {
        let Self { unions, equal_values, copied_from, overlaps, segments, budget, .. } = self;
        let limit = if budget.is_spent() { STEPS_WITHOUT_BUDGET } else { usize::MAX };
        let mut root = |value: ValueNumber| ValueNumber::new(equal_values.find(value.index()));
        let (mut steps, mut interferes) = (0, false);
        overlaps.clear();
        segments.clear();
        unions.visit_from(intervals, small, SlotIndex::default(), |&segment| {
            segments.push(segment);
            unions.visit_from(intervals, large, segment.start, |other| {
                if other.start >= segment.end {
                    return false;
                }
                steps += 1;
                let (a, b) = (root(segment.value), root(other.value));
                if a != b {
                    let is_copy =
                        |&[from, to]: &[ValueNumber; 2]| root(copied_from[to.index()]) == from;
                    match [[a, b], [b, a]].into_iter().find(is_copy) {
                        Some(pair) => overlaps.push(pair),
                        None => interferes = true,
                    }
                }
                !interferes && steps <= limit
            });
            steps += 1;
            interferes |= steps > limit;
            !interferes
        });
        if interferes {
            budget.spend(steps);
        }
        interferes
    }

    /// Gives each group's representative its final segments and all uses, and empties the rest.
    fn finish(&mut self, intervals: &mut Intervals) {
        while let Some(member) = self.changed.pop() {
            let group = self.find(member);
            if core::mem::take(&mut self.groups[group.index()].member_count) != 0 {
                self.renumber(intervals, group);
                self.gather_uses(intervals, group);
                debug_assert!(intervals.is_well_formed(group), "{group} is malformed");
            }
        }
        for copy in intervals.copies.values_mut() {
            (copy.source, copy.dest) = (self.find(copy.source), self.find(copy.dest));
        }
    }

    /// Gives equal values one number, and joins the segments that then continue each other.
    fn renumber(&mut self, intervals: &mut Intervals, group: Interval) {
        self.segments.clear();
        self.unions.visit_from(intervals, group, SlotIndex::default(), |&segment| {
            let value = ValueNumber::new(self.equal_values.find(segment.value.index()));
            Segment { value, ..segment }.append_to(&mut self.segments, 0, intervals);
            true
        });
        self.unions.replace_from(intervals, group, 0, &self.segments);
    }

    fn gather_uses(&mut self, intervals: &mut Intervals, group: Interval) {
        let start = intervals.uses.len();
        let mut member = group;
        loop {
            member = self.groups[member.index()].next_member;
            for index in intervals[member].uses.range() {
                let use_pos = intervals.uses[index];
                let is_gone = match use_pos.kind {
                    UseKind::Source(id) | UseKind::Dest(id) => {
                        intervals[id].kind == CopyKind::Coalesced
                    }
                    kind => kind == UseKind::Param,
                };
                if !is_gone {
                    intervals.uses.push(use_pos);
                }
            }
            if member == group {
                break;
            }
            let emptied = &mut intervals.intervals[member];
            (emptied.segments, emptied.uses, emptied.origin) =
                (Span::default(), Span::default(), group);
            emptied.is_short = false;
        }
        intervals.uses[start..].sort_unstable_by_key(UsePosition::sort_key);
        intervals.intervals[group].is_short = false;
        intervals.intervals[group].uses = Span::new(start, intervals.uses.len());
    }
}
