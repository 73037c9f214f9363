//! The options of the allocator, and the step that every subcommand takes with them.

use std::num::NonZero;
use std::time::{Duration, Instant};

use clap::builder::RangedU64ValueParser;
use regsplit_greedy::{Allocator, Effort, Options, Stats};
use regsplit_machine_ir::{Allocation, Function, PReg, Place};

use crate::error::Result;
use crate::parallel;
use crate::stats::Counters;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum EffortName {
    /// The best code
    Full,
    /// Faster allocation, for more spills
    Low,
}

/// The options that steer allocation.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct AllocArgs {
    /// Leave only N allocatable registers in each bank
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=PReg::PER_BANK as u64))]
    pub(crate) regs: Option<usize>,
    /// How hard to search for good code
    #[arg(long, value_name = "LEVEL", default_value = "full")]
    effort: EffortName,
    /// Split only around blocks and instructions, to see what region splitting gains
    #[arg(long)]
    no_region_splitting: bool,
    /// Use at most N threads; the output is the same [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<u8>>,
    /// Whether the allocator keeps its history.
    #[arg(skip)]
    pub(crate) record: bool,
}

impl AllocArgs {
    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.effort = match self.effort {
            EffortName::Full => Effort::Full,
            EffortName::Low => Effort::Low,
        };
        options.region_splitting = !self.no_region_splitting;
        options.record = self.record;
        options
    }

    pub(crate) fn threads(&self) -> usize {
        self.jobs.map_or_else(parallel::cores, |jobs| jobs.get().into())
    }

    /// Does [`parallel::map`] with an allocator for each thread, and adds up what they counted.
    pub(crate) fn map<T: Send, R: Send>(
        &self,
        functions: Vec<T>,
        counters: &mut Counters,
        work: impl Fn(&mut Worker, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let worker = |_| Worker { options: self.options(), ..Worker::default() };
        let mut workers = Vec::from_iter((0..self.threads()).map(worker));
        counters.add("functions", functions.len() as u64);
        let results = parallel::map(functions, &mut workers, work)?;
        for worker in workers {
            counters.add_all(worker.stats.iter());
            counters.add("allocate-microseconds", worker.allocating.as_micros() as u64);
            counters.add("check-microseconds", worker.checking.as_micros() as u64);
        }
        Ok(results)
    }
}

/// Why a function has no allocation, in terms of the flat function.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) place: Place,
    pub(crate) cause: String,
}

/// What one thread keeps from function to function.
#[derive(Default)]
pub(crate) struct Worker {
    pub(crate) allocator: Allocator,
    options: Options,
    stats: Stats,
    allocating: Duration,
    checking: Duration,
}

impl Worker {
    /// Allocates the function `name`, and has the checker prove the result.
    pub(crate) fn allocate(
        &mut self,
        name: &str,
        function: &Function,
    ) -> std::result::Result<Allocation, Refusal> {
        log::debug!("allocating {name:?}, of {} instructions", function.inst_count());
        let start = Instant::now();
        let allocation = (self.allocator.allocate(function, &self.options))
            .map_err(|error| Refusal { place: error.place(), cause: error.to_string() })?;
        let allocated = Instant::now();
        regsplit_check::check(function, allocation).map_err(|error| Refusal {
            place: error.place(),
            cause: format!("{error}; the allocation is wrong, which is a bug in regsplit"),
        })?;
        self.allocating += allocated - start;
        self.checking += allocated.elapsed();
        let allocation = allocation.clone();
        self.stats += self.allocator.stats();
        Ok(allocation)
    }
}
