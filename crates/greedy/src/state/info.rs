//! What the allocator knows of each interval.

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use regsplit_contract::{Inst, PReg};
use regsplit_liveness::Interval;

/// Where an interval is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Assignment {
    /// Nowhere: it is waiting, or it is never live.
    #[default]
    None,
    /// In this register; a tuple starts there.
    Register(PReg),
    /// In the spill slot that all pieces of its origin share.
    SpillSlot,
    /// Nowhere, since its definition is rematerialised wherever it is needed.
    Remat,
    /// In the pieces that it was split into.
    Split,
}

/// What the allocator knows of one interval.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct IntervalInfo {
    pub(crate) assignment: Assignment,
    /// How many splits lie between it and its origin, with those that changed nothing.
    pub(crate) split_depth: u8,
    /// Whether no split can make it smaller.
    pub(crate) is_minimal: bool,
    /// Whether it lies in an exclusive region, and so must be in a register throughout.
    pub(crate) is_exclusive: bool,
    /// Whether it is the part of its origin outside the frame region, which wants no callee-saved
    /// register.
    pub(crate) is_frameless: bool,
    /// Its cascade number: it may evict only intervals with a lower one. 0 before any eviction.
    pub(crate) cascade: u32,
    /// Its spill weight; 0 until that is first needed.
    pub(super) weight: f32,
    /// The summed frequencies of its origin's definitions, once that is split.
    pub(crate) def_frequency: f32,
    /// Its origin's only definition, if that is trivially rematerialisable.
    pub(crate) remat: PackedOption<Inst>,
}

/// An [`IntervalInfo`] for each interval.
#[derive(Clone, Debug, Default)]
pub(crate) struct IntervalInfos(pub(super) Vec<IntervalInfo>);

impl Index<Interval> for IntervalInfos {
    type Output = IntervalInfo;
    #[inline]
    fn index(&self, interval: Interval) -> &IntervalInfo {
        &self.0[interval.index()]
    }
}

impl IndexMut<Interval> for IntervalInfos {
    #[inline]
    fn index_mut(&mut self, interval: Interval) -> &mut IntervalInfo {
        &mut self.0[interval.index()]
    }
}
