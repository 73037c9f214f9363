//! Turns the block arguments that coalescing has left into copies.
//!
//! Nearly all arguments are coalesced with their parameters. So liveness treats them as SSA form
//! does, where the edge passes the value and takes no point of its own, and only the rest get a copy
//! in front of the jump.
//!
//! ```text
//!           jump | join                    jump | join
//!   a   =========|              a   =====       |
//!   p            |=====         p        =======|=====
//! ```

use alloc::vec::Vec;

use crate::interval::Span;
use crate::{
    CfgInfo, CopyId, CopyKind, Interval, Intervals, Segment, SlotIndex, UseKind, UsePosition,
    ValueInfo, unbounded,
};

/// One side of an argument's copy. The order is by interval, then by jump, and there the
/// destination first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Side {
    interval: Interval,
    at: SlotIndex,
    is_source: bool,
    copy: CopyId,
}

/// The pass, with its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct ArgumentCopies {
    sides: Vec<Side>,
    uses: Vec<UsePosition>,
    segments: Vec<Segment>,
}

impl ArgumentCopies {
    /// Leaves no [`CopyKind::Argument`] and no [`UseKind::Param`] in `intervals`.
    pub(crate) fn insert(&mut self, cfg: CfgInfo, intervals: &mut Intervals) {
        let mut sides = core::mem::take(&mut self.sides);
        sides.clear();
        for (copy, info) in &mut intervals.copies {
            let CopyKind::Argument { is_read } = info.kind else { continue };
            info.kind = if is_read { CopyKind::Coalescable } else { CopyKind::Dead };
            let source = Side { interval: info.source, at: info.at, is_source: true, copy };
            sides.push(source);
            sides.extend(is_read.then_some(Side {
                interval: info.dest,
                is_source: false,
                ..source
            }));
        }
        sides.sort_unstable();
        for own in sides.chunk_by(|a, b| a.interval == b.interval) {
            let interval = own[0].interval;
            self.find_uses(intervals.uses(interval), own);
            self.segments.clear();
            if intervals[interval].is_unbounded {
                unbounded::add_segments(cfg, intervals, &self.uses, &mut self.segments);
            } else {
                self.find_segments(cfg, intervals, own);
            }
            let info = &mut intervals.intervals[interval];
            info.uses = Span::append(&mut intervals.uses, &self.uses);
            info.segments = Span::append(&mut intervals.segments, &self.segments);
            (info.is_short, info.is_unconstrained) = (false, false);
            debug_assert!(intervals.is_well_formed(interval), "{interval} is malformed");
        }
        self.sides = sides;
    }

    /// Moves the reads in front of their jumps, and has the copies write instead of the parameters.
    fn find_uses(&mut self, mut uses: &[UsePosition], sides: &[Side]) {
        self.uses.clear();
        let is_kept = |it: &&UsePosition| it.kind != UseKind::Param;
        for jump in sides.chunk_by(|a, b| a.at == b.at) {
            let at = jump[0].at;
            let (earlier, later) =
                uses.split_at(uses.iter().take_while(|it| it.point < at).count());
            self.uses.extend(earlier.iter().filter(is_kept));
            let sources = jump.iter().filter(|side| side.is_source);
            uses = &later[sources.clone().count()..];
            let read =
                |side: &Side| UsePosition { point: at.prev(), kind: UseKind::Source(side.copy) };
            self.uses.extend(sources.map(read));
            if !jump[0].is_source {
                self.uses.push(UsePosition { point: at, kind: UseKind::Dest(jump[0].copy) });
            }
        }
        self.uses.extend(uses.iter().filter(is_kept));
    }

    /// Ends the value in front of each jump, unless the join needs it, and starts the new one.
    fn find_segments(&mut self, cfg: CfgInfo, intervals: &mut Intervals, sides: &[Side]) {
        let (interval, mut rest) =
            (sides[0].interval, intervals[sides[0].interval].segments.range());
        let mut next = rest.next().map(|index| intervals.segments[index]);
        for jump in sides.chunk_by(|a, b| a.at == b.at) {
            let Side { at, is_source, .. } = jump[0];
            let block = cfg.block_at(at);
            let (join, end) = (cfg.succs(block)[0], cfg.end(block));
            if is_source && intervals.value_at(interval, cfg.start(join)).is_some() {
                continue;
            }
            // A coarse range may run on past the last use in the block.
            let earlier = &self.uses[..self.uses.partition_point(|it| it.point < at)];
            let cut =
                earlier.last().map(UsePosition::end).unwrap_or_default().max(cfg.start(block));
            while let Some(segment) = next.filter(|segment| segment.start < at) {
                let kept = Segment { end: segment.end.min(cut), ..segment };
                self.segments.extend((kept.start < kept.end).then_some(kept));
                next = if segment.end > end {
                    Some(Segment { start: end, ..segment })
                } else {
                    rest.next().map(|index| intervals.segments[index])
                };
            }
            if !is_source {
                let value = intervals.add_value(ValueInfo { def: at, is_phi: false });
                self.segments.push(Segment { start: at, end, value });
            }
        }
        self.segments.extend(next);
        self.segments.extend_from_slice(&intervals.segments[rest]);
    }
}

/// Notes the arguments of the parameters that nobody reads, which have no segment.
#[cold]
pub(crate) fn mark_unread(cfg: CfgInfo, intervals: &mut Intervals) {
    for copy in intervals.copies.keys() {
        let info = intervals[copy];
        if let CopyKind::Argument { .. } = info.kind {
            let top = cfg.start(cfg.succs(cfg.block_at(info.at))[0]);
            let is_read = intervals.value_at(info.dest, top).is_some();
            intervals.copies[copy].kind = CopyKind::Argument { is_read };
        }
    }
}
