//! Gives each piece its uses, its value numbers and its segments.

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
use regsplit_contract::Inst;
use regsplit_liveness::{
    CfgInfo, CopyKind, Interval, Intervals, RangeCalc, Segment, SlotIndex, Undefined, UseKind,
    UsePosition, ValueInfo, ValueNumber,
};

use crate::buckets::Buckets;
use crate::script::{Script, SplitCopy};
use crate::{Piece, SplitError};

/// What one of the parent's values became in the piece at hand.
#[derive(Clone, Copy, Debug)]
struct Mapping {
    /// The mapping holds only if this is [`Transfer::generation`].
    generation: u64,
    value: ValueNumber,
}

/// The state that carries the parent over to its pieces.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transfer {
    pub(crate) uses: Buckets<UsePosition>,
    /// The uses that the split copies make, each with its piece, in the order of the copies.
    copy_uses: Vec<(Piece, UsePosition)>,
    /// By piece, the parent's segments that it owns, still with the parent's value numbers.
    inherited: Buckets<Segment>,
    /// By piece: whether its segments must be recomputed instead of copied.
    complex: Vec<bool>,
    mappings: Vec<Mapping>,
    generation: u64,
    pub(crate) calc: RangeCalc,
}

impl Transfer {
    pub(crate) fn reset(&mut self, piece_count: usize) {
        self.complex.clear();
        self.complex.resize(piece_count, false);
    }

    /// Has the segments of `piece` recomputed from its uses.
    pub(crate) fn mark_complex_mapped(&mut self, piece: Piece) {
        self.complex[piece.index()] = true;
    }

    pub(crate) fn is_complex(&self, piece: Piece) -> bool {
        self.complex[piece.index()]
    }

    /// Defines a piece's value at a split copy: by rematerialising `remat` if the complement would
    /// have been read, and else by a copy.
    pub(crate) fn def_from_parent(
        &mut self,
        intervals: &mut Intervals,
        parent: Interval,
        split_copy: SplitCopy,
        remat: Option<Inst>,
    ) {
        let SplitCopy { at, from, to, .. } = split_copy;
        let remat = remat.filter(|_| from == Piece::COMPLEMENT);
        let copy = intervals.add_copy(parent, at, remat.map_or(CopyKind::Split, CopyKind::Remat));
        if remat.is_some() {
            self.mark_complex_mapped(from);
        } else {
            self.copy_uses
                .push((from, UsePosition { point: at.prev(), kind: UseKind::Source(copy) }));
        }
        self.copy_uses.push((to, UsePosition { point: at, kind: UseKind::Dest(copy) }));
    }

    /// Hands each of the parent's uses, its definitions among them, to the piece at that point,
    /// in order among those of the copies.
    pub(crate) fn distribute_uses(&mut self, script: &Script, uses: &[UsePosition]) {
        let (mut owners, mut overlaps) = (script.owners.cursor(), script.overlaps.cursor());
        let mut copy_uses = &self.copy_uses[..];
        for &use_pos in uses {
            let key = use_pos.sort_key();
            while let [(piece, next), rest @ ..] = copy_uses
                && next.sort_key() <= key
            {
                self.uses.push(piece.index(), *next);
                copy_uses = rest;
            }
            let piece = overlaps.get(use_pos.point).or_else(|| owners.get(use_pos.point));
            self.uses.push(piece.unwrap_or(Piece::COMPLEMENT).index(), use_pos);
        }
        copy_uses.iter().for_each(|&(piece, use_pos)| self.uses.push(piece.index(), use_pos));
        self.copy_uses.clear();
        self.uses.sort(self.complex.len());
    }

    /// Cuts the parent's segments where their owner changes.
    pub(crate) fn transfer_values(
        &mut self,
        intervals: &Intervals,
        parent: Interval,
        script: &Script,
    ) {
        let (mut owners, mut overlaps) = (script.owners.cursor(), script.overlaps.cursor());
        let mut uses = intervals.uses(parent);
        for &segment in intervals.segments(parent) {
            let mut start = segment.start;
            while start < segment.end {
                let (piece, end) = match owners.seek(start) {
                    Some(range) if range.start <= start => (range.piece, range.end),
                    next => (Piece::COMPLEMENT, next.map_or(SlotIndex::MAX, |range| range.start)),
                };
                let end = end.min(segment.end);
                if !self.is_complex(piece) {
                    self.inherited.push(piece.index(), Segment { start, end, ..segment });
                }
                while let Some(overlap) = overlaps.seek(start).filter(|overlap| overlap.start < end)
                {
                    // The overlap may take the last read, and need not end at one.
                    self.mark_complex_mapped(piece);
                    uses = &uses[uses.partition_point(|it| it.point < overlap.end.prev())..];
                    if uses.first().is_none_or(|use_pos| use_pos.point >= overlap.end) {
                        self.mark_complex_mapped(overlap.piece);
                    }
                    let held = Segment { start: overlap.start, end: overlap.end, ..segment };
                    self.inherited.push(overlap.piece.index(), held);
                    start = overlap.end;
                }
                start = end;
            }
        }
        self.inherited.sort(self.complex.len());
    }

    /// Replaces `out` by the segments of `piece`.
    pub(crate) fn segments(
        &mut self,
        cfg: CfgInfo,
        intervals: &mut Intervals,
        piece: Piece,
        out: &mut Vec<Segment>,
    ) -> Result<(), SplitError> {
        out.clear();
        if !self.is_complex(piece) {
            self.map_values(intervals, piece);
        }
        if self.is_complex(piece) {
            let uses = self.uses.get(piece.index());
            let computed = self.calc.compute(cfg, intervals, uses, out);
            return computed.map_err(|Undefined(point)| SplitError::Undefined(point));
        }
        for &mut segment in self.inherited.get(piece.index()) {
            let mapping = self.mappings.get(segment.value.index());
            let mapping = mapping.filter(|mapping| mapping.generation == self.generation);
            let value = mapping.ok_or(SplitError::Undefined(segment.start))?.value;
            Segment { value, ..segment }.append_to(out, 0, intervals);
        }
        Ok(())
    }

    /// Finds the definitions in `piece`: those that it takes over, and the copies into it.
    fn map_values(&mut self, intervals: &mut Intervals, piece: Piece) {
        self.generation += 1;
        let mut next_use = 0;
        for index in 0..self.inherited.get(piece.index()).len() {
            let Segment { start, value, .. } = self.inherited.get(piece.index())[index];
            let uses = self.uses.get(piece.index());
            next_use += uses[next_use..].iter().take_while(|it| it.point < start).count();
            let is_written = uses.get(next_use).is_some_and(|it| it.point == start && it.writes());
            if is_written || intervals[value].def == start {
                self.def_value(
                    intervals,
                    piece,
                    value,
                    ValueInfo { def: start, is_phi: !is_written },
                );
            }
            if self.is_complex(piece) {
                return;
            }
        }
    }

    /// Maps the pair of `piece` and the parent's `value` to a new value number. A second
    /// definition of the same pair makes the mapping complex: the two may need a phi.
    fn def_value(
        &mut self,
        intervals: &mut Intervals,
        piece: Piece,
        value: ValueNumber,
        info: ValueInfo,
    ) {
        if self.mappings.len() <= value.index() {
            self.mappings.resize(intervals.value_number_count(), Mapping { generation: 0, value });
        }
        let mapping = &mut self.mappings[value.index()];
        if mapping.generation == self.generation {
            self.mark_complex_mapped(piece);
        } else {
            *mapping = Mapping { generation: self.generation, value: intervals.add_value(info) };
        }
    }
}
