//! The functions of the host that a program may call.

mod library;
mod printf;
mod signature;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::rc::Rc;

use regsplit_sim::{Arg, Fault, HostCall, MapError, Simulator};

pub use signature::{Args, HostFn, Returned, Scalar};

/// Where host functions lie in the simulator.
const SIMULATED_BASE: u64 = 0x1000_0000;

type Simulated = dyn Fn(&mut HostCall, &mut dyn Write) -> Result<Option<Arg>, Fault>;

#[derive(Clone)]
struct Import {
    /// What native code calls.
    address: u64,
    /// What the simulator calls, with the program's standard output.
    simulated: Rc<Simulated>,
}

/// Host functions by name. Each serves native and simulated code alike.
///
/// ```
/// use regsplit_jit::Imports;
///
/// extern "C" fn triple(n: i64) -> i64 {
///     3 * n
/// }
///
/// let mut imports = Imports::c_library();
/// imports.define("triple", triple as extern "C" fn(_) -> _);
/// assert!(imports.names().any(|name| name == "triple"));
/// ```
#[derive(Clone, Default)]
pub struct Imports(BTreeMap<String, Import>);

impl Imports {
    /// No functions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes `name` stand for `function`.
    pub fn define(&mut self, name: &str, function: impl HostFn) {
        let simulated = Rc::new(move |call: &mut HostCall, _: &mut dyn Write| function.serve(call));
        self.0.insert(name.into(), Import { address: function.address(), simulated });
    }

    /// The names, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The address of `name` in this process.
    pub fn address(&self, name: &str) -> Option<u64> {
        self.0.get(name).map(|import| import.address)
    }

    /// Defines every function in `simulator`, and gives their addresses there. What the program
    /// prints goes to `output`.
    pub fn install<'host>(
        &self,
        simulator: &mut Simulator<'host>,
        output: impl Write + 'host,
    ) -> Result<BTreeMap<&str, u64>, MapError> {
        let output = Rc::new(RefCell::new(output));
        let mut addresses = BTreeMap::new();
        for ((name, import), address) in self.0.iter().zip((SIMULATED_BASE..).step_by(4)) {
            let (function, output) = (import.simulated.clone(), output.clone());
            simulator
                .define_host(address, move |call| function(call, &mut *output.borrow_mut()))?;
            addresses.insert(name.as_str(), address);
        }
        Ok(addresses)
    }
}

impl fmt::Debug for Imports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}
