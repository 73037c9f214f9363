//! What does not fit the fields of an instruction.

use core::fmt;

use super::{Desc, Opcode};
use crate::PReg;
use crate::aarch64::regs::{SP, ZR};

/// Why an instruction has no encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EncodeError {
    /// The wrong number of registers.
    RegCount {
        /// The instruction.
        opcode: Opcode,
        /// How many there were.
        given: usize,
    },
    /// The wrong number of immediates.
    ImmCount {
        /// The instruction.
        opcode: Opcode,
        /// How many there were.
        given: usize,
    },
    /// A register that its field cannot name.
    Reg {
        /// The instruction.
        opcode: Opcode,
        /// The field's position in [`Desc::regs`].
        index: usize,
        /// The register.
        reg: PReg,
    },
    /// An immediate that its field cannot hold.
    Imm {
        /// The instruction.
        opcode: Opcode,
        /// The field's position in [`Desc::imms`].
        index: usize,
        /// The immediate.
        value: i64,
    },
    /// A target that is out of reach or misaligned, or given to an instruction that has none.
    Target {
        /// The instruction.
        opcode: Opcode,
        /// What the field was to hold.
        value: i64,
    },
    /// One register in two fields, where the architecture leaves the outcome unpredictable.
    Overlap {
        /// The instruction.
        opcode: Opcode,
        /// The register.
        reg: PReg,
    },
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::RegCount { opcode, given } => {
                let wanted = opcode.desc().regs().len();
                write!(f, "`{opcode}` takes {wanted} register(s), not {given}")
            }
            Self::ImmCount { opcode, given } => {
                let wanted = opcode.desc().imms().len();
                write!(f, "`{opcode}` takes {wanted} immediate(s), not {given}")
            }
            Self::Reg { opcode, index, reg } => {
                write!(f, "register {index} of `{opcode}` cannot be {}", reg_name(reg))
            }
            Self::Imm { opcode, index, value } => match opcode.desc().imms().get(index) {
                Some(field) => {
                    write!(f, "`{opcode}` cannot take {}: expected {field}", field.display(value))
                }
                None => write!(f, "`{opcode}` has no immediate {index}"),
            },
            Self::Target { opcode, value } => match opcode.desc().target() {
                Some(reloc) => {
                    write!(f, "`{opcode}` cannot reach {value}: expected {}", reloc.field())
                }
                None => write!(f, "`{opcode}` has no target"),
            },
            Self::Overlap { opcode, reg } => {
                write!(f, "`{opcode}` is unpredictable with {} in two fields", reg_name(reg))
            }
        }
    }
}

impl core::error::Error for EncodeError {}

fn reg_name(reg: PReg) -> impl fmt::Display {
    fmt::from_fn(move |f| match reg {
        SP => f.write_str("sp"),
        ZR => f.write_str("the zero register"),
        _ => write!(f, "{reg}"),
    })
}

impl Desc {
    /// Checks that `imms` are as many as the instruction takes, and that each fits.
    #[inline]
    pub fn check_imms(&self, imms: &[i64]) -> Result<(), EncodeError> {
        self.encode_imms(imms).map(drop)
    }

    #[inline]
    pub(super) fn encode_imms(&self, imms: &[i64]) -> Result<u32, EncodeError> {
        let opcode = self.opcode;
        if imms.len() != self.imms().len() {
            return Err(EncodeError::ImmCount { opcode, given: imms.len() });
        }
        let (mut word, mut previous) = (0, 0);
        for (index, (field, &value)) in self.imms().iter().zip(imms).enumerate() {
            word |=
                field.encode(value, previous).ok_or(EncodeError::Imm { opcode, index, value })?;
            previous = value;
        }
        Ok(word)
    }
}
