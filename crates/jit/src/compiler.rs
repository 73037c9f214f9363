//! The pipeline: optimise, freeze, allocate, check, emit.

use std::fmt::{self, Display};
use std::time::Instant;

use regsplit_emit::Code;
use regsplit_greedy::Allocator;
use regsplit_machine_ir::editable::{Body, Frozen, Module, Symbol};
use regsplit_machine_ir::{FunctionBuilder, Place};
use regsplit_memory_ssa::{Optimizer, optimize_marked};

use crate::{CompileError, CompileStats, Compiled, CompiledFunction, Origin};

/// The settings of a [`Compiler`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompileOptions {
    /// Those of the allocator.
    pub allocator: regsplit_greedy::Options,
    /// Whether to move, merge, pair and remove loads and stores, and to copy loops. The program then makes
    /// [promises](regsplit_memory_ssa#what-the-program-promises). It is off by default: each access
    /// happens as and when it is written, unless its own marks allow more.
    pub memory_opts: bool,
    /// Whether to prove each allocation right. It is on by default.
    pub check: bool,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self { allocator: Default::default(), memory_opts: false, check: true }
    }
}

/// Compiles functions. Keep one for each thread: it reuses its buffers.
#[derive(Default)]
pub struct Compiler {
    options: CompileOptions,
    optimizer: Optimizer,
    allocator: Allocator,
    /// It keeps the memory of the latest flat function.
    flat: FunctionBuilder,
    stats: CompileStats,
}

impl Compiler {
    /// A compiler with these settings.
    pub fn new(options: CompileOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// The sums over all that it has compiled.
    pub fn stats(&self) -> &CompileStats {
        &self.stats
    }

    /// Compiles every function of `module`, and lays them out with its data.
    pub fn compile(&mut self, module: &Module) -> Result<Compiled, CompileError> {
        let functions = module.functions().map(|(symbol, _)| self.function(module, symbol));
        Compiled::new(module, functions.collect::<Result<Vec<_>, _>>()?)
    }

    /// Compiles one function of `module`, for [`Compiled::new`] or a [`CodeCache`](crate::CodeCache).
    ///
    /// # Panics
    /// If `symbol` is no function of `module`.
    pub fn function(
        &mut self,
        module: &Module,
        symbol: Symbol,
    ) -> Result<CompiledFunction, CompileError> {
        let body = module.body(symbol).expect("the symbol is a function");
        let refuse = |body: &Body, site, cause| CompileError::Function {
            origin: Origin::in_body(module, symbol, body, site),
            cause,
        };
        let mut clock = Instant::now();
        let mut lap = || {
            let start = std::mem::replace(&mut clock, Instant::now());
            clock - start
        };

        let mut optimized = body.clone();
        optimized.allows_pairing |= self.options.memory_opts;
        self.stats.memory += &if self.options.memory_opts {
            self.optimizer.optimize(module, &mut optimized)
        } else {
            optimize_marked(module, &mut optimized)
        };
        self.stats.optimizing += lap();

        let frozen = optimized
            .freeze_in(&mut self.flat)
            .map_err(|error| refuse(body, error.site, error.cause))?;
        let refuse_flat = |place, error: &dyn Display| {
            refuse(frozen.body(), frozen.site(place), describe(&frozen, place, error))
        };
        self.stats.freezing += lap();

        let allocation = (self.allocator.allocate(frozen.function(), &self.options.allocator))
            .map_err(|error| refuse_flat(error.place(), &error))?;
        self.stats.allocating += lap();

        if self.options.check {
            regsplit_check::check(frozen.function(), allocation).map_err(|error| {
                let bug = "the allocation is wrong, which is a bug in regsplit";
                refuse_flat(error.place(), &format_args!("{error}; {bug}"))
            })?;
        }
        self.stats.checking += lap();

        let code = Code::new(module, &frozen, allocation)
            .map_err(|error| refuse(frozen.body(), error.site, error.obstacle.to_string()))?;
        self.stats.emitting += lap();

        self.stats.allocator += self.allocator.stats();
        self.stats.code_bytes += code.bytes().len() as u64;
        let compiled = CompiledFunction::new(module, symbol, code, &frozen);
        self.flat.recycle(frozen.into_function());
        Ok(compiled)
    }
}

/// A message about `place` in the flat function, without that place and with the body's names.
fn describe(frozen: &Frozen, place: Place, error: &dyn Display) -> String {
    let message = error.to_string();
    frozen.describe(&message.strip_prefix(&format!("{place}: ")).unwrap_or(&message))
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").field("options", &self.options).finish_non_exhaustive()
    }
}
