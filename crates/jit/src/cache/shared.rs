//! The state that a cache and its handles share.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use regsplit_machine_ir::sites::SiteTable;
use regsplit_sim::{Arg, Bus, Fault, HostCall, InProcess, Process};

use super::contents::{Contents, Info, Kind};
use super::epochs::Epochs;
use super::perf_map::PerfMap;
use super::{CacheError, CacheOptions};
use crate::RUNS_NATIVELY;
use crate::host::Import;
use crate::process::{Arena, HostMemory, fault_handler};

const NOT_POISONED: &str = "nothing panics while the cache is locked";

pub(super) struct Shared {
    /// It comes first, so that functions are deregistered before their memory goes.
    contents: RwLock<Contents>,
    pub(super) arena: Arc<Arena>,
    pub(super) epochs: Arc<Epochs>,
    /// `None` if the code runs natively.
    pub(super) simulator: Option<InProcess>,
    /// The functions that the simulator can call, by address.
    hosts: RwLock<HashMap<u64, Import>>,
    pub(super) registers_unwind_info: bool,
    pub(super) perf_map: Option<PerfMap>,
}

impl Shared {
    pub(super) fn new(options: CacheOptions) -> Result<Self, CacheError> {
        let CacheOptions { code_bytes, variable_bytes, simulator, unwind_info, perf_map } = options;
        if code_bytes > CacheOptions::MAX_CODE_BYTES
            || variable_bytes > CacheOptions::MAX_VARIABLE_BYTES
        {
            return Err(CacheError::TooLarge);
        }
        let is_native = RUNS_NATIVELY && simulator.is_none();
        let arena = Arena::new(code_bytes & !3, variable_bytes & !3, is_native);
        let (arena, epochs) =
            (Arc::new(arena.map_err(CacheError::Memory)?), Arc::<Epochs>::default());
        Ok(Self {
            contents: RwLock::new(Contents::new(arena.clone(), epochs.clone())),
            arena,
            epochs,
            simulator: (!is_native).then(|| InProcess::new(simulator.unwrap_or_default())),
            hosts: RwLock::default(),
            registers_unwind_info: is_native && unwind_info,
            perf_map: perf_map.map(PerfMap::open).transpose()?,
        })
    }

    pub(super) fn read(&self) -> RwLockReadGuard<'_, Contents> {
        self.contents.read().expect(NOT_POISONED)
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Contents> {
        self.contents.write().expect(NOT_POISONED)
    }

    pub(super) fn import(&self, name: &str, import: Import) {
        let address = import.address;
        self.hosts.write().expect(NOT_POISONED).insert(address, import);
        self.write().names.insert(name.into(), address);
    }
}

/// Keeps an item in its cache, and the cache alive.
pub(super) struct Handle {
    pub(super) cache: Arc<Shared>,
    pub(super) info: Arc<Info>,
}

impl Handle {
    /// The caller has locked the contents, or has another handle of the item.
    pub(super) fn new(cache: &Arc<Shared>, info: &Arc<Info>) -> Self {
        info.handles.fetch_add(1, Ordering::AcqRel);
        Self { cache: cache.clone(), info: info.clone() }
    }
}

impl Clone for Handle {
    fn clone(&self) -> Self {
        Self::new(&self.cache, &self.info)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let unless_last = |count| (count > 1).then(|| count - 1);
        if self.info.handles.fetch_update(Ordering::AcqRel, Ordering::Acquire, unless_last).is_err()
        {
            self.cache.write().release(&self.info);
        }
    }
}

/// The process, as the simulator sees it during a call whose caller vouches for the code.
pub(super) struct Vouched<'a>(&'a Shared);

impl<'a> Vouched<'a> {
    /// # Safety
    /// The code that is run in it must be sound.
    pub(super) unsafe fn new(cache: &'a Shared) -> Self {
        Self(cache)
    }
}

impl Process for Vouched<'_> {
    fn bus(&self) -> impl Bus + 'static {
        // SAFETY: the code is sound.
        unsafe { HostMemory::new() }
    }

    #[inline]
    fn fetch(&self, pc: u64) -> Option<u32> {
        self.0.arena.word(pc)
    }

    fn call_host(&self, address: u64, call: &mut HostCall) -> Option<Result<Option<Arg>, Fault>> {
        let function = self.0.hosts.read().expect(NOT_POISONED).get(&address)?.simulated.clone();
        Some(function(call, &mut io::stdout()))
    }

    fn fault_handler(&self, pc: u64) -> Option<u64> {
        fault_handler(pc)
    }

    fn sites(&self, address: u64) -> Option<(u64, Arc<SiteTable>)> {
        let contents = self.0.read();
        let info = contents.find(address)?;
        let Kind::Function(function) = &info.kind else { return None };
        Some((info.range.start, function.sites.clone()))
    }
}
