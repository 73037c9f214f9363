//! The bars beside the listing. Heights count rows from the top.

use std::collections::BTreeMap;

use regsplit_greedy::{Assignment, Piece};
use regsplit_liveness::PointKind;
use serde::Serialize;

use crate::rows::Rows;
use crate::subject::Subject;
use crate::variables::Variable;

/// How many columns are searched for room; past them, each variable gets its own. Without a limit,
/// a function with very many live values would take quadratic time.
const MAX_SHARED_COLUMNS: usize = 512;

/// Where something starts and ends.
pub(crate) type Span = (f32, f32);

/// Ascending ranges of half rows that do not touch.
pub(crate) type Footprint = Vec<(u32, u32)>;

/// A stretch over which a variable stays in one place.
#[derive(Serialize)]
pub(crate) struct Bar {
    from: f32,
    to: f32,
    /// A register or `stack`; none where the variable is rematerialised at each use.
    place: Option<String>,
    #[serde(skip)]
    pub(crate) assignment: Assignment,
}

/// Where `piece` of `variable` is live.
pub(crate) fn spans(subject: Subject, rows: &Rows, variable: Variable, piece: &Piece) -> Vec<Span> {
    let mut spans = Vec::<Span>::new();
    for segment in subject.variables.held(piece) {
        let (mut from, mut to) =
            (rows.height(segment.start, variable), rows.height(segment.end, variable));
        // A fixed operand is outside the interval, but looks wrong outside the bar.
        let touches = |height: f32| height.fract() == 0.5 && rows.names(height as usize, variable);
        if segment.start.kind() == PointKind::Entry && touches(from - 0.5) {
            from -= 0.5;
        }
        if segment.end.kind() == PointKind::Early && touches(to + 0.5) {
            to += 0.5;
        }
        match spans.last_mut() {
            Some(last) if last.1 >= from => last.1 = last.1.max(to),
            _ => spans.push((from, to)),
        }
    }
    spans.retain(|&(from, to)| from < to);
    spans
}

/// The bars of `variable`, in the order of drawing: those in registers cover the others.
pub(crate) fn bars(subject: Subject, rows: &Rows, variable: Variable) -> Vec<Bar> {
    let mut bars = Vec::new();
    for &piece in &subject.variables[variable].pieces {
        let assignment = piece.assignment;
        let place = match assignment {
            Assignment::Register(reg) => Some(subject.registers(piece, reg)),
            Assignment::SpillSlot => Some("stack".into()),
            Assignment::Remat => None,
            _ => continue,
        };
        let bar = |(from, to)| Bar { from, to, place: place.clone(), assignment };
        bars.extend(spans(subject, rows, variable, piece).into_iter().map(bar));
    }
    let is_register = |bar: &Bar| matches!(bar.assignment, Assignment::Register(_));
    bars.sort_by(|a, b| is_register(a).cmp(&is_register(b)).then(a.from.total_cmp(&b.from)));
    bars.dedup_by(|next, last| {
        let continues = next.assignment == last.assignment && next.from <= last.to;
        last.to = if continues { last.to.max(next.to) } else { last.to };
        continues
    });
    bars
}

/// The heights at which one of `bars` ends and another starts, other than at a label: the block
/// above that need not lead there.
pub(crate) fn cuts(rows: &Rows, bars: &[Bar]) -> Vec<f32> {
    let mut starts = Vec::from_iter(bars.iter().map(|bar| bar.from));
    starts.sort_by(f32::total_cmp);
    let is_start = |end: &f32| starts.binary_search_by(|start| start.total_cmp(end)).is_ok();
    bars.iter()
        .map(|bar| bar.to)
        .filter(is_start)
        .filter(|&at| !rows.is_label(at as usize))
        .collect()
}

/// Lines that join inserted code to the operand next to it, where a bar does not: the operand is in
/// a fixed register, or the code stands for a copy.
pub(crate) fn tethers(rows: &Rows, variable: Variable, bars: &[Bar]) -> Vec<Span> {
    let covered = footprint(bars, &[]);
    let is_loose = |row: usize| {
        let middle = 2 * row as u32 + 1;
        let next = covered.get(covered.partition_point(|range| range.1 < middle));
        next.is_none_or(|range| range.0 > middle)
    };
    let lines = rows.inserted_for(variable).iter().flat_map(|&moved| {
        let needs_line =
            move |&row: &usize| rows.names(row, variable) && (is_loose(row) || is_loose(moved));
        let line = move |row: usize| (row.min(moved) as f32 + 0.5, row.max(moved) as f32 + 0.5);
        rows.around(moved).into_iter().filter(needs_line).map(line)
    });
    lines.collect()
}

/// Gives each footprint the leftmost column in which it touches no other, the longest first.
pub(crate) fn assign_columns(needs: &[Footprint]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..needs.len());
    order.sort_by_cached_key(|&id| {
        std::cmp::Reverse(needs[id].iter().map(|(a, b)| b - a).sum::<u32>())
    });

    let mut assigned = vec![0; needs.len()];
    // For each column, the start and the end of what is in it.
    let mut columns = Vec::<BTreeMap<u32, u32>>::new();
    for id in order {
        let has_room = |column: &BTreeMap<u32, u32>| {
            let is_free = |&(from, to): &(u32, u32)| {
                column.range(..=to).next_back().is_none_or(|(_, &end)| end < from)
            };
            needs[id].iter().all(is_free)
        };
        assigned[id] =
            columns.iter().take(MAX_SHARED_COLUMNS).position(has_room).unwrap_or(columns.len());
        columns.resize_with(columns.len().max(assigned[id] + 1), BTreeMap::new);
        columns[assigned[id]].extend(needs[id].iter().copied());
    }
    assigned
}

/// What a variable covers.
pub(crate) fn footprint(bars: &[Bar], tethers: &[Span]) -> Footprint {
    let spans = bars.iter().map(|bar| (bar.from, bar.to)).chain(tethers.iter().copied());
    let mut ranges =
        Vec::from_iter(spans.map(|(from, to)| ((from * 2.0) as u32, (to * 2.0) as u32)));
    ranges.sort_unstable();
    ranges.dedup_by(|next, last| {
        let touches = next.0 <= last.1;
        last.1 = if touches { last.1.max(next.1) } else { last.1 };
        touches
    });
    ranges
}
