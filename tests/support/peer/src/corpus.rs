//! The functions that Wasmtime hands its allocator, as `scripts/corpus` stores them.

use std::path::{Path, PathBuf};

use crate::{Case, Error};

/// The WebAssembly modules of the corpus. The last two are huge, and only a sample of their
/// functions is stored.
pub const MODULES: [&str; 6] = ["sqlite", "lua", "zstd", "brotli", "esbuild", "lightningcss"];

/// Modules of other kinds, floating-point C++ and cryptography, on which nothing is tuned.
pub const HELD_OUT: [&str; 2] = ["meshopt", "secp256k1"];

/// The file with the AArch64 functions of `module`.
pub fn path(module: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    root.join(format!("fetched/corpus/aarch64/{module}.functions"))
}

/// Reads a file of functions.
pub fn load(path: &Path) -> Result<Vec<Case>, Error> {
    let name = path.display();
    let bytes = std::fs::read(path)
        .map_err(|error| Error(format!("{name}: {error}; scripts/corpus makes the corpus")))?;
    let malformed = |error| Error(format!("{name} is not a file of functions: {error}"));
    // One side after the other, so that neither side's functions are spread thin in memory.
    let ours: Vec<_> = postcard::from_bytes(&bytes).map_err(malformed)?;
    let theirs: Vec<_> = postcard::from_bytes(&bytes).map_err(malformed)?;
    Ok(ours.into_iter().zip(theirs).map(|(ours, theirs)| Case { ours, theirs }).collect())
}
