//! Allocates and checks the functions of one module.

use std::fs::OpenOptions;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use regsplit_greedy::{Allocator, Stats};
use regsplit_llvm::Lowerer;
use regsplit_llvm::machine::{MachineFunction, Refusal, Site};
use regsplit_llvm::rewrite::Rewriter;

use crate::abi::{Failure, Function, Names, Outcome};
use crate::dump;
use crate::settings::Settings;

const REPORT: &str =
    "which is a bug in regsplit; REGSPLIT_DUMP=FOLDER saves the function for a report";

pub(crate) struct Session {
    settings: Result<Settings, String>,
    workspace: Workspace,
    /// Why the latest function was refused.
    failure: Option<Failure>,
    totals: Totals,
}

/// The memory that is kept from one function to the next.
#[derive(Default)]
struct Workspace {
    machine: MachineFunction,
    lowerer: Lowerer,
    allocator: Allocator,
    rewriter: Rewriter,
}

#[derive(Default)]
struct Totals {
    functions: u64,
    stats: Stats,
    allocating: Duration,
    checking: Duration,
}

impl Session {
    pub(crate) fn new() -> Self {
        Self {
            settings: Settings::from_environment(),
            workspace: Workspace::default(),
            failure: None,
            totals: Totals::default(),
        }
    }

    pub(crate) fn wants_names(&self) -> bool {
        self.settings.as_ref().is_ok_and(|settings| settings.dump.is_some())
    }

    /// The finished code of `function`, or why it has none. A panic is one such cause.
    pub(crate) fn answer(&mut self, function: &Function, names: Option<&Names>) -> Outcome<'_> {
        let result = catch_unwind(AssertUnwindSafe(|| self.allocate(function, names)));
        let result = result.unwrap_or_else(|_| {
            self.workspace = Workspace::default();
            Err(Refusal::new(Site::Function, format!("the allocator panicked, {REPORT}")).into())
        });
        match result {
            Ok(()) => self.workspace.rewriter.code().into(),
            Err(failure) => Outcome::from(&*self.failure.insert(failure)),
        }
    }

    fn allocate(&mut self, function: &Function, names: Option<&Names>) -> Result<(), Failure> {
        let settings =
            self.settings.as_ref().map_err(|cause| Refusal::new(Site::Function, cause))?;
        let Workspace { machine, lowerer, allocator, rewriter } = &mut self.workspace;
        function.copy_to(machine);
        let lowering = lowerer.lower(std::mem::take(machine), &settings.lowering)?;
        if let Some((folder, names)) = settings.dump.as_ref().zip(names)
            && let Err(error) = dump::write(folder, names, &lowering)
        {
            eprintln!("regsplit: cannot write a dump into {}: {error}", folder.display());
        }
        let failure = |place, cause: String| Failure {
            refusal: Refusal::new(lowering.site(place), cause),
            needs_opcode: true,
        };

        let start = Instant::now();
        let allocation = (allocator.allocate(lowering.function(), &settings.allocation))
            .map_err(|error| failure(error.place(), error.to_string()))?;
        let allocated = Instant::now();
        regsplit_check::check(lowering.function(), allocation).map_err(|error| {
            failure(error.place(), format!("{error}; the allocation is wrong, {REPORT}"))
        })?;
        self.totals.allocating += allocated - start;
        self.totals.checking += allocated.elapsed();

        rewriter.rewrite(&lowering, allocation);
        *machine = lowerer.recycle(lowering);
        self.totals.functions += 1;
        self.totals.stats += allocator.stats();
        Ok(())
    }

    /// Appends the counters to their file, in one write, since other threads and processes may too.
    pub(crate) fn finish(self) {
        let Ok(Settings { stats: Some(path), .. }) = &self.settings else { return };
        let Totals { functions, stats, allocating, checking } = self.totals;
        let counters = [("functions", functions)].into_iter().chain(stats.iter()).chain([
            ("allocate-microseconds", allocating.as_micros() as u64),
            ("check-microseconds", checking.as_micros() as u64),
        ]);
        let text: String = counters.map(|(name, count)| format!("{name} {count}\n")).collect();
        let file = OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
            eprintln!("regsplit: cannot write the counters to {}: {error}", path.display());
        }
    }
}
