//! What works only with regsplit as the allocator.

use std::sync::Mutex;

// An error on this line means that Cargo ignored the [patch] entry, and took the published crate.
use regalloc2::regsplit::observe;
use regalloc2::serialize::SerializableFunction;
use wasmtime::{Engine, Result, ensure};

/// The functions that have reached regsplit, while someone is listening.
static RECORDING: Mutex<Option<Vec<SerializableFunction>>> = Mutex::new(None);

/// Starts to watch regsplit, and fails unless Wasmtime's functions really arrive there.
pub fn confirm_patch() -> Result<()> {
    observe(|func, env| {
        if let Some(functions) = &mut *RECORDING.lock().unwrap() {
            functions.push(SerializableFunction::new(func, env.clone()));
        }
    });
    record(|| Engine::default().precompile_module(b"(module (func (export \"f\")))")).map(drop)
}

/// Serialises the functions that `compile` hands to the allocator.
pub fn record<T>(compile: impl FnOnce() -> Result<T>) -> Result<Vec<u8>> {
    *RECORDING.lock().unwrap() = Some(Vec::new());
    let outcome = compile();
    let functions = RECORDING.lock().unwrap().take().unwrap_or_default();
    outcome?;
    ensure!(!functions.is_empty(), "no function reached regsplit: Cranelift has another regalloc2");
    Ok(postcard::to_stdvec(&functions)?)
}
