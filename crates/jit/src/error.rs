//! Why a module was not compiled or loaded, and why a call did not return.

use std::error::Error;
use std::{fmt, io};

use cranelift_entity::EntityRef;
use regsplit_emit::OutputError;
use regsplit_machine_ir::editable::{Body, Module, Site, SourceLoc, Symbol};
use regsplit_sim::{Fault, MapError};

/// A place in a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The function.
    pub function: Symbol,
    /// Its name.
    pub name: String,
    /// The part of its body. Passes add instructions and blocks, which the module does not have.
    pub site: Site,
    /// What the front end gave for that part.
    pub loc: Option<SourceLoc>,
}

impl Origin {
    /// `site` in `body`, which is that of `function` or was made from it.
    pub fn in_body(module: &Module, function: Symbol, body: &Body, site: Site) -> Self {
        let loc = match site {
            Site::Inst(id) | Site::Operand(id, _) if id.index() < body.inst_id_count() => {
                body[id].loc
            }
            _ => None,
        };
        Self { function, name: module.name(function).into(), site, loc }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {:?}", self.name)?;
        match (self.loc, self.site) {
            (Some(SourceLoc { line, column }), _) => write!(f, ", at {line}:{column}"),
            (None, Site::Inst(inst) | Site::Operand(inst, _)) => write!(f, ", at {inst}"),
            (None, Site::Block(block)) => write!(f, ", at {block}"),
            (None, _) => Ok(()),
        }
    }
}

/// Why a module has no machine code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompileError {
    /// A function is malformed, or cannot be allocated or emitted.
    Function {
        /// Where.
        origin: Origin,
        /// Why.
        cause: String,
    },
    /// The functions and the data cannot be put together.
    Layout(OutputError),
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function { origin, cause } => write!(f, "{origin}: {cause}"),
            Self::Layout(error) => error.fmt(f),
        }
    }
}

impl Error for CompileError {}

/// Why compiled code cannot be made ready to run.
#[derive(Debug)]
#[non_exhaustive]
pub enum LoadError {
    /// It uses a name that the imports lack, or cannot reach an address.
    Link(OutputError),
    /// The system refused to map or to protect memory.
    Memory(io::Error),
    /// The simulator has no room for it.
    Simulator(MapError),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Link(error) => error.fmt(f),
            Self::Memory(error) => write!(f, "cannot get executable memory: {error}"),
            Self::Simulator(error) => error.fmt(f),
        }
    }
}

impl Error for LoadError {}

/// Why a call did not return.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunError {
    /// The symbol is no function of the module.
    NotAFunction,
    /// The simulator stopped it.
    Fault {
        /// Why.
        fault: Fault,
        /// Where, unless that is outside the module's functions.
        origin: Option<Origin>,
    },
    /// The system stopped it with this signal.
    Signal(i32),
    /// Its process could not be started, or its output could not be written.
    Io(io::Error),
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAFunction => f.write_str("the symbol is no function of the module"),
            Self::Fault { fault, origin: Some(origin) } => write!(f, "{origin}: {fault}"),
            Self::Fault { fault, origin: None } => fault.fmt(f),
            Self::Signal(signal) => write!(f, "the program was stopped by signal {signal}"),
            Self::Io(error) => write!(f, "cannot run the program, or write its output: {error}"),
        }
    }
}

impl Error for RunError {}
