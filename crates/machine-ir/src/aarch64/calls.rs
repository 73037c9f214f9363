//! Where the calling conventions put arguments and results.

use alloc::vec::Vec;

use super::{Abi, FPR8, FPR16, FPR32, FPR64, FPR128, FPR128_LO, GPR32, GPR64, TAIL_CALL};
use crate::{Bank, PReg, RegClass};

/// How many registers of each bank carry arguments, and results.
const REGS_PER_BANK: u8 = 8;

/// The type of an argument or a result. The front end passes aggregates as their parts, or by
/// address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgType {
    class: RegClass,
    bytes: u8,
}

impl ArgType {
    /// An 8-bit integer in a [`GPR32`]. Its sender and its receiver extend it themselves.
    pub const I8: Self = Self { class: GPR32, bytes: 1 };
    /// A 16-bit integer in a [`GPR32`]. Its sender and its receiver extend it themselves.
    pub const I16: Self = Self { class: GPR32, bytes: 2 };

    /// A whole value of `class`, or `None` if that is a tuple or no AArch64 class.
    pub fn of(class: RegClass) -> Option<Self> {
        let bytes = match class {
            FPR8 => 1,
            FPR16 => 2,
            GPR32 | FPR32 => 4,
            GPR64 | TAIL_CALL | FPR64 => 8,
            FPR128 | FPR128_LO => 16,
            _ => return None,
        };
        Some(Self { class, bytes })
    }

    /// The class of the value that holds it.
    pub fn class(self) -> RegClass {
        self.class
    }

    /// Its size in memory.
    pub fn bytes(self) -> u8 {
        self.bytes
    }

    fn bank(self) -> Bank {
        if matches!(self.class, GPR32 | GPR64 | TAIL_CALL) { Bank::INT } else { Bank::FLOAT }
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

impl Abi {
    /// Places arguments, of which the first `named` come before a variadic callee's `...`.
    ///
    /// Results lie where arguments of their types would, and must all get registers.
    pub fn place_args(self, types: &[ArgType], named: usize) -> ArgLayout {
        let (mut used, mut stack_bytes) = ([0; Bank::COUNT], 0u32);
        let place = |(position, ty): (usize, &ArgType)| {
            let is_apple_variadic = self == Self::Apple && position >= named;
            let used = &mut used[ty.bank().index()];
            if *used < REGS_PER_BANK && !is_apple_variadic {
                *used += 1;
                return ArgPlace::Reg(PReg::new(ty.bank(), *used - 1));
            }
            let is_packed = self == Self::Apple && !is_apple_variadic;
            let size = u32::from(if is_packed { ty.bytes } else { ty.bytes.max(8) });
            let offset = stack_bytes.next_multiple_of(size);
            stack_bytes = offset + size;
            ArgPlace::Stack(offset)
        };
        let places = types.iter().enumerate().map(place).collect();
        ArgLayout { places, stack_bytes: stack_bytes.next_multiple_of(16) }
    }
}
