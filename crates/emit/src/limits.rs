//! The bounds of what is emitted.

use std::ops::Range;

/// The size of the largest function, in which a jump still reaches everywhere.
pub(crate) const MAX_FUNCTION_BYTES: usize = 1 << 27;
/// The most bytes of code and data together, which keeps all in reach of `adrp`.
pub(crate) const MAX_PROGRAM_BYTES: u32 = 1 << 31;
/// The largest alignment of data.
pub(crate) const MAX_ALIGN: u32 = 1 << 14;
/// The largest page that AArch64 has, in bytes.
pub(crate) const PAGE: u64 = 1 << 16;
/// The addends that a relocation can have in Mach-O. LLVM's assembler garbles negative ones.
pub(crate) const ADDENDS: Range<i32> = 0..1 << 23;
