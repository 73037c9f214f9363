//! The words that the printer and the parser must agree on.

use crate::aarch64::{Abi, ArgType, Convention, SP, ZR};
use crate::{Access, Bank, Exclusive, InstKind, Location, PReg, RegFile, RegSet, RematCost};

/// The version of the format, which a file states on its first line.
pub const VERSION: u32 = 1;

/// The words for the values of a small type.
pub(super) struct Words<T: 'static>(pub(super) &'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Words<T> {
    pub(super) fn value(&self, word: &str) -> Option<T> {
        self.0.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
    }

    pub(super) fn word(&self, value: T) -> &'static str {
        self.0.iter().find(|entry| entry.1 == value).map_or("", |entry| entry.0)
    }
}

pub(super) const SYSTEMS: Words<Abi> = Words(&[("linux", Abi::Aapcs64), ("macos", Abi::Apple)]);

pub(super) const CONVENTIONS: Words<Convention> = Words(&[
    ("preserve_most", Convention::PreserveMost),
    ("preserve_all", Convention::PreserveAll),
]);

/// The types of arguments that a class does not tell.
pub(super) const ARG_TYPES: Words<ArgType> = Words(&[
    ("i8", ArgType::I8),
    ("i16", ArgType::I16),
    ("v64", ArgType::V64),
    ("f128", ArgType::F128),
]);

pub(super) const BANKS: Words<Bank> =
    Words(&[("int", Bank::INT), ("float", Bank::FLOAT), ("vector", Bank::VECTOR)]);

pub(super) const ACCESSES: Words<Access> = Words(&[
    ("read", Access::Read),
    ("late", Access::LateRead),
    ("def", Access::Def),
    ("early", Access::EarlyDef),
    ("modify", Access::Modify),
    ("undef", Access::Undef),
]);

pub(super) const KINDS: Words<InstKind> = Words(&[
    ("copy", InstKind::Copy),
    ("hinted", InstKind::Hinted),
    ("lane_copy", InstKind::LaneCopy),
]);

pub(super) const EXCLUSIVES: Words<Exclusive> =
    Words(&[("load", Exclusive::Load), ("store", Exclusive::Store)]);

pub(super) const COSTS: Words<RematCost> =
    Words(&[("move", RematCost::Move), ("load", RematCost::Load)]);

/// The directives that name the sets of a register file, in the order of [`reg_sets`].
pub(super) const REG_SETS: [&str; 5] =
    ["allocatable", "callee_saved", "scratch", "memory", "wraps_after"];

pub(super) fn reg_sets(file: &RegFile) -> [RegSet; 5] {
    [file.allocatable, file.callee_saved, file.scratch, file.memory, file.wraps_after]
}

pub(super) fn reg_sets_mut(file: &mut RegFile) -> [&mut RegSet; 5] {
    [
        &mut file.allocatable,
        &mut file.callee_saved,
        &mut file.scratch,
        &mut file.memory,
        &mut file.wraps_after,
    ]
}

/// The AArch64 registers that have names as well as numbers.
pub(super) const NAMED_REGS: Words<PReg> = Words(&[("sp", SP), ("zr", ZR)]);

/// Whether `c` can be part of a name without quotes.
pub(super) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// The number in a word such as `slot3`.
pub(super) fn numbered(word: &str, prefix: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok()
}

/// The register called `word`.
pub(super) fn register(word: &str) -> Option<PReg> {
    let in_bank = |(prefix, bank)| {
        let number = numbered(word, prefix).filter(|&number| number < PReg::PER_BANK as u32)?;
        Some(PReg::new(bank, number as u8))
    };
    ["x", "v", "z"].into_iter().zip(Bank::ALL).find_map(in_bank).or_else(|| NAMED_REGS.value(word))
}

/// What a move between these places is called.
pub(super) fn move_verb(from: Location, to: Location) -> &'static str {
    match (from.slot(), to.slot()) {
        (None, Some(_)) => "spill",
        (Some(_), None) => "reload",
        _ => "move",
    }
}
