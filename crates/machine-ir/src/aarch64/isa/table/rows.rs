//! The macro in which the families are written.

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
                let opcode = crate::aarch64::isa::Opcode::$name;
                table[opcode.index()] = $form($bits, *variant).finish(opcode, stringify!($name), $mnemonic);
            )+
            assert!(variants.is_empty(), "a row has too few names");
        )+)+}
    };
}
