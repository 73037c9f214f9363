//! AArch64 registers, their classes, and what each calling convention preserves.

use crate::{Bank, ClassInfo, Clobbers, PReg, RegClass, RegFile, RegMask, RegSet};

/// General-purpose register `number`, as W or X.
///
/// # Panics
/// If `number` is over 30.
pub const fn x(number: u8) -> PReg {
    assert!(number <= 30, "the general-purpose registers are x0 to x30");
    PReg::new(Bank::INT, number)
}

/// Vector register `number`, as B, H, S, D or Q.
///
/// # Panics
/// If `number` is over 31.
pub const fn v(number: u8) -> PReg {
    assert!(number <= 31, "the vector registers are v0 to v31");
    PReg::new(Bank::FLOAT, number)
}

/// The frame pointer.
pub const FP: PReg = x(29);
/// The link register.
pub const LR: PReg = x(30);
/// The stack pointer. It is encoded as 31, like [`ZR`], but is a unit of its own.
pub const SP: PReg = PReg::new(Bank::INT, 31);
/// The zero register.
pub const ZR: PReg = PReg::new(Bank::INT, 32);

const GPRS: RegMask = RegMask::range(0, 30);
const VECTORS: RegMask = RegMask::range(0, 31);
const EVEN_GPRS: RegMask = RegMask(0x1555_5555);
const SAVED_VECTORS: RegMask = RegMask::range(8, 15);

/// Declares the class constants, and the list that [`reg_file`] takes in the same order.
macro_rules! classes {
    ($($(#[$doc:meta])* $id:ident = $name:literal, $bank:ident, $lanes:literal * $bytes:literal, $starts:expr;)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "named as the constants")]
        enum Position { $($id),* }
        $($(#[$doc])* pub const $id: RegClass = RegClass::new(Position::$id as u8);)*
        fn classes() -> impl Iterator<Item = ClassInfo> {
            [$(ClassInfo::new($name, Bank::$bank, $bytes, $starts).with_lanes($lanes)),*].into_iter()
        }
    };
}

classes! {
    /// 32-bit integers.
    GPR32 = "gpr32", INT, 1 * 4, GPRS;
    /// 64-bit integers and pointers.
    GPR64 = "gpr64", INT, 1 * 8, GPRS;
    /// Targets of tail calls, which must survive the epilogue.
    TAIL_CALL = "tailcall", INT, 1 * 8, RegMask::range(0, 17);
    /// An even and an odd W register, for CASP.
    WPAIR = "wpair", INT, 2 * 4, EVEN_GPRS;
    /// An even and an odd X register, for CASP.
    XPAIR = "xpair", INT, 2 * 8, EVEN_GPRS;
    /// B registers.
    FPR8 = "fpr8", FLOAT, 1 * 1, VECTORS;
    /// H registers.
    FPR16 = "fpr16", FLOAT, 1 * 2, VECTORS;
    /// S registers.
    FPR32 = "fpr32", FLOAT, 1 * 4, VECTORS;
    /// D registers.
    FPR64 = "fpr64", FLOAT, 1 * 8, VECTORS;
    /// Q registers.
    FPR128 = "fpr128", FLOAT, 1 * 16, VECTORS;
    /// q0 to q15, for indexed multiplies of halfwords.
    FPR128_LO = "fpr128_lo", FLOAT, 1 * 16, RegMask::range(0, 15);
    /// Two consecutive D registers.
    DD = "dd", FLOAT, 2 * 8, VECTORS;
    /// Three consecutive D registers.
    DDD = "ddd", FLOAT, 3 * 8, VECTORS;
    /// Four consecutive D registers.
    DDDD = "dddd", FLOAT, 4 * 8, VECTORS;
    /// Two consecutive Q registers.
    QQ = "qq", FLOAT, 2 * 16, VECTORS;
    /// Three consecutive Q registers.
    QQQ = "qqq", FLOAT, 3 * 16, VECTORS;
    /// Four consecutive Q registers.
    QQQQ = "qqqq", FLOAT, 4 * 16, VECTORS;
}

/// A calling convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Abi {
    /// The standard one, as on Linux.
    #[default]
    Aapcs64,
    /// Apple's, which reserves x18 and packs stack arguments.
    Apple,
}

/// The register file under `abi`. The frame pointer and the link register are not allocatable.
pub fn reg_file(abi: Abi) -> RegFile {
    let mut allocatable = RegSet::new(RegMask::range(0, 28), VECTORS, RegMask::EMPTY);
    if abi == Abi::Apple {
        allocatable.remove(x(18));
    }
    let mut file = RegFile::default();
    file.classes = classes().collect();
    file.allocatable = allocatable;
    file.wraps_after.insert(v(31));
    file.callee_saved = RegSet::new(RegMask::range(19, 30), SAVED_VECTORS, RegMask::EMPTY);
    file
}

/// Whether `file` starts with the classes of [`reg_file`], as AArch64's instructions need it.
pub(crate) fn has_classes(file: &RegFile) -> bool {
    let mut own = file.classes.iter();
    classes().all(|class| own.next() == Some(&class))
}

/// Whether `file` differs from a [`reg_file`] only in the registers that are allocatable or
/// callee-saved.
pub(crate) fn is_usual_file(file: &RegFile) -> bool {
    has_classes(file)
        && file.classes.len() == classes().count()
        && file.wraps_after == RegSet::from_iter([v(31)])
        && (file.scratch | file.memory).is_empty()
}

/// What an ordinary call destroys.
pub fn call_clobbers() -> Clobbers {
    let gprs = RegMask::range(0, 18) | RegMask::single(LR.number());
    Clobbers::new(
        RegSet::new(gprs, VECTORS - SAVED_VECTORS, RegMask::EMPTY),
        RegSet::new(RegMask::EMPTY, SAVED_VECTORS, RegMask::EMPTY),
    )
}
