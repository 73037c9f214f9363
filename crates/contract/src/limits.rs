//! The largest input that is accepted.

/// Instructions in one function. Every block has one, so this bounds blocks too.
pub const MAX_INSTS: usize = 1 << 26;
/// Values in one function.
pub const MAX_VALUES: usize = 1 << 27;
/// Operands, block arguments and edges in one function, taken together.
pub const MAX_OPERANDS: usize = 1 << 28;
/// Operands of one instruction.
pub const MAX_INST_OPERANDS: usize = u16::MAX as usize;
/// Registers in a tuple.
pub const MAX_LANES: u8 = 8;
/// Registers that a rematerialised instruction reads.
pub const MAX_REMAT_INPUTS: usize = 2;
