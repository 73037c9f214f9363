//! Runs editable IR as it is before allocation.
//!
//! Each call has a slot for every register of every value. A machine instruction is given scratch
//! registers, encoded, and translated like any other word; its inputs are moved into those
//! registers before it runs, and its results out of them afterwards. Arguments and results pass
//! through the registers and the stack that the convention names, so host functions and machine
//! code need not know who calls them.

mod error;
mod layout;
mod prepare;
mod run;
mod step;

use std::fmt;

use regsplit_machine_ir::editable::{Module, Symbol};

pub use self::error::{InterpretError, LoadError};
use self::layout::Layout;
use self::run::Run;
use self::step::Program;
use crate::{Arg, Cpu, Simulator};

/// The reference for what a module computes: no register is allocated, and no frame is laid out
/// by the emitter.
///
/// ```
/// use regsplit_machine_ir::aarch64::{Abi, GPR64, Opcode};
/// use regsplit_machine_ir::editable::Module;
/// use regsplit_sim::{Arg, Interpreter, Options, Simulator};
///
/// let mut module = Module::new(Abi::Aapcs64);
/// let negate = module.declare("negate");
/// let mut b = module.function("minus_square");
/// let [n] = b.args([GPR64]);
/// let square = b.op(Opcode::MUL_X, &[n, n], &[]);
/// b.tail_call(negate, &[square]);
/// let function = b.finish();
///
/// let mut simulator = Simulator::new(Options::default());
/// simulator.define_host(0x1000, |call| Ok(Some(Arg::I64(-call.next_i64()?))))?;
/// let mut interpreter =
///     Interpreter::new(&module, simulator, |name| (name == "negate").then_some(0x1000))?;
/// assert_eq!(interpreter.call(function, &[Arg::I64(7)])?.x(0) as i64, -49);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Interpreter<'host> {
    simulator: Simulator<'host>,
    layout: Layout,
    /// For each symbol, its function if it is one.
    programs: Vec<Option<Program>>,
}

impl<'host> Interpreter<'host> {
    /// The module's data is mapped from this address up, each symbol in a region of its own.
    pub const BASE: u64 = layout::BASE;

    /// Checks `module` and loads it into `simulator`, which takes on its calling convention.
    ///
    /// `external` gives the address in `simulator` of each name that the module uses and does not
    /// define: a host function, machine code or data. Machine code cannot call back into the module.
    pub fn new(
        module: &Module,
        mut simulator: Simulator<'host>,
        external: impl FnMut(&str) -> Option<u64>,
    ) -> Result<Self, LoadError> {
        simulator.set_abi(module.abi());
        let layout = Layout::new(module, &mut simulator, external)?;
        let prepare = |symbol| {
            let program = |body| prepare::function(module, &layout, symbol, body);
            module.body(symbol).map(program).transpose()
        };
        let programs = module.symbols().map(prepare).collect::<Result<_, _>>()?;
        Ok(Self { simulator, layout, programs })
    }

    /// Calls `function` on an empty stack. Its results are in the registers.
    ///
    /// # Panics
    /// If the symbol is not of the module.
    pub fn call(&mut self, function: Symbol, args: &[Arg]) -> Result<&Cpu, InterpretError> {
        let address = self.address(function).unwrap_or(0);
        Run::new(&mut self.simulator, &self.layout, &self.programs).call(address, args)?;
        Ok(self.simulator.cpu())
    }

    /// Where `symbol` lies; `None` if it is external and has no address.
    ///
    /// # Panics
    /// If the symbol is not of the module.
    pub fn address(&self, symbol: Symbol) -> Option<u64> {
        self.layout.address(symbol)
    }

    /// The simulator, for its memory and its counts, in which a pseudo-instruction counts as one.
    pub fn simulator(&self) -> &Simulator<'host> {
        &self.simulator
    }

    /// The simulator, to write to its memory or to map more.
    pub fn simulator_mut(&mut self) -> &mut Simulator<'host> {
        &mut self.simulator
    }
}

impl fmt::Debug for Interpreter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interpreter").field("simulator", &self.simulator).finish_non_exhaustive()
    }
}
