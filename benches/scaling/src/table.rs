//! A Markdown table with a row for each shape, judged against targets.

use regsplit_testgen::Shape;

/// A column of ratios, none of which may exceed a limit.
pub(crate) struct Target {
    pub(crate) name: &'static str,
    pub(crate) limit: f64,
}

/// What was measured on one shape.
pub(crate) struct Row {
    /// Cells that only inform.
    pub(crate) notes: Vec<String>,
    /// The ratios for each target. One is infinite if regsplit gave up.
    pub(crate) ratios: Vec<Vec<f64>>,
}

pub(crate) struct Table {
    targets: &'static [Target],
    /// The greatest ratio so far for each target, and its shape.
    worst: Vec<(f64, &'static str)>,
}

impl Table {
    /// Prints the heading.
    pub(crate) fn start(notes: &[&str], targets: &'static [Target]) -> Self {
        let names = targets.iter().map(|target| target.name);
        let columns: Vec<_> = notes.iter().copied().chain(names).collect();
        println!("\n| Shape | {} | Missed |", columns.join(" | "));
        println!("|---|{}---|", "--:|".repeat(columns.len()));
        Self { targets, worst: vec![(0.0, "none"); targets.len()] }
    }

    pub(crate) fn print_row(&mut self, shape: Shape, row: Row) {
        let (mut cells, mut missed) = (row.notes, Vec::new());
        for ((target, worst), ratios) in self.targets.iter().zip(&mut self.worst).zip(&row.ratios) {
            let greatest = ratios.iter().copied().fold(0.0, f64::max);
            if greatest > worst.0 {
                *worst = (greatest, shape.name());
            }
            if greatest > target.limit {
                missed.push(target.name);
            }
            cells.push(list(ratios.iter().copied(), 2));
        }
        println!("| `{}` | {} | {} |", shape.name(), cells.join(" | "), missed.join(", "));
    }

    /// Prints the worst shape for each target, and says whether all targets are met.
    pub(crate) fn finish(self) -> bool {
        println!();
        for (Target { name, limit }, &(ratio, shape)) in self.targets.iter().zip(&self.worst) {
            println!("{name}: worst {}, target {limit}, on {shape}", list([ratio], 2));
        }
        self.targets.iter().zip(&self.worst).all(|(target, worst)| worst.0 <= target.limit)
    }
}

/// A cell with several numbers. One that is not finite stands for a measurement that failed.
pub(crate) fn list(numbers: impl IntoIterator<Item = f64>, digits: usize) -> String {
    let text = |n: f64| if n.is_finite() { format!("{n:.digits$}") } else { "gave up".into() };
    numbers.into_iter().map(text).collect::<Vec<_>>().join(", ")
}
