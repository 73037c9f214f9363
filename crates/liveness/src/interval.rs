//! The store of all live intervals.

use alloc::vec::Vec;
use core::ops::{Index, Range};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl, packed_option::PackedOption};
use regsplit_contract::{Inst, PReg, RegClass, Value};

use crate::{CopyId, CopyInfo, CopyKind, SlotIndex, UseKind, UsePosition};

/// The index of a [`LiveInterval`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Interval(u32);
entity_impl!(Interval, "iv");

/// One definition of an interval, or a point where several meet: LLVM's `VNInfo`. A [`Value`], in
/// contrast, is a virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueNumber(u32);
entity_impl!(ValueNumber, "vn");

/// Where a value number comes from. That point dominates all of its segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueInfo {
    /// The point at which it starts.
    pub def: SlotIndex,
    /// Whether it stands for the different values that enter the block which starts at `def`.
    pub is_phi: bool,
}

/// Consecutive points at which an interval holds one value. It may run through several blocks, but
/// not across the value's definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The first point.
    pub start: SlotIndex,
    /// The boundary after the last point.
    pub end: SlotIndex,
    /// What the interval holds.
    pub value: ValueNumber,
}

impl Segment {
    /// The one of some sorted segments that contains `point`.
    #[inline]
    pub fn containing(segments: &[Self], point: SlotIndex) -> Option<&Self> {
        let index = segments.partition_point(|segment| segment.end <= point);
        segments.get(index).filter(|segment| segment.start <= point)
    }

    /// Appends to `segments[first..]`, which are sorted. If it continues the last, the two merge.
    #[inline]
    pub fn append_to(self, segments: &mut Vec<Self>, first: usize, intervals: &Intervals) {
        // The block before a definition in the layout may well run after it, and hold its value.
        let continues =
            |end| end > self.start || end == self.start && end != intervals[self.value].def;
        match segments[first..].last_mut() {
            Some(last) if last.value == self.value && continues(last.end) => {
                last.end = last.end.max(self.end);
            }
            _ => segments.push(self),
        }
    }
}

/// Points at which the function itself occupies a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedRange {
    /// The register.
    pub reg: PReg,
    /// The first point.
    pub start: SlotIndex,
    /// The boundary after the last point.
    pub end: SlotIndex,
}

/// A position past all lanes, also with a lane's number added.
const NO_LANES: u32 = u32::MAX / 2;

/// A stretch of one of the store's arrays.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Appends `items` to `all`, and gives their place.
    #[inline]
    pub(crate) fn append<T: Copy>(all: &mut Vec<T>, items: &[T]) -> Self {
        all.extend_from_slice(items);
        Self::new(all.len() - items.len(), all.len())
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Something that needs one location wherever it is live. [`Intervals`] has its segments and its
/// uses.
#[derive(Clone, Copy, Debug)]
pub struct LiveInterval {
    pub(crate) segments: Span,
    pub(crate) uses: Span,
    pub(crate) origin: Interval,
    pub(crate) class: RegClass,
    pub(crate) lanes: u8,
    /// Whether it must stay in a spill slot, and so cannot be coalesced.
    pub(crate) is_stack_only: bool,
    pub(crate) is_unconstrained: bool,
    pub(crate) is_unbounded: bool,
    /// Whether its range is coarse, and the value may be gone where it is dead: a collector leaves it
    /// stale, or it ends early for an argument's copy. It then has no debug ranges.
    pub(crate) may_be_lost: bool,
    pub(crate) is_short: bool,
    /// How many of its uses write, as lowering made them.
    pub(crate) writes: u32,
}

impl LiveInterval {
    /// One with no uses yet.
    #[inline]
    pub(crate) fn new(origin: Interval, class: RegClass) -> Self {
        Self {
            segments: Span::default(),
            uses: Span::default(),
            origin,
            class,
            lanes: 1,
            is_stack_only: false,
            is_unconstrained: true,
            is_unbounded: false,
            may_be_lost: false,
            is_short: false,
            writes: 0,
        }
    }

    /// Whether it has no segment: it is never used, or was coalesced into another.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.segments.start == self.segments.end
    }

    /// LLVM's "original": the interval that this one was split from, through any number of splits,
    /// or was coalesced into; else itself. All pieces of one origin stand for one variable, and
    /// share a spill slot.
    #[inline]
    pub fn origin(&self) -> Interval {
        self.origin
    }

    /// A class of the interval's shape. Its operands say which registers they accept.
    #[inline]
    pub fn class(&self) -> RegClass {
        self.class
    }

    /// Whether liveness gave up on it, and has it live in the whole function. Its value numbers are
    /// then right only within each block, so no piece of it may span blocks.
    #[inline]
    pub fn is_unbounded(&self) -> bool {
        self.is_unbounded
    }

    /// If true, it has one segment, which lies within a block.
    #[inline]
    pub fn is_short(&self) -> bool {
        self.is_short
    }

    /// The number of registers that it takes.
    #[inline]
    pub fn lanes(&self) -> u8 {
        self.lanes
    }

    /// If true, every use is an operand that takes any register of [the class](Self::class).
    #[inline]
    pub fn is_unconstrained(&self) -> bool {
        self.is_unconstrained
    }
}

/// The live intervals of one function, with their value numbers and the copies between them.
///
/// Splitting adds intervals and leaves the parent's segments and uses readable.
#[derive(Clone, Debug, Default)]
pub struct Intervals {
    pub(crate) intervals: PrimaryMap<Interval, LiveInterval>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) uses: Vec<UsePosition>,
    pub(crate) values: PrimaryMap<ValueNumber, ValueInfo>,
    pub(crate) copies: PrimaryMap<CopyId, CopyInfo>,
    pub(crate) fixed_ranges: Vec<FixedRange>,
    pub(crate) fixed_operands: Vec<(u32, PReg)>,
    pub(crate) copy_insts: Vec<Inst>,
    pub(crate) has_tuples: bool,
    pub(crate) by_value: Vec<PackedOption<Interval>>,
    /// For each of the function's debug values, that value's segments before coalescing.
    pub(crate) debug_segments: Vec<Span>,
    /// By interval, its segments before coalescing. Empty unless some remat has an input.
    pub(crate) precoalesce_segments: Vec<Span>,
    /// The segments of each lane of each tuple, in the order of the intervals.
    lane_spans: Vec<Span>,
    /// By interval, where its lanes start in `lane_spans`. It ends with the last tuple.
    first_lanes: Vec<u32>,
}

impl Intervals {
    pub(crate) fn reset(&mut self, value_count: usize) {
        self.intervals.clear();
        self.segments.clear();
        self.values.clear();
        self.copies.clear();
        self.fixed_ranges.clear();
        self.fixed_operands.clear();
        self.copy_insts.clear();
        self.debug_segments.clear();
        self.precoalesce_segments.clear();
        self.lane_spans.clear();
        self.first_lanes.clear();
        self.by_value.clear();
        self.by_value.resize(value_count, None.into());
    }

    /// Every interval, in the order of first use, and then in the order of creation.
    /// One that was coalesced into another has no segments.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Interval> + ExactSizeIterator + use<> {
        self.intervals.keys()
    }

    /// Likewise, each with what is known of it.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Interval, &LiveInterval)> {
        self.intervals.iter()
    }

    /// The interval that held `value` before any split, if the function uses it.
    #[inline]
    pub fn of_value(&self, value: Value) -> Option<Interval> {
        self.by_value[value.index()].expand().map(|interval| self[interval].origin)
    }

    /// Where `interval` is live: ascending, and not overlapping.
    #[inline]
    pub fn segments(&self, interval: Interval) -> &[Segment] {
        &self.segments[self[interval].segments.range()]
    }

    /// Where lane `lane` of `interval` takes its register. That is within the interval's segments,
    /// and for a single register it is all of them. The value numbers of a tuple's lanes mean
    /// nothing.
    #[inline]
    pub fn lane_segments(&self, interval: Interval, lane: u8) -> &[Segment] {
        let info = &self[interval];
        let first = if info.lanes == 1 { None } else { self.first_lanes.get(interval.index()) };
        let span = first.and_then(|&first| self.lane_spans.get(first as usize + usize::from(lane)));
        &self.segments[span.unwrap_or(&info.segments).range()]
    }

    /// Gives the next lane of `tuple` its segments. No later tuple has any yet.
    pub(crate) fn push_lane(&mut self, tuple: Interval, lane: u8, segments: &[Segment]) {
        let start = self.segments.len();
        self.segments.extend_from_slice(segments);
        self.close_lane(tuple, lane, start);
    }

    /// Makes the segments from `start` on those of the next lane of `tuple`.
    fn close_lane(&mut self, tuple: Interval, lane: u8, start: usize) {
        if lane == 0 {
            self.first_lanes.resize(tuple.index(), NO_LANES);
            self.first_lanes.push(self.lane_spans.len() as u32);
        }
        self.lane_spans.push(Span::new(start, self.segments.len()));
    }

    /// Gives each lane of `child` the part of that lane of `parent` that lies within `child`.
    #[cold]
    fn inherit_lanes(&mut self, child: Interval, parent: Interval) {
        for lane in 0..self[child].lanes {
            let start = self.segments.len();
            for index in self[child].segments.range() {
                let own = self.segments[index];
                let first =
                    self.lane_segments(parent, lane).partition_point(|it| it.end <= own.start);
                for next in first.. {
                    let all = self.lane_segments(parent, lane);
                    let Some(&it) = all.get(next).filter(|it| it.start < own.end) else { break };
                    let (start, end) = (it.start.max(own.start), it.end.min(own.end));
                    self.segments.push(Segment { start, end, ..own });
                }
            }
            self.close_lane(child, lane, start);
        }
    }

    /// The segments that `function.debug_values()[request]` had before coalescing.
    pub fn debug_segments(&self, request: usize) -> &[Segment] {
        &self.segments[self.debug_segments[request].range()]
    }

    /// The reads and writes of `interval`, in the order of [`UsePosition::sort_key`].
    #[inline]
    pub fn uses(&self, interval: Interval) -> &[UsePosition] {
        &self.uses[self[interval].uses.range()]
    }

    /// What `interval` holds at `point`, if it is live there.
    #[inline]
    pub fn value_at(&self, interval: Interval, point: SlotIndex) -> Option<ValueNumber> {
        Segment::containing(self.segments(interval), point).map(|segment| segment.value)
    }

    /// Whether the same definition of `input`, which a remat reads, reaches both points. Unlike
    /// with value numbers, a copy that was coalesced counts as a definition.
    pub fn has_same_definition(&self, input: Value, points: [SlotIndex; 2]) -> bool {
        let Some(interval) = self.by_value[input.index()].expand() else { return false };
        let span = self.precoalesce_segments.get(interval.index()).copied().unwrap_or_default();
        let [first, second] = points.map(|point| {
            Segment::containing(&self.segments[span.range()], point).map(|it| it.value)
        });
        !self[interval].is_unbounded
            && (self[interval].writes == 1 || first.is_some() && first == second)
    }

    /// The number of value numbers so far.
    #[inline]
    pub fn value_number_count(&self) -> usize {
        self.values.len()
    }

    /// Every copy.
    #[inline]
    pub fn copies(&self) -> impl DoubleEndedIterator<Item = (CopyId, &CopyInfo)> {
        self.copies.iter()
    }

    /// The registers that fixed operands and physical operands occupy, in no particular order.
    #[inline]
    pub fn fixed_ranges(&self) -> &[FixedRange] {
        &self.fixed_ranges
    }

    /// The operands outside copies that are no use of an interval, since they are fixed: the
    /// position of each among all operands, and its register.
    #[inline]
    pub fn fixed_operands(&self) -> &[(u32, PReg)] {
        &self.fixed_operands
    }

    /// The instructions that copy values or lanes, in order.
    #[inline]
    pub fn copy_insts(&self) -> &[Inst] {
        &self.copy_insts
    }

    /// Whether any interval may be a tuple.
    #[inline]
    pub fn has_tuples(&self) -> bool {
        self.has_tuples
    }

    /// The invariant of every interval: its segments ascend, do not overlap and are not empty, and
    /// its uses ascend.
    pub(crate) fn is_well_formed(&self, interval: Interval) -> bool {
        let segments = self.segments(interval);
        segments.iter().all(|segment| segment.start < segment.end)
            && segments.is_sorted_by(|a, b| a.end <= b.start)
            && self.uses(interval).is_sorted_by_key(|use_pos| use_pos.point)
    }

    /// Adds an interval with no uses yet.
    #[inline]
    pub(crate) fn add_interval(&mut self, class: RegClass) -> Interval {
        self.intervals.push(LiveInterval::new(self.intervals.next_key(), class))
    }

    /// Adds a value number.
    #[inline]
    pub fn add_value(&mut self, info: ValueInfo) -> ValueNumber {
        self.values.push(info)
    }

    /// Adds a copy within `parent`, whose sides [`Intervals::add_child`] will hand to its pieces.
    #[inline]
    pub fn add_copy(&mut self, parent: Interval, at: SlotIndex, kind: CopyKind) -> CopyId {
        self.copies.push(CopyInfo { source: parent, dest: parent, at, kind })
    }

    /// Adds a piece of `parent` that takes over `uses`. Without segments of its own, it has
    /// all of the parent's.
    pub fn add_child(
        &mut self,
        parent: Interval,
        segments: Option<&[Segment]>,
        uses: &[UsePosition],
    ) -> Interval {
        let mut piece = LiveInterval {
            is_unconstrained: false,
            is_unbounded: false,
            is_short: false,
            ..self[parent]
        };
        if let Some(segments) = segments {
            piece.segments = Span::append(&mut self.segments, segments);
        }
        piece.uses = Span::append(&mut self.uses, uses);
        let id = self.intervals.push(piece);
        debug_assert!(self.is_well_formed(id), "{id}, a piece of {parent}, is malformed");
        if piece.lanes > 1 {
            self.inherit_lanes(id, parent);
        }
        for use_pos in uses {
            match use_pos.kind {
                UseKind::Source(copy) => self.copies[copy].source = id,
                UseKind::Dest(copy) | UseKind::HintDest(copy) => self.copies[copy].dest = id,
                _ => {}
            }
        }
        id
    }
}

impl Index<Interval> for Intervals {
    type Output = LiveInterval;
    #[inline]
    fn index(&self, interval: Interval) -> &LiveInterval {
        &self.intervals[interval]
    }
}

impl Index<ValueNumber> for Intervals {
    type Output = ValueInfo;
    #[inline]
    fn index(&self, value: ValueNumber) -> &ValueInfo {
        &self.values[value]
    }
}

impl Index<CopyId> for Intervals {
    type Output = CopyInfo;
    #[inline]
    fn index(&self, copy: CopyId) -> &CopyInfo {
        &self.copies[copy]
    }
}
