//! Allocates and checks the functions of one module.

use std::fs::OpenOptions;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use regsplit_greedy::{Allocator, Stats};
use regsplit_llvm::Lowering;
use regsplit_llvm::machine::{Refusal, Site};
use regsplit_machine_ir::{FunctionBuilder, Place};

use crate::answer::Answer;
use crate::settings::Settings;
use crate::{abi, dump, read};

const REPORT: &str =
    "which is a bug in regsplit; REGSPLIT_DUMP=FOLDER saves the function for a report";

pub(crate) struct Session {
    settings: Result<Settings, String>,
    opcodes: read::Opcodes,
    builder: FunctionBuilder,
    allocator: Allocator,
    answer: Answer,
    functions: u64,
    stats: Stats,
    allocating: Duration,
    checking: Duration,
}

impl Session {
    pub(crate) fn new() -> Self {
        Self {
            settings: Settings::from_environment(),
            opcodes: read::Opcodes::default(),
            builder: FunctionBuilder::new(),
            allocator: Allocator::new(),
            answer: Answer::default(),
            functions: 0,
            stats: Stats::default(),
            allocating: Duration::ZERO,
            checking: Duration::ZERO,
        }
    }

    pub(crate) fn wants_sources(&self) -> bool {
        self.settings.as_ref().is_ok_and(|settings| settings.dump.is_some())
    }

    /// The finished code of `function`, or why it has none. A panic is one such cause.
    pub(crate) fn answer(&mut self, function: &abi::Function) -> &Answer {
        let result =
            catch_unwind(AssertUnwindSafe(|| self.allocate(function))).unwrap_or_else(|_| {
                self.allocator = Allocator::new();
                Err(Refusal::new(Site::Function, format!("the allocator panicked, {REPORT}")))
            });
        result.unwrap_or_else(|refusal| self.answer.set_refusal(refusal));
        &self.answer
    }

    fn allocate(&mut self, function: &abi::Function) -> Result<(), Refusal> {
        let settings =
            self.settings.as_ref().map_err(|cause| Refusal::new(Site::Function, cause))?;
        let machine = read::machine_function(function, &mut self.opcodes);
        let lowering = Lowering::with_builder(machine, &settings.lowering, &mut self.builder)?;
        if let Some(folder) = &settings.dump
            && let Err(error) = dump::write(folder, function, &lowering)
        {
            eprintln!("regsplit: cannot write a dump into {}: {error}", folder.display());
        }
        let refusal = |place: Place, cause: String| match lowering.site(place) {
            site @ Site::Inst(inst) => {
                let opcode = read::opcode_name(function, &function.insts.get()[inst]);
                Refusal::new(site, format!("at {opcode}, {cause}"))
            }
            site => Refusal::new(site, cause),
        };

        let start = Instant::now();
        let allocation = (self.allocator.allocate(lowering.function(), &settings.allocation))
            .map_err(|error| refusal(error.place(), error.to_string()))?;
        let allocated = Instant::now();
        regsplit_check::check(lowering.function(), allocation).map_err(|error| {
            refusal(error.place(), format!("{error}; the allocation is wrong, {REPORT}"))
        })?;
        self.allocating += allocated - start;
        self.checking += allocated.elapsed();

        self.answer.set_code(&lowering.rewrite(allocation));
        lowering.recycle(&mut self.builder);
        self.functions += 1;
        self.stats += self.allocator.stats();
        Ok(())
    }

    /// Appends the counters to their file, in one write, since other threads and processes may too.
    pub(crate) fn finish(self) {
        let Ok(Settings { stats: Some(path), .. }) = &self.settings else { return };
        let counters =
            [("functions", self.functions)].into_iter().chain(self.stats.iter()).chain([
                ("allocate-microseconds", self.allocating.as_micros() as u64),
                ("check-microseconds", self.checking.as_micros() as u64),
            ]);
        let text: String = counters.map(|(name, count)| format!("{name} {count}\n")).collect();
        let file = OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
            eprintln!("regsplit: cannot write the counters to {}: {error}", path.display());
        }
    }
}
