//! The settings of a code cache, and its figures.

use std::path::PathBuf;

/// The settings of a [`CodeCache`](super::CodeCache).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheOptions {
    /// The room for code and constants, which costs nothing until it is used. The default is the most.
    pub code_bytes: usize,
    /// The room for variables, likewise. The default is 64 MiB.
    pub variable_bytes: usize,
    /// Runs the code in the simulator on any host, with this step limit and strictness. Without it,
    /// only a host that does not [run natively](crate::RUNS_NATIVELY) simulates.
    pub simulator: Option<regsplit_sim::Options>,
    /// Whether panics, exceptions and backtraces pass through native code. It is on by default.
    pub unwind_info: bool,
    /// A file to which a line is appended for each function, such as [`CacheOptions::perf_map_path`].
    pub perf_map: Option<PathBuf>,
}

impl CacheOptions {
    /// The most room for code: as far as a call reaches.
    pub const MAX_CODE_BYTES: usize = 128 << 20;
    /// The most room for variables.
    pub const MAX_VARIABLE_BYTES: usize = 1 << 30;

    /// Where `perf` looks for the names of this process's generated code.
    pub fn perf_map_path() -> PathBuf {
        format!("/tmp/perf-{}.map", std::process::id()).into()
    }
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self {
            code_bytes: Self::MAX_CODE_BYTES,
            variable_bytes: 64 << 20,
            simulator: None,
            unwind_info: true,
            perf_map: None,
        }
    }
}

/// What a [`CodeCache`](super::CodeCache) holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// The functions, those that only wait to be freed included.
    pub functions: usize,
    /// The size of those, of the constants and of the veneers.
    pub code_bytes: u64,
    /// How much of the room for code has ever been touched, gaps included.
    pub touched_code_bytes: u64,
    /// The size of the variables.
    pub variable_bytes: u64,
}
