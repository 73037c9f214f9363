//! Points in the allocated function.

use core::num::NonZeroU64;

/// What happens around one instruction, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// The block that the instruction starts defines this parameter.
    Param(usize),
    /// The edit at this position among all edits runs.
    Edit(usize),
    /// The instruction, having read its inputs, destroys its clobbers, writes to memory and lets a
    /// collector run.
    Clobber,
    /// It writes this operand.
    Result(usize),
}

/// The position of an instruction in the [order](crate::order), and an [`Event`], packed so that
/// points compare in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point(NonZeroU64);

impl Point {
    /// After all others.
    pub(crate) const NEVER: Self = Self(NonZeroU64::MAX);

    #[inline]
    pub(crate) fn new(position: usize, event: Event) -> Self {
        let (kind, index) = match event {
            Event::Param(index) => (0, index),
            Event::Edit(index) => (1, index),
            Event::Clobber => (2, 0),
            Event::Result(index) => (3, index),
        };
        Self(NonZeroU64::MIN | (position as u64) << 35 | kind << 33 | (index as u64) << 1)
    }

    /// Before everything that belongs to the instruction, and so after everything earlier.
    pub(crate) fn start_of(position: usize) -> Self {
        Self::new(position, Event::Param(0))
    }

    pub(crate) fn before_edits(position: usize) -> Self {
        Self::new(position, Event::Edit(0))
    }

    /// Where the instruction reads its inputs.
    pub(crate) fn after_edits(position: usize) -> Self {
        Self::new(position, Event::Clobber)
    }

    pub(crate) fn position(self) -> usize {
        (self.0.get() >> 35) as usize
    }

    pub(crate) fn event(self) -> Event {
        let index = (self.0.get() >> 1) as u32 as usize;
        match self.0.get() >> 33 & 3 {
            0 => Event::Param(index),
            1 => Event::Edit(index),
            2 => Event::Clobber,
            _ => Event::Result(index),
        }
    }

    /// The first of the points that take effect together with this one. A block defines all its
    /// parameters at once, and an instruction has all its effects at once.
    pub(crate) fn moment(self) -> Self {
        match self.event() {
            Event::Param(_) => Self::start_of(self.position()),
            Event::Edit(_) => self,
            Event::Clobber | Event::Result(_) => Self::after_edits(self.position()),
        }
    }
}

/// The nearest events of some kind on both sides of a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Nearest {
    pub(crate) last: Option<Point>,
    /// It may be at the point itself.
    pub(crate) next: Point,
}

impl Nearest {
    pub(crate) const NONE: Self = Self { last: None, next: Point::NEVER };

    pub(crate) fn new(last: Option<Point>, next: Option<Point>) -> Self {
        Self { last, next: next.unwrap_or(Point::NEVER) }
    }

    /// Those of the ascending `events` around `point`.
    #[inline]
    pub(crate) fn among(events: &[Point], point: Point) -> Self {
        let (earlier, later) = events.split_at(events.partition_point(|&event| event < point));
        Self::new(earlier.last().copied(), later.first().copied())
    }

    /// The nearest of both kinds.
    #[inline]
    pub(crate) fn or(self, other: Self) -> Self {
        Self { last: self.last.max(other.last), next: self.next.min(other.next) }
    }
}
