//! The registers.

use std::fmt;
use std::ops::{Index, IndexMut};

use regsplit_machine_ir::aarch64::{self, SP, SystemRegister, ZR};
use regsplit_machine_ir::{Bank, PReg};

/// A place in the general-purpose file. Writes to the zero register get a place of their own, so
/// that no instruction has to test for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Gpr(u8);

impl Gpr {
    pub(crate) const ZERO: Self = Self::source(ZR);
    pub(crate) const STACK: Self = Self::source(SP);
    pub(crate) const LINK: Self = Self::source(aarch64::LR);
    pub(crate) const DISCARD: Self = Self(ZR.number() + 1);

    pub(crate) const fn source(reg: PReg) -> Self {
        Self(reg.number())
    }

    pub(crate) fn result(reg: PReg) -> Self {
        if reg == ZR { Self::DISCARD } else { Self::source(reg) }
    }
}

/// A place in the vector file.
#[derive(Clone, Copy)]
pub(crate) struct Vreg(u8);

impl Vreg {
    pub(crate) const fn new(reg: PReg) -> Self {
        Self(reg.number())
    }

    /// The register `lane` further on, which wraps around from v31 to v0.
    pub(crate) const fn plus(self, lane: usize) -> Self {
        Self(self.0 + lane as u8)
    }
}

/// The registers and flags of the simulated processor.
///
/// Methods panic on a register number over 30 for X registers, or over 31 for vectors.
#[derive(Clone)]
pub struct Cpu {
    /// Longer than it need be, so that masking an index replaces checking it.
    general: [u64; 64],
    vector: [u128; 32],
    pub(crate) nzcv: u8,
    /// In the order of [`SystemRegister::ALL`].
    system: [u64; SystemRegister::ALL.len()],
    /// What the latest exclusive load saw, until a store or `clrex` closes the monitor.
    pub(crate) monitor: Option<Reservation>,
}

/// The address, the size and the contents of an exclusive load.
pub(crate) type Reservation = (u64, u8, u128);

impl Cpu {
    pub(crate) fn new() -> Self {
        let system = std::array::from_fn(|index| match SystemRegister::ALL[index] {
            // Cache lines of 64 bytes, and no `dc zva`.
            SystemRegister::CtrEl0 => 0x8444_c004,
            SystemRegister::DczidEl0 => 0x14,
            SystemRegister::CntfrqEl0 => 1_000_000_000,
            _ => 0,
        });
        Self { general: [0; 64], vector: [0; 32], nzcv: 0, system, monitor: None }
    }

    /// The contents of X register `number`.
    pub fn x(&self, number: u8) -> u64 {
        self[Gpr::source(aarch64::x(number))]
    }

    /// Sets X register `number`.
    pub fn set_x(&mut self, number: u8, value: u64) {
        self[Gpr::source(aarch64::x(number))] = value;
    }

    /// The contents of vector register `number`, with lane 0 in the low bits.
    pub fn v(&self, number: u8) -> u128 {
        self[Vreg::new(aarch64::v(number))]
    }

    /// Sets vector register `number`.
    pub fn set_v(&mut self, number: u8, value: u128) {
        self[Vreg::new(aarch64::v(number))] = value;
    }

    /// The contents of D register `number`.
    pub fn d(&self, number: u8) -> f64 {
        f64::from_bits(self.v(number) as u64)
    }

    /// The contents of S register `number`.
    pub fn s(&self, number: u8) -> f32 {
        f32::from_bits(self.v(number) as u32)
    }

    /// The stack pointer.
    pub fn sp(&self) -> u64 {
        self[Gpr::STACK]
    }

    /// Sets the stack pointer.
    pub fn set_sp(&mut self, value: u64) {
        self[Gpr::STACK] = value;
    }

    /// What `mrs` reads from `register`, to be set. The counter goes up by one at each read, and
    /// no other instruction looks at any of them.
    pub fn system_register(&mut self, register: SystemRegister) -> &mut u64 {
        &mut self.system
            [SystemRegister::ALL.partition_point(|&other| (other as u16) < register as u16)]
    }

    /// The flags N, Z, C and V, in bits 3 to 0.
    pub fn nzcv(&self) -> u8 {
        self.nzcv
    }

    /// Sets the flags from the low four bits of `nzcv`.
    pub fn set_nzcv(&mut self, nzcv: u8) {
        self.nzcv = nzcv & 15;
    }
}

impl Cpu {
    /// All of a register of either bank.
    #[inline]
    pub(crate) fn get(&self, reg: PReg) -> u128 {
        if reg.bank() == Bank::INT { self[Gpr::source(reg)].into() } else { self[Vreg::new(reg)] }
    }

    #[inline]
    pub(crate) fn set(&mut self, reg: PReg, value: u128) {
        if reg.bank() == Bank::INT {
            self[Gpr::result(reg)] = value as u64;
        } else {
            self[Vreg::new(reg)] = value;
        }
    }
}

/// Lets the processor be indexed by a place in one of its files.
macro_rules! register_file {
    ($place:ty => $file:ident: $value:ty) => {
        impl Index<$place> for Cpu {
            type Output = $value;
            #[inline]
            fn index(&self, place: $place) -> &$value {
                &self.$file[usize::from(place.0) % self.$file.len()]
            }
        }
        impl IndexMut<$place> for Cpu {
            #[inline]
            fn index_mut(&mut self, place: $place) -> &mut $value {
                &mut self.$file[usize::from(place.0) % self.$file.len()]
            }
        }
    };
}

register_file!(Gpr => general: u64);
register_file!(Vreg => vector: u128);

impl PartialEq for Cpu {
    fn eq(&self, other: &Self) -> bool {
        (&self.general[..32], &self.vector, self.nzcv)
            == (&other.general[..32], &other.vector, other.nzcv)
    }
}

impl Eq for Cpu {}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..31).try_for_each(|number| write!(f, "x{number}={:#x} ", self.x(number)))?;
        (0..32).try_for_each(|number| write!(f, "v{number}={:#x} ", self.v(number)))?;
        write!(f, "sp={:#x} nzcv={:04b}", self.sp(), self.nzcv)
    }
}
