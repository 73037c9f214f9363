//! The record of a split: which piece holds the value where, and where it is copied.

use alloc::vec::Vec;

use cranelift_entity::entity_impl;
use regsplit_liveness::{CfgInfo, PointKind, Segment, SlotIndex, ValueNumber};

use crate::SplitError;

/// A part of the interval being split. It may end as several intervals, if it is not connected.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Piece(u32);
entity_impl!(Piece, "piece");

impl Piece {
    /// The piece that holds the value wherever no other was said to.
    pub const COMPLEMENT: Self = Self(0);
}

/// Points that belong to a piece.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PieceRange {
    pub(crate) start: SlotIndex,
    pub(crate) end: SlotIndex,
    pub(crate) piece: Piece,
}

/// A map from points to pieces.
#[derive(Clone, Debug, Default)]
pub(crate) struct PieceMap(pub(crate) Vec<PieceRange>);

impl PieceMap {
    #[inline]
    pub(crate) fn add(&mut self, range: PieceRange) {
        match self.0.last_mut() {
            _ if range.start >= range.end => {}
            Some(last) if last.piece == range.piece && last.end == range.start => {
                last.end = range.end
            }
            _ => self.0.push(range),
        }
    }

    /// Sorts the ranges, and joins those of one piece that touch.
    fn normalize(&mut self) -> Result<(), SplitError> {
        self.0.sort_unstable_by_key(|range| range.start);
        let mut outcome = Ok(());
        self.0.dedup_by(|next, last| {
            let continues = next.piece == last.piece && next.start <= last.end;
            if continues {
                last.end = last.end.max(next.end);
            } else if next.start < last.end {
                outcome = Err(SplitError::OverlappingPieces(next.start));
            }
            continues
        });
        outcome
    }

    #[inline]
    pub(crate) fn get(&self, point: SlotIndex) -> Option<Piece> {
        let index = self.0.partition_point(|range| range.end <= point);
        self.0.get(index).filter(|range| range.start <= point).map(|range| range.piece)
    }

    #[inline]
    pub(crate) fn owner(&self, point: SlotIndex) -> Piece {
        self.get(point).unwrap_or(Piece::COMPLEMENT)
    }

    /// Looks points up in ascending order, each in constant time.
    pub(crate) fn cursor(&self) -> Cursor<'_> {
        Cursor(&self.0)
    }
}

pub(crate) struct Cursor<'a>(&'a [PieceRange]);

impl Cursor<'_> {
    /// The range on `point`, or else the next one.
    #[inline]
    pub(crate) fn seek(&mut self, point: SlotIndex) -> Option<PieceRange> {
        while self.0.first().is_some_and(|range| range.end <= point) {
            self.0 = &self.0[1..];
        }
        self.0.first().copied()
    }

    #[inline]
    pub(crate) fn get(&mut self, point: SlotIndex) -> Option<Piece> {
        self.seek(point).filter(|range| range.start <= point).map(|range| range.piece)
    }
}

/// A copy that the split really needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SplitCopy {
    pub(crate) at: SlotIndex,
    pub(crate) from: Piece,
    pub(crate) to: Piece,
    /// The parent's value that is handed over.
    pub(crate) value: ValueNumber,
}

/// What the editor's operations have recorded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    pub(crate) owners: PieceMap,
    /// Pieces that take the uses in some points, while the owner stays live as well.
    pub(crate) overlaps: PieceMap,
    /// Boundaries, and the piece that the value is copied to at each.
    pub(crate) copies: Vec<(SlotIndex, Piece)>,
}

impl Script {
    pub(crate) fn clear(&mut self) {
        self.owners.0.clear();
        self.overlaps.0.clear();
        self.copies.clear();
    }

    pub(crate) fn normalize(&mut self) -> Result<(), SplitError> {
        self.copies.sort_unstable();
        self.copies.dedup();
        self.owners.normalize()?;
        self.overlaps.normalize()
    }

    /// Turns the recorded copies into those that are needed, ascending.
    ///
    /// Each reads the piece that owns the point before its boundary, so copies in one gap never
    /// chain. One is not needed where the parent is dead or gets a new value, nor where its piece
    /// is left again at once.
    pub(crate) fn split_copies(
        &self,
        cfg: CfgInfo,
        mut segments: &[Segment],
        out: &mut Vec<SplitCopy>,
    ) {
        out.clear();
        let (mut before, mut after) = (self.owners.cursor(), self.owners.cursor());
        let mut overlaps = self.overlaps.cursor();
        for &(at, to) in &self.copies {
            segments = &segments[segments.iter().take_while(|segment| segment.end <= at).count()..];
            let Some(segment) = segments.first().filter(|segment| segment.start < at) else {
                continue;
            };
            let from = before.get(at.prev()).unwrap_or(Piece::COMPLEMENT);
            let is_held = after.get(at).unwrap_or(Piece::COMPLEMENT) == to
                || overlaps.seek(at).is_some_and(|range| (range.start, range.piece) == (at, to));
            if from != to && is_held && can_copy_at(cfg, at) {
                out.push(SplitCopy { at, from, to, value: segment.value });
            }
        }
    }
}

/// Whether code can go at a boundary: it is neither within an instruction nor on an edge.
#[inline]
pub(crate) fn can_copy_at(cfg: CfgInfo, at: SlotIndex) -> bool {
    match at.kind() {
        PointKind::Entry => at != cfg.start(cfg.block_at(at)),
        PointKind::Gap | PointKind::Early => true,
        PointKind::Late => false,
    }
}
