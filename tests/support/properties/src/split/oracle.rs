//! Liveness and values, computed point by point from the uses alone.

use std::collections::BTreeSet;

use regsplit_liveness::{
    CfgInfo, CopyKind, Interval, Intervals, Segment, SlotIndex, UseKind, UsePosition,
};
use regsplit_machine_ir::Block;

fn points(start: SlotIndex, end: SlotIndex) -> impl Iterator<Item = SlotIndex> {
    std::iter::successors(Some(start), |point| Some(point.next()))
        .take_while(move |&point| point < end)
}

fn live_points(intervals: &Intervals, interval: Interval) -> BTreeSet<SlotIndex> {
    intervals
        .segments(interval)
        .iter()
        .flat_map(|segment| points(segment.start, segment.end))
        .collect()
}

/// The points that can come directly before `point`.
fn before(cfg: CfgInfo, point: SlotIndex) -> Vec<SlotIndex> {
    let block = cfg.block_at(point);
    if point != cfg.start(block) {
        return vec![point.prev()];
    }
    assert!(block != Block::ENTRY, "a read is reached from the entry without a definition");
    cfg.preds(block).iter().map(|&pred| cfg.end(pred).prev()).collect()
}

/// The points of the uses, and those on a path from a write to a read.
fn needed_points(cfg: CfgInfo, uses: &[UsePosition]) -> BTreeSet<SlotIndex> {
    let writes: BTreeSet<_> = uses.iter().filter(|m| m.writes()).map(|m| m.point).collect();
    let mut stack: Vec<_> = uses.iter().filter_map(UsePosition::read_point).collect();
    let mut needed = BTreeSet::new();
    while let Some(point) = stack.pop() {
        if needed.insert(point) && !writes.contains(&point) {
            stack.extend(before(cfg, point));
        }
    }
    needed.extend(uses.iter().flat_map(|use_pos| points(use_pos.point, use_pos.end())));
    needed
}

/// Whether `interval` is live only where its uses need it.
pub(super) fn is_tight(cfg: CfgInfo, intervals: &Intervals, interval: Interval) -> bool {
    live_points(intervals, interval) == needed_points(cfg, intervals.uses(interval))
}

pub(super) fn check_within(intervals: &Intervals, child: Interval, parent: Interval) {
    let is_within = live_points(intervals, child).is_subset(&live_points(intervals, parent));
    assert!(is_within, "{child} is live where its parent {parent} is not");
}

/// Checks that `pieces` together stand for `origin`.
pub(super) fn check_family(
    cfg: CfgInfo,
    intervals: &Intervals,
    origin: Interval,
    pieces: &[Interval],
) {
    let own =
        |interval| intervals.uses(interval).iter().filter(|m| split_copy(intervals, m).is_none());
    let sorted = |uses: &mut dyn Iterator<Item = &UsePosition>| {
        let mut texts: Vec<_> = uses.map(|use_pos| format!("{use_pos:?}")).collect();
        texts.sort_unstable();
        texts
    };
    assert_eq!(sorted(&mut pieces.iter().flat_map(|&piece| own(piece))), sorted(&mut own(origin)));

    for &piece in pieces {
        let (needed, live) =
            (needed_points(cfg, intervals.uses(piece)), live_points(intervals, piece));
        assert_eq!(needed.difference(&live).next(), None, "{piece} is dead where it is needed");
        assert!(intervals.uses(piece).is_sorted_by_key(UsePosition::sort_key));
        let bounds =
            intervals.segments(piece).iter().flat_map(|segment| [segment.start, segment.end]);
        assert!(bounds.is_sorted(), "the segments of {piece} are out of order");
        // A covering complement has the value numbers of its parent.
        if needed == live && !has_parents_segments(intervals, piece) {
            check_value_numbers(cfg, intervals, piece);
        }
    }
    let writes =
        own(origin).filter(|use_pos| use_pos.writes()).map(|use_pos| use_pos.point).collect();
    let reads = pieces
        .iter()
        .flat_map(|&piece| own(piece).filter_map(move |m| Some((piece, m.read_point()?))));
    check_reads(cfg, intervals, &writes, reads.collect());
}

fn has_parents_segments(intervals: &Intervals, piece: Interval) -> bool {
    let shares = |other| std::ptr::eq(intervals.segments(other), intervals.segments(piece));
    intervals.iter().take_while(|&other| other < piece).any(shares)
}

/// The kind and the source of the copy, if a split made `use_pos`.
fn split_copy(intervals: &Intervals, use_pos: &UsePosition) -> Option<(CopyKind, Interval)> {
    let (UseKind::Source(copy) | UseKind::Dest(copy)) = use_pos.kind else { return None };
    let copy = intervals[copy];
    matches!(copy.kind, CopyKind::Split | CopyKind::Remat(_)).then_some((copy.kind, copy.source))
}

/// Follows each read back through the split's copies, which run in parallel at each boundary. On
/// every path it must meet the origin's latest write, and meet it in the same piece.
fn check_reads(
    cfg: CfgInfo,
    intervals: &Intervals,
    writes: &BTreeSet<SlotIndex>,
    mut stack: Vec<(Interval, SlotIndex)>,
) {
    let mut seen = BTreeSet::new();
    while let Some((piece, point)) = stack.pop() {
        if !seen.insert((piece, point)) {
            continue;
        }
        assert!(intervals.value_at(piece, point).is_some(), "{piece} is read, but dead in {point}");
        let write = intervals.uses(piece).iter().find(|m| m.point == point && m.writes());
        let source = match write.map(|write| split_copy(intervals, write)) {
            Some(None | Some((CopyKind::Remat(_), _))) => continue,
            Some(Some((_, source))) => source,
            None => piece,
        };
        assert!(!writes.contains(&point), "{piece} misses the write in {point}");
        stack.extend(before(cfg, point).into_iter().map(|earlier| (source, earlier)));
    }
}

/// A value number changes exactly at writes and at its own phi.
fn check_value_numbers(cfg: CfgInfo, intervals: &Intervals, interval: Interval) {
    for &Segment { start, end, value } in intervals.segments(interval) {
        for point in points(start, end) {
            let info = intervals[value];
            let is_written =
                intervals.uses(interval).iter().any(|m| m.point == point && m.writes());
            assert_eq!(
                is_written,
                info.def == point && !info.is_phi,
                "{value} of {interval} in {point}"
            );
            for earlier in if is_written { Vec::new() } else { before(cfg, point) } {
                let incoming = intervals.value_at(interval, earlier);
                let is_right =
                    if info.def == point { incoming.is_some() } else { incoming == Some(value) };
                assert!(
                    is_right,
                    "{interval} has {incoming:?} in {earlier}, and {value} in {point}"
                );
            }
        }
    }
}
