//! ELF object files.

use cranelift_entity::SecondaryMap;
use object::write::{self, Object, SectionId, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use regsplit_machine_ir::aarch64::Reloc;

use crate::program::{Entry, Section};
use crate::unwind::EhFrame;
use crate::{Code, Program};

pub(crate) fn write(program: &Program) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::Aarch64, Endianness::Little);
    let sections = Section::ALL.map(|section| add_section(&mut object, program, section));
    let text = sections[Section::Text as usize];
    // Without this section, the linker would make the stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Metadata);
    // Without this note, it would turn branch target identification off for the whole link.
    if program.is_bti_compatible() {
        let bti = elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
        object.add_elf_gnu_property_u32(elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND, bti);
    }

    let mut symbols = SecondaryMap::new();
    for (symbol, entry) in program.visible() {
        symbols[symbol] = Some(object.add_symbol(symbol_for(entry, &sections)));
    }
    mark_data_in_code(&mut object, program, text);
    for (_, relocation) in program.relocations() {
        let symbol = symbols[relocation.target.symbol].expect("a referenced symbol is visible");
        let target = (symbol, relocation.target.addend.into());
        relocate(&mut object, (text, relocation.offset.into()), r_type(relocation.kind), target);
    }
    add_unwind_tables(&mut object, program, text);
    object.write().expect("a program's limits are within those of ELF")
}

fn add_section(object: &mut Object<'_>, program: &Program, section: Section) -> SectionId {
    let (name, kind) = match section {
        Section::Text => (".text", SectionKind::Text),
        Section::ReadOnly => (".rodata", SectionKind::ReadOnlyData),
        Section::Data => (".data", SectionKind::Data),
        Section::Zeroed => (".bss", SectionKind::UninitializedData),
    };
    let (id, extent) = (object.add_section(Vec::new(), name.into(), kind), program.extent(section));
    if section == Section::Zeroed {
        object.append_section_bss(id, extent.size.into(), extent.align.into());
    } else {
        let mut bytes = program.bytes(section);
        bytes.resize(extent.size as usize, 0);
        object.set_section_data(id, bytes, extent.align.into());
    }
    id
}

fn symbol_for(entry: &Entry, sections: &[SectionId]) -> write::Symbol {
    let external = write::Symbol {
        name: entry.name.as_str().into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Unknown,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    };
    let Some(placed) = &entry.placed else { return external };
    write::Symbol {
        value: placed.offset.into(),
        size: placed.extent.size.into(),
        kind: if placed.section == Section::Text { SymbolKind::Text } else { SymbolKind::Data },
        scope: if entry.is_exported { SymbolScope::Dynamic } else { SymbolScope::Compilation },
        section: SymbolSection::Section(sections[placed.section as usize]),
        ..external
    }
}

/// Adds the symbols `$x` and `$d`, which tell disassemblers and linkers where instructions are.
fn mark_data_in_code(object: &mut Object<'_>, program: &Program, text: SectionId) {
    let mut mark = |name: &str, offset: u32| {
        object.add_symbol(write::Symbol {
            name: name.into(),
            value: offset.into(),
            size: 0,
            kind: SymbolKind::Label,
            scope: SymbolScope::Compilation,
            weak: false,
            section: SymbolSection::Section(text),
            flags: SymbolFlags::None,
        });
    };
    for (_, start, code) in program.functions() {
        mark("$x", start);
        for range in code.data_ranges() {
            mark("$d", start + range.start);
            if (range.end as usize) < code.bytes().len() {
                mark("$x", start + range.end);
            }
        }
    }
}

fn add_unwind_tables(object: &mut Object<'_>, program: &Program, text: SectionId) {
    let mut tables = EhFrame::new();
    let describe = |(_, start, code): (_, u32, &Code)| {
        (tables.add(code.bytes().len() as u32, code.cfi()), start)
    };
    let starts = Vec::from_iter(program.functions().map(describe));
    let section = object.add_section(Vec::new(), b".eh_frame".into(), SectionKind::ReadOnlyData);
    object.set_section_data(section, tables.bytes, 8);
    let text = object.section_symbol(text);
    for (field, start) in starts {
        relocate(object, (section, field as u64), elf::R_AARCH64_PREL32, (text, start.into()));
    }
}

fn relocate(
    object: &mut Object<'_>,
    (section, offset): (SectionId, u64),
    r_type: elf::RelocationType,
    (symbol, addend): (SymbolId, i64),
) {
    let flags = RelocationFlags::Elf { r_type };
    let added = object.add_relocation(section, write::Relocation { offset, symbol, addend, flags });
    added.expect("ELF keeps any addend beside its relocation");
}

fn r_type(reloc: Reloc) -> elf::RelocationType {
    match reloc {
        Reloc::Jump26 => elf::R_AARCH64_JUMP26,
        Reloc::Call26 => elf::R_AARCH64_CALL26,
        Reloc::Literal19 => elf::R_AARCH64_LD_PREL_LO19,
        Reloc::Adr21 => elf::R_AARCH64_ADR_PREL_LO21,
        Reloc::Page21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
        Reloc::GotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
        Reloc::GotLo12 => elf::R_AARCH64_LD64_GOT_LO12_NC,
        Reloc::AddLo12 => elf::R_AARCH64_ADD_ABS_LO12_NC,
        Reloc::AccessLo12 { bytes: 1 } => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        Reloc::AccessLo12 { bytes: 2 } => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        Reloc::AccessLo12 { bytes: 4 } => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        Reloc::AccessLo12 { bytes: 8 } => elf::R_AARCH64_LDST64_ABS_LO12_NC,
        Reloc::AccessLo12 { .. } => elf::R_AARCH64_LDST128_ABS_LO12_NC,
        _ => unreachable!("conditional branches lead to labels, not to symbols"),
    }
}
