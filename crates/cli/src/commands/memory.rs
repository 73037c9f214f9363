//! `regsplit memory`

use std::path::PathBuf;

use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::text::Document;
use regsplit_memory_ssa::{Listing, optimize_module};

use crate::error::Result;
use crate::input::{Format, Input};
use crate::output;
use crate::stats::{Counters, StatsArgs};

/// List the memory accesses of a .toy or .rir program in SSA form
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  regsplit memory examples/matmul.toy --function multiply --clobbers
  regsplit memory examples/matmul.toy --function multiply --optimized --stats
  regsplit memory examples/sieve.toy --function sieve --graphviz -o sieve.dot")]
pub(crate) struct Args {
    /// A .toy or .rir file, or - for standard input
    file: PathBuf,
    /// Where to write the listing [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// List only this function
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// Show for each access the nearest version that may have changed its bytes
    #[arg(long)]
    clobbers: bool,
    /// Write a Graphviz graph for each function
    #[arg(long)]
    graphviz: bool,
    /// Run the memory passes first
    #[arg(long)]
    optimized: bool,
    #[command(flatten)]
    stats: StatsArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (input, mut counters) = (Input::load(&args.file)?, Counters::default());
    let mut document = read(&input)?;
    if args.optimized {
        counters.add_all(optimize_module(&mut document.module).iter());
    }
    let module = &document.module;
    let is_wanted = |name| args.function.as_deref().is_none_or(|wanted| wanted == name);
    let mut texts = Vec::new();
    for (symbol, _) in module.functions().filter(|(symbol, _)| is_wanted(module.name(*symbol))) {
        let listing = Listing::new(module, symbol, args.clobbers).map_err(|error| {
            input.rir_error(&document.error_at(symbol, error.site, &error.cause))
        })?;
        texts.push(if args.graphviz {
            listing.graphviz().to_string()
        } else {
            listing.to_string()
        });
    }
    if let Some(wanted) = args.function.as_ref().filter(|_| texts.is_empty()) {
        return Err(input.error(format_args!("there is no function {wanted:?}")));
    }
    counters.add("functions", texts.len() as u64);
    output::write(args.output.as_deref(), &[texts.join("\n")])?;
    args.stats.print(&counters)
}

fn read(input: &Input) -> Result<Document> {
    match input.format {
        Format::Rir => input.parse_rir(),
        Format::Toy => regsplit_toy::lower(&input.text, Abi::default())
            .map(Document::from)
            .map_err(|e| input.error_at(e.line as usize, e.column as usize, &e.cause)),
        Format::Mir => Err(input.error("LLVM's MIR can only be allocated: use `regsplit alloc`")),
    }
}
