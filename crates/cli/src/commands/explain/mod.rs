//! `regsplit explain`

mod mir_listing;
mod sources;

use std::path::{Path, PathBuf};

use regsplit_explain::{Listing, Report};
use regsplit_llvm::mir::Locations;
use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::text::Document;

use self::sources::Sources;
use crate::allocate::AllocArgs;
use crate::error::Result;
use crate::input::{Format, Input};
use crate::stats::{Counters, StatsArgs};
use crate::{mir, output, rir};

/// How many names an error suggests.
const MAX_SUGGESTIONS: usize = 8;

/// Draw an allocation as an HTML page that tells why each value spilled
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  regsplit explain examples/loop_call.rir -o loop_call.html
  regsplit explain lvm.mir --function luaV_execute -o lua.html")]
pub(crate) struct Args {
    /// A .rir, .toy or LLVM .mir file, or - for standard input
    file: PathBuf,
    /// Where to write the page, or - for standard output
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    /// Show only this function [default: all, starting with the one that spills most]
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// Show the source lines of this file [default: the one that the input names]
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    #[command(flatten)]
    alloc: AllocArgs,
    #[command(flatten)]
    stats: StatsArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (input, mut counters) = (Input::load(&args.file)?, Counters::default());
    let mut alloc = args.alloc.clone();
    alloc.record = true;
    let given = match &args.source {
        Some(path) => Some(sources::load(path)?),
        None if input.format == Format::Toy => {
            Some(sources::named(input.name.as_ref(), &input.text))
        }
        None => None,
    };
    let sources = Sources::new(&args.file, given);
    let job = Job { input: &input, alloc, sources, wanted: args.function.as_deref() };
    let reports = match input.format {
        Format::Mir => job.of_mir(&mut counters)?,
        Format::Rir => job.of_document(&rir::parse(&input, &job.alloc)?, &mut counters)?,
        Format::Toy => {
            let mut module = regsplit_toy::lower(&input.text, Abi::default())
                .map_err(|e| input.error_at(e.line as usize, e.column as usize, &e.cause))?;
            job.alloc.regs.inspect(|&count| module.limit_regs(count));
            regsplit_memory_ssa::optimize_module(&mut module);
            job.of_document(&module.into(), &mut counters)?
        }
    };
    job.sources.warnings().for_each(|warning| eprintln!("{warning}"));
    output::write(Some(&args.output), &[regsplit_explain::page(&reports)])?;
    args.stats.print(&counters)
}

struct Job<'a> {
    input: &'a Input,
    alloc: AllocArgs,
    sources: Sources,
    wanted: Option<&'a str>,
}

impl Job<'_> {
    fn of_document(&self, document: &Document, counters: &mut Counters) -> Result<Vec<Report>> {
        let module = &document.module;
        let symbols =
            self.select(module.functions().map(|(symbol, _)| (module.name(symbol), symbol)))?;
        self.alloc.map(symbols, counters, |worker, symbol| {
            let (frozen, allocation) =
                rir::allocate_function(self.input, document, symbol, worker)?;
            let mut listing = Listing::of_frozen(module, symbol, &frozen);
            self.sources.attach(&mut listing, frozen.body().source.as_deref().map(Path::new));
            Report::new(&listing, frozen.function(), &allocation, worker.allocator.history())
                .map_err(|error| self.input.error(error))
        })
    }

    fn of_mir(&self, counters: &mut Counters) -> Result<Vec<Report>> {
        let module = mir::parse(self.input)?;
        let locations = Locations::new(&module);
        let texts = self.select(module.functions().iter().map(|text| (text.name(), text)))?;
        self.alloc.map(texts, counters, |worker, text| {
            let (lowered, allocation) =
                mir::allocate_function(self.input, text, &self.alloc, worker)?;
            let (mut listing, file) = mir_listing::listing(&lowered, &locations);
            self.sources.attach(&mut listing, file.as_deref());
            Report::new(&listing, lowered.function(), &allocation, worker.allocator.history())
                .map_err(|error| self.input.error(error))
        })
    }

    /// Those of the named functions that the user wants; at least one.
    fn select<'a, T>(&self, functions: impl Iterator<Item = (&'a str, T)>) -> Result<Vec<T>> {
        let is_wanted = |name| self.wanted.is_none_or(|wanted| wanted == name);
        let (chosen, mut others): (Vec<_>, Vec<_>) =
            functions.partition(|entry| is_wanted(entry.0));
        if !chosen.is_empty() {
            return Ok(chosen.into_iter().map(|entry| entry.1).collect());
        }
        let Some(wanted) = self.wanted.filter(|_| !others.is_empty()) else {
            return Err(self.input.error("there is no function to explain"));
        };
        others
            .sort_by_cached_key(|(name, _)| !name.to_lowercase().contains(&wanted.to_lowercase()));
        let names = Vec::from_iter(
            others.iter().take(MAX_SUGGESTIONS).map(|(name, _)| format!("{name:?}")),
        );
        let more = if others.len() > MAX_SUGGESTIONS { ", ..." } else { "" };
        Err(self
            .input
            .error(format_args!("there is no function {wanted:?}; try {}{more}", names.join(", "))))
    }
}
