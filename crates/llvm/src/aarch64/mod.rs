//! What LLVM knows about AArch64 and MIR leaves unsaid: it gives registers, classes and masks only
//! by name, and does not mark terminators.

pub(crate) mod classes;
pub(crate) mod masks;
pub(crate) mod opcodes;
pub(crate) mod registers;
pub(crate) mod reserved;

use crate::error::{Fault, Parsed, quoted};

pub(crate) fn check_triple(triple: &str) -> Parsed<'_, ()> {
    let cause = if !matches!(triple.split('-').next(), Some("aarch64" | "arm64" | "arm64e")) {
        "is not little-endian AArch64"
    } else if triple.contains("windows") || triple.contains("mingw") {
        "is not supported: Windows has conventions of its own"
    } else {
        return Ok(());
    };
    Err(Fault::new(triple, format!("the target {} {cause}", quoted(triple))))
}

/// The fault of meeting `name`, which is a `what` of the scalable extensions.
pub(crate) fn scalable<'a>(what: &str, name: &'a str) -> Fault<'a> {
    Fault::new(name, format!("SVE and SME are not supported: found the {what} {}", quoted(name)))
}
