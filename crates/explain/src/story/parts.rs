//! The parts in which a split variable ended, with what each costs.

use regsplit_greedy::Assignment;
use serde::Serialize;

use crate::chart::{self, Span};
use crate::prose::{Names, extent};
use crate::variables::Variable;

/// A piece that has a register, or all those that have none.
#[derive(Serialize)]
pub(super) struct Part {
    place: String,
    extent: String,
    spans: Vec<Span>,
    /// The rows that bring the variable into it or take it out, hottest first.
    inserted: Vec<usize>,
    runs: f32,
    /// Where a link to it leads.
    row: usize,
}

/// The parts that hold the variable somewhere, costliest first; none if it was not split.
pub(super) fn parts(Names { subject, rows }: Names, variable: Variable) -> Vec<Part> {
    let pieces = &subject.variables[variable].pieces;
    if pieces.len() == 1 {
        return Vec::new();
    }
    let part = |place, spans| Part {
        place,
        extent: String::new(),
        spans,
        inserted: Vec::new(),
        runs: 0.0,
        row: 0,
    };
    let (mut parts, mut memory) = (Vec::new(), part("stack".into(), Vec::new()));
    for piece in pieces {
        let spans = || chart::spans(subject, rows, variable, piece);
        match piece.assignment {
            Assignment::Register(reg) => parts.push(part(subject.registers(piece, reg), spans())),
            Assignment::SpillSlot => memory.spans.extend(spans()),
            Assignment::Remat => {
                memory.place = "remat".into();
                memory.spans.extend(spans());
            }
            _ => {}
        }
    }
    memory.spans.sort_by(|a, b| a.0.total_cmp(&b.0));

    // A row belongs to the register that it fills or empties, and to memory only if that is fixed.
    let numbered = parts.iter().enumerate();
    let mut spans =
        Vec::from_iter(numbered.flat_map(|(id, it)| it.spans.iter().map(move |&span| (span, id))));
    spans.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
    for row in rows.hottest_first(variable) {
        let middle = row as f32 + 0.5;
        let started = &spans[..spans.partition_point(|((from, _), _)| *from <= middle)];
        let owner = started.last().filter(|((_, to), _)| middle <= *to);
        owner.map_or(&mut memory, |&(_, id)| &mut parts[id]).inserted.push(row);
    }

    parts.push(memory);
    parts.retain(|part| !part.spans.is_empty());
    for part in &mut parts {
        let (first, last) =
            (part.spans[0].0 as usize, part.spans[part.spans.len() - 1].1.ceil() as usize - 1);
        part.extent = extent(rows.block_name(first), rows.block_name(last));
        part.runs = rows.runs(&part.inserted);
        part.row = part.inserted.first().copied().unwrap_or(first);
    }
    parts.sort_by(|a, b| b.runs.total_cmp(&a.runs));
    parts
}
