//! The vocabulary that the families share: views, and the usual places of fields.

use crate::Access;
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{ImmField, RegField, View, ViewKind};

pub(super) const W: View = View::new(ViewKind::General, 1, 4);
pub(super) const X: View = View::new(ViewKind::General, 1, 8);
pub(super) const B: View = View::new(ViewKind::Scalar, 1, 1);
pub(super) const H: View = View::new(ViewKind::Scalar, 1, 2);
pub(super) const S: View = View::new(ViewKind::Scalar, 1, 4);
pub(super) const D: View = View::new(ViewKind::Scalar, 1, 8);
pub(super) const Q: View = View::new(ViewKind::Scalar, 1, 16);
pub(super) const V8B: View = View::new(ViewKind::Vector, 8, 1);
pub(super) const V16B: View = View::new(ViewKind::Vector, 16, 1);
pub(super) const V4H: View = View::new(ViewKind::Vector, 4, 2);
pub(super) const V8H: View = View::new(ViewKind::Vector, 8, 2);
pub(super) const V2S: View = View::new(ViewKind::Vector, 2, 4);
pub(super) const V4S: View = View::new(ViewKind::Vector, 4, 4);
pub(super) const V2D: View = View::new(ViewKind::Vector, 2, 8);

pub(super) const VECTORS: [View; 7] = [V8B, V16B, V4H, V8H, V2S, V4S, V2D];

impl View {
    /// The logarithm of an element's size in bytes.
    pub(super) const fn size(self) -> u8 {
        self.element_bytes.ilog2() as u8
    }

    /// The bits that number a bit of an element.
    pub(super) const fn shift_len(self) -> u8 {
        self.size() + 3
    }

    /// Bit `at`, if the elements have 64 bits.
    pub(super) const fn wide(self, at: u8) -> u32 {
        ((self.element_bytes == 8) as u32) << at
    }

    /// The bit that makes an integer instruction work on X registers.
    pub(super) const fn sf(self) -> u32 {
        self.wide(31)
    }

    /// The bit that makes a vector instruction work on 128 bits.
    pub(super) const fn q(self) -> u32 {
        ((self.bytes() == 16) as u32) << 30
    }

    /// The bits that give an integer vector instruction its arrangement.
    pub(super) const fn q_size(self) -> u32 {
        self.q() | (self.size() as u32) << 22
    }

    /// One element of a whole register.
    pub(super) const fn element(self) -> Self {
        Self::new(ViewKind::Element, 16 / self.element_bytes, self.element_bytes)
    }

    /// A scalar as large as an element.
    pub(super) const fn scalar(self) -> Self {
        Self::new(ViewKind::Scalar, 1, self.element_bytes)
    }

    /// A whole register of elements twice as large.
    pub(super) const fn widened(self) -> Self {
        Self::new(ViewKind::Vector, 8 / self.element_bytes, 2 * self.element_bytes)
    }

    pub(super) const fn list(self, regs: u8) -> Self {
        Self { kind: ViewKind::List, regs, ..self }
    }
}

/// The result, in bits 0 to 4.
pub(super) const fn rd(view: View) -> RegField {
    RegField::new(Access::Def, view, 0)
}

/// A result that is also an input.
pub(super) const fn rd_tied(view: View) -> RegField {
    RegField::new(Access::Modify, view, 0)
}

/// An input in the place of the result.
pub(super) const fn rt(view: View) -> RegField {
    RegField::new(Access::Read, view, 0)
}

/// The first input.
pub(super) const fn rn(view: View) -> RegField {
    RegField::new(Access::Read, view, 5)
}

/// The second input.
pub(super) const fn rm(view: View) -> RegField {
    RegField::new(Access::Read, view, 16)
}

/// The third input.
pub(super) const fn ra(view: View) -> RegField {
    RegField::new(Access::Read, view, 10)
}

/// The base of an address.
pub(super) const BASE: RegField = rn(X).or_sp();
/// A base that the instruction advances.
pub(super) const MOVING_BASE: RegField = RegField::new(Access::Modify, X, 5).or_sp();

/// The condition of a selection or a conditional comparison.
pub(super) const COND: ImmField = ImmField::new(bits(12, 4), Codec::Cond { inverted: false });
/// The flags that a conditional comparison sets when its condition fails.
pub(super) const NZCV: ImmField = ImmField::unsigned(bits(0, 4));

/// The number of a bit of `view`, from bit `at` of the word.
pub(super) const fn bit_number(view: View, at: u8) -> ImmField {
    ImmField::unsigned(bits(at, view.shift_len()))
}
