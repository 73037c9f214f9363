//! Why a module cannot be interpreted, and where a run of it stopped.

use std::{error::Error, fmt};

use regsplit_machine_ir::editable::{FreezeError, InstId, SourceLoc};

use crate::{Fault, MapError};

/// Why [`Interpreter::new`](crate::Interpreter::new) refused a module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum LoadError {
    /// A function breaks a rule of the IR.
    Invalid {
        /// The function's name.
        function: String,
        /// The rule, and the place.
        error: FreezeError,
    },
    /// An instruction whose meaning is not known: an opaque one, or a raw one outside the table.
    Unsupported {
        /// The function's name.
        function: String,
        /// The instruction.
        inst: InstId,
    },
    /// An instruction uses an external name that was given no address.
    Unresolved {
        /// The function's name.
        function: String,
        /// The external name.
        name: String,
    },
    /// A load or a store names a symbol that is not aligned as its field needs.
    Misaligned {
        /// The function's name.
        function: String,
        /// The instruction.
        inst: InstId,
    },
    /// The module's data has no room in the simulator.
    Map(MapError),
}

impl From<MapError> for LoadError {
    fn from(error: MapError) -> Self {
        Self::Map(error)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid { function, error } => write!(f, "in `{function}`: {error}"),
            Self::Unsupported { function, inst } => {
                write!(
                    f,
                    "in `{function}`: {inst} is opaque, or raw and not in the table, and cannot be run"
                )
            }
            Self::Unresolved { function, name } => {
                write!(f, "in `{function}`: `{name}` is not defined")
            }
            Self::Misaligned { function, inst } => {
                write!(f, "in `{function}`: the symbol of {inst} is not aligned for its access")
            }
            Self::Map(error) => write!(f, "cannot load the module's data: {error}"),
        }
    }
}

impl Error for LoadError {}

/// A [`Fault`] in an interpreted module, and where it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InterpretError {
    /// The name of the function and the instruction that was running, unless none had started.
    pub place: Option<(String, InstId)>,
    /// What that instruction was compiled from.
    pub loc: Option<SourceLoc>,
    /// What went wrong.
    pub fault: Fault,
}

impl fmt::Display for InterpretError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.fault)?;
        match (&self.place, self.loc) {
            (Some((function, _)), Some(SourceLoc { line, column })) => {
                write!(f, " (in `{function}`, at {line}:{column})")
            }
            (Some((function, inst)), None) => write!(f, " (in `{function}`, at {inst})"),
            (None, _) => Ok(()),
        }
    }
}

impl Error for InterpretError {}
