//! Integers of any size up to 64 bits, kept in a `u64`.

use regsplit_machine_ir::aarch64::Shift;

/// The size of an integer or a lane, as the number of bits that it falls short of 64.
#[derive(Clone, Copy)]
pub(super) struct Width(u32);

impl Width {
    #[inline]
    pub(super) const fn of_bits(bits: u32) -> Self {
        Self(64 - bits)
    }

    #[inline]
    pub(super) const fn of_bytes(bytes: u8) -> Self {
        Self::of_bits(8 * bytes as u32)
    }

    #[inline]
    pub(super) const fn bits(self) -> u32 {
        64 - self.0
    }

    #[inline]
    pub(super) const fn mask(self) -> u64 {
        u64::MAX >> self.0
    }

    #[inline]
    pub(super) const fn unsigned(self, value: u64) -> u64 {
        value & self.mask()
    }

    #[inline]
    pub(super) const fn signed(self, value: u64) -> i64 {
        (self.top_aligned(value) as i64) >> self.0
    }

    /// `value` as a number, read with or without a sign.
    #[inline]
    pub(super) const fn number(self, value: u64, signed: bool) -> i128 {
        if signed { self.signed(value) as i128 } else { self.unsigned(value) as i128 }
    }

    /// `value` in the top bits, where it carries and overflows as a 64-bit integer does.
    #[inline]
    pub(super) const fn top_aligned(self, value: u64) -> u64 {
        value << self.0
    }

    /// The nearest number to `value` that fits.
    #[inline]
    pub(super) fn saturate(self, value: i128, signed: bool) -> u64 {
        let max = i128::from(self.mask() >> u32::from(signed));
        value.clamp(if signed { -max - 1 } else { 0 }, max) as u64
    }

    /// `value` shifted by less than its size. The bits beyond the size are junk.
    #[inline]
    pub(super) fn shift(self, value: u64, shift: Shift, amount: u32) -> u64 {
        match shift {
            Shift::Lsl => value << amount,
            Shift::Lsr => self.unsigned(value) >> amount,
            Shift::Asr => (self.signed(value) >> amount) as u64,
            Shift::Ror => self.join_and_shift(value, value, amount),
        }
    }

    /// The bits of `high` and `low`, joined, from bit `amount` up.
    #[inline]
    pub(super) fn join_and_shift(self, high: u64, low: u64, amount: u32) -> u64 {
        ((u128::from(high) << self.bits() | u128::from(self.unsigned(low))) >> amount) as u64
    }

    /// Lane `index` of `vector`.
    #[inline]
    pub(super) const fn lane(self, vector: u128, index: usize) -> u64 {
        self.unsigned((vector >> (index as u32 * self.bits())) as u64)
    }

    /// `vector` with `value` in lane `index`.
    #[inline]
    pub(super) fn with_lane(self, vector: u128, index: usize, value: u64) -> u128 {
        let at = index as u32 * self.bits();
        vector & !(u128::from(self.mask()) << at) | u128::from(self.unsigned(value)) << at
    }

    /// A vector of `count` lanes, and zeros above them.
    #[inline]
    pub(super) fn collect(self, count: usize, lane: impl Fn(usize) -> u64) -> u128 {
        let push = |vector, index| vector << self.bits() | u128::from(self.unsigned(lane(index)));
        (0..count).rev().fold(0, push)
    }
}
