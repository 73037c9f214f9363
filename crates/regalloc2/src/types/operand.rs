//! How an instruction uses a virtual register.

use core::fmt;

use super::{PReg, RegClass, VReg};

/// Where an operand may be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum OperandConstraint {
    /// A register or a spill slot.
    Any,
    /// A register.
    Reg,
    /// A spill slot.
    Stack,
    /// This register, or this fixed stack slot.
    FixedReg(PReg),
    /// For a definition: the register of the operand at this position, which is below 32.
    Reuse(usize),
    /// A register whose number is below this power of two.
    Limit(usize),
}

impl fmt::Display for OperandConstraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Any => f.write_str("any"),
            Self::Reg => f.write_str("reg"),
            Self::Stack => f.write_str("stack"),
            Self::FixedReg(reg) => write!(f, "fixed({reg})"),
            Self::Reuse(input) => write!(f, "reuse({input})"),
            Self::Limit(count) => write!(f, "limit(0..={})", count.saturating_sub(1)),
        }
    }
}

/// Whether an operand is written or read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum OperandKind {
    /// Written.
    Def = 0,
    /// Read.
    Use = 1,
}

/// The half of its instruction in which an operand is written or read.
///
/// Only an early use and a late definition of different values can share a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum OperandPos {
    /// The first half, where uses usually are.
    Early = 0,
    /// The second half, where definitions usually are.
    Late = 1,
}

/// One use of a virtual register by an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Operand {
    /// The virtual register's number in the low half, and above it the fields below.
    bits: u64,
}

const CLASS_AT: u32 = 32;
const POS_AT: u32 = 34;
const KIND_AT: u32 = 35;
const CONSTRAINT_AT: u32 = 36;

// The constraint's seven bits. Each of the last three codes is the first of a run, and its
// argument is added to it.
const ANY: usize = 0;
const REG: usize = 1;
const STACK: usize = 2;
const LIMIT: usize = 16;
const REUSE: usize = 32;
const FIXED: usize = 64;

impl Operand {
    /// An operand from its parts.
    ///
    /// # Panics
    /// If the constraint has no encoding: a limit that is not a power of two below 2^16, or the
    /// reuse of an operand past the 32nd.
    #[inline]
    pub fn new(
        vreg: VReg,
        constraint: OperandConstraint,
        kind: OperandKind,
        pos: OperandPos,
    ) -> Self {
        let code = match constraint {
            OperandConstraint::Any => ANY,
            OperandConstraint::Reg => REG,
            OperandConstraint::Stack => STACK,
            OperandConstraint::Limit(count) => {
                assert!(
                    count.is_power_of_two() && count < 1 << 16,
                    "a limit must be a power of two below 2^16"
                );
                LIMIT + count.ilog2() as usize
            }
            OperandConstraint::Reuse(input) => {
                assert!(input < FIXED - REUSE, "only the first 32 operands can be reused");
                REUSE + input
            }
            OperandConstraint::FixedReg(reg) => {
                debug_assert_eq!(reg.class(), vreg.class(), "{reg} cannot hold {vreg}");
                FIXED + reg.hw_enc()
            }
        };
        let fields = (vreg.class() as u64) << CLASS_AT
            | (pos as u64) << POS_AT
            | (kind as u64) << KIND_AT
            | (code as u64) << CONSTRAINT_AT;
        Self::from_bits(fields | vreg.vreg() as u64)
    }

    /// Reads `vreg` from a register that a result may take.
    #[inline]
    pub fn reg_use(vreg: VReg) -> Self {
        Self::new(vreg, OperandConstraint::Reg, OperandKind::Use, OperandPos::Early)
    }

    /// Reads `vreg` from a register that no result may take.
    #[inline]
    pub fn reg_use_at_end(vreg: VReg) -> Self {
        Self::new(vreg, OperandConstraint::Reg, OperandKind::Use, OperandPos::Late)
    }

    /// Defines `vreg` in a register, perhaps that of an input.
    #[inline]
    pub fn reg_def(vreg: VReg) -> Self {
        Self::new(vreg, OperandConstraint::Reg, OperandKind::Def, OperandPos::Late)
    }

    /// Defines `vreg` in a register that no other operand has.
    #[inline]
    pub fn reg_def_at_start(vreg: VReg) -> Self {
        Self::new(vreg, OperandConstraint::Reg, OperandKind::Def, OperandPos::Early)
    }

    /// Borrows a register that no other operand has, for this instruction.
    #[inline]
    pub fn reg_temp(vreg: VReg) -> Self {
        Self::new(vreg, OperandConstraint::Reg, OperandKind::Def, OperandPos::Early)
    }

    /// Defines `vreg` in the register of operand `idx`, an early use.
    #[inline]
    pub fn reg_reuse_def(vreg: VReg, idx: usize) -> Self {
        Self::new(vreg, OperandConstraint::Reuse(idx), OperandKind::Def, OperandPos::Late)
    }

    /// Reads `vreg` from `preg`, which a result may take.
    #[inline]
    pub fn reg_fixed_use(vreg: VReg, preg: PReg) -> Self {
        Self::new(vreg, OperandConstraint::FixedReg(preg), OperandKind::Use, OperandPos::Early)
    }

    /// Defines `vreg` in `preg`, which may hold an input.
    #[inline]
    pub fn reg_fixed_def(vreg: VReg, preg: PReg) -> Self {
        Self::new(vreg, OperandConstraint::FixedReg(preg), OperandKind::Def, OperandPos::Late)
    }

    /// Reads `vreg` from `preg`, which no result may take.
    #[inline]
    pub fn reg_fixed_use_at_end(vreg: VReg, preg: PReg) -> Self {
        Self::new(vreg, OperandConstraint::FixedReg(preg), OperandKind::Use, OperandPos::Late)
    }

    /// Defines `vreg` in `preg`, which no other operand may have.
    #[inline]
    pub fn reg_fixed_def_at_start(vreg: VReg, preg: PReg) -> Self {
        Self::new(vreg, OperandConstraint::FixedReg(preg), OperandKind::Def, OperandPos::Early)
    }

    /// Reads `vreg` from a register or a spill slot.
    #[inline]
    pub fn any_use(vreg: VReg) -> Self {
        Self::new(vreg, OperandConstraint::Any, OperandKind::Use, OperandPos::Early)
    }

    /// Defines `vreg` in a register or a spill slot.
    #[inline]
    pub fn any_def(vreg: VReg) -> Self {
        Self::new(vreg, OperandConstraint::Any, OperandKind::Def, OperandPos::Late)
    }

    /// Names `preg`, which is not allocatable. The allocator only repeats it in its output.
    #[inline]
    pub fn fixed_nonallocatable(preg: PReg) -> Self {
        Self::reg_fixed_use(VReg::new(VReg::MAX, preg.class()), preg)
    }

    /// The virtual register.
    #[inline]
    pub fn vreg(self) -> VReg {
        VReg::new(self.bits as usize & VReg::MAX, self.class())
    }

    /// The class of the virtual register.
    #[inline]
    pub const fn class(self) -> RegClass {
        RegClass::from_low_bits((self.bits >> CLASS_AT) as u32)
    }

    /// Whether it is written or read.
    #[inline]
    pub const fn kind(self) -> OperandKind {
        if self.bits >> KIND_AT & 1 == 0 { OperandKind::Def } else { OperandKind::Use }
    }

    /// When it is written or read.
    #[inline]
    pub const fn pos(self) -> OperandPos {
        if self.bits >> POS_AT & 1 == 0 { OperandPos::Early } else { OperandPos::Late }
    }

    /// Where it may be placed.
    #[inline]
    pub const fn constraint(self) -> OperandConstraint {
        match self.code() {
            REG => OperandConstraint::Reg,
            code @ FIXED.. => OperandConstraint::FixedReg(PReg::new(code - FIXED, self.class())),
            code @ REUSE.. => OperandConstraint::Reuse(code - REUSE),
            code @ LIMIT.. => OperandConstraint::Limit(1 << (code - LIMIT)),
            STACK => OperandConstraint::Stack,
            _ => OperandConstraint::Any,
        }
    }

    /// How many values [`Operand::form`] has.
    pub(crate) const FORMS: usize = 128 << (CONSTRAINT_AT - CLASS_AT);

    /// All but the virtual register's number, as an index.
    #[inline]
    pub(crate) fn form(self) -> usize {
        (self.bits >> CLASS_AT) as usize % Self::FORMS
    }

    /// An operand of that form.
    pub(crate) const fn of_form(form: usize) -> Self {
        Self { bits: (form as u64) << CLASS_AT }
    }

    #[inline]
    const fn code(self) -> usize {
        (self.bits >> CONSTRAINT_AT) as usize & 127
    }

    /// The register of an operand from [`Operand::fixed_nonallocatable`].
    #[inline]
    pub fn as_fixed_nonallocatable(self) -> Option<PReg> {
        match (self.vreg().vreg(), self.constraint()) {
            (VReg::MAX, OperandConstraint::FixedReg(reg)) => Some(reg),
            _ => None,
        }
    }

    /// The encoding.
    #[inline]
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The inverse of [`Operand::bits`].
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self { bits }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(reg) = self.as_fixed_nonallocatable() {
            return write!(f, "Fixed: {reg}");
        }
        let access = match (self.kind(), self.pos()) {
            (OperandKind::Use, OperandPos::Early) => "Use",
            (OperandKind::Use, OperandPos::Late) => "Use@Late",
            (OperandKind::Def, OperandPos::Early) => "Def@Early",
            (OperandKind::Def, OperandPos::Late) => "Def",
        };
        write!(f, "{access}: {}{} {}", self.vreg(), self.class().suffix(), self.constraint())
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
