//! Time, peak memory and inserted code as multiples of Ion's, both behind regalloc2's API.

use regsplit_peer::Case;
use regsplit_testgen::Shape;

use crate::child;
use crate::probe::Probe;
use crate::table::{Row, Table, Target, list};

const TARGETS: &[Target] = &[
    Target { name: "Time / Ion's", limit: 1.0 },
    Target { name: "Memory / Ion's", limit: 1.5 },
    Target { name: "Edits / Ion's", limit: 1.5 },
];

/// Prints the table for those shapes that regalloc2 can express, and says whether all meet the
/// targets.
pub(crate) fn print(shapes: &[Shape], sizes: &[usize]) -> bool {
    let mut table = Table::start(&["ms", "Ion's ms"], TARGETS);
    for &shape in shapes {
        if Case::from_ssa(&shape.build(1000)).is_some() {
            table.print_row(shape, row(shape, sizes));
        } else {
            eprintln!("regalloc2 cannot express {}", shape.name());
        }
    }
    table.finish()
}

/// Stops at the first size at which either side gives up. Only regsplit's doing so is a miss.
fn row(shape: Shape, sizes: &[usize]) -> Row {
    let (mut seconds, mut ratios) = ([Vec::new(), Vec::new()], vec![Vec::new(); TARGETS.len()]);
    for &size in sizes {
        let Some([bytes, edits, _]) = child::measure(Probe::DropInMemory, shape, size) else {
            ratios.iter_mut().for_each(|column| column.push(f64::INFINITY));
            break;
        };
        let Some([ion_bytes, ion_edits, _]) = child::measure(Probe::IonMemory, shape, size) else {
            seconds[1].push(f64::INFINITY);
            break;
        };
        let [time, ion_time] =
            child::measure(Probe::Race, shape, size).unwrap_or([f64::INFINITY, 0.0]);
        seconds[0].push(time);
        seconds[1].push(ion_time);
        let pairs = [(time, ion_time), (bytes, ion_bytes), (edits, ion_edits)];
        for (column, (ours, theirs)) in ratios.iter_mut().zip(pairs) {
            // No edits against none count as equal.
            column.push(if ours == theirs { 1.0 } else { ours / theirs });
        }
    }
    Row { notes: seconds.map(|side| list(side.iter().map(|s| s * 1e3), 1)).into(), ratios }
}
