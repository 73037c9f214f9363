//! The settings that the runner and the compiler must share.

use wasmtime::{Config, WasmFeatures};

/// The settings under which workloads are compiled and run.
pub fn config() -> Config {
    let mut config = Config::new();
    config.wasm_features(WasmFeatures::all(), false);
    config.wasm_features(WasmFeatures::WASM2 - WasmFeatures::GC_TYPES, true).gc_support(false);
    config
}
