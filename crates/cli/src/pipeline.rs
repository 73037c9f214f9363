//! Takes a `.toy` or `.rir` program to machine code, for `run` and `compile`.

use std::fmt::Display;
use std::time::Instant;

use regsplit_jit::{CompileError, CompileOptions, Compiled, Compiler, Origin};
use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::{Module, SourceLoc, Symbol};
use regsplit_machine_ir::text::Document;

use crate::allocate::AllocArgs;
use crate::error::{Error, Result};
use crate::input::{Format, Input};
use crate::stats::Counters;
use crate::{parallel, rir};

/// How many functions of a file have their errors shown.
const MAX_ERRORS: usize = 20;

/// The options that steer compilation.
#[derive(Debug, clap::Args)]
pub(crate) struct PipelineArgs {
    #[command(flatten)]
    alloc: AllocArgs,
    /// Move, merge and remove loads and stores, which is wrong for a program that survives faults
    /// or whose memory changes under it [default for .toy]
    #[arg(long, overrides_with = "no_memory_opts")]
    memory_opts: bool,
    /// Keep each load and store as and when it is written, unless its marks allow more [default for
    /// .rir]
    #[arg(long)]
    no_memory_opts: bool,
}

enum Parsed {
    Toy(Module),
    Rir(Document),
}

/// A program in machine IR, beside its text.
pub(crate) struct Source<'a> {
    input: &'a Input,
    args: &'a PipelineArgs,
    parsed: Parsed,
}

impl<'a> Source<'a> {
    /// Reads `input`. A toy program is lowered for `abi`; a `.rir` file states its own.
    pub(crate) fn read(
        input: &'a Input,
        args: &'a PipelineArgs,
        abi: Abi,
        counters: &mut Counters,
    ) -> Result<Self> {
        let start = Instant::now();
        let parsed = match input.format {
            Format::Rir => Parsed::Rir(rir::parse(input, &args.alloc)?),
            Format::Toy => {
                let mut module = regsplit_toy::lower(&input.text, abi)
                    .map_err(|e| input.error_at(e.line as usize, e.column as usize, e.cause))?;
                args.alloc.regs.inspect(|&count| module.limit_regs(count));
                Parsed::Toy(module)
            }
            Format::Mir => {
                return Err(input.error("LLVM's MIR can only be allocated: use `regsplit alloc`"));
            }
        };
        counters.add("front-end-microseconds", start.elapsed().as_micros() as u64);
        Ok(Self { input, args, parsed })
    }

    pub(crate) fn module(&self) -> &Module {
        match &self.parsed {
            Parsed::Toy(module) => module,
            Parsed::Rir(document) => &document.module,
        }
    }

    pub(crate) fn main(&self) -> Result<Symbol> {
        let module = self.module();
        let main = module.symbol_named("main").filter(|&main| module.body(main).is_some());
        main.ok_or_else(|| self.input.error("the program has no function `main`"))
    }

    pub(crate) fn compile(&self, counters: &mut Counters) -> Result<Compiled> {
        let mut options = CompileOptions::default();
        options.allocator = self.args.alloc.options();
        let is_toy = matches!(self.parsed, Parsed::Toy(_));
        options.memory_opts = self.args.memory_opts || is_toy && !self.args.no_memory_opts;
        let compiler = |_| Compiler::new(options.clone());
        let mut compilers = Vec::from_iter((0..self.args.alloc.threads()).map(compiler));

        let module = self.module();
        let symbols = Vec::from_iter(module.functions().map(|(symbol, _)| symbol));
        counters.add("functions", symbols.len() as u64);
        let outcomes = parallel::map(symbols, &mut compilers, |compiler, symbol| {
            Ok(compiler.function(module, symbol))
        })?;
        let (mut functions, mut errors) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            match outcome {
                Ok(function) => functions.push(function),
                Err(error) if errors.len() < MAX_ERRORS => errors.push(self.compile_error(error)),
                Err(_) => break,
            }
        }
        if let Some(all) = errors.into_iter().reduce(Error::and) {
            return Err(all);
        }
        compilers.iter().for_each(|compiler| counters.add_all(compiler.stats().iter()));
        Compiled::new(module, functions).map_err(|error| self.compile_error(error))
    }

    fn compile_error(&self, error: CompileError) -> Error {
        match error {
            CompileError::Function { origin, cause } => self.error_at(&origin, cause),
            other => self.input.error(other),
        }
    }

    /// A failure at the line that `origin` was made from, or else at that of its function.
    pub(crate) fn error_at(&self, origin: &Origin, cause: impl Display) -> Error {
        let loc = match &self.parsed {
            Parsed::Toy(module) => origin.loc.or_else(|| start_of(module, origin.function)),
            Parsed::Rir(document) => {
                return self.input.rir_error(&document.error_at(
                    origin.function,
                    origin.site,
                    &cause,
                ));
            }
        };
        match loc {
            Some(loc) => self.input.error_at(loc.line as usize, loc.column as usize, cause),
            None => self.input.error(cause),
        }
    }
}

fn start_of(module: &Module, function: Symbol) -> Option<SourceLoc> {
    let body = module.body(function)?;
    body.all_insts().find_map(|inst| body[inst].loc)
}
