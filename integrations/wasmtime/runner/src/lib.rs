//! Runs a WASI command that only computes and prints.

mod config;

use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};

use wasmtime::error::Context;
use wasmtime::{Caller, Extern, Linker, Module, Result, Store};

pub use self::config::config;

const WASI: &str = "wasi_snapshot_preview1";
/// WASI's error for a descriptor that is not open.
const BAD_DESCRIPTOR: i32 = 8;
/// WASI's error for a call that is not supported.
const UNSUPPORTED: i32 = 52;

/// A call of `proc_exit` with this status, which unwinds the program like an error.
#[derive(Debug)]
struct Exit(i32);

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the program exited with status {}", self.0)
    }
}

impl std::error::Error for Exit {}

/// Instantiates `module`, and then runs it if `start` is set.
///
/// It can write to standard output and exit. It has no files, arguments or environment, its clock
/// counts its readings, and its random bytes are all alike, so every run does the same.
pub fn run(module: &Module, start: bool) -> Result<()> {
    let mut store = Store::new(module.engine(), ());
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        let ty = import.ty().func().context("only functions can be imported")?.clone();
        let error = if import.name() == "fd_prestat_get" { BAD_DESCRIPTOR } else { UNSUPPORTED };
        linker.func_new(import.module(), import.name(), ty, move |_, _, results| {
            results.fill(error.into());
            Ok(())
        })?;
    }
    linker.func_wrap(WASI, "fd_write", fd_write)?;
    for sizes in ["args_sizes_get", "environ_sizes_get"] {
        linker.func_wrap(WASI, sizes, |mut caller: Caller<()>, count: u32, bytes: u32| {
            store_word(&mut caller, count, 0).and_then(|_| store_word(&mut caller, bytes, 0))
        })?;
    }
    linker.func_wrap(WASI, "args_get", |_: u32, _: u32| 0)?;
    let readings = AtomicU32::new(1);
    let clock = move |mut caller: Caller<()>, _: u32, _: u64, nanoseconds: u32| {
        store_word(&mut caller, nanoseconds, readings.fetch_add(1, Ordering::Relaxed))?;
        store_word(&mut caller, nanoseconds.saturating_add(4), 0)
    };
    linker.func_wrap(WASI, "clock_time_get", clock)?;
    linker.func_wrap(WASI, "random_get", |mut caller: Caller<()>, at: u32, len: u32| {
        memory(&mut caller, at, len)?.fill(1);
        Ok(0)
    })?;
    let exit = |status: i32| -> Result<()> { Err(Exit(status).into()) };
    linker.func_wrap(WASI, "proc_exit", exit)?;
    let main = linker.instantiate(&mut store, module)?.get_typed_func(&mut store, "_start")?;
    match if start { main.call(&mut store, ()) } else { Ok(()) } {
        Err(error) if matches!(error.downcast_ref(), Some(Exit(0))) => Ok(()),
        outcome => outcome,
    }
}

fn memory<'a>(caller: &'a mut Caller<()>, at: u32, len: u32) -> Result<&'a mut [u8]> {
    let memory = caller.get_export("memory").and_then(Extern::into_memory).context("no memory")?;
    let range = at as usize..at as usize + len as usize;
    memory.data_mut(caller).get_mut(range).context("an address is out of bounds")
}

fn load_word(caller: &mut Caller<()>, at: u32) -> Result<u32> {
    Ok(u32::from_le_bytes((&*memory(caller, at, 4)?).try_into()?))
}

/// Stores a result, and returns WASI's code for success.
fn store_word(caller: &mut Caller<()>, at: u32, word: u32) -> Result<i32> {
    memory(caller, at, 4)?.copy_from_slice(&word.to_le_bytes());
    Ok(0)
}

fn fd_write(mut caller: Caller<()>, fd: u32, pieces: u32, count: u32, written: u32) -> Result<i32> {
    let mut total = 0u32;
    for piece in (pieces..u32::MAX - 4).step_by(8).take(count as usize) {
        let (at, len) = (load_word(&mut caller, piece)?, load_word(&mut caller, piece + 4)?);
        match fd {
            1 => std::io::stdout().write_all(memory(&mut caller, at, len)?)?,
            2 => std::io::stderr().write_all(memory(&mut caller, at, len)?)?,
            _ => return Ok(BAD_DESCRIPTOR),
        }
        total = total.wrapping_add(len);
    }
    store_word(&mut caller, written, total)
}
