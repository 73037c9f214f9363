//! Compiled code in the simulator.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, Write};
use std::rc::Rc;

use regsplit_emit::{Image, LinkOptions, SegmentKind};
use regsplit_machine_ir::editable::Symbol;
use regsplit_machine_ir::sites::SiteMap;
use regsplit_sim::{Options, Protection, Simulator};

use crate::{Args, Compiled, Imports, LoadError, Returned, RunError};

/// Where the image lies: like a real one, too far from the host's functions for a direct call.
const BASE: u64 = 0x40_0000_0000;

/// A module that is loaded in the simulator, on any host. Nothing that it does can harm the host,
/// so calls are safe.
pub struct Simulated<'a> {
    compiled: &'a Compiled,
    image: Image,
    simulator: Simulator<'a>,
    output: SharedOutput<'a>,
}

impl<'a> Simulated<'a> {
    /// Links and loads `compiled`, whose calling convention replaces that of `options`. What it
    /// prints goes to `output`, which is flushed after each call.
    pub fn load(
        compiled: &'a Compiled,
        imports: &Imports,
        mut options: Options,
        output: impl Write + 'a,
    ) -> Result<Self, LoadError> {
        options.abi = compiled.abi();
        let mut simulator = Simulator::new(options);
        let output = SharedOutput(Rc::new(RefCell::new((Box::new(output), None))));
        let hosts =
            imports.install(&mut simulator, output.clone()).map_err(LoadError::Simulator)?;
        let resolve = |name: &str| hosts.get(name).copied();
        let image = compiled.program().link(BASE, resolve, &LinkOptions::default());
        let image = image.map_err(LoadError::Link)?;
        for segment in image.segments() {
            let protection = match segment.kind {
                SegmentKind::Code => Protection::Execute,
                SegmentKind::ReadOnly => Protection::ReadOnly,
                SegmentKind::Writable => Protection::ReadWrite,
            };
            let mut bytes = vec![0; segment.size];
            bytes[..segment.bytes.len()].copy_from_slice(&segment.bytes);
            simulator.map(segment.address, bytes, protection).map_err(LoadError::Simulator)?;
        }
        let sites = image.sites().clone();
        simulator.set_sites(move |pc| sites.function_at(pc).map(|(start, it)| (start, it.clone())));
        Ok(Self { compiled, image, simulator, output })
    }

    /// Calls `function` with a tuple of arguments.
    pub fn call<R: Returned>(&mut self, function: Symbol, args: impl Args) -> Result<R, RunError> {
        let entry = self.compiled.entry(&self.image, function)?;
        let result = self.simulator.call(entry, &args.to_vec()).map(R::from_result);
        self.output.finish().map_err(RunError::Io)?;
        result.map_err(|error| RunError::Fault {
            fault: error.fault,
            origin: self.compiled.origin(&self.image, error.pc),
        })
    }

    /// Where `symbol` lies in the simulator's memory; `None` if it is external and unused.
    pub fn address(&self, symbol: Symbol) -> Option<u64> {
        self.image.address(symbol)
    }

    /// The sites of its functions, by address.
    pub fn sites(&self) -> &SiteMap {
        self.image.sites()
    }

    /// The simulator, for its memory and its counts.
    pub fn simulator(&self) -> &Simulator<'a> {
        &self.simulator
    }

    /// The simulator, to write to its memory or to make calls of other types.
    pub fn simulator_mut(&mut self) -> &mut Simulator<'a> {
        &mut self.simulator
    }
}

impl fmt::Debug for Simulated<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulated").field("simulator", &self.simulator).finish_non_exhaustive()
    }
}

/// The program's output, and its last error: a fault has room only for that error's text.
#[derive(Clone)]
struct SharedOutput<'a>(Rc<RefCell<Sink<'a>>>);

type Sink<'a> = (Box<dyn Write + 'a>, Option<io::Error>);

impl SharedOutput<'_> {
    fn finish(&mut self) -> io::Result<()> {
        let error = self.0.borrow_mut().1.take();
        error.map_or_else(|| self.flush(), Err)
    }
}

impl Write for SharedOutput<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (sink, kept) = &mut *self.0.borrow_mut();
        let keep = |error| kept.insert(error).kind().into();
        sink.write_all(bytes).map(|()| bytes.len()).map_err(keep)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.borrow_mut().0.flush()
    }
}
