//! Physical registers and sets of them.

use core::fmt;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Index, IndexMut, Sub, SubAssign};

/// A group of registers that can be moved to one another. Registers of different banks never
/// overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bank(u8);

impl Bank {
    /// General-purpose registers.
    pub const INT: Self = Self(0);
    /// Floating-point registers, and vector registers where the two are the same.
    pub const FLOAT: Self = Self(1);
    /// Vector registers, on targets where they are separate.
    pub const VECTOR: Self = Self(2);
    /// The number of banks.
    pub const COUNT: usize = 3;
    /// Every bank, in index order.
    pub const ALL: [Self; Self::COUNT] = [Self::INT, Self::FLOAT, Self::VECTOR];

    /// The bank's position in [`Bank::ALL`].
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A register unit: one physical register under all of its names, such as `w3` and `x3`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PReg(u8);

impl PReg {
    /// The most registers that a bank can have.
    pub const PER_BANK: usize = 64;
    /// One more than the largest [`PReg::index`].
    pub const COUNT: usize = Self::PER_BANK * Bank::COUNT;

    /// Register `number` of `bank`.
    ///
    /// # Panics
    /// If `number` is not below [`PReg::PER_BANK`].
    #[inline]
    pub const fn new(bank: Bank, number: u8) -> Self {
        assert!((number as usize) < Self::PER_BANK, "a bank has at most 64 registers");
        Self(bank.0 << 6 | number)
    }

    /// The bank that the register belongs to.
    #[inline]
    pub const fn bank(self) -> Bank {
        Bank(self.0 >> 6)
    }

    /// The register's number within its bank.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 & 63
    }

    /// A dense index across all banks.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The register that holds lane `lane` of a tuple that starts here and does not wrap around.
    /// [`Shape`](crate::Shape) knows those that do.
    ///
    /// # Panics
    /// If that is past the end of the bank.
    #[inline]
    pub const fn lane(self, lane: u8) -> Self {
        Self::new(self.bank(), self.number().saturating_add(lane))
    }
}

/// Prints the target-neutral name: `x3`, `v3` or `z3` for the three banks.
impl fmt::Display for PReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", ['x', 'v', 'z'][self.bank().index()], self.number())
    }
}

impl fmt::Debug for PReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A set of register numbers within one bank: bit `n` stands for register `n`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegMask(pub u64);

impl RegMask {
    /// No register.
    pub const EMPTY: Self = Self(0);
    /// Every register.
    pub const ALL: Self = Self(!0);

    /// Only register `number`.
    #[inline]
    pub const fn single(number: u8) -> Self {
        Self(1 << number)
    }

    /// The registers `first` to `last`, both included.
    #[inline]
    pub const fn range(first: u8, last: u8) -> Self {
        Self((!0 << first) & (!0 >> (63 - last)))
    }

    /// Whether register `number` is in the set.
    #[inline]
    pub const fn contains(self, number: u8) -> bool {
        self.0 >> number & 1 != 0
    }

    /// Whether the set has no register.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of registers in the set.
    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lowest register number in the set.
    #[inline]
    pub const fn first(self) -> Option<u8> {
        if self.0 == 0 { None } else { Some(self.0.trailing_zeros() as u8) }
    }

    /// The highest register number in the set.
    #[inline]
    pub const fn last(self) -> Option<u8> {
        if self.0 == 0 { None } else { Some(self.0.ilog2() as u8) }
    }

    /// The register numbers in ascending order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = u8> + Clone {
        core::iter::from_fn(move || {
            let number = self.first()?;
            self.0 &= self.0 - 1;
            Some(number)
        })
    }

    /// The registers at which a tuple of `lanes` can start and lie wholly within the set.
    #[inline]
    pub fn tuple_starts(self, lanes: u8) -> Self {
        (1..lanes).fold(self, |starts, lane| starts & Self(self.0 >> lane))
    }

    /// The registers covered by tuples of `lanes` that start in the set.
    #[inline]
    pub fn tuple_units(self, lanes: u8) -> Self {
        (1..lanes).fold(self, |units, lane| units | Self(self.0 << lane))
    }
}

impl fmt::Debug for RegMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// A set of registers of any banks. Indexing it by a [`Bank`] gives that bank's [`RegMask`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegSet([RegMask; Bank::COUNT]);

impl RegSet {
    /// No register.
    pub const EMPTY: Self = Self([RegMask::EMPTY; Bank::COUNT]);

    /// The set with these registers in the integer, float and vector banks.
    #[inline]
    pub const fn new(int: RegMask, float: RegMask, vector: RegMask) -> Self {
        Self([int, float, vector])
    }

    /// Whether `reg` is in the set.
    #[inline]
    pub fn contains(&self, reg: PReg) -> bool {
        self[reg.bank()].contains(reg.number())
    }

    /// Adds `reg`.
    #[inline]
    pub fn insert(&mut self, reg: PReg) {
        self[reg.bank()] |= RegMask::single(reg.number());
    }

    /// Takes `reg` out.
    #[inline]
    pub fn remove(&mut self, reg: PReg) {
        self[reg.bank()] -= RegMask::single(reg.number());
    }

    /// Whether the set has no register.
    #[inline]
    pub fn is_empty(&self) -> bool {
        (self.0[0] | self.0[1] | self.0[2]).is_empty()
    }

    /// The registers in ascending order.
    pub fn iter(self) -> impl Iterator<Item = PReg> + Clone {
        Bank::ALL
            .into_iter()
            .flat_map(move |bank| self[bank].iter().map(move |n| PReg::new(bank, n)))
    }
}

impl Index<Bank> for RegSet {
    type Output = RegMask;
    #[inline]
    fn index(&self, bank: Bank) -> &RegMask {
        &self.0[bank.index()]
    }
}

impl IndexMut<Bank> for RegSet {
    #[inline]
    fn index_mut(&mut self, bank: Bank) -> &mut RegMask {
        &mut self.0[bank.index()]
    }
}

impl FromIterator<PReg> for RegSet {
    fn from_iter<I: IntoIterator<Item = PReg>>(regs: I) -> Self {
        let mut set = Self::EMPTY;
        regs.into_iter().for_each(|reg| set.insert(reg));
        set
    }
}

/// Prints ranges, such as `x0-x7, v0`.
impl fmt::Display for RegSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for bank in Bank::ALL {
            let mut rest = self[bank];
            while let Some(first) = rest.first() {
                let last = first + (rest.0 >> first).trailing_ones() as u8 - 1;
                write!(f, "{separator}{}", PReg::new(bank, first))?;
                if last > first {
                    write!(f, "-{}", PReg::new(bank, last))?;
                }
                (rest, separator) = (rest - RegMask::range(first, last), ", ");
            }
        }
        Ok(())
    }
}

impl fmt::Debug for RegSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// Implements one set operator, and its assigning form, for both kinds of set.
macro_rules! set_operator {
    ($op:ident $method:ident, $assign:ident $assign_method:ident, |$a:ident, $b:ident| $bits:expr) => {
        impl $op for RegMask {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                let combine = |$a: u64, $b: u64| $bits;
                Self(combine(self.0, other.0))
            }
        }
        impl $op for RegSet {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(core::array::from_fn(|bank| self.0[bank].$method(other.0[bank])))
            }
        }
        set_operator!(@assign RegMask $method $assign $assign_method);
        set_operator!(@assign RegSet $method $assign $assign_method);
    };
    (@assign $set:ident $method:ident $assign:ident $assign_method:ident) => {
        impl $assign for $set {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = (*self).$method(other);
            }
        }
    };
}

set_operator!(BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
set_operator!(BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
set_operator!(Sub sub, SubAssign sub_assign, |a, b| a & !b);
