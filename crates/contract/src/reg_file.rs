//! The description of a target's registers.

use alloc::{borrow::Cow, vec::Vec};

use crate::{Bank, RegMask, RegSet, Shape};

/// A class's position in its [`RegFile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegClass(u8);

impl RegClass {
    /// The class at `index`.
    #[inline]
    pub const fn new(index: u8) -> Self {
        Self(index)
    }

    /// The position in [`RegFile::classes`].
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The shape of a value, and the registers in which instructions accept it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassInfo {
    /// The name in text and messages.
    pub name: Cow<'static, str>,
    /// The bank of its registers.
    pub bank: Bank,
    /// How many consecutive registers a value takes.
    pub lanes: u8,
    /// The bytes that matter in each register: a power of two, and the size of moves and slots.
    pub lane_bytes: u16,
    /// The registers at which a value may start, allocatable or not.
    pub starts: RegMask,
    /// Whether the machine decides the size when the code runs, as for SVE's Z and P registers.
    /// [`ClassInfo::lane_bytes`] is then the most that it can be, and more than that of any class
    /// that is not scalable. A slot of that size holds nothing else, so a client can put it in an
    /// area of its own.
    pub scalable: bool,
}

impl ClassInfo {
    /// A class of single registers.
    pub fn new(name: impl Into<Cow<'static, str>>, bank: Bank, bytes: u16, regs: RegMask) -> Self {
        Self { name: name.into(), bank, lanes: 1, lane_bytes: bytes, starts: regs, scalable: false }
    }

    /// Makes this a class of tuples that start at its registers.
    #[must_use]
    pub fn with_lanes(self, lanes: u8) -> Self {
        Self { lanes, ..self }
    }

    /// Says whether the class is [scalable](ClassInfo::scalable).
    #[must_use]
    pub fn with_scalable(self, scalable: bool) -> Self {
        Self { scalable, ..self }
    }

    /// Whether values of the two classes can be copied to one another unchanged.
    #[inline]
    pub fn same_shape(&self, other: &Self) -> bool {
        (self.bank, self.lanes, self.lane_bytes) == (other.bank, other.lanes, other.lane_bytes)
    }
}

/// The registers of a target, as one function may use them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegFile {
    /// The classes, indexed by [`RegClass`]; at most 256.
    pub classes: Vec<ClassInfo>,
    /// The registers that the allocator may hand out.
    pub allocatable: RegSet,
    /// The registers whose first use costs a save and a restore.
    pub callee_saved: RegSet,
    /// Registers that are not allocatable, but that inserted code may overwrite at any point.
    /// No operand may name one. The allocator needs none.
    pub scratch: RegSet,
    /// Register names that stand for fixed stack slots, as regalloc2's `fixed_stack_slots`. Only
    /// fixed operands reach them, and a move between one and other memory goes through a register.
    pub memory: RegSet,
    /// In each bank at most one register, after which a tuple goes on at register 0, as AArch64's
    /// do after v31. No tuple has a higher one.
    pub wraps_after: RegSet,
}

impl RegFile {
    /// Adds a class, or returns `None` if there are 256 already.
    pub fn add_class(&mut self, info: ClassInfo) -> Option<RegClass> {
        let index = u8::try_from(self.classes.len()).ok()?;
        self.classes.push(info);
        Some(RegClass(index))
    }

    /// The description of `class`.
    ///
    /// # Panics
    /// If the file has no such class.
    #[inline]
    pub fn class(&self, class: RegClass) -> &ClassInfo {
        &self.classes[class.index()]
    }

    /// The registers that a value of `class` takes.
    #[inline]
    pub fn shape(&self, class: RegClass) -> Shape {
        let ClassInfo { bank, lanes, lane_bytes, .. } = *self.class(class);
        let last = if lanes == 1 { None } else { self.wraps_after[bank].last() };
        Shape { lanes, lane_bytes, ring: last.map_or(0, |last| last + 1) }
    }

    /// Whether moves and slots of this size are those of a [scalable](ClassInfo::scalable) class.
    pub fn is_scalable(&self, bytes: u16) -> bool {
        self.classes.iter().any(|info| info.scalable && info.lane_bytes == bytes)
    }

    /// The class called `name`.
    pub fn class_named(&self, name: &str) -> Option<RegClass> {
        let index = self.classes.iter().position(|info| info.name == name)?;
        u8::try_from(index).ok().map(RegClass)
    }

    /// The registers at which the allocator may start a value of `class`.
    #[inline]
    pub fn allocatable_starts(&self, class: RegClass) -> RegMask {
        let info = self.class(class);
        info.starts & self.shape(class).starts(self.allocatable[info.bank])
    }

    /// Leaves at most `count` allocatable registers in each bank.
    ///
    /// A quarter of them, the lowest, are callee-saved where the bank has such, so that values can
    /// still live across calls. The rest are the lowest of the others, which keeps tuples possible.
    pub fn limit_regs(&mut self, count: usize) {
        let lowest = |regs: RegMask, count| {
            regs.iter().take(count).fold(RegMask::EMPTY, |mask, n| mask | RegMask::single(n))
        };
        for bank in Bank::ALL {
            let all = self.allocatable[bank];
            let mut kept = lowest(all & self.callee_saved[bank], count / 4);
            kept |= lowest(all - self.callee_saved[bank], count - kept.len());
            kept |= lowest(all - kept, count - kept.len());
            self.allocatable[bank] = kept;
        }
    }
}
