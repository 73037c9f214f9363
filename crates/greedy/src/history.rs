//! A record of the allocator's decisions, for explaining them.

use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use regsplit_contract::{PReg, RegClass, RegMask, Value};
use regsplit_liveness::{CfgInfo, FixedRange, Interval, Segment, SlotIndex};

use crate::state::{AllocState, Assignment};

/// A [`Piece`]'s position in [`History::pieces`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PieceId(u32);
entity_impl!(PieceId, "iv");

impl From<Interval> for PieceId {
    fn from(interval: Interval) -> Self {
        Self(interval.as_u32())
    }
}

/// The record of an interval that existed at some time: a whole value, or a piece of one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Piece {
    /// Its number.
    pub id: PieceId,
    /// The piece that it was split from.
    pub parent: Option<PieceId>,
    /// For a piece without a parent, the values that were coalesced into it. A temporary has none.
    pub values: Vec<Value>,
    /// The shape of its values.
    pub class: RegClass,
    /// Where it is live; nowhere if it was coalesced into another. The piece that a split leaves in
    /// memory has all of its parent's segments, and holds the value wherever no sibling does.
    pub segments: Vec<Range<SlotIndex>>,
    /// For a tuple, where each lane takes its register.
    pub lanes: Vec<Vec<Range<SlotIndex>>>,
    /// Its spill weight: what it gains from a register for each instruction that it occupies one.
    /// Infinite if it cannot be spilled.
    pub weight: f32,
    /// Where it ended.
    pub assignment: Assignment,
}

impl Piece {
    /// Where lane `lane` takes its register. A single register has only lane 0.
    pub fn lane_segments(&self, lane: u8) -> &[Range<SlotIndex>] {
        self.lanes.get(usize::from(lane)).unwrap_or(&self.segments)
    }
}

/// The form that a split took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SplitKind {
    /// Some piece keeps its register from block to block.
    Region,
    /// The value is in memory between blocks.
    Block,
    /// The interval lay within one block.
    Local,
    /// A callee-saved register was free, but memory during the calls was cheaper.
    AroundCalls,
    /// The value needs a callee-saved register only in the part of the function that makes calls.
    Frame,
    /// The value is used between an exclusive load and its store, and is kept in a register there.
    Exclusive,
}

/// Why a piece is split or spilled. Costs are as in an [`Event`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// No register is free wherever it is live, and it does not evict: it spans blocks and is
    /// unsplit, or no register has only victims that it may evict.
    Interference,
    /// A callee-saved register is free, but costs more than the split.
    CalleeSaved {
        /// The cost of that register's first use; 0 if it is in use already.
        save_cost: f32,
        /// The cost of the moves between it and the registers of arguments and results.
        move_cost: f32,
    },
    /// An operand takes it only from a spill slot.
    StackOperand,
    /// It is long, and the budget for evicting such pieces is spent.
    Budget,
}

/// One decision. Costs are for each run of the function, and a reload costs 3.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A piece got a register.
    Assigned {
        /// The piece.
        piece: PieceId,
        /// The register; for a tuple, its first.
        reg: PReg,
    },
    /// A piece lost its register.
    Evicted {
        /// The piece.
        piece: PieceId,
        /// The piece that took it.
        by: PieceId,
        /// The register.
        reg: PReg,
    },
    /// A piece gets no register as a whole. Its [`Event::Split`] or [`Event::Spilled`] follows,
    /// unless an operand leaves no choice. Replaying the earlier events over the
    /// [fixed ranges](History::fixed_ranges) and clobbers shows what was in its way.
    Unassigned {
        /// The piece.
        piece: PieceId,
        /// The registers at which it was allowed to start.
        candidates: RegMask,
        /// Why.
        reason: Reason,
    },
    /// A piece was replaced by those that name it as their parent.
    Split {
        /// The piece.
        piece: PieceId,
        /// How.
        kind: SplitKind,
        /// The estimated cost of the moves, loads and stores between the new pieces.
        cost: f32,
        /// The estimated cost of the alternative: a load or a store at every use.
        spill_cost: f32,
    },
    /// A whole piece went to memory, since none of its uses needs a register.
    Spilled {
        /// The piece.
        piece: PieceId,
        /// The estimated cost of its loads and stores.
        cost: f32,
    },
}

/// The decisions of one allocation. It is empty unless [`Options::record`](crate::Options) is set.
#[derive(Clone, Debug, Default)]
pub struct History {
    is_on: bool,
    /// Whether decisions go to the log.
    is_traced: bool,
    pieces: PrimaryMap<PieceId, Piece>,
    events: Vec<Event>,
    parents: Vec<(PieceId, PieceId)>,
    fixed_ranges: Vec<FixedRange>,
}

impl History {
    /// Every interval that existed, in the order of their numbers.
    pub fn pieces(&self) -> &[Piece] {
        self.pieces.values().as_slice()
    }

    /// The decisions, in order.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Where fixed and physical operands take registers.
    pub fn fixed_ranges(&self) -> &[FixedRange] {
        &self.fixed_ranges
    }

    pub(crate) fn reset(&mut self, is_on: bool) {
        (self.is_on, self.is_traced) = (is_on, log::log_enabled!(log::Level::Trace));
        self.pieces.clear();
        self.events.clear();
        self.parents.clear();
        self.fixed_ranges.clear();
    }

    #[inline]
    pub(crate) fn note(&mut self, event: impl FnOnce() -> Event) {
        if self.is_on || self.is_traced {
            self.record(event());
        }
    }

    #[cold]
    fn record(&mut self, event: Event) {
        log::trace!("{event:?}");
        self.events.extend(self.is_on.then_some(event));
    }

    #[inline]
    pub(crate) fn note_child(&mut self, child: Interval, parent: Interval) {
        if self.is_on {
            self.parents.push((child.into(), parent.into()));
        }
    }

    /// Describes the pieces, once all have their assignments.
    pub(crate) fn finish(&mut self, cfg: CfgInfo, state: &mut AllocState) {
        if !self.is_on {
            return;
        }
        for interval in state.intervals.iter() {
            let ranges = |all: &[Segment]| all.iter().map(|it| it.start..it.end).collect();
            let lanes = state.intervals[interval].lanes();
            let lanes = (0..lanes)
                .filter(|_| lanes > 1)
                .map(|lane| state.intervals.lane_segments(interval, lane));
            self.pieces.push(Piece {
                id: interval.into(),
                parent: None,
                values: Vec::new(),
                class: state.intervals[interval].class(),
                segments: ranges(state.intervals.segments(interval)),
                lanes: lanes.map(ranges).collect(),
                weight: state.weight(cfg, interval),
                assignment: state[interval].assignment,
            });
        }
        self.fixed_ranges.extend(state.intervals.fixed_ranges());
        for &(child, parent) in &self.parents {
            self.pieces[child].parent = Some(parent);
        }
        for value in (0..cfg.function.value_count()).map(Value::new) {
            if let Some(interval) = state.intervals.of_value(value) {
                self.pieces[interval.into()].values.push(value);
            }
        }
    }
}
