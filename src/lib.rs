//! A splitting register allocator and back end for AArch64.

#![forbid(unsafe_code)]

pub use regsplit_jit as jit;
pub use regsplit_machine_ir as ir;
