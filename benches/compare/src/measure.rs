//! Takes the measurements.

use std::collections::BTreeMap;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use cpu_time::ThreadTime;
use regsplit_peer::{Case, Contender, Cost, Runner};

/// How many failures of one allocator on one module are printed.
const SHOWN_FAILURES: usize = 5;

pub(crate) struct Module {
    pub(crate) name: String,
    /// The number of the first of `cases` within its file.
    pub(crate) first_number: usize,
    pub(crate) cases: Vec<Case>,
}

/// How one allocator did on one module.
pub(crate) struct Row {
    pub(crate) contender: Contender,
    /// One for each function.
    pub(crate) costs: Vec<Cost>,
    pub(crate) total: Cost,
    pub(crate) stats: BTreeMap<&'static str, u64>,
    /// The thread's processor time for the quickest pass.
    pub(crate) time: Option<Duration>,
    /// The most heap that a pass with a new context held at once, output included.
    pub(crate) peak_bytes: Option<u64>,
}

pub(crate) struct Results<'a> {
    pub(crate) module: &'a Module,
    pub(crate) rows: Vec<Row>,
}

pub(crate) fn all<'a>(
    modules: &'a [Module],
    contenders: &[Contender],
    rounds: usize,
    check: bool,
) -> Result<Vec<Results<'a>>, Box<dyn Error>> {
    let mut results = Vec::new();
    let mut failures = 0;
    for module in modules {
        let rows =
            contenders.iter().map(|&contender| quality(module, contender, check, &mut failures));
        results.push(Results { module, rows: rows.collect() });
    }
    if failures > 0 {
        return Err(format!("{failures} allocations failed").into());
    }
    for Results { module, rows } in results.iter_mut().filter(|_| rounds > 0) {
        speed(module, rows, rounds)?;
    }
    Ok(results)
}

/// Allocates every function of `module` once.
#[inline(never)]
pub(crate) fn pass(runner: &mut Runner, module: &Module) -> Result<(), regsplit_peer::Error> {
    module.cases.iter().try_for_each(|case| runner.run(case))
}

/// Measures each function's allocation. A failure is reported, and the others still run.
fn quality(module: &Module, contender: Contender, check: bool, failures: &mut usize) -> Row {
    let (costs, total, stats) = Default::default();
    let mut row = Row { contender, costs, total, stats, time: None, peak_bytes: None };
    let mut runner = Runner::new(contender);
    let earlier_failures = *failures;
    for (number, case) in (module.first_number..).zip(&module.cases) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let output = runner.output(case)?;
            if check && contender.is_ours() {
                case.check(&output)?;
            }
            Ok::<_, Box<dyn Error>>(Cost::of(case, &output))
        }));
        match outcome.unwrap_or_else(|_| Err("panicked".into())) {
            Ok(cost) => {
                row.costs.push(cost);
                row.total += cost;
                for (name, count) in runner.stats() {
                    *row.stats.entry(name).or_default() += count;
                }
            }
            Err(error) => {
                if *failures - earlier_failures < SHOWN_FAILURES {
                    let (name, insts) = (&module.name, case.inst_count());
                    eprintln!("-m {name} -f {number} -a {contender} ({insts} insts): {error}");
                }
                *failures += 1;
                runner = Runner::new(contender);
            }
        }
    }
    row
}

/// The first pass measures memory and warms each context. Then the allocators take turns.
fn speed(module: &Module, rows: &mut [Row], rounds: usize) -> Result<(), regsplit_peer::Error> {
    let mut runners: Vec<_> = rows.iter().map(|row| Runner::new(row.contender)).collect();
    for (row, runner) in rows.iter_mut().zip(&mut runners) {
        let mut outcome = Ok(());
        row.peak_bytes =
            Some(allocation_counter::measure(|| outcome = pass(runner, module)).bytes_max);
        outcome?;
    }
    for _ in 0..rounds {
        for (row, runner) in rows.iter_mut().zip(&mut runners) {
            let start = ThreadTime::now();
            pass(runner, module)?;
            let time = start.elapsed();
            row.time = Some(row.time.map_or(time, |best| best.min(time)));
        }
    }
    Ok(())
}
