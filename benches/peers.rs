//! regsplit beside the published regalloc2's Ion and Fastalloc, through `run_with_ctx`.
//!
//! `scripts/corpus` makes the corpus. The package in `compare/` reports quality and memory too.

use criterion::{Criterion, Throughput};
use regsplit_peer::{Case, Contender, Runner, corpus, synthetic};

fn race(criterion: &mut Criterion, name: &str, cases: &[Case]) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(cases.iter().map(|case| case.inst_count() as u64).sum()));
    for contender in Contender::ALL {
        let mut runner = Runner::new(contender);
        group.bench_function(contender.name(), |bencher| {
            bencher.iter(|| cases.iter().for_each(|case| runner.run(case).expect("it allocates")));
        });
    }
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (name, cases) in synthetic::variations() {
        race(&mut criterion, &format!("synthetic/{name}"), &cases);
    }
    for module in corpus::MODULES {
        match corpus::load(&corpus::path(module)) {
            Ok(cases) => race(&mut criterion, &format!("corpus/{module}"), &cases),
            Err(error) => eprintln!("corpus/{module} is not measured: {error}"),
        }
    }
    criterion.final_summary();
}
