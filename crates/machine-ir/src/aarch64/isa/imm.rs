//! Immediate fields: which values they hold, and as which bits.

use core::fmt;

use super::{BarrierScope, Cond, Extend, Shift, SystemRegister};

/// Where a field lies in the instruction word: one run of bits, or a high and a low one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bits {
    low_at: u8,
    low_len: u8,
    high_at: u8,
    high_len: u8,
}

/// The `len` bits from bit `at` upwards.
pub(super) const fn bits(at: u8, len: u8) -> Bits {
    Bits { low_at: at, low_len: len, high_at: 0, high_len: 0 }
}

const fn ones(len: u8) -> u32 {
    (1 << len) - 1
}

impl Bits {
    /// Continues the field, towards its high end, in `high`.
    pub(super) const fn below(self, high: Self) -> Self {
        Self { high_at: high.low_at, high_len: high.low_len, ..self }
    }

    pub(super) const fn len(self) -> u8 {
        self.low_len + self.high_len
    }

    /// The low bits of `raw`, moved to their places.
    pub(super) const fn place(self, raw: u32) -> u32 {
        (raw & ones(self.low_len)) << self.low_at
            | (raw >> self.low_len & ones(self.high_len)) << self.high_at
    }

    pub(super) const fn extract(self, word: u32) -> u32 {
        (word >> self.low_at & ones(self.low_len))
            | (word >> self.high_at & ones(self.high_len)) << self.low_len
    }

    pub(super) const fn mask(self) -> u32 {
        self.place(!0)
    }
}

/// What an immediate's `i64` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImmKind {
    /// A number as assembly writes it: offsets are in bytes.
    Int,
    /// A pattern of bits.
    Mask,
    /// The bits of an `f64`, whatever the precision of the instruction.
    Float,
    /// A [`Cond`].
    Cond,
    /// A [`Shift`].
    Shift,
    /// An [`Extend`].
    Extend,
    /// A [`BarrierScope`].
    Barrier,
    /// A [`SystemRegister`].
    SystemRegister,
}

/// How a value becomes the bits of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    /// A multiple of `step` from 0 to `max`, stored divided by `step`.
    Unsigned {
        max: u16,
        step: u8,
    },
    /// A multiple of `step`, stored divided by it in two's complement.
    Signed {
        step: u16,
    },
    /// As many values from `min` upwards as the field can hold, stored negated.
    Negated {
        min: u8,
    },
    /// This value alone, which takes no bits.
    Fixed(u8),
    /// Twelve bits, shifted left by 0 or 12.
    AddSub,
    /// A rotated run of ones, repeated to fill `size` bits.
    Bitmask {
        size: u8,
    },
    /// 64 bits in which each byte is 0 or 255.
    ByteMask,
    /// Plus or minus `n / 16` times `2^e`, with `n` from 16 to 31 and `e` from -3 to 4.
    Float,
    /// A left shift of `size` bits, stored as the two fields of a bitfield move.
    LeftShift {
        size: u8,
    },
    /// The width of a bitfield that starts at the preceding immediate, stored less one, and
    /// counted from bit 0 if `as_end`.
    Width {
        as_end: bool,
    },
    /// A [`Cond`], or its inverse.
    Cond {
        inverted: bool,
    },
    /// A [`Shift`], which is a rotation only if `rotates`.
    Shift {
        rotates: bool,
    },
    Extend,
    Barrier,
    SystemRegister,
}

/// An immediate operand of an instruction.
///
/// It prints as the values that it accepts, for use in error messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImmField {
    pub(super) bits: Bits,
    codec: Codec,
}

impl ImmField {
    pub(super) const fn new(bits: Bits, codec: Codec) -> Self {
        Self { bits, codec }
    }

    /// Any number that fits.
    pub(super) const fn unsigned(bits: Bits) -> Self {
        Self::scaled(bits, 1)
    }

    /// `step` times any number that fits.
    pub(super) const fn scaled(bits: Bits, step: u8) -> Self {
        Self::new(bits, Codec::Unsigned { max: ones(bits.len()) as u16 * step as u16, step })
    }

    pub(super) const fn signed(bits: Bits, step: u16) -> Self {
        Self::new(bits, Codec::Signed { step })
    }

    /// What the value means.
    pub const fn kind(self) -> ImmKind {
        match self.codec {
            Codec::Bitmask { .. } | Codec::ByteMask => ImmKind::Mask,
            Codec::Float => ImmKind::Float,
            Codec::Cond { .. } => ImmKind::Cond,
            Codec::Shift { .. } => ImmKind::Shift,
            Codec::Extend => ImmKind::Extend,
            Codec::Barrier => ImmKind::Barrier,
            Codec::SystemRegister => ImmKind::SystemRegister,
            _ => ImmKind::Int,
        }
    }

    /// Whether the field can hold `value`. A bitfield's width must also fit above its start, which
    /// [`Desc::check_imms`](super::Desc::check_imms) sees to.
    pub fn accepts(self, value: i64) -> bool {
        self.raw_of(value, 0).is_some()
    }

    /// The values that the field accepts, some of them more than once.
    pub fn values(self) -> impl Iterator<Item = i64> + Clone {
        (0..=ones(self.bits.len())).filter_map(move |raw| self.value_of(raw, 0))
    }

    /// The word for `value`, if the field holds a keyword.
    pub fn keyword(self, value: i64) -> Option<&'static str> {
        match self.kind() {
            ImmKind::Cond => Cond::from_imm(value).map(Cond::name),
            ImmKind::Shift => Shift::from_imm(value).map(Shift::name),
            ImmKind::Extend => Extend::from_imm(value).map(Extend::name),
            ImmKind::Barrier => BarrierScope::from_imm(value).map(BarrierScope::name),
            ImmKind::SystemRegister => SystemRegister::from_imm(value).map(SystemRegister::name),
            ImmKind::Int | ImmKind::Mask | ImmKind::Float => None,
        }
    }

    /// Writes `value` as assembly does, without the `#`.
    pub fn display(self, value: i64) -> impl fmt::Display {
        fmt::from_fn(move |f| match (self.keyword(value), self.codec) {
            (Some(word), _) => f.write_str(word),
            (_, Codec::Bitmask { size: 32 }) if self.accepts(value) => {
                write!(f, "{:#x}", value as u32)
            }
            (_, Codec::Bitmask { .. } | Codec::ByteMask) => write!(f, "{value:#x}"),
            (_, Codec::Float) => write!(f, "{:?}", f64::from_bits(value as u64)),
            _ => write!(f, "{value}"),
        })
    }

    /// Reads what [`ImmField::display`] writes, and any number in decimal or hexadecimal. The field
    /// need not accept the result.
    pub fn parse(self, text: &str) -> Option<i64> {
        match self.kind() {
            ImmKind::Int | ImmKind::Mask => parse_int(text),
            ImmKind::Float => text.parse().ok().map(|value: f64| value.to_bits() as i64),
            _ => keyword_values().find(|&value| self.keyword(value) == Some(text)),
        }
    }

    /// The bits for `value`, in their places. `previous` is the preceding immediate.
    #[inline]
    pub(super) fn encode(self, value: i64, previous: i64) -> Option<u32> {
        self.raw_of(value, previous).map(|raw| self.bits.place(raw))
    }

    /// The bits for `value`, at the low end. Higher ones mean nothing.
    fn raw_of(self, value: i64, previous: i64) -> Option<u32> {
        let count = 1_i64 << self.bits.len();
        let raw = match self.codec {
            Codec::Unsigned { max, step } => divide(value, step.into(), 0, max.into())?,
            Codec::Signed { step } => {
                let reach = count / 2 * i64::from(step);
                divide(value, step.into(), -reach, reach - 1)?
            }
            Codec::Negated { min } => -divide(value, 1, min.into(), i64::from(min) + count - 1)?,
            Codec::Fixed(only) => (value == only.into()).then_some(0)?,
            Codec::AddSub => divide(value, 1, 0, 0xfff)
                .or_else(|| Some(divide(value, 0x1000, 0, 0xff_f000)? | 0x1000))?,
            Codec::Bitmask { size } => encode_bitmask(value, size)?.into(),
            Codec::ByteMask => {
                let raw = (0..8).fold(0, |raw, byte| raw | (value >> (8 * byte) & 1) << byte);
                (expand_bytes(raw as u32) == value).then_some(raw)?
            }
            Codec::Float => {
                let raw = (value >> 56 & 0x80) | (value >> 48 & 0x7f);
                (expand_float(raw as u32) == value).then_some(raw)?
            }
            Codec::LeftShift { size } => {
                let top = i64::from(size) - 1;
                (-divide(value, 1, 0, top)? & top) << 6 | (top - value)
            }
            Codec::Width { as_end } => {
                divide(value, 1, 1, count - previous)? - 1 + if as_end { previous } else { 0 }
            }
            Codec::Cond { inverted } => Cond::from_imm(value)? as i64 ^ i64::from(inverted),
            Codec::Shift { rotates } => divide(value, 1, 0, 2 + i64::from(rotates))?,
            Codec::Extend | Codec::Barrier | Codec::SystemRegister => {
                self.keyword(value).map(|_| value)?
            }
        };
        Some(raw as u32)
    }

    /// The value that `word` holds in this field, unless its bits are reserved.
    pub(super) fn decode(self, word: u32, previous: i64) -> Option<i64> {
        self.value_of(self.bits.extract(word), previous)
    }

    fn value_of(self, raw: u32, previous: i64) -> Option<i64> {
        let count = 1_i64 << self.bits.len();
        let number = i64::from(raw);
        let value = match self.codec {
            Codec::Unsigned { step, .. } => number * i64::from(step),
            Codec::Signed { step } => ((number ^ (count / 2)) - count / 2) * i64::from(step),
            Codec::Negated { min } => (-number - i64::from(min)).rem_euclid(count) + i64::from(min),
            Codec::Fixed(only) => only.into(),
            Codec::AddSub => (number & 0xfff) << (12 * (number >> 12)),
            Codec::Bitmask { size } => decode_bitmask(raw, size)?,
            Codec::ByteMask => expand_bytes(raw),
            Codec::Float => expand_float(raw),
            Codec::LeftShift { size } => i64::from(size) - 1 - (number & 63),
            Codec::Width { as_end } => number + 1 - if as_end { previous } else { 0 },
            Codec::Cond { inverted } => number ^ i64::from(inverted),
            Codec::Shift { .. } | Codec::Extend | Codec::Barrier | Codec::SystemRegister => number,
        };
        self.encode(value, previous).map(|_| value)
    }
}

impl fmt::Display for ImmField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = 1_i64 << self.bits.len();
        let mut range = |min: i64, max: i64, step: i64| match step {
            _ if min == max => write!(f, "{min}"),
            _ if min + step == max => write!(f, "{min} or {max}"),
            1 => write!(f, "{min} to {max}"),
            _ => write!(f, "a multiple of {step} from {min} to {max}"),
        };
        match self.codec {
            Codec::Unsigned { max, step } => range(0, max.into(), step.into()),
            Codec::Signed { step } => {
                let step = i64::from(step);
                range(-count / 2 * step, (count / 2 - 1) * step, step)
            }
            Codec::Negated { min } => range(min.into(), i64::from(min) + count - 1, 1),
            Codec::Fixed(only) => range(only.into(), only.into(), 1),
            Codec::LeftShift { size } => range(0, i64::from(size) - 1, 1),
            Codec::Width { .. } => write!(f, "a width of 1 or more that ends within {count} bits"),
            Codec::AddSub => f.write_str("0 to 4095, or 4096 times that"),
            Codec::Bitmask { size } => write!(f, "a rotated run of ones, repeated in {size} bits"),
            Codec::ByteMask => f.write_str("64 bits in which each byte is 0x00 or 0xff"),
            Codec::Float => f.write_str("plus or minus 0.125 to 31.0, with five significant bits"),
            Codec::Cond { .. }
            | Codec::Shift { .. }
            | Codec::Extend
            | Codec::Barrier
            | Codec::SystemRegister => {
                f.write_str("one of")?;
                let mut words = keyword_values().filter(|&value| self.accepts(value));
                words.try_for_each(|value| write!(f, " {}", self.display(value)))
            }
        }
    }
}

/// Every immediate that a keyword of some kind stands for.
fn keyword_values() -> impl Iterator<Item = i64> {
    (0..16).chain(SystemRegister::ALL.iter().map(|&register| register.into()))
}

/// `value / step`, if that is exact and `value` lies from `min` to `max`. A step of 0 counts as 1.
fn divide(value: i64, step: i64, min: i64, max: i64) -> Option<i64> {
    let step = step.max(1);
    // Nearly every step is a power of two, and a division takes longer than all the rest.
    let quotient =
        if step & (step - 1) == 0 { value >> step.trailing_zeros() } else { value / step };
    (min <= value && value <= max && quotient * step == value).then_some(quotient)
}

fn parse_int(text: &str) -> Option<i64> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = magnitude.strip_prefix("0x").map_or((magnitude, 10), |hex| (hex, 16));
    let value = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(value) } else { Some(value as i64) }
}

fn expand_bytes(raw: u32) -> i64 {
    i64::from_le_bytes(core::array::from_fn(|byte| if raw >> byte & 1 == 0 { 0 } else { 0xff }))
}

fn expand_float(raw: u32) -> i64 {
    let raw = i64::from(raw);
    let exponent = if raw & 0x40 == 0 { 0x4000 } else { 0x3fc0 };
    ((raw & 0x80) << 8 | exponent | (raw & 0x3f)) << 48
}

/// The fields `N:immr:imms`. A 32-bit mask may be given signed or unsigned.
fn encode_bitmask(value: i64, size: u8) -> Option<u32> {
    let mut pattern = value as u64;
    if size == 32 {
        divide(value, 1, i32::MIN.into(), u32::MAX.into())?;
        pattern = u64::from(value as u32) * 0x1_0000_0001;
    }
    if pattern == 0 || pattern == !0 {
        return None;
    }
    let period = [2, 4, 8, 16, 32, 64].into_iter().find(|&n| pattern.rotate_right(n) == pattern)?;
    let run_starts = pattern & !pattern.rotate_left(1);
    if run_starts.count_ones() != 64 / period {
        return None;
    }
    let rotation = (period - run_starts.trailing_zeros()) % period;
    let run = pattern.count_ones() / (64 / period);
    Some(u32::from(period == 64) << 12 | rotation << 6 | (!(2 * period - 1) & 63) | (run - 1))
}

fn decode_bitmask(raw: u32, size: u8) -> Option<i64> {
    let period = 1_u32 << ((raw >> 12) << 6 | (!raw & 63)).checked_ilog2()?;
    let run = (raw & (period - 1)) + 1;
    if run == period || period > size.into() {
        return None;
    }
    let repeated = ((1_u64 << run) - 1) * (u64::MAX / (u64::MAX >> (64 - period)));
    Some((repeated.rotate_right(raw >> 6 & 63) >> (64 - size)) as i64)
}
