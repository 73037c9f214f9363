//! Decides when a function is compiled, and keeps its code in the cache.

use std::collections::BTreeSet;
use std::error::Error;

use regsplit::ir::aarch64::GPR64;
use regsplit::ir::editable::{Module, Pinned, Symbol};
use regsplit::jit::{CachedFunction, CodeCache, CompiledFunction, Compiler, HOST_ABI};

use crate::bytecode::{FunctionId, MAX_ARGS, Pc, Program};
use crate::codegen::{self, ALLOCATE, EXIT_STUB, GENERIC, INTERPRET, MISS, VM_REG};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    /// How often a function is interpreted before each compilation.
    pub threshold: u32,
    /// How many registers the allocator may use.
    pub registers: usize,
}

/// The name of the host function behind one of the runtime's stubs.
pub(crate) fn host_name(stub: &str) -> String {
    format!("{stub}.host")
}

struct Tier {
    /// What the function's name stands for: its adapter, or its compiled code.
    code: CachedFunction,
    adapter: CompiledFunction,
    is_compiled: bool,
    calls: u32,
    /// The instructions whose guards have failed.
    generic: BTreeSet<Pc>,
}

pub(crate) struct Jit {
    pub cache: CodeCache,
    pub compilations: u64,
    compiler: Compiler,
    settings: Settings,
    /// The entry from Rust, and then the ways back.
    stubs: Vec<CachedFunction>,
    tiers: Vec<Tier>,
}

impl Jit {
    /// The host functions must have been imported into `cache`.
    pub(crate) fn new(cache: CodeCache, settings: Settings, program: &Program) -> Result<Self> {
        let (compiler, stubs, tiers) = Default::default();
        let mut jit = Self { cache, compilations: 0, compiler, settings, stubs, tiers };
        jit.add_stub(codegen::entry)?;
        jit.add_stub(|module, _| {
            let handler = module.declare(&host_name(EXIT_STUB));
            module.exit_stub(EXIT_STUB, handler)
        })?;
        for (name, params) in [(INTERPRET, MAX_ARGS + 2), (ALLOCATE, 2), (GENERIC, 4), (MISS, 3)] {
            jit.add_stub(|module, _| {
                let host = module.declare(&host_name(name));
                module.runtime_entry(name, host, &vec![GPR64; params], &[GPR64])
            })?;
        }
        for id in 0..program.functions.len() {
            let adapter = jit.compile(|module, vm| codegen::adapter(module, vm, program, id))?;
            let (code, generic) = (jit.cache.add(&adapter)?, BTreeSet::new());
            jit.tiers.push(Tier { code, adapter, is_compiled: false, calls: 0, generic });
        }
        Ok(jit)
    }

    fn compile(
        &mut self,
        write: impl FnOnce(&mut Module, Pinned) -> Symbol,
    ) -> Result<CompiledFunction> {
        let mut module = Module::new(HOST_ABI);
        let vm = module.pin(VM_REG)?;
        module.limit_regs(self.settings.registers);
        let symbol = write(&mut module, vm);
        Ok(self.compiler.function(&module, symbol)?)
    }

    fn add_stub(&mut self, write: impl FnOnce(&mut Module, Pinned) -> Symbol) -> Result<()> {
        let stub = self.compile(write)?;
        self.stubs.push(self.cache.add(&stub)?);
        Ok(())
    }

    /// The function through which Rust calls compiled code.
    pub(crate) fn entry(&self) -> CachedFunction {
        self.stubs[0].clone()
    }

    /// Counts a call, and gives the function's code once it is hot.
    pub(crate) fn code_for_call(
        &mut self,
        program: &Program,
        id: FunctionId,
    ) -> Result<Option<CachedFunction>> {
        let tier = &mut self.tiers[id];
        if !tier.is_compiled {
            if tier.calls < self.settings.threshold {
                tier.calls += 1;
                return Ok(None);
            }
            let generic = tier.generic.clone();
            let method =
                self.compile(|module, vm| codegen::method(module, vm, program, id, &generic))?;
            let tier = &mut self.tiers[id];
            (tier.code, tier.is_compiled) = (self.cache.replace(&tier.code, &method)?, true);
            self.compilations += 1;
        }
        Ok(Some(self.tiers[id].code.clone()))
    }

    /// Notes that a guard at `pc` has failed, and sends the function's callers back to the interpreter.
    /// Frames that are still in the old code go on there, and the cache frees it after them.
    pub(crate) fn invalidate(&mut self, id: FunctionId, pc: Pc) -> Result<()> {
        let tier = &mut self.tiers[id];
        if tier.generic.insert(pc) && tier.is_compiled {
            tier.code = self.cache.replace(&tier.code, &tier.adapter)?;
            (tier.is_compiled, tier.calls) = (false, 0);
        }
        Ok(())
    }
}
