//! AArch64's registers as LLVM sees them: widths, tuples, classes and the masks of calls.

use regsplit_machine_ir::{Bank, Clobbers, PReg, RegMask, RegSet};

/// The bank of SVE's predicates. Z registers overlap V registers, and share [`Bank::FLOAT`].
pub const PREDICATES: Bank = Bank::VECTOR;
/// The width that stands for a whole Z register: the most that SVE allows.
pub const Z_BYTES: u16 = 256;
/// The width that stands for a predicate register: the most that SVE allows.
pub const P_BYTES: u16 = 32;

/// Every register that can hold a value.
pub(crate) const ALL_REGS: RegSet =
    RegSet::new(RegMask::range(0, 30), RegMask::range(0, 31), RegMask::range(0, 15));

/// The register with each [`PReg::index`]. A look-up is quicker than checking a bank and a number.
static BY_INDEX: [PReg; 256] = {
    let (mut regs, mut index) = ([PReg::new(Bank::INT, 0); 256], 0);
    while index < PReg::COUNT {
        regs[index] = PReg::new(Bank::ALL[index / PReg::PER_BANK], (index % PReg::PER_BANK) as u8);
        index += 1;
    }
    regs
};

/// Whether this width stands for a register of SVE.
pub(crate) fn is_scalable(bytes: u16) -> bool {
    bytes >= P_BYTES
}

/// The low `bytes` of `count` consecutive registers: what one name such as `w3` or `q0_q1` covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Span {
    /// The first register.
    pub first: PReg,
    /// How many there are.
    pub count: u8,
    /// The width of each.
    pub bytes: u16,
}

impl Span {
    /// The low `bytes` of one register.
    pub fn single(first: PReg, bytes: u16) -> Self {
        Self { first, count: 1, bytes }
    }

    pub(crate) fn units(self) -> impl Iterator<Item = PReg> {
        (0..self.count).map(move |lane| self.first.lane(lane))
    }

    /// The same registers as a mask of their bank.
    pub(crate) fn mask(self) -> RegMask {
        RegMask(((1 << self.count) - 1) << self.first.number())
    }
}

/// The low `bytes` of `count` lanes of a value: what a sub-register index selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Part {
    /// The first lane.
    pub lane: u8,
    /// How many there are.
    pub count: u8,
    /// The width of each.
    pub bytes: u16,
}

impl Part {
    /// Where this part of a value is, when the value starts at `first`.
    pub(crate) fn at(self, first: PReg) -> Span {
        self.at_index(first.index() as u8)
    }

    /// The same for the register whose [`PReg::index`] is `first`.
    pub(crate) fn at_index(self, first: u8) -> Span {
        let first = BY_INDEX[usize::from(first + self.lane)];
        Span { first, count: self.count, bytes: self.bytes }
    }
}

/// A register class: the shape of its values, and the registers at which they may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Class {
    /// The bank of its registers.
    pub bank: Bank,
    /// How many consecutive registers a value takes.
    pub lanes: u8,
    /// The width of each.
    pub bytes: u16,
    /// The first registers of its members.
    pub starts: RegMask,
}

impl Class {
    /// All of a value.
    pub(crate) fn whole(self) -> Part {
        Part { lane: 0, count: self.lanes, bytes: self.bytes }
    }

    pub(crate) fn is_single_integer(self) -> bool {
        (self.bank, self.lanes) == (Bank::INT, 1)
    }

    /// Every register at which a value of this shape can start.
    pub(crate) fn widest_starts(self) -> RegMask {
        const EVEN: RegMask = RegMask(0x5555_5555);
        match (self.bank, self.lanes) {
            (Bank::INT, lanes @ 2..) => RegMask::range(0, 30 - lanes) & EVEN,
            (bank, lanes) => ALL_REGS[bank].tuple_starts(lanes),
        }
    }
}

/// What survives a call: LLVM's register mask.
///
/// Most masks preserve the link register, which the call writes through an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Preserved {
    /// The X, Z and P registers.
    pub whole: RegSet,
    /// The vector registers that keep at least their Q.
    pub quads: RegMask,
    /// The vector registers that keep at least their D.
    pub doubles: RegMask,
}

impl Preserved {
    /// What survives both calls.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            whole: self.whole & other.whole,
            quads: self.quads & other.quads,
            doubles: self.doubles & other.doubles,
        }
    }

    /// What the call destroys. [`Clobbers`] knows one kind of partial survival, that of D. So in a
    /// function that `uses_sve`, a register that keeps its Q but not its Z counts as keeping its D.
    pub(crate) fn clobbers(self, uses_sve: bool) -> Clobbers {
        let mut whole = ALL_REGS - self.whole;
        whole[Bank::FLOAT] -= self.doubles;
        let intact = if uses_sve { self.whole[Bank::FLOAT] } else { self.quads };
        if !uses_sve {
            whole[PREDICATES] = RegMask::EMPTY;
        }
        Clobbers::new(whole, RegSet::new(RegMask::EMPTY, self.doubles - intact, RegMask::EMPTY))
    }
}
