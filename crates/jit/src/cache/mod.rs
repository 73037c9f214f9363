//! A code cache: functions are added, patched and freed one at a time, while the others run.

mod contents;
mod epochs;
mod error;
mod frames;
mod free_list;
mod handles;
mod link;
mod options;
mod patch;
mod perf_map;
mod shared;

use std::fmt;
use std::sync::Arc;

use regsplit_machine_ir::editable::Data;
use regsplit_machine_ir::sites::SiteKind;
use regsplit_sim::{Counts, InProcess};

use self::contents::{Contents, Info};
pub use self::epochs::Entered;
pub use self::error::CacheError;
pub use self::frames::{ActiveFrame, Suspended};
pub use self::handles::{CachedData, CachedFunction};
pub use self::options::{CacheOptions, CacheStats};
use self::shared::{Handle, Shared};
use crate::host::Import;
use crate::process::{FaultSites, UnwindInfo};
use crate::{CompiledFunction, HOST_ABI, Imports, UnsafeHostFn};

/// Holds compiled functions, densely packed, for any number of threads. A clone is the same cache.
///
/// The code runs natively where it can. Elsewhere the simulator runs it on the host's own memory, so
/// that a runtime needs no second way to share its heap or to walk frames.
///
/// ```
/// use regsplit_jit::{CodeCache, Compiler, HOST_ABI};
///
/// let cache = CodeCache::new(Default::default())?;
/// let compile = |name, source| {
///     let module = regsplit_toy::lower(source, HOST_ABI).unwrap();
///     Compiler::default().function(&module, module.symbol_named(name).unwrap())
/// };
/// let step = cache.add(&compile("step", "fn step(n: int) -> int { return n + 1; }")?)?;
/// let twice = "extern fn step(n: int) -> int; fn twice(n: int) -> int { return step(step(n)); }";
/// let twice = cache.add(&compile("twice", twice)?)?;
/// // SAFETY: it takes and returns an integer, and touches no memory.
/// let call = || unsafe { twice.call::<i64>((5_i64,)) };
/// assert_eq!(call()?, 7);
///
/// cache.replace(&step, &compile("step", "fn step(n: int) -> int { return n * n; }")?)?;
/// assert_eq!(call()?, 625);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct CodeCache(Arc<Shared>);

impl CodeCache {
    /// An empty cache.
    pub fn new(options: CacheOptions) -> Result<Self, CacheError> {
        Ok(Self(Arc::new(Shared::new(options)?)))
    }

    /// Whether the processor runs the code, and not the simulator.
    pub fn is_native(&self) -> bool {
        self.0.simulator.is_none()
    }

    /// Makes `name` stand for a function of the host, and gives its address. The simulator can call
    /// only the host addresses that were imported, since it must know their types.
    pub fn import(&self, name: &str, function: impl UnsafeHostFn) -> u64 {
        // SAFETY: code runs only in a call whose caller vouches for it.
        self.0.import(name, unsafe { Import::new(function) });
        function.address()
    }

    /// Imports all of `imports`.
    pub fn import_all(&self, imports: &Imports) {
        imports.iter().for_each(|(name, import)| self.0.import(name, import.clone()));
    }

    /// Makes `name` stand for any address: of code or of data, in the host or in the cache.
    pub fn define(&self, name: &str, address: u64) {
        self.0.write().names.insert(name.into(), address);
    }

    /// Adds a constant or a variable, which `name` stands for while it has a handle.
    pub fn add_data(&self, name: &str, data: &Data) -> Result<CachedData, CacheError> {
        let mut contents = self.0.write();
        contents.sweep();
        let info = contents.add_data(name, data)?;
        Ok(CachedData(self.name(&mut contents, &info)))
    }

    /// Adds a function, which every thread may call at once. Each name that it uses is bound to what
    /// that stands for now. Its own name stands for it from now on, while it has a handle.
    pub fn add(&self, function: &CompiledFunction) -> Result<CachedFunction, CacheError> {
        Ok(self.add_all([function])?.remove(0))
    }

    /// Adds functions that may also call one another: all of them, or none.
    pub fn add_all<'a>(
        &self,
        functions: impl IntoIterator<Item = &'a CompiledFunction>,
    ) -> Result<Vec<CachedFunction>, CacheError> {
        let functions = Vec::from_iter(functions);
        if let Some(foreign) = functions.iter().find(|it| self.is_native() && it.abi != HOST_ABI) {
            return Err(CacheError::WrongAbi(foreign.name().into()));
        }
        let (mut contents, mut added) = (self.0.write(), Vec::new());
        contents.sweep();
        let outcome =
            contents.add_functions(&functions, !self.is_native(), &mut added).and_then(|()| {
                let mut pairs = functions.iter().zip(&added);
                pairs.try_for_each(|(function, info)| self.register(&mut contents, function, info))
            });
        if let Err(error) = outcome {
            contents.collect(added.iter().map(|info| info.range.start).collect());
            return Err(error);
        }
        Ok(added.iter().map(|info| CachedFunction(self.name(&mut contents, info))).collect())
    }

    /// Tells the unwinder, the fault handler and the profiler of a new function.
    fn register(
        &self,
        contents: &mut Contents,
        function: &CompiledFunction,
        info: &Info,
    ) -> Result<(), CacheError> {
        let start = info.range.start;
        let item = contents.item(start);
        // SAFETY: the code is native, and lies there for as long as the item lives.
        let unwind_info = || unsafe { UnwindInfo::register(function.code(), start) };
        item.unwind_info = self.0.registers_unwind_info.then(unwind_info);
        let faults = function.code().sites().iter().filter(|site| site.kind == SiteKind::Fault);
        let at = |offset| start + u64::from(offset);
        let faults = faults.filter_map(|site| Some((at(site.offset), at(site.exit?))));
        // SAFETY: the emitter made each exit for its access.
        item.fault_sites = unsafe { FaultSites::register(faults.collect(), self.is_native()) };
        self.0.perf_map.as_ref().map_or(Ok(()), |map| map.add(info))
    }

    fn name(&self, contents: &mut Contents, info: &Arc<Info>) -> Handle {
        contents.names.insert(info.name.clone(), info.range.start);
        Handle::new(&self.0, info)
    }

    /// Adds `new`, and leads to it every call and tail call of `old` in the cache. Calls that are in
    /// progress finish in the old code, and whoever has its handle or its address can still call it.
    pub fn replace(
        &self,
        old: &CachedFunction,
        new: &CompiledFunction,
    ) -> Result<CachedFunction, CacheError> {
        if !Arc::ptr_eq(&self.0, &old.0.cache) {
            return Err(CacheError::Foreign(old.name().into()));
        }
        let new = self.add(new)?;
        let redirected = self.0.write().redirect_all(old.address(), new.address());
        redirected.map(|()| new)
    }

    /// The function that `address` lies in, even if it only waits to be freed.
    pub fn find(&self, address: u64) -> Option<CachedFunction> {
        CachedFunction::find(&self.0, address)
    }

    /// The compiled functions that wait for the host at `suspended`, innermost first, as far as the
    /// next frame of the host.
    pub fn frames(&self, suspended: Suspended) -> impl Iterator<Item = ActiveFrame> + use<> {
        suspended.frames(self.0.clone())
    }

    /// Counts as a call in progress. Hold it while the host calls functions by their addresses.
    pub fn enter(&self) -> Entered<'_> {
        self.0.epochs.enter()
    }

    /// Frees at once what only waits for calls in progress. It is for a runtime with a call that never
    /// returns, which knows from its own safepoints where its threads are.
    ///
    /// # Safety
    /// Each function that a thread runs, or will return to, must have a handle.
    pub unsafe fn reclaim(&self) {
        self.0.write().sweep_all();
    }

    /// Frees what is due, and says what is left.
    pub fn stats(&self) -> CacheStats {
        let mut contents = self.0.write();
        contents.sweep();
        contents.stats()
    }

    /// What has run so far, if this is simulated.
    pub fn counts(&self) -> Option<Counts> {
        self.0.simulator.as_ref().map(InProcess::counts)
    }
}

impl fmt::Debug for CodeCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CodeCache").field(&self.0.read().stats()).finish()
    }
}
