//! Prints the measurements.

use std::collections::BTreeMap;

use regsplit_peer::{Contender, Tally};

use crate::measure::{Results, Row};

impl Results<'_> {
    fn ion(&self) -> Option<&Row> {
        self.rows.iter().find(|row| row.contender == Contender::Ion)
    }

    /// The time, overhead, slots and peak memory of `row`, as multiples of Ion's.
    fn ratios(&self, row: &Row) -> [Option<f64>; 4] {
        let Some(ion) = self.ion() else { return [None; 4] };
        let time = row.time.zip(ion.time).map(|(ours, ion)| ours.div_duration_f64(ion));
        let overhead = row.total.overhead().total() / ion.total.overhead().total();
        let slots = row.total.slots as f64 / ion.total.slots as f64;
        let memory = row.peak_bytes.zip(ion.peak_bytes).map(|(ours, ion)| ours as f64 / ion as f64);
        [time, Some(overhead), Some(slots), memory].map(|ratio| ratio.filter(|r| r.is_finite()))
    }
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".into(), |value| format!("{value:.decimals$}"))
}

/// An overhead and its four parts.
fn split(overhead: Tally) -> String {
    let [moves, spills, reloads, saved] = overhead.parts();
    format!("{:7.3} = {moves:5.3} {spills:6.3} {reloads:6.3} {saved:5.3}", overhead.total())
}

pub(crate) fn table(all: &[Results]) {
    println!("{:14}{:-^15} {:-^42} {:-^36}", "", " time ", " overhead ", " counts ");
    println!(
        "{:14}ns/inst   × ion  × ion   total   moves spills reload saved   \
         moves  spills reloads  saved slots  peak KiB",
        ""
    );
    for results in all {
        let (module, insts) = (results.module, results.rows[0].total.insts);
        println!("{}: {} functions, {insts} instructions", module.name, module.cases.len());
        for row in &results.rows {
            let nanos = cell(row.time.map(|time| time.as_nanos() as f64 / insts as f64), 0);
            let [time, overhead, ..] = results.ratios(row).map(|ratio| cell(ratio, 3));
            let [moves, spills, reloads, saved] = row.total.counts.parts();
            println!(
                "  {:12}{nanos:>7} {time:>7} {overhead:>6} {} \
                 {moves:7} {spills:7} {reloads:7} {saved:6} {:5} {:>9}",
                row.contender,
                split(row.total.overhead()),
                row.total.slots,
                cell(row.peak_bytes.map(|bytes| bytes as f64 / 1024.0), 0),
            );
        }
    }
    if all[0].ion().is_some() {
        means(all);
    }
}

fn means(all: &[Results]) {
    println!("geometric means, as multiples of ion's");
    for (index, row) in all[0].rows.iter().enumerate() {
        let [time, overhead, slots, memory] = [0, 1, 2, 3].map(|which| {
            let logs = all.iter().map(|of| Some(of.ratios(&of.rows[index])[which]?.ln()));
            cell(logs.sum::<Option<f64>>().map(|sum| (sum / all.len() as f64).exp()), 3)
        });
        let (name, gap) = (row.contender, "");
        println!("  {name:12}{gap:7} {time:>7} {overhead:>6} {gap:67} {slots:>5} {memory:>9}");
    }
}

/// The table's raw figures, for scripts.
pub(crate) fn csv(all: &[Results]) {
    println!("module,allocator,insts,seconds,overhead,moves,spills,reloads,saved,slots,peak_bytes");
    for Results { module, rows } in all {
        for Row { contender, total, time, peak_bytes, .. } in rows {
            let seconds = cell(time.map(|time| time.as_secs_f64()), 9);
            let peak = cell(peak_bytes.map(|bytes| bytes as f64), 0);
            let counts = total.counts.parts().map(|count| count.to_string()).join(",");
            let (insts, overhead, slots) = (total.insts, total.overhead().total(), total.slots);
            let name = &module.name;
            println!("{name},{contender},{insts},{seconds},{overhead},{counts},{slots},{peak}");
        }
    }
}

/// Ranks functions by how much of their module's ratio to Ion they account for.
pub(crate) fn worst(all: &[Results], count: usize) {
    let mut losses = Vec::new();
    for results in all {
        let (Some(ion), module) = (results.ion(), results.module) else { continue };
        let pairs = results.rows[0].costs.iter().zip(&ion.costs);
        for (number, (ours, theirs)) in (module.first_number..).zip(pairs) {
            let loss =
                (ours.weighted.total() - theirs.weighted.total()) / ion.total.weighted.total();
            losses.push((loss, format!("-m {} -f {number}", module.name), ours, theirs));
        }
    }
    losses.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("\n{:18}  insts    loss   {:34}ion", "function", all[0].rows[0].contender);
    for (loss, name, ours, theirs) in losses.into_iter().take(count) {
        let (insts, ours, theirs) = (ours.insts, split(ours.overhead()), split(theirs.overhead()));
        println!("{name:18} {insts:6} {loss:+7.4} {ours} {theirs}");
    }
}

pub(crate) fn stats(all: &[Results]) {
    for (index, row) in all[0].rows.iter().enumerate().filter(|(_, row)| row.contender.is_ours()) {
        let mut sums = BTreeMap::<_, u64>::new();
        for (name, count) in all.iter().flat_map(|results| &results.rows[index].stats) {
            *sums.entry(name).or_default() += count;
        }
        println!("\n{}", row.contender);
        sums.iter().for_each(|(name, count)| println!("  {name} {count}"));
    }
}
