//! What the published crate does not have.
//!
//! # Dumps
//!
//! With the feature `std`, and the environment variable `REGSPLIT_DUMP` set to a folder, each
//! function is written there as a `.rir` file before it is allocated. `regsplit alloc FILE` repeats
//! the allocation.

use core::sync::atomic::{AtomicUsize, Ordering};

use regsplit_contract as ir;

use crate::{Ctx, Function, MachineEnv};

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

/// How many functions this process has handed to regsplit.
///
/// If compiling a function does not raise it, the compiler uses another copy of regalloc2, and the
/// patch is not in effect for it.
pub fn functions_allocated() -> usize {
    ALLOCATED.load(Ordering::Relaxed)
}

/// The allocator's named counters for the latest function that `ctx` allocated.
pub fn stats(ctx: &Ctx) -> impl Iterator<Item = (&'static str, u64)> {
    ctx.allocator.stats().iter()
}

#[cfg(feature = "std")]
type Observer = fn(&dyn Function, &MachineEnv);

#[cfg(feature = "std")]
static OBSERVER: std::sync::OnceLock<Observer> = std::sync::OnceLock::new();

/// Shows `observer` every function of this process from now on, just before it is allocated.
///
/// Returns `false`, and changes nothing, if there is an observer already.
#[cfg(feature = "std")]
pub fn observe(observer: fn(&dyn Function, &MachineEnv)) -> bool {
    OBSERVER.set(observer).is_ok()
}

#[cfg_attr(not(feature = "std"), expect(unused_variables))]
pub(crate) fn notify_observer(func: &dyn Function, env: &MachineEnv) {
    ALLOCATED.fetch_add(1, Ordering::Relaxed);
    #[cfg(feature = "std")]
    if let Some(observer) = OBSERVER.get() {
        observer(func, env);
    }
}

/// Writes `function` to the log and to the folder of dumps, if either is wanted.
#[cfg_attr(not(any(feature = "std", feature = "trace-log")), expect(unused_variables))]
pub(crate) fn dump(function: &ir::Function) {
    #[cfg(feature = "trace-log")]
    log::trace!("regsplit allocates:\n{}", crate::dump::Dump(function));
    #[cfg(feature = "std")]
    if let Some(folder) = &*DUMP_FOLDER
        && let Err(error) = write_dump(folder, function)
    {
        std::eprintln!("regsplit: cannot write a dump into {}: {error}", folder.display());
    }
}

#[cfg(feature = "std")]
static DUMP_FOLDER: std::sync::LazyLock<Option<std::path::PathBuf>> =
    std::sync::LazyLock::new(|| {
        std::env::var_os("REGSPLIT_DUMP").filter(|folder| !folder.is_empty()).map(Into::into)
    });

/// Names the file by its contents, so that the order in which threads arrive does not matter.
#[cfg(feature = "std")]
#[cold]
fn write_dump(folder: &std::path::Path, function: &ir::Function) -> std::io::Result<()> {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    let text = std::format!("{}", crate::dump::Dump(function));
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(std::format!("{}-{hash:016x}.rir", function.inst_count())), text)
}
