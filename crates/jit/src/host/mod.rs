//! The functions of the host that a program may call.

mod library;
mod printf;
mod signature;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;

use regsplit_sim::{Arg, Fault, HostCall, MapError, Simulator};

pub use signature::{Args, HostFn, Returned, Scalar, UnsafeHostFn};

/// Where host functions lie in the simulator.
const SIMULATED_BASE: u64 = 0x1000_0000;

type Simulated = dyn Fn(&mut HostCall, &mut dyn Write) -> Result<Option<Arg>, Fault> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Import {
    /// What native code calls.
    pub(crate) address: u64,
    /// What the simulator calls, with the program's standard output.
    pub(crate) simulated: Arc<Simulated>,
}

impl Import {
    /// # Safety
    /// Code must only ever call `function` with arguments that it may be called with.
    pub(crate) unsafe fn new(function: impl UnsafeHostFn) -> Self {
        // SAFETY: as the caller promises.
        let serve = move |call: &mut HostCall, _: &mut dyn Write| unsafe { function.serve(call) };
        Self { address: function.address(), simulated: Arc::new(serve) }
    }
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
        // SAFETY: a safe function takes any arguments.
        unsafe { self.define_unchecked(name, function) }
    }

    /// Like [`Imports::define`], for a function that may be `unsafe`.
    ///
    /// In the simulator, arguments and results that point into simulated memory are translated, so
    /// that the function can read and write there. A pointer that is stored in memory is not.
    ///
    /// # Safety
    /// All code that is linked with it must call `function` soundly.
    pub unsafe fn define_unchecked(&mut self, name: &str, function: impl UnsafeHostFn) {
        // SAFETY: as the caller promises.
        self.0.insert(name.into(), unsafe { Import::new(function) });
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &Import)> {
        self.0.iter().map(|(name, import)| (name.as_str(), import))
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
