//! Immediates that assembly spells as words.

use core::fmt;

/// Declares an enum that converts to and from the immediate that stands for it.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $value:literal $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$about])* $variant = $value,)* }

        impl $name {
            /// Every variant, in the order of their immediates.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The variant that `imm` stands for.
            pub const fn from_imm(imm: i64) -> Option<Self> {
                match imm {
                    $($value => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The word in assembly.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl From<$name> for i64 {
            fn from(keyword: $name) -> i64 {
                keyword as i64
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

keywords! {
    /// A test of the flags. The meanings are those after a comparison.
    Cond {
        /// Equal.
        Eq = 0 "eq",
        /// Not equal, or unordered.
        Ne = 1 "ne",
        /// Unsigned higher or the same: carry set.
        Hs = 2 "hs",
        /// Unsigned lower: carry clear.
        Lo = 3 "lo",
        /// Negative; floating-point less than.
        Mi = 4 "mi",
        /// Positive or zero.
        Pl = 5 "pl",
        /// Overflow; floating-point unordered.
        Vs = 6 "vs",
        /// No overflow; floating-point ordered.
        Vc = 7 "vc",
        /// Unsigned higher.
        Hi = 8 "hi",
        /// Unsigned lower or the same; floating-point less than or equal.
        Ls = 9 "ls",
        /// Signed or floating-point greater than or equal.
        Ge = 10 "ge",
        /// Signed less than, or unordered.
        Lt = 11 "lt",
        /// Signed or floating-point greater than.
        Gt = 12 "gt",
        /// Signed less than or equal, or unordered.
        Le = 13 "le",
    }
}

impl Cond {
    /// The condition that holds exactly when this one does not.
    #[must_use]
    pub const fn invert(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

keywords! {
    /// How the last register of an arithmetic or logical instruction is shifted.
    Shift {
        /// Left.
        Lsl = 0 "lsl",
        /// Right, bringing in zeros.
        Lsr = 1 "lsr",
        /// Right, bringing in the sign.
        Asr = 2 "asr",
        /// Rotated right; for logical instructions only.
        Ror = 3 "ror",
    }
}

keywords! {
    /// How the W register of an addition or subtraction is widened.
    Extend {
        /// Its low byte, with zeros.
        Uxtb = 0 "uxtb",
        /// Its low half, with zeros.
        Uxth = 1 "uxth",
        /// All of it, with zeros.
        Uxtw = 2 "uxtw",
        /// Its low byte, with the sign.
        Sxtb = 4 "sxtb",
        /// Its low half, with the sign.
        Sxth = 5 "sxth",
        /// All of it, with the sign.
        Sxtw = 6 "sxtw",
    }
}

keywords! {
    /// The accesses that a barrier orders, and the observers for which it does.
    BarrierScope {
        /// Earlier loads, in the outer shareable domain.
        OshLd = 1 "oshld",
        /// Stores, in the outer shareable domain.
        OshSt = 2 "oshst",
        /// All accesses, in the outer shareable domain.
        Osh = 3 "osh",
        /// Earlier loads, for this processor.
        NshLd = 5 "nshld",
        /// Stores, for this processor.
        NshSt = 6 "nshst",
        /// All accesses, for this processor.
        Nsh = 7 "nsh",
        /// Earlier loads, between threads: an acquire fence.
        IshLd = 9 "ishld",
        /// Stores, between threads.
        IshSt = 10 "ishst",
        /// All accesses, between threads: a full fence.
        Ish = 11 "ish",
        /// Earlier loads, in the whole system.
        Ld = 13 "ld",
        /// Stores, in the whole system.
        St = 14 "st",
        /// All accesses, in the whole system.
        Sy = 15 "sy",
    }
}

keywords! {
    /// A system register that Linux lets a program read. A raw instruction reads any other.
    SystemRegister {
        /// The sizes of cache lines.
        CtrEl0 = 0x5801 "ctr_el0",
        /// The size of the block that `dc zva` clears.
        DczidEl0 = 0x5807 "dczid_el0",
        /// The floating-point mode.
        Fpcr = 0x5a20 "fpcr",
        /// The thread pointer.
        TpidrEl0 = 0x5e82 "tpidr_el0",
        /// The read-only thread pointer, which macOS uses.
        TpidrroEl0 = 0x5e83 "tpidrro_el0",
        /// The frequency of the counter, in hertz.
        CntfrqEl0 = 0x5f00 "cntfrq_el0",
        /// The counter.
        CntvctEl0 = 0x5f02 "cntvct_el0",
    }
}
