//! The route through text: reads the MIR that `llc -stop-before=greedy` writes, and writes MIR for
//! `llc -start-after=virtregrewriter`.
//!
//! [`Module::parse`] only finds the functions, so that each can be parsed on a thread of its own.
//!
//! ```
//! use regsplit_llvm::mir::Module;
//!
//! let module = Module::parse("---\nname: f\nbody: |\n  bb.0:\n    RET undef $lr\n...\n")?;
//! let function = module.functions()[0].parse()?;
//! assert_eq!(function.name(), "f");
//! # Ok::<(), regsplit_llvm::Error>(())
//! ```

mod describe;
pub(crate) mod error;
mod frame;
pub(crate) mod linker_hints;
pub(crate) mod lowered;
mod names;
mod round_trip;
mod syntax;
mod write;

pub use syntax::function::ParsedFunction;
pub use syntax::locations::Locations;
pub use syntax::module::Module;
pub use syntax::source::FunctionText;
