//! Liveness and values, computed slot by slot from the mentions alone.

use std::collections::BTreeSet;

use regsplit_liveness::{CopyKind, Flow, Interval, Intervals, Mention, Role, Segment, SlotIndex};
use regsplit_machine_ir::Block;

fn slots(start: SlotIndex, end: SlotIndex) -> impl Iterator<Item = SlotIndex> {
    std::iter::successors(Some(start), |slot| Some(slot.next())).take_while(move |&slot| slot < end)
}

fn live_slots(intervals: &Intervals, interval: Interval) -> BTreeSet<SlotIndex> {
    intervals
        .segments(interval)
        .iter()
        .flat_map(|segment| slots(segment.start, segment.end))
        .collect()
}

/// The slots that can come directly before `slot`.
fn before(flow: Flow, slot: SlotIndex) -> Vec<SlotIndex> {
    let block = flow.block_at(slot);
    if slot != flow.start(block) {
        return vec![slot.prev()];
    }
    assert!(block != Block::ENTRY, "a read is reached from the entry without a definition");
    flow.preds(block).iter().map(|&pred| flow.end(pred).prev()).collect()
}

/// The slots of the mentions, and those on a path from a write to a read.
fn needed_slots(flow: Flow, mentions: &[Mention]) -> BTreeSet<SlotIndex> {
    let writes: BTreeSet<_> = mentions.iter().filter(|m| m.writes()).map(|m| m.slot).collect();
    let mut stack: Vec<_> = mentions.iter().filter_map(Mention::read_slot).collect();
    let mut needed = BTreeSet::new();
    while let Some(slot) = stack.pop() {
        if needed.insert(slot) && !writes.contains(&slot) {
            stack.extend(before(flow, slot));
        }
    }
    needed.extend(mentions.iter().flat_map(|mention| slots(mention.slot, mention.end())));
    needed
}

/// Whether `interval` is live only where its mentions need it.
pub(super) fn is_tight(flow: Flow, intervals: &Intervals, interval: Interval) -> bool {
    live_slots(intervals, interval) == needed_slots(flow, intervals.mentions(interval))
}

pub(super) fn check_within(intervals: &Intervals, child: Interval, parent: Interval) {
    let is_within = live_slots(intervals, child).is_subset(&live_slots(intervals, parent));
    assert!(is_within, "{child} is live where its parent {parent} is not");
}

/// Checks that `pieces` together stand for `origin`.
pub(super) fn check_family(
    flow: Flow,
    intervals: &Intervals,
    origin: Interval,
    pieces: &[Interval],
) {
    let own = |interval| {
        intervals.mentions(interval).iter().filter(|m| split_copy(intervals, m).is_none())
    };
    let sorted = |mentions: &mut dyn Iterator<Item = &Mention>| {
        let mut texts: Vec<_> = mentions.map(|mention| format!("{mention:?}")).collect();
        texts.sort_unstable();
        texts
    };
    assert_eq!(sorted(&mut pieces.iter().flat_map(|&piece| own(piece))), sorted(&mut own(origin)));

    for &piece in pieces {
        let (needed, live) =
            (needed_slots(flow, intervals.mentions(piece)), live_slots(intervals, piece));
        assert_eq!(needed.difference(&live).next(), None, "{piece} is dead where it is needed");
        assert!(intervals.mentions(piece).is_sorted_by_key(Mention::sort_key));
        let bounds =
            intervals.segments(piece).iter().flat_map(|segment| [segment.start, segment.end]);
        assert!(bounds.is_sorted(), "the segments of {piece} are out of order");
        // A covering complement has the value numbers of its parent.
        if needed == live && !has_parents_segments(intervals, piece) {
            check_value_numbers(flow, intervals, piece);
        }
    }
    let writes =
        own(origin).filter(|mention| mention.writes()).map(|mention| mention.slot).collect();
    let reads = pieces
        .iter()
        .flat_map(|&piece| own(piece).filter_map(move |m| Some((piece, m.read_slot()?))));
    check_reads(flow, intervals, &writes, reads.collect());
}

fn has_parents_segments(intervals: &Intervals, piece: Interval) -> bool {
    let shares = |other| std::ptr::eq(intervals.segments(other), intervals.segments(piece));
    intervals.iter().take_while(|&other| other < piece).any(shares)
}

/// The kind and the source of the copy, if a split made `mention`.
fn split_copy(intervals: &Intervals, mention: &Mention) -> Option<(CopyKind, Interval)> {
    let (Role::Source(copy) | Role::Dest(copy)) = mention.role else { return None };
    let copy = intervals[copy];
    matches!(copy.kind, CopyKind::Split | CopyKind::Remat(_)).then_some((copy.kind, copy.source))
}

/// Follows each read back through the split's copies, which run in parallel at each boundary. On
/// every path it must meet the origin's latest write, and meet it in the same piece.
fn check_reads(
    flow: Flow,
    intervals: &Intervals,
    writes: &BTreeSet<SlotIndex>,
    mut stack: Vec<(Interval, SlotIndex)>,
) {
    let mut seen = BTreeSet::new();
    while let Some((piece, slot)) = stack.pop() {
        if !seen.insert((piece, slot)) {
            continue;
        }
        assert!(intervals.value_at(piece, slot).is_some(), "{piece} is read, but dead in {slot}");
        let write = intervals.mentions(piece).iter().find(|m| m.slot == slot && m.writes());
        let source = match write.map(|write| split_copy(intervals, write)) {
            Some(None | Some((CopyKind::Remat(_), _))) => continue,
            Some(Some((_, source))) => source,
            None => piece,
        };
        assert!(!writes.contains(&slot), "{piece} misses the write in {slot}");
        stack.extend(before(flow, slot).into_iter().map(|earlier| (source, earlier)));
    }
}

/// A value number changes exactly at writes and at its own phi.
fn check_value_numbers(flow: Flow, intervals: &Intervals, interval: Interval) {
    for &Segment { start, end, value } in intervals.segments(interval) {
        for slot in slots(start, end) {
            let info = intervals[value];
            let is_written =
                intervals.mentions(interval).iter().any(|m| m.slot == slot && m.writes());
            assert_eq!(
                is_written,
                info.def == slot && !info.is_phi,
                "{value} of {interval} in {slot}"
            );
            for earlier in if is_written { Vec::new() } else { before(flow, slot) } {
                let incoming = intervals.value_at(interval, earlier);
                let is_right =
                    if info.def == slot { incoming.is_some() } else { incoming == Some(value) };
                assert!(
                    is_right,
                    "{interval} has {incoming:?} in {earlier}, and {value} in {slot}"
                );
            }
        }
    }
}
