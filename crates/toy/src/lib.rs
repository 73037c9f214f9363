//! The `.toy` language, which `docs/toy.md` describes.
//!
//! The lexer and the parser make a syntax tree. The checker resolves its names, gives it types and
//! folds its constants. Lowering writes that tree out in SSA form, through the public
//! [`Builder`](regsplit_machine_ir::editable::Builder).
//!
//! ```
//! use regsplit_machine_ir::aarch64::Abi;
//! use regsplit_toy as toy;
//!
//! let module = toy::lower("fn square(n: int) -> int { return n * n; }", Abi::Aapcs64)?;
//! assert!(module.symbol_named("square").is_some());
//!
//! let error = toy::lower("fn main() { let x = 1 + 2.0; }", Abi::Aapcs64).unwrap_err();
//! assert_eq!((error.line, error.column), (1, 23));
//! # Ok::<(), toy::ToyError>(())
//! ```

#![forbid(unsafe_code)]

mod ast;
mod check;
mod error;
mod lexer;
mod lower;
mod parser;
mod typed;

use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::{Module, SourceLoc};

pub use error::ToyError;
use error::{Result, fail};
pub use parser::MAX_NESTING;

/// The longest source text, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// Translates a program to machine IR that follows `abi`. Its `main`, if it has one, is exported.
///
/// The program keeps the promises of the memory passes, so compile it with them.
pub fn lower(source: &str, abi: Abi) -> std::result::Result<Module, ToyError> {
    translate(source, abi).map_err(|mistake| mistake.in_source(source))
}

fn translate(source: &str, abi: Abi) -> Result<Module> {
    if source.len() > MAX_SOURCE_BYTES {
        let start = SourceLoc { line: 1, column: 1 };
        return fail(start, format!("the program is longer than {MAX_SOURCE_BYTES} bytes"));
    }
    let tokens = lexer::tokenize(source)?;
    let items = parser::parse(&tokens)?;
    let program = check::program(&items)?;
    lower::program(&program, abi)
}
