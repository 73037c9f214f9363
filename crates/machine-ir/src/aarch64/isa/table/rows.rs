//! The macro in which the families are written.

use crate::aarch64::isa::{Desc, Opcode};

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

        impl crate::aarch64::isa::Opcode {$($($(
            #[doc = concat!("`", $mnemonic, "`.", $doc)]
            pub const $name: Self = Self($start + Position::$name as u16);
        )+)+)+}

        pub(super) const fn describe(table: &mut [Desc]) {$($(
            let mut variants: &[_] = &$variants;
            $(
                let [variant, rest @ ..] = variants else { panic!("a row has too many names") };
                variants = rest;
                let desc = $form($bits, *variant);
                super::rows::add(table, crate::aarch64::isa::Opcode::$name, stringify!($name), $mnemonic, desc);
            )+
            assert!(variants.is_empty(), "a row has too few names");
        )+)+}
    };
}

pub(super) const fn add(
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
