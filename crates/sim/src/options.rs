//! How a program is run.

use regsplit_machine_ir::aarch64::Abi;

/// The settings of a [`Simulator`](crate::Simulator).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Where arguments lie, and whether x18 belongs to the platform.
    pub abi: Abi,
    /// The most instructions that one call from the host may run. The default is no limit.
    pub step_limit: u64,
    /// The size of the stack, which is rounded up to 16 bytes. The default is 8 MiB.
    pub stack_bytes: u32,
    /// Holds every call to the convention: what a callee may change is overwritten with junk, and
    /// what it must preserve is checked when it returns.
    pub strict: bool,
    /// How many registers of each bank may carry a simulated function's results, so that strict
    /// mode leaves them alone. The default is the most, 8; fewer find more mistakes.
    pub result_regs: u8,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            abi: Abi::Aapcs64,
            step_limit: u64::MAX,
            stack_bytes: 8 << 20,
            strict: false,
            result_regs: 8,
        }
    }
}

impl Options {
    /// The defaults, in strict mode.
    pub fn strict() -> Self {
        Self { strict: true, ..Self::default() }
    }
}
