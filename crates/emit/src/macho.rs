//! Mach-O object files. They are put together from their records here, since `object`'s own writer
//! has no place for hints.
//!
//! ```text
//!   header, load commands | sections | relocations | data in code | hints | symbols | names
//! ```

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use object::write::macho::{
    BuildVersionCommand, DysymtabCommand, Encoder, MachHeader, Nlist, SectionHeader,
    SegmentCommand, SymtabCommand,
};
use object::{LittleEndian, macho};
use regsplit_machine_ir::aarch64::Reloc;
use regsplit_machine_ir::editable::Symbol;

use crate::limits::ADDENDS;
use crate::program::{Entry, Section};
use crate::unwind::uleb128;
use crate::{OutputError, Program, Relocation};

/// The first macOS for AArch64.
pub(crate) const MIN_MACOS: u16 = 11;

const COMMAND_COUNT: u32 = 6;
/// The kind of a data-in-code entry for anything but instructions.
const DICE_KIND_DATA: u16 = 1;

fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, true)
}

/// The names of a section's segment and of itself.
pub(crate) fn names(section: Section) -> [&'static str; 2] {
    match section {
        Section::Text => ["__TEXT", "__text"],
        Section::ReadOnly => ["__TEXT", "__const"],
        Section::Data => ["__DATA", "__data"],
        Section::Zeroed => ["__DATA", "__bss"],
    }
}

/// The type of a relocation, or an error if Mach-O has none.
pub(crate) fn r_type(
    program: &Program,
    function: Symbol,
    relocation: Relocation,
) -> Result<macho::RelocationType, OutputError> {
    let r_type = match relocation.kind {
        Reloc::Jump26 | Reloc::Call26 => Some(macho::ARM64_RELOC_BRANCH26),
        Reloc::Page21 => Some(macho::ARM64_RELOC_PAGE21),
        Reloc::AddLo12 | Reloc::AccessLo12 { .. } => Some(macho::ARM64_RELOC_PAGEOFF12),
        Reloc::GotPage21 => Some(macho::ARM64_RELOC_GOT_LOAD_PAGE21),
        Reloc::GotLo12 => Some(macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12),
        _ => None,
    };
    r_type.filter(|_| ADDENDS.contains(&relocation.target.addend)).ok_or_else(|| {
        let name = |symbol: Symbol| program.entries[symbol].name.clone();
        OutputError::NoRelocation {
            function: name(function),
            symbol: name(relocation.target.symbol),
        }
    })
}

/// Where the parts of the file are.
struct Parts {
    sections: Vec<SectionHeader>,
    data_in_code: Range<u32>,
    hints: Range<u32>,
    symtab: SymtabCommand,
    dysymtab: DysymtabCommand,
}

pub(crate) fn write(program: &Program) -> Result<Vec<u8>, OutputError> {
    let sections = Section::ALL.into_iter().filter(|&section| program.extent(section).size > 0);
    let sections = Vec::from_iter(sections);
    let mut symbols = Vec::from_iter(program.visible());
    symbols.sort_by_key(|&(_, entry)| (group(entry), &entry.name));

    let mut file = vec![0; (encoder().mach_header_size() + commands_size(sections.len())) as usize];
    let mut headers = write_sections(&mut file, program, &sections);
    let relocations = append(&mut file, relocations(program, &symbols)?);
    if let Some(text) = headers.first_mut().filter(|_| !relocations.is_empty()) {
        (text.reloff, text.nreloc) = (relocations.start, relocations.len() as u32 / 8);
    }
    let data_in_code = append(&mut file, data_in_code(program));
    let hints = append(&mut file, hints(program));
    let symtab = write_symbols(&mut file, &symbols, &sections, &headers);

    let parts =
        Parts { sections: headers, data_in_code, hints, symtab, dysymtab: groups(&symbols) };
    let commands = commands(&parts);
    file[..commands.len()].copy_from_slice(&commands);
    Ok(file)
}

/// Adds `bytes` at a multiple of 8, padded to one.
fn append(file: &mut Vec<u8>, bytes: Vec<u8>) -> Range<u32> {
    file.resize(file.len().next_multiple_of(8), 0);
    let start = file.len() as u32;
    file.extend(bytes);
    file.resize(file.len().next_multiple_of(8), 0);
    start..file.len() as u32
}

/// The sections lie in the file as they do in the object's address space, where the text is first.
fn write_sections(
    file: &mut Vec<u8>,
    program: &Program,
    sections: &[Section],
) -> Vec<SectionHeader> {
    let (start, mut end) = (file.len() as u32, 0_u32);
    let write = |&section: &Section| {
        let extent = program.extent(section);
        let address = end.next_multiple_of(extent.align);
        end = address + extent.size;
        let (offset, flags) = match section {
            Section::Zeroed => (0, macho::S_ZEROFILL.into()),
            Section::Text => {
                let code = macho::S_ATTR_PURE_INSTRUCTIONS | macho::S_ATTR_SOME_INSTRUCTIONS;
                (start + address, macho::S_REGULAR | code)
            }
            _ => (start + address, macho::S_REGULAR.into()),
        };
        if section != Section::Zeroed {
            file.resize(offset as usize, 0);
            file.extend(program.bytes(section));
            file.resize((start + end) as usize, 0);
        }
        let [segname, sectname] = names(section).map(padded);
        SectionHeader {
            sectname,
            segname,
            addr: address.into(),
            size: extent.size.into(),
            offset,
            align: extent.align.ilog2(),
            reloff: 0,
            nreloc: 0,
            flags,
            reserved1: 0,
            reserved2: 0,
            reserved3: 0,
        }
    };
    sections.iter().map(write).collect()
}

fn padded(name: &str) -> [u8; 16] {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0))
}

/// They go by descending address, each after its addend, as Apple's assembler has them.
fn relocations(program: &Program, symbols: &[(Symbol, &Entry)]) -> Result<Vec<u8>, OutputError> {
    let mut numbers = SecondaryMap::<Symbol, u32>::new();
    symbols.iter().zip(0..).for_each(|(&(symbol, _), number)| numbers[symbol] = number);
    let mut bytes = Vec::new();
    for (function, relocation) in Vec::from_iter(program.relocations()).into_iter().rev() {
        let Relocation { offset, kind, target } = relocation;
        let info = macho::RelocationInfo {
            r_address: offset,
            r_symbolnum: numbers[target.symbol],
            r_pcrel: matches!(
                kind,
                Reloc::Jump26 | Reloc::Call26 | Reloc::Page21 | Reloc::GotPage21
            ),
            r_length: 2,
            r_extern: true,
            r_type: r_type(program, function, relocation)?,
        };
        let addend = macho::RelocationInfo {
            r_symbolnum: target.addend as u32,
            r_pcrel: false,
            r_extern: false,
            r_type: macho::ARM64_RELOC_ADDEND,
            ..info
        };
        for info in (target.addend != 0).then_some(addend).into_iter().chain([info]) {
            bytes.extend(object::bytes_of(&info.relocation(LittleEndian)));
        }
    }
    Ok(bytes)
}

fn data_in_code(program: &Program) -> Vec<u8> {
    /// An entry's length has 16 bits.
    const PIECE: u32 = 1 << 15;
    let mut bytes = Vec::new();
    for (_, start, code) in program.functions() {
        for range in code.data_ranges() {
            for offset in range.clone().step_by(PIECE as usize) {
                bytes.extend((start + offset).to_le_bytes());
                bytes.extend(((range.end - offset).min(PIECE) as u16).to_le_bytes());
                bytes.extend(DICE_KIND_DATA.to_le_bytes());
            }
        }
    }
    bytes
}

fn hints(program: &Program) -> Vec<u8> {
    let mut bytes = Vec::new();
    for hint in program.hints() {
        let head = [hint.kind().id().into(), hint.positions().len() as u32];
        bytes.extend(head.iter().chain(hint.positions()).copied().flat_map(uleb128));
    }
    bytes
}

/// The symbol table has local symbols first, then exported ones, and then external ones.
fn group(entry: &Entry) -> usize {
    if entry.placed.is_none() { 2 } else { entry.is_exported.into() }
}

fn groups(symbols: &[(Symbol, &Entry)]) -> DysymtabCommand {
    let mut sizes = [0; 3];
    symbols.iter().for_each(|(_, entry)| sizes[group(entry)] += 1);
    let [nlocalsym, nextdefsym, nundefsym] = sizes;
    let (iextdefsym, iundefsym) = (nlocalsym, nlocalsym + nextdefsym);
    DysymtabCommand {
        nlocalsym,
        iextdefsym,
        nextdefsym,
        iundefsym,
        nundefsym,
        ..Default::default()
    }
}

fn write_symbols(
    file: &mut Vec<u8>,
    symbols: &[(Symbol, &Entry)],
    sections: &[Section],
    headers: &[SectionHeader],
) -> SymtabCommand {
    let (mut table, mut names) = (Vec::new(), vec![0]);
    for (_, entry) in symbols {
        let mut nlist = Nlist {
            n_strx: names.len() as u32,
            n_type: macho::N_UNDF | macho::N_EXT,
            n_sect: 0,
            n_desc: Default::default(),
            n_value: 0,
        };
        if let Some(placed) = &entry.placed {
            let index = sections.iter().take_while(|&&section| section != placed.section).count();
            let visibility = if entry.is_exported { macho::N_EXT } else { Default::default() };
            (nlist.n_type, nlist.n_sect) = (macho::N_SECT | visibility, index as u8 + 1);
            nlist.n_value = headers[index].addr + u64::from(placed.offset);
        }
        encoder().nlist(&mut table, &nlist);
        names.extend([b"_", entry.name.as_bytes(), b"\0"].concat());
    }
    let (table, names) = (append(file, table), append(file, names));
    let (nsyms, strsize) = (symbols.len() as u32, names.len() as u32);
    SymtabCommand { symoff: table.start, nsyms, stroff: names.start, strsize }
}

fn commands_size(section_count: usize) -> u64 {
    let encoder = encoder();
    encoder.segment_command_size(section_count as u32)
        + encoder.build_version_command_size(0)
        + 2 * encoder.linkedit_data_command_size()
        + encoder.symtab_command_size()
        + encoder.dysymtab_command_size()
}

/// The header and the load commands.
fn commands(parts: &Parts) -> Vec<u8> {
    let (encoder, mut out) = (encoder(), Vec::new());
    let size = commands_size(parts.sections.len());
    let header = MachHeader {
        cputype: macho::CPU_TYPE_ARM64,
        cpusubtype: macho::CPU_SUBTYPE_ARM64_ALL.into(),
        filetype: macho::MH_OBJECT,
        ncmds: COMMAND_COUNT,
        sizeofcmds: size as u32,
        flags: macho::MH_SUBSECTIONS_VIA_SYMBOLS,
    };
    encoder.mach_header(&mut out, &header);
    encoder.segment_command(&mut out, &segment(&parts.sections, encoder.mach_header_size() + size));
    parts.sections.iter().for_each(|section| encoder.section_header(&mut out, section));
    let (minos, sdk) = (macho::Version::new(MIN_MACOS, 0, 0), macho::Version::new(0, 0, 0));
    let version = BuildVersionCommand { platform: macho::PLATFORM_MACOS, minos, sdk, ntools: 0 };
    encoder.build_version_command(&mut out, &version);
    for (command, range) in [
        (macho::LC_DATA_IN_CODE, &parts.data_in_code),
        (macho::LC_LINKER_OPTIMIZATION_HINT, &parts.hints),
    ] {
        encoder.linkedit_data_command(&mut out, command, range.start, range.len() as u32);
    }
    encoder.symtab_command(&mut out, &parts.symtab);
    encoder.dysymtab_command(&mut out, &parts.dysymtab);
    out
}

/// The one nameless segment that holds all sections of an object.
fn segment(sections: &[SectionHeader], fileoff: u64) -> SegmentCommand {
    let end = |section: Option<&SectionHeader>| section.map_or(0, |it| it.addr + it.size);
    let protection = macho::VM_PROT_READ | macho::VM_PROT_WRITE | macho::VM_PROT_EXECUTE;
    SegmentCommand {
        segname: padded(""),
        vmaddr: 0,
        vmsize: end(sections.last()),
        fileoff,
        filesize: end(sections.iter().rfind(|section| section.offset != 0)),
        maxprot: protection,
        initprot: protection,
        nsects: sections.len() as u32,
        flags: Default::default(),
    }
}
