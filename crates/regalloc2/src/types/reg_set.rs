//! Sets of physical registers.

use core::fmt;
use core::ops::{BitAnd, BitOr};

use super::{MachineEnv, PReg, RegClass};

/// A set of physical registers of any classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PRegSet {
    /// One word for each class, and a last one for the indices that no class has.
    bits: [u64; 4],
}

impl PRegSet {
    /// No register.
    #[inline]
    pub const fn empty() -> Self {
        Self { bits: [0; 4] }
    }

    /// Whether `reg` is in the set.
    #[inline]
    pub fn contains(&self, reg: PReg) -> bool {
        self.bits[reg.index() / 64] >> reg.hw_enc() & 1 == 1
    }

    /// The set with `reg` added.
    #[inline]
    pub const fn with(mut self, reg: PReg) -> Self {
        self.add(reg);
        self
    }

    /// Adds `reg`.
    #[inline]
    pub const fn add(&mut self, reg: PReg) {
        self.bits[reg.index() / 64] |= 1 << reg.hw_enc();
    }

    /// Takes `reg` out.
    #[inline]
    pub fn remove(&mut self, reg: PReg) {
        self.bits[reg.index() / 64] &= !(1 << reg.hw_enc());
    }

    /// Adds the registers of `other`.
    #[inline]
    pub fn union_from(&mut self, other: PRegSet) {
        *self = *self | other;
    }

    /// Keeps only the registers that `other` has too.
    #[inline]
    pub fn intersect_from(&mut self, other: PRegSet) {
        *self = *self & other;
    }

    /// Every register index that is not in the set.
    #[inline]
    pub fn invert(&self) -> PRegSet {
        Self { bits: self.bits.map(|word| !word) }
    }

    /// Whether the set has no register of `regclass`.
    #[inline]
    pub fn is_empty(&self, regclass: RegClass) -> bool {
        self.word(regclass) == 0
    }

    /// The number of registers.
    #[expect(clippy::len_without_is_empty, reason = "the interface is regalloc2's")]
    #[inline]
    pub fn len(&self) -> u32 {
        self.bits.into_iter().map(u64::count_ones).sum()
    }

    /// The register with the highest index.
    pub fn max_preg(&self) -> Option<PReg> {
        let word = self.bits.iter().rposition(|&word| word != 0)?;
        Some(PReg::from_index(word * 64 + self.bits[word].ilog2() as usize))
    }

    /// Adds every register whose index is below that of `reg`.
    pub fn add_up_to(&mut self, reg: PReg) {
        (0..reg.index()).map(PReg::from_index).for_each(|lower| self.add(lower));
    }

    /// The registers of `class`, with bit `n` for register `n`.
    #[inline]
    pub(crate) fn word(&self, class: RegClass) -> u64 {
        self.bits[class as usize]
    }
}

impl BitAnd for PRegSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self { bits: core::array::from_fn(|word| self.bits[word] & other.bits[word]) }
    }
}

impl BitOr for PRegSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self { bits: core::array::from_fn(|word| self.bits[word] | other.bits[word]) }
    }
}

/// The registers of a [`PRegSet`], by ascending index.
#[derive(Clone, Debug)]
pub struct PRegSetIter {
    remaining: PRegSet,
}

impl Iterator for PRegSetIter {
    type Item = PReg;
    #[inline]
    fn next(&mut self) -> Option<PReg> {
        let words = self.remaining.bits;
        let word = words.iter().position(|&word| word != 0)?;
        let reg = PReg::from_index(word * 64 + words[word].trailing_zeros() as usize);
        self.remaining.remove(reg);
        Some(reg)
    }
}

impl IntoIterator for PRegSet {
    type Item = PReg;
    type IntoIter = PRegSetIter;
    #[inline]
    fn into_iter(self) -> PRegSetIter {
        PRegSetIter { remaining: self }
    }
}

impl IntoIterator for &PRegSet {
    type Item = PReg;
    type IntoIter = PRegSetIter;
    #[inline]
    fn into_iter(self) -> PRegSetIter {
        (*self).into_iter()
    }
}

impl FromIterator<PReg> for PRegSet {
    fn from_iter<I: IntoIterator<Item = PReg>>(regs: I) -> Self {
        regs.into_iter().fold(Self::empty(), Self::with)
    }
}

/// The allocatable registers, preferred or not.
impl From<&MachineEnv> for PRegSet {
    fn from(env: &MachineEnv) -> Self {
        let sets = env.preferred_regs_by_class.into_iter().chain(env.non_preferred_regs_by_class);
        sets.fold(Self::empty(), BitOr::bitor)
    }
}

impl fmt::Display for PRegSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        self.into_iter().try_for_each(|reg| write!(f, "{reg}, "))?;
        f.write_str("}")
    }
}
