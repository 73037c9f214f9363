//! An instruction after translation.

use regsplit_machine_ir::aarch64::Cond;

use crate::cpu::Gpr;
use crate::{Cpu, Fault, Memory};

/// All that an instruction can change.
#[derive(Debug)]
pub(crate) struct Machine {
    pub(crate) cpu: Cpu,
    pub(crate) memory: Memory,
}

pub(crate) type Compute = Box<dyn Fn(&mut Cpu)>;
/// The fault is boxed so that the outcome comes back in a register.
pub(crate) type Access = Box<dyn Fn(&mut Machine) -> Result<(), Box<Fault>>>;

/// A translated instruction.
#[repr(u8)]
pub(crate) enum Op {
    Compute(Compute),
    Access(Access),
    Branch { test: Test, target: u64 },
    Jump(Target),
    Call(Target),
    Return,
    Trap(u16),
}

/// The destination of a jump or a call: a register plus a constant, one of which is zero.
pub(crate) struct Target(pub(super) Gpr, pub(super) u64);

impl Target {
    #[inline]
    pub(crate) fn address(&self, cpu: &Cpu) -> u64 {
        cpu[self.0] | self.1
    }
}

/// What a conditional branch looks at.
pub(crate) enum Test {
    Flags(Condition),
    Bits { reg: Gpr, mask: u64, want_zero: bool },
}

impl Test {
    #[inline]
    pub(crate) fn holds(&self, cpu: &Cpu) -> bool {
        match *self {
            Self::Flags(condition) => condition.holds(cpu),
            Self::Bits { reg, mask, want_zero } => (cpu[reg] & mask == 0) == want_zero,
        }
    }
}

/// A condition as its truth table, with one bit for each state of the flags.
#[derive(Clone, Copy)]
pub(crate) struct Condition(u16);

impl Condition {
    pub(super) fn new(imm: i64) -> Option<Self> {
        let (n, z, c, v) = (0xff00_u16, 0xf0f0_u16, 0xcccc_u16, 0xaaaa_u16);
        Some(Self(match Cond::from_imm(imm)? {
            Cond::Eq => z,
            Cond::Ne => !z,
            Cond::Hs => c,
            Cond::Lo => !c,
            Cond::Mi => n,
            Cond::Pl => !n,
            Cond::Vs => v,
            Cond::Vc => !v,
            Cond::Hi => c & !z,
            Cond::Ls => !c | z,
            Cond::Ge => !(n ^ v),
            Cond::Lt => n ^ v,
            Cond::Gt => !(n ^ v) & !z,
            Cond::Le => (n ^ v) | z,
        }))
    }

    #[inline]
    pub(super) fn holds(self, cpu: &Cpu) -> bool {
        self.0 >> cpu.nzcv & 1 != 0
    }
}
