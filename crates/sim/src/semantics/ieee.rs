//! Floating-point arithmetic with AArch64's choice of NaNs, whatever the host's.
//!
//! The control register is taken to be zero, as Linux and macOS start it: rounding to nearest,
//! subnormal numbers kept, and NaNs passed on. Exceptions are not recorded.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// How to get a whole number.
#[derive(Clone, Copy)]
pub(super) enum Rounding {
    TiesEven,
    TiesAway,
    Up,
    Down,
    TowardsZero,
}

impl Rounding {
    /// The mode that `letter` stands for in a mnemonic.
    pub(super) fn from_letter(letter: &str) -> Option<Self> {
        Some(match letter {
            "n" | "x" | "i" => Self::TiesEven,
            "a" => Self::TiesAway,
            "p" => Self::Up,
            "m" => Self::Down,
            "z" => Self::TowardsZero,
            _ => return None,
        })
    }
}

/// `f32` or `f64`.
pub(super) trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Into<f64>
    + 'static
{
    const BYTES: u8;
    const INFINITY: Self;
    /// The top bit of the fraction, which makes a NaN quiet.
    const QUIET: u64;

    fn from_low_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn from_f64(value: f64) -> Self;
    fn from_integer(value: u64, signed: bool) -> Self;
    fn is_nan(self) -> bool;
    fn abs(self) -> Self;
    fn host_sqrt(self) -> Self;
    fn host_mul_add(self, factor: Self, addend: Self) -> Self;
    fn host_round(self, rounding: Rounding) -> Self;
}

macro_rules! float {
    ($float:ident) => {
        impl Float for $float {
            const BYTES: u8 = size_of::<Self>() as u8;
            const INFINITY: Self = $float::INFINITY;
            const QUIET: u64 = 1 << ($float::MANTISSA_DIGITS - 2);

            fn from_low_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            fn from_integer(value: u64, signed: bool) -> Self {
                if signed { value as i64 as Self } else { value as Self }
            }
            fn is_nan(self) -> bool {
                $float::is_nan(self)
            }
            fn abs(self) -> Self {
                $float::abs(self)
            }
            fn host_sqrt(self) -> Self {
                self.sqrt()
            }
            fn host_mul_add(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
            fn host_round(self, rounding: Rounding) -> Self {
                match rounding {
                    Rounding::TiesEven => self.round_ties_even(),
                    Rounding::TiesAway => self.round(),
                    Rounding::Up => self.ceil(),
                    Rounding::Down => self.floor(),
                    Rounding::TowardsZero => self.trunc(),
                }
            }
        }
    };
}

float!(f32);
float!(f64);

fn is_quiet_nan<F: Float>(value: F) -> bool {
    value.is_nan() && value.bits() & F::QUIET != 0
}

/// The NaN that an operation on `inputs` gives: the first signalling one, else the first quiet one,
/// else the default.
#[cold]
fn pick_nan<F: Float>(inputs: &[F]) -> F {
    let mut nans = inputs.iter().copied().filter(|input| input.is_nan());
    let chosen = nans.clone().find(|&nan| !is_quiet_nan(nan)).or_else(|| nans.next());
    F::from_low_bits(chosen.unwrap_or(F::INFINITY).bits() | F::QUIET)
}

/// The host's `result` of an operation on `inputs`, with the right NaN if it is one.
#[inline]
pub(super) fn settle<F: Float, const N: usize>(result: F, inputs: [F; N]) -> F {
    if result.is_nan() { pick_nan(&inputs) } else { result }
}

/// `addend + a * b`, rounded once.
#[inline]
pub(super) fn mul_add<F: Float>(addend: F, a: F, b: F) -> F {
    let result = a.host_mul_add(b, addend);
    if !result.is_nan() {
        return result;
    }
    // Zero times infinity is invalid, and that outranks a quiet addend.
    let invalid = (a * b).is_nan() && !a.is_nan() && !b.is_nan();
    if invalid && is_quiet_nan(addend) { pick_nan(&[]) } else { pick_nan(&[addend, a, b]) }
}

/// The larger or the smaller input, where -0 is less than +0.
pub(super) fn extreme<F: Float>(a: F, b: F, wanted: Ordering) -> F {
    match a.partial_cmp(&b) {
        None => pick_nan(&[a, b]),
        Some(Ordering::Equal) if wanted.is_gt() => F::from_low_bits(a.bits() & b.bits()),
        Some(Ordering::Equal) => F::from_low_bits(a.bits() | b.bits()),
        Some(order) if order == wanted => a,
        Some(_) => b,
    }
}

/// As [`extreme`], but a number beats a quiet NaN.
pub(super) fn extreme_number<F: Float>(a: F, b: F, wanted: Ordering) -> F {
    match (a, b) {
        (nan, number) | (number, nan) if is_quiet_nan(nan) && !number.is_nan() => number,
        _ => extreme(a, b, wanted),
    }
}

/// The flags after comparing `a` with `b`.
#[inline]
pub(super) fn compare<F: Float>(a: F, b: F) -> u8 {
    match a.partial_cmp(&b) {
        Some(Ordering::Less) => 0b1000,
        Some(Ordering::Equal) => 0b0110,
        Some(Ordering::Greater) => 0b0010,
        None => 0b0011,
    }
}

/// `value` in another precision. A NaN keeps its sign and the top of its payload.
pub(super) fn convert<F: Float, To: Float>(value: F) -> To {
    if !value.is_nan() {
        return To::from_f64(value.into());
    }
    let payload = u128::from(value.bits() & (F::QUIET - 1)) * u128::from(To::QUIET);
    let payload = (payload / u128::from(F::QUIET)) as u64;
    let nan = To::from_low_bits(To::INFINITY.bits() | To::QUIET | payload);
    if value.abs().bits() == value.bits() { nan } else { -nan }
}

/// The nearest integer of `bits` to the rounded `value`; zero for a NaN.
#[inline]
pub(super) fn to_integer<F: Float>(value: F, rounding: Rounding, bits: u32, signed: bool) -> u64 {
    let whole: f64 = match rounding {
        Rounding::TowardsZero => value.into(),
        _ => value.host_round(rounding).into(),
    };
    match (bits, signed) {
        (32, true) => (whole as i32 as u32).into(),
        (32, false) => (whole as u32).into(),
        (_, true) => whole as i64 as u64,
        (_, false) => whole as u64,
    }
}
