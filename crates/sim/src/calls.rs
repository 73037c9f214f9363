//! Calls between the host and the program: arguments in, and arguments out.

use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::{Bank, PReg};

use crate::bytes::{from_le_bytes, low_bytes};
use crate::semantics::Machine;
use crate::{Cpu, Fault, Memory};

/// How many registers of each bank carry arguments.
pub(crate) const ARG_REGS: u8 = 8;

/// An argument or a result.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Arg {
    /// An integer of one byte, extended to a W register.
    Byte(i32),
    /// An integer of two bytes, likewise.
    Half(i32),
    /// An integer in a W register.
    I32(i32),
    /// An integer or a pointer in an X register.
    I64(i64),
    /// A number in an S register.
    F32(f32),
    /// A number in a D register.
    F64(f64),
    /// A vector in a Q register.
    V128(u128),
}

impl Arg {
    /// Its bank, its size in bytes and its bits.
    fn parts(self) -> (Bank, u8, u128) {
        match self {
            Self::Byte(value) => (Bank::INT, 1, (value as u32).into()),
            Self::Half(value) => (Bank::INT, 2, (value as u32).into()),
            Self::I32(value) => (Bank::INT, 4, (value as u32).into()),
            Self::I64(value) => (Bank::INT, 8, (value as u64).into()),
            Self::F32(value) => (Bank::FLOAT, 4, value.to_bits().into()),
            Self::F64(value) => (Bank::FLOAT, 8, value.to_bits().into()),
            Self::V128(value) => (Bank::FLOAT, 16, value),
        }
    }

    /// Puts it in register `number` of its bank. The rest of the register stays as it is if
    /// `keep_rest`, and else becomes zero.
    pub(crate) fn put(self, cpu: &mut Cpu, number: u8, keep_rest: bool) {
        let (bank, bytes, bits) = self.parts();
        let reg = PReg::new(bank, number);
        let bytes = bytes.max(4);
        let rest = if keep_rest { cpu.get(reg) & !low_bytes(bytes) } else { 0 };
        cpu.set(reg, rest | bits);
    }
}

/// Where the next argument lies. It is worked out here, and not taken from the builder, so that the
/// two check one another.
#[derive(Clone, Copy, Debug)]
struct ArgCursor {
    abi: Abi,
    variadic: bool,
    regs_used: [u8; Bank::COUNT],
    stack_used: u64,
}

enum Place {
    Reg(u8),
    Stack(u64),
}

impl ArgCursor {
    fn new(abi: Abi) -> Self {
        Self { abi, variadic: false, regs_used: [0; Bank::COUNT], stack_used: 0 }
    }

    fn next(&mut self, bank: Bank, bytes: u8) -> Place {
        let apple = self.abi == Abi::Apple;
        let used = &mut self.regs_used[bank.index()];
        if *used < ARG_REGS && !(apple && self.variadic) {
            *used += 1;
            return Place::Reg(*used - 1);
        }
        let slot = u64::from(if apple && !self.variadic { bytes } else { bytes.max(8) });
        self.stack_used = self.stack_used.next_multiple_of(slot) + slot;
        Place::Stack(self.stack_used - slot)
    }
}

/// Starts an empty stack, and puts `args` where a function expects them.
pub(crate) fn pass_args(
    machine: &mut Machine,
    abi: Abi,
    args: &[Arg],
    keep_rest: bool,
) -> Result<(), Fault> {
    let mut cursor = ArgCursor::new(abi);
    let places: Vec<_> = args.iter().map(|arg| cursor.next(arg.parts().0, arg.parts().1)).collect();
    let sp = machine.memory.stack_top() - cursor.stack_used.next_multiple_of(16);
    machine.cpu.set_sp(sp);
    for (arg, place) in args.iter().zip(places) {
        let (_, bytes, bits) = arg.parts();
        match place {
            Place::Reg(number) => arg.put(&mut machine.cpu, number, keep_rest),
            Place::Stack(offset) => {
                machine.memory.write(sp + offset, &bits.to_le_bytes()[..bytes.into()])?;
            }
        }
    }
    Ok(())
}

/// What a host function sees: its arguments, one after another, and the program's memory.
///
/// Taking an argument fails only if it lies on the stack, and the stack pointer is wild.
#[derive(Debug)]
pub struct HostCall<'a> {
    machine: &'a mut Machine,
    cursor: ArgCursor,
}

impl<'a> HostCall<'a> {
    pub(crate) fn new(machine: &'a mut Machine, abi: Abi) -> Self {
        Self { machine, cursor: ArgCursor::new(abi) }
    }

    fn next(&mut self, bank: Bank, bytes: u8) -> Result<u128, Fault> {
        let Machine { cpu, memory } = &*self.machine;
        match self.cursor.next(bank, bytes) {
            Place::Reg(number) => Ok(cpu.get(PReg::new(bank, number))),
            Place::Stack(offset) => {
                memory.read(cpu.sp().wrapping_add(offset), bytes.into()).map(from_le_bytes)
            }
        }
    }

    /// Takes an 8-bit integer.
    pub fn next_i8(&mut self) -> Result<i8, Fault> {
        Ok(self.next(Bank::INT, 1)? as i8)
    }

    /// Takes a 16-bit integer.
    pub fn next_i16(&mut self) -> Result<i16, Fault> {
        Ok(self.next(Bank::INT, 2)? as i16)
    }

    /// Takes a 32-bit integer.
    pub fn next_i32(&mut self) -> Result<i32, Fault> {
        Ok(self.next(Bank::INT, 4)? as i32)
    }

    /// Takes a 64-bit integer.
    pub fn next_i64(&mut self) -> Result<i64, Fault> {
        Ok(self.next(Bank::INT, 8)? as i64)
    }

    /// Takes a pointer.
    pub fn next_address(&mut self) -> Result<u64, Fault> {
        Ok(self.next(Bank::INT, 8)? as u64)
    }

    /// Takes a single-precision number.
    pub fn next_f32(&mut self) -> Result<f32, Fault> {
        Ok(f32::from_bits(self.next(Bank::FLOAT, 4)? as u32))
    }

    /// Takes a double-precision number.
    pub fn next_f64(&mut self) -> Result<f64, Fault> {
        Ok(f64::from_bits(self.next(Bank::FLOAT, 8)? as u64))
    }

    /// Takes a 128-bit vector.
    pub fn next_v128(&mut self) -> Result<u128, Fault> {
        self.next(Bank::FLOAT, 16)
    }

    /// Says that the remaining arguments are those of a C function's `...`.
    pub fn start_variadic(&mut self) {
        self.cursor.variadic = true;
    }

    /// The program's memory.
    pub fn memory(&self) -> &Memory {
        &self.machine.memory
    }

    /// The program's memory, to write to.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.machine.memory
    }
}
