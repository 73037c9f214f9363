//! Where the calling conventions put arguments and results.

use alloc::vec::Vec;

use super::{Abi, FPR8, FPR16, FPR32, FPR64, FPR128, FPR128_LO, GPR32, GPR64, TAIL_CALL, x};
use crate::{Bank, PReg, RegClass};

/// How many registers of each bank carry arguments, and results.
const REGS_PER_BANK: u8 = 8;

/// Carries the address of memory for a result that does not fit in registers.
pub const RESULT_ADDRESS: PReg = x(8);

/// The bank and the size of `class`, or `None` if that is a tuple or no AArch64 class.
pub(crate) fn reg_shape(class: RegClass) -> Option<(Bank, u8)> {
    Some(match class {
        GPR32 => (Bank::INT, 4),
        GPR64 | TAIL_CALL => (Bank::INT, 8),
        FPR8 => (Bank::FLOAT, 1),
        FPR16 => (Bank::FLOAT, 2),
        FPR32 => (Bank::FLOAT, 4),
        FPR64 => (Bank::FLOAT, 8),
        FPR128 | FPR128_LO => (Bank::FLOAT, 16),
        _ => return None,
    })
}

/// The type of a scalar or a vector that is passed. [`Passed`](crate::editable::Passed) makes
/// aggregates of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgType {
    class: RegClass,
    bytes: u8,
    is_vector: bool,
}

impl ArgType {
    /// An 8-bit integer in a [`GPR32`]. Its sender and its receiver extend it themselves.
    pub const I8: Self = Self { class: GPR32, bytes: 1, is_vector: false };
    /// A 16-bit integer in a [`GPR32`]. Its sender and its receiver extend it themselves.
    pub const I16: Self = Self { class: GPR32, bytes: 2, is_vector: false };
    /// A 64-bit integer or a pointer.
    pub const I64: Self = Self { class: GPR64, bytes: 8, is_vector: false };
    /// A vector in an [`FPR64`]. A struct that mixes it with doubles is no HFA.
    pub const V64: Self = Self { class: FPR64, bytes: 8, is_vector: true };
    /// Linux's `long double`, in an [`FPR128`]. A struct that mixes it with vectors is no HFA.
    pub const F128: Self = Self { class: FPR128, bytes: 16, is_vector: false };

    /// A whole value of `class`, or `None` if that is a tuple or no AArch64 class. An [`FPR64`]
    /// counts as a double, and an [`FPR128`] as a vector.
    pub fn of(class: RegClass) -> Option<Self> {
        reg_shape(class).map(|(_, bytes)| Self { class, bytes, is_vector: bytes == 16 })
    }

    /// The class of the value that holds it.
    pub fn class(self) -> RegClass {
        self.class
    }

    /// Its size in memory.
    pub fn bytes(self) -> u8 {
        self.bytes
    }

    pub(crate) fn bank(self) -> Bank {
        if matches!(self.class, GPR32 | GPR64 | TAIL_CALL) { Bank::INT } else { Bank::FLOAT }
    }

    /// Whether a value of `class` can hold it.
    pub(crate) fn fits_in(self, class: RegClass) -> bool {
        reg_shape(class).is_some_and(|(bank, bytes)| bank == self.bank() && bytes >= self.bytes)
    }

    /// Whether the two can be members of one homogeneous aggregate.
    pub(crate) fn is_homogeneous_with(self, other: Self) -> bool {
        let base = |ty: Self| (ty.bank(), ty.bytes, ty.is_vector);
        self.bank() == Bank::FLOAT && self.bytes > 1 && base(self) == base(other)
    }
}

/// What the conventions need to know of an argument that is passed by value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArgShape {
    pub(crate) bank: Bank,
    /// How many consecutive registers it takes. It gets all of them or none.
    pub(crate) regs: u8,
    pub(crate) bytes: u32,
    pub(crate) align: u32,
}

impl From<ArgType> for ArgShape {
    fn from(ty: ArgType) -> Self {
        Self { bank: ty.bank(), regs: 1, bytes: ty.bytes.into(), align: ty.bytes.into() }
    }
}

/// Where an argument travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgPlace {
    /// In this register.
    Reg(PReg),
    /// This many bytes above the stack pointer at the call.
    Stack(u32),
}

/// The places of a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgLayout {
    /// One place for each argument.
    pub places: Vec<ArgPlace>,
    /// The size of those on the stack, rounded up to 16.
    pub stack_bytes: u32,
}

/// Hands out the places of arguments in order: stage C of AAPCS64, with Apple's departures.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArgCursor {
    abi: Abi,
    is_variadic: bool,
    regs_used: [u8; Bank::COUNT],
    stack_used: u32,
}

impl ArgCursor {
    pub(crate) fn new(abi: Abi) -> Self {
        Self { abi, is_variadic: false, regs_used: [0; Bank::COUNT], stack_used: 0 }
    }

    /// Says that the remaining arguments go to the callee's `...`.
    pub(crate) fn start_variadic(&mut self) {
        self.is_variadic = true;
    }

    /// The first register of the next argument, or its place on the stack.
    pub(crate) fn place(&mut self, ArgShape { bank, regs, bytes, align }: ArgShape) -> ArgPlace {
        let is_apple = self.abi == Abi::Apple;
        let used = &mut self.regs_used[bank.index()];
        let starts_even = bank == Bank::INT && align == 16 && !is_apple;
        let first = if starts_even { used.next_multiple_of(2) } else { *used };
        // What does not fit closes its bank to all later arguments.
        *used = REGS_PER_BANK.min(first + regs);
        if first + regs <= REGS_PER_BANK && !(is_apple && self.is_variadic) {
            return ArgPlace::Reg(PReg::new(bank, first));
        }
        let granule = if is_apple && !self.is_variadic { 1 } else { 8 };
        let offset = self.stack_used.next_multiple_of(align.max(granule));
        self.stack_used = offset + bytes.next_multiple_of(granule);
        ArgPlace::Stack(offset)
    }

    /// The size of the stack arguments so far, rounded up to 16.
    pub(crate) fn stack_bytes(&self) -> u32 {
        self.stack_used.next_multiple_of(16)
    }
}

impl Abi {
    /// Places scalar arguments, of which the first `named` come before a variadic callee's `...`.
    ///
    /// Results lie where arguments of their types would, and must all get registers.
    pub fn place_args(self, types: &[ArgType], named: usize) -> ArgLayout {
        let mut cursor = ArgCursor::new(self);
        let place = |(position, &ty): (usize, &ArgType)| {
            cursor.is_variadic = position >= named;
            cursor.place(ty.into())
        };
        let places = types.iter().enumerate().map(place).collect();
        ArgLayout { places, stack_bytes: cursor.stack_bytes() }
    }
}
