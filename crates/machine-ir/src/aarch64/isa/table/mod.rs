//! The table of instructions, one family to a file.
//!
//! A group of rows shares a *form*: a function from a row's bits and one *variant*, such as a
//! register size, to a description. Each row has a name for each variant:
//!
//! ```text
//! /// Divides, rounding towards zero.
//! three_regs for [W, X] {
//!     "sdiv" 0x1ac0_0c00 => SDIV_W SDIV_X;
//! }
//! ```
//!
//! The bits are those of the architecture manual with every field zero, the size included.

/// Declares a family's opcodes, numbered from `$start`, and `describe`, which adds their rows.
macro_rules! instructions {
    (
        from $start:expr;
        $(#[doc = $doc:literal] $form:ident for $variants:tt {
            $($mnemonic:literal $bits:expr => $($name:ident)+;)+
        })+
    ) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "named as the opcodes")]
        enum Position { $($($($name,)+)+)+ End }

        pub(super) const END: u16 = $start + Position::End as u16;

        impl super::Opcode {$($($(
            #[doc = concat!("`", $mnemonic, "`.", $doc)]
            pub const $name: Self = Self($start + Position::$name as u16);
        )+)+)+}

        pub(super) const fn describe(table: &mut [Desc]) {$($(
            let mut variants: &[_] = &$variants;
            $(
                let [variant, rest @ ..] = variants else { panic!("a row has too many names") };
                variants = rest;
                let desc = $form($bits, *variant);
                super::add(table, super::Opcode::$name, stringify!($name), $mnemonic, desc);
            )+
            assert!(variants.is_empty(), "a row has too few names");
        )+)+}
    };
}

mod arithmetic;
mod atomic;
mod bitwise;
mod control;
mod fields;
mod float;
mod load_store;
mod vector;
mod vector_lanes;
mod vector_memory;

use super::{Desc, Opcode};

pub(super) const COUNT: usize = vector_memory::END as usize;

pub(super) static TABLE: [Desc; COUNT] = {
    let mut table = [Desc::new(0, "", &[]); COUNT];
    arithmetic::describe(&mut table);
    bitwise::describe(&mut table);
    control::describe(&mut table);
    load_store::describe(&mut table);
    atomic::describe(&mut table);
    float::describe(&mut table);
    vector::describe(&mut table);
    vector_lanes::describe(&mut table);
    vector_memory::describe(&mut table);
    table
};

const fn add(
    table: &mut [Desc],
    opcode: Opcode,
    name: &'static str,
    mnemonic: &'static str,
    desc: Desc,
) {
    let row = &mut table[opcode.index()];
    *row = desc;
    (row.opcode, row.name, row.mnemonic) = (opcode, name, mnemonic);
}
