//! The code cache: natively on AArch64, and else in the simulator. `scripts/external/code-cache` runs
//! these under qemu.

#![allow(unsafe_code)]

mod calls;
mod lifetimes;
mod patching;
mod threads;

use regsplit_jit::{CacheOptions, CachedFunction, CodeCache, CompiledFunction, Compiler};
use regsplit_jit::{HOST_ABI, RUNS_NATIVELY};
use regsplit_machine_ir::editable::{Builder, Module, X};

fn options() -> CacheOptions {
    let mut options = CacheOptions::default();
    options.simulator = (!RUNS_NATIVELY).then(regsplit_sim::Options::strict);
    options
}

fn new_cache() -> CodeCache {
    let cache = CodeCache::new(options()).unwrap();
    assert_eq!(cache.is_native(), RUNS_NATIVELY);
    cache
}

fn compile(name: &str, write: impl FnOnce(&mut Builder)) -> CompiledFunction {
    let mut module = Module::new(HOST_ABI);
    let mut f = module.function(name);
    write(&mut f);
    let symbol = f.finish();
    Compiler::default().function(&module, symbol).unwrap_or_else(|error| panic!("{error}"))
}

/// `name(n) = n + amount`
fn adding(name: &str, amount: i64) -> CompiledFunction {
    compile(name, |f| {
        let n = f.args(X);
        let sum = f.add(n, amount);
        f.ret(sum);
    })
}

/// `name(n) = 2 * callee(n)`, by a patchable call with the tag 0.
fn doubling(name: &str, callee: &str) -> CompiledFunction {
    compile(name, |f| {
        let (n, callee) = (f.args(X), f.module().declare(callee));
        let result = f.call(callee, n, X);
        f.patchable_call(0);
        let doubled = f.mul(result, 2);
        f.ret(doubled);
    })
}

/// Calls a function from one integer to another.
#[track_caller]
fn call(function: &CachedFunction, n: i64) -> i64 {
    // SAFETY: the tests pass only such functions, which are sound.
    unsafe { function.call((n,)) }.unwrap_or_else(|error| panic!("{error}"))
}
