//! Keeps the functions that Cranelift hands to regsplit.

use std::num::NonZero;
use std::sync::{Mutex, OnceLock};

use regalloc2::regsplit::{functions_allocated, observe};
use regalloc2::serialize::SerializableFunction;
use wasmtime::Result;

static STRIDE: OnceLock<NonZero<usize>> = OnceLock::new();
static FUNCTIONS: Mutex<Vec<SerializableFunction>> = Mutex::new(Vec::new());

/// Keeps one of every `stride` functions from now on.
pub fn start(stride: NonZero<usize>) {
    STRIDE.get_or_init(|| stride);
    observe(|func, env| {
        if STRIDE.get().is_some_and(|&stride| functions_allocated() % stride == 0) {
            FUNCTIONS.lock().unwrap().push(SerializableFunction::new(func, env.clone()));
        }
    });
}

/// The functions so far, as the benchmarks read them.
pub fn serialise() -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(&*FUNCTIONS.lock().unwrap())?)
}
