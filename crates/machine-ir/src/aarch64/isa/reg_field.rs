//! Register fields: how an instruction sees a register, and which ones it takes.

use core::fmt;

use crate::aarch64::regs::{
    DD, DDD, DDDD, FPR8, FPR16, FPR32, FPR64, FPR128, FPR128_LO, GPR32, GPR64, LR, QQ, QQQ, QQQQ,
    SP, TAIL_CALL, WPAIR, XPAIR, ZR,
};
use crate::{Access, Bank, Location, PReg, RegClass};

/// The ways in which assembly names a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ViewKind {
    /// `w3` or `x3`, or a pair of such.
    General,
    /// `b3`, `h3`, `s3`, `d3` or `q3`.
    Scalar,
    /// `v3.4s`.
    Vector,
    /// `v3.s`, of which an immediate picks one element.
    Element,
    /// `v3.4b`: an element of four bytes, which a dot product takes apart.
    ByteGroup,
    /// `{ v3.4s, v4.4s }`.
    List,
}

/// The part of a register, or of consecutive registers, that an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct View {
    /// How it is written.
    pub kind: ViewKind,
    /// The size of one element.
    pub element_bytes: u8,
    /// The elements in each register.
    pub elements: u8,
    /// The number of registers.
    pub regs: u8,
}

impl View {
    pub(super) const fn new(kind: ViewKind, elements: u8, element_bytes: u8) -> Self {
        Self { kind, element_bytes, elements, regs: 1 }
    }

    /// The bytes that it covers in each register.
    pub const fn bytes(self) -> u8 {
        self.element_bytes * self.elements
    }

    /// The bank of its registers.
    pub const fn bank(self) -> Bank {
        if matches!(self.kind, ViewKind::General) { Bank::INT } else { Bank::FLOAT }
    }

    const fn class(self) -> RegClass {
        let tuple = self.regs as usize - 1;
        match (self.kind, self.bytes()) {
            (ViewKind::General, 4) => [GPR32, WPAIR][tuple],
            (ViewKind::General, _) => [GPR64, XPAIR][tuple],
            (_, 1) => FPR8,
            (_, 2) => FPR16,
            (_, 4) => FPR32,
            (_, 8) => [FPR64, DD, DDD, DDDD][tuple],
            _ => [FPR128, QQ, QQQ, QQQQ][tuple],
        }
    }

    /// Writes the operand that starts at `reg`.
    pub fn display(self, reg: PReg) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let (open, close) = if self.kind == ViewKind::List { ("{ ", " }") } else { ("", "") };
            f.write_str(open)?;
            self.write_one(f, reg.number())?;
            for lane in 1..self.regs {
                f.write_str(", ")?;
                self.write_one(f, (reg.number() + lane) % 32)?;
            }
            f.write_str(close)
        })
    }

    fn write_one(self, f: &mut fmt::Formatter<'_>, number: u8) -> fmt::Result {
        let letter = ['b', 'h', 's', 'd', 'q'][self.element_bytes.ilog2() as usize];
        let wide = self.element_bytes == 8;
        match self.kind {
            ViewKind::General if number == SP.number() => {
                f.write_str(if wide { "sp" } else { "wsp" })
            }
            ViewKind::General if number == ZR.number() => {
                f.write_str(if wide { "xzr" } else { "wzr" })
            }
            ViewKind::General => write!(f, "{}{number}", if wide { 'x' } else { 'w' }),
            ViewKind::Scalar => write!(f, "{letter}{number}"),
            ViewKind::Element => write!(f, "v{number}.{letter}"),
            ViewKind::ByteGroup => write!(f, "v{number}.4b"),
            ViewKind::Vector | ViewKind::List => write!(f, "v{number}.{}{letter}", self.elements),
        }
    }
}

/// A register operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegField {
    view: View,
    access: Access,
    class: RegClass,
    /// Whether number 31 is the stack pointer, rather than the zero register.
    stack_pointer: bool,
    /// The field's lowest bit; an alias may repeat the register at a second place.
    at: [u8; 2],
}

impl RegField {
    pub(super) const fn new(access: Access, view: View, at: u8) -> Self {
        Self { view, access, class: view.class(), stack_pointer: false, at: [at; 2] }
    }

    pub(super) const fn or_sp_if(self, stack_pointer: bool) -> Self {
        Self { stack_pointer, ..self }
    }

    pub(super) const fn or_sp(self) -> Self {
        self.or_sp_if(true)
    }

    pub(super) const fn also_at(self, at: u8) -> Self {
        Self { at: [self.at[0], at], ..self }
    }

    pub(super) const fn in_class(self, class: RegClass) -> Self {
        Self { class, ..self }
    }

    /// The part of the register that the instruction works on.
    pub const fn view(self) -> View {
        self.view
    }

    /// What the instruction does with it. Every write zeroes the register beyond the view.
    ///
    /// [`Access::Modify`] is a tie: in SSA form, a read and a definition tied to it.
    pub const fn access(self) -> Access {
        self.access
    }

    /// The class of the values that fit.
    pub const fn class(self) -> RegClass {
        self.class
    }

    /// Whether the field can name `reg`, which for a tuple is the first register. A single
    /// general-purpose register can be either [`SP`] or [`ZR`], never both.
    #[inline]
    pub fn accepts(self, reg: PReg) -> bool {
        let number = reg.number();
        reg.bank() == self.view.bank()
            && match self.class {
                GPR32 | GPR64 => number <= 30 || reg == self.register_31(),
                TAIL_CALL => number <= 30,
                WPAIR | XPAIR => number <= 28 && number.is_multiple_of(2),
                FPR128_LO => number <= 15,
                _ => number <= 31,
            }
    }

    const fn register_31(self) -> PReg {
        if self.stack_pointer { SP } else { ZR }
    }

    const fn max(self) -> u32 {
        if matches!(self.class, FPR128_LO) { 15 } else { 31 }
    }

    const fn place(self, number: u32) -> u32 {
        number << self.at[0] | number << self.at[1]
    }

    pub(super) const fn mask(self) -> u32 {
        self.place(self.max())
    }

    #[inline]
    pub(super) fn encode(self, reg: PReg) -> Option<u32> {
        if matches!(self.class, GPR32 | GPR64) && reg.index() <= LR.index() {
            return Some(self.place(reg.number().into()));
        }
        self.accepts(reg).then(|| self.place(reg.number().min(31).into()))
    }

    /// The bits for `location`, if that is a register of the field's bank that is numbered up to 30.
    /// The field must take all of those.
    #[inline]
    pub(super) fn encode_location(self, location: Location) -> Option<u32> {
        let number = location.index().wrapping_sub(PReg::new(self.view.bank(), 0).index());
        (number <= 30).then(|| self.place(number as u32))
    }

    pub(super) fn decode(self, word: u32) -> PReg {
        match (self.view.bank(), (word >> self.at[0] & self.max()) as u8) {
            (Bank::INT, 31) => self.register_31(),
            (bank, number) => PReg::new(bank, number),
        }
    }
}
