//! What keeps a function or data in a cache.

use std::fmt;
use std::sync::Arc;

use regsplit_machine_ir::sites::SiteTable;

use super::contents::{FunctionInfo, Kind};
use super::shared::{Handle, Shared, Vouched};
use crate::{Args, Returned, RunError, process};

/// A function in a [`CodeCache`](super::CodeCache).
///
/// The function stays while it has a handle, or another that stays refers to it. After that, it is
/// freed once the calls that were in progress have returned.
#[derive(Clone)]
pub struct CachedFunction(pub(super) Handle);

impl CachedFunction {
    pub(super) fn find(cache: &Arc<Shared>, address: u64) -> Option<Self> {
        let contents = cache.read();
        let info = contents.find(address).filter(|info| matches!(info.kind, Kind::Function(_)))?;
        Some(Self(Handle::new(cache, info)))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// Where it starts. Compiled code may call that, and so may the host if the cache
    /// [is native](super::CodeCache::is_native).
    pub fn address(&self) -> u64 {
        self.0.info.range.start
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        (self.0.info.range.end - self.address()) as usize
    }

    /// Its tags, patch sites, state tables and stack maps.
    pub fn sites(&self) -> &SiteTable {
        &self.info().sites
    }

    fn info(&self) -> &FunctionInfo {
        let Kind::Function(info) = &self.0.info.kind else { unreachable!("it is a function") };
        info
    }

    /// Calls it with a tuple of arguments, on any thread, and also from a host function. Only the
    /// simulator gives an error: native code that faults or traps raises a signal.
    ///
    /// # Safety
    /// The function must take and return these types. It runs with all the powers of the process, in
    /// the simulator too, so its memory accesses and its calls must be sound.
    pub unsafe fn call<R: Returned>(&self, args: impl Args) -> Result<R, RunError> {
        let cache = &*self.0.cache;
        let _entered = cache.epochs.enter();
        let Some(simulator) = &cache.simulator else {
            // SAFETY: the caller vouches for the function.
            return Ok(unsafe { process::call(self.address() as *const u8, args) });
        };
        // SAFETY: likewise.
        let process = unsafe { Vouched::new(cache) };
        let outcome = simulator.call(&process, self.info().abi, self.address(), &args.to_vec());
        outcome.map(|cpu| R::from_result(&cpu)).map_err(|error| {
            let origin = cache.read().find(error.pc).and_then(|info| match &info.kind {
                Kind::Function(FunctionInfo { source: Some(source), .. }) => {
                    Some(source.origin(&info.name, error.pc - info.range.start))
                }
                _ => None,
            });
            RunError::Fault { fault: error.fault, origin }
        })
    }
}

impl fmt::Debug for CachedFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {:#x}", self.name(), self.address())
    }
}

/// A constant or a variable in a [`CodeCache`](super::CodeCache). It stays as a function does.
#[derive(Clone)]
pub struct CachedData(pub(super) Handle);

impl CachedData {
    /// Where it starts, for compiled code and for the host.
    pub fn address(&self) -> u64 {
        self.0.info.range.start
    }
}

impl fmt::Debug for CachedData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {:#x}", self.0.info.name, self.address())
    }
}
