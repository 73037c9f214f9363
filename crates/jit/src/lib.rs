//! From a module of machine IR to functions that can be called.
//!
//! A [`Compiler`] allocates, checks and emits each function. An [`Executable`] links the result with
//! the host's [`Imports`] and runs it: in executable memory on AArch64 Linux and macOS, and in the
//! simulator elsewhere. A [`CodeCache`] does the same for one function at a time, as a language
//! runtime needs it.
//!
//! ```
//! use regsplit_jit::{Compiler, Executable, HOST_ABI, Imports};
//!
//! let module = regsplit_toy::lower("fn area(r: float) -> float { return 3.0 * r * r; }", HOST_ABI)?;
//! let area = module.symbol_named("area").unwrap();
//! let compiled = Compiler::default().compile(&module)?;
//! let mut executable = Executable::load(&compiled, &Imports::new())?;
//! // SAFETY: `area` takes and returns a double, and touches no memory.
//! let result: f64 = unsafe { executable.call(area, (2.0,)) }?;
//! assert_eq!(result, 12.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[allow(unsafe_code)]
mod cache;
mod compiled;
mod compiler;
mod error;
#[allow(unsafe_code)]
mod executable;
#[allow(unsafe_code)]
mod host;
#[cfg(unix)]
#[allow(unsafe_code)]
mod native;
#[allow(unsafe_code)]
mod process;
mod simulated;
mod stats;

use regsplit_machine_ir::aarch64::Abi;

pub use cache::{
    ActiveFrame, CacheError, CacheOptions, CacheStats, CachedData, CachedFunction, CodeCache,
    Entered, Suspended,
};
pub use compiled::{Compiled, CompiledFunction};
pub use compiler::{CompileOptions, Compiler};
pub use error::{CompileError, LoadError, Origin, RunError};
pub use executable::Executable;
pub use host::{Args, HostFn, Imports, Returned, Scalar, UnsafeHostFn};
pub use simulated::Simulated;
pub use stats::CompileStats;

/// The calling convention to build a module with, for it to run natively if any can.
pub const HOST_ABI: Abi = if cfg!(target_vendor = "apple") { Abi::Apple } else { Abi::Aapcs64 };

/// Whether this host runs AArch64 code itself.
pub const RUNS_NATIVELY: bool =
    cfg!(all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos")));
