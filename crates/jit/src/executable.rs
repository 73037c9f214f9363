//! Compiled code that runs on whatever the host offers.

use std::io::{self, BufWriter, IsTerminal, Write};

use regsplit_machine_ir::editable::Symbol;
use regsplit_sim::{Counts, Options};

#[cfg(unix)]
use crate::native::{self, Native};
#[cfg(unix)]
use crate::process;
use crate::process::HostMemory;
use crate::{Args, Compiled, Imports, LoadError, Returned, RunError, Simulated};

/// A module that is ready to be called. What it prints goes to standard output.
#[derive(Debug)]
pub struct Executable<'a>(Engine<'a>);

#[derive(Debug)]
enum Engine<'a> {
    #[cfg(unix)]
    Native(Native<'a>),
    Simulated {
        code: Box<Simulated<'a>>,
        /// Whether it stands in for native code, and so reaches the host's memory in a call.
        is_stand_in: bool,
    },
}

impl<'a> Executable<'a> {
    /// Links `compiled` with `imports`. It goes to executable memory if the host
    /// [runs natively](crate::RUNS_NATIVELY) and it has the [host's convention](crate::HOST_ABI), and
    /// else to the simulator.
    pub fn load(compiled: &'a Compiled, imports: &Imports) -> Result<Self, LoadError> {
        #[cfg(unix)]
        if crate::RUNS_NATIVELY && compiled.abi() == crate::HOST_ABI {
            return Native::load(compiled, imports).map(Engine::Native).map(Self);
        }
        Self::simulate(compiled, imports, Options::default(), true)
    }

    /// Like [`Executable::load`], but in the simulator on any host, and with no way to the host's
    /// memory.
    pub fn simulated(
        compiled: &'a Compiled,
        imports: &Imports,
        options: Options,
    ) -> Result<Self, LoadError> {
        Self::simulate(compiled, imports, options, false)
    }

    fn simulate(
        compiled: &'a Compiled,
        imports: &Imports,
        options: Options,
        is_stand_in: bool,
    ) -> Result<Self, LoadError> {
        let stdout = io::stdout();
        let output: Box<dyn Write> =
            if stdout.is_terminal() { Box::new(stdout) } else { Box::new(BufWriter::new(stdout)) };
        let simulated = Simulated::load(compiled, imports, options, output)?;
        Ok(Self(Engine::Simulated { code: simulated.into(), is_stand_in }))
    }

    /// Calls `function` with a tuple of arguments.
    ///
    /// # Safety
    /// The function must take and return these types. It runs with all the powers of the process,
    /// so its memory accesses and its calls must be sound; toy programs do not check their indices.
    pub unsafe fn call<A: Args, R: Returned>(
        &mut self,
        function: Symbol,
        args: A,
    ) -> Result<R, RunError> {
        match &mut self.0 {
            #[cfg(unix)]
            // SAFETY: the caller vouches for the function.
            Engine::Native(code) => Ok(unsafe { process::call(code.entry(function)?, args) }),
            Engine::Simulated { code, is_stand_in: false } => code.call(function, args),
            Engine::Simulated { code, is_stand_in: true } => {
                // SAFETY: likewise. `run_main` detaches it.
                code.simulator_mut().memory_mut().attach(unsafe { HostMemory::new() });
                code.call::<()>(function, args)?;
                let mut cpu = code.simulator().cpu().clone();
                if R::IS_POINTER {
                    cpu.set_x(0, code.simulator_mut().memory_mut().host_address(cpu.x(0)));
                }
                Ok(R::from_result(&cpu))
            }
        }
    }

    /// Calls `main` with no arguments, and gives what it leaves in w0.
    ///
    /// Native code runs in a child process, so a crash is an error here and corrupts nothing. That
    /// is no sandbox: run programs that you do not trust [in the simulator](Executable::simulated).
    pub fn run_main(&mut self, main: Symbol) -> Result<i32, RunError> {
        match &mut self.0 {
            #[cfg(unix)]
            Engine::Native(code) => {
                let entry = code.entry(main)?;
                // SAFETY: whatever the function does, it does to a copy of this process.
                native::in_child_process(|| unsafe { process::call(entry, ()) })
            }
            Engine::Simulated { code, .. } => {
                code.simulator_mut().memory_mut().detach();
                code.call(main, ())
            }
        }
    }

    /// Where a function or data lies in this process, while the executable lives. It is `None` in
    /// the simulator, and for an external symbol that nothing uses.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn native_address(&self, symbol: Symbol) -> Option<*const u8> {
        match &self.0 {
            #[cfg(unix)]
            Engine::Native(code) => code.address(symbol),
            Engine::Simulated { .. } => None,
        }
    }

    /// What has run so far, if this is simulated.
    pub fn counts(&self) -> Option<Counts> {
        match &self.0 {
            #[cfg(unix)]
            Engine::Native(_) => None,
            Engine::Simulated { code, .. } => Some(code.simulator().counts()),
        }
    }
}
