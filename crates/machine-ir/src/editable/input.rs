//! What a typed method of the builder takes for a register that its instruction reads.

use core::marker::PhantomData;

use super::{B, D, H, Pinned, Q, Reg, S, Tuple, Typed, W, X};
use crate::aarch64::ZR;
use crate::{Lanes, Value};

/// Something that an instruction can read as a `T`: a value of that type, a [`Part`], or for an
/// [`X`](struct@X) a [`Pinned`] register.
#[diagnostic::on_unimplemented(
    message = "the instruction reads a `{T}` here, not a `{Self}`",
    note = "`.w()` is the low half of an `X`, and `sxtw` or `uxtw` widens a `W`"
)]
pub trait Input<T>: Copy {
    /// What fills the register field.
    fn reg(self) -> Reg;
}

impl<T: Typed> Input<T> for T {
    fn reg(self) -> Reg {
        Reg::Value(self.into())
    }
}

impl Input<X> for Pinned {
    fn reg(self) -> Reg {
        Reg::Physical(Pinned::reg(self))
    }
}

/// A `T` that is read where it lies, at no cost: the low bytes of a value, a lane of a tuple, or
/// the zero register. It is no value of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part<T>(Reg, PhantomData<T>);

impl<T: Typed> Input<T> for Part<T> {
    fn reg(self) -> Reg {
        self.0
    }
}

/// The zero register, as 64 bits.
pub const XZR: Part<X> = Part(Reg::Physical(ZR), PhantomData);
/// The zero register, as 32 bits.
pub const WZR: Part<W> = Part(Reg::Physical(ZR), PhantomData);

/// Gives types the methods that read their low bytes.
macro_rules! low_parts {
    ($($whole:ident: $($method:ident $part:ident),*;)*) => {$(
        impl $whole {$(
            #[doc = concat!("Its low bytes, as ", stringify!($part), ".")]
            pub fn $method(self) -> Part<$part> {
                Part(self.reg(), PhantomData)
            }
        )*}
    )*};
}

low_parts! {
    X: w W;
    Q: d D, s S, h H, b B;
    D: s S, h H, b B;
}

impl<T, const N: usize> Tuple<T, N>
where
    Self: Typed,
{
    /// Register `index` of the tuple.
    pub fn lane(self, index: u8) -> Part<T> {
        let tuple: Value = self.into();
        Part(Reg::Lanes(tuple, Lanes { first: index, count: 1 }), PhantomData)
    }
}
