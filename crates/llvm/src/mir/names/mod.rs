//! What LLVM knows about AArch64 and MIR leaves unsaid: it gives registers, classes and masks only
//! by name.

mod classes;
pub(super) mod masks;
pub(super) mod registers;
