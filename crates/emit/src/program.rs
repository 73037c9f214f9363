//! The functions and the data of a module, laid out in sections.

use bitvec::bitvec;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use regsplit_loh::Hint;
use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::{Data, Definition, Module, Symbol};

use crate::{Code, OutputError, Relocation, limits};

/// Functions start at multiples of this, so that their constants are aligned.
pub(crate) const FUNCTION_ALIGN: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Text,
    ReadOnly,
    Data,
    /// Writable data that starts as zeros, which take no room in a file.
    Zeroed,
}

impl Section {
    pub(crate) const ALL: [Self; 4] = [Self::Text, Self::ReadOnly, Self::Data, Self::Zeroed];
}

/// The size and the alignment of a symbol or a section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub(crate) size: u32,
    pub(crate) align: u32,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Code(Code),
    Data(Data),
}

/// What a symbol that is not external stands for, and where.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub(crate) section: Section,
    pub(crate) offset: u32,
    pub(crate) extent: Extent,
    pub(crate) contents: Contents,
}

impl Placed {
    /// The first bytes. The rest are zero.
    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Code(code) => code.bytes(),
            Contents::Data(_) if self.section == Section::Zeroed => &[],
            Contents::Data(data) => &data.bytes,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) is_exported: bool,
    pub(crate) is_referenced: bool,
    pub(crate) placed: Option<Placed>,
}

/// A module in machine code. Its calling convention decides the format of files: ELF for AAPCS64,
/// and Mach-O for Apple's.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) abi: Abi,
    pub(crate) entries: PrimaryMap<Symbol, Entry>,
    sections: [Extent; Section::ALL.len()],
}

impl Program {
    /// The most bytes of code and data together, which keeps all in reach of `adrp`.
    pub const MAX_BYTES: u32 = limits::MAX_PROGRAM_BYTES;
    /// The largest alignment of data.
    pub const MAX_ALIGN: u32 = limits::MAX_ALIGN;

    /// Lays out the data of `module`, and the code that was emitted for each of its functions.
    pub fn new(
        module: &Module,
        functions: impl IntoIterator<Item = (Symbol, Code)>,
    ) -> Result<Self, OutputError> {
        let mut codes = SecondaryMap::<Symbol, Option<Code>>::new();
        functions.into_iter().for_each(|(symbol, code)| codes[symbol] = Some(code));
        let mut is_referenced = bitvec![0; module.symbols().len()];
        for relocation in codes.values().flatten().flat_map(Code::relocations) {
            is_referenced.set(relocation.target.symbol.index(), true);
        }
        let sections = [Extent { size: 0, align: 1 }; Section::ALL.len()];
        let mut program = Self { abi: module.abi(), entries: PrimaryMap::new(), sections };
        for symbol in module.symbols() {
            let name = module.name(symbol);
            let contents = match (module.definition(symbol), codes[symbol].take()) {
                (Definition::Data(data), _) => Some(Contents::Data(data.clone())),
                (_, Some(code)) => Some(Contents::Code(code)),
                (Definition::External, None) => None,
                (_, None) => return Err(OutputError::MissingCode(name.into())),
            };
            let placed = contents.map(|contents| program.place(name, contents)).transpose()?;
            program.entries.push(Entry {
                name: name.into(),
                is_exported: module.is_exported(symbol),
                is_referenced: is_referenced[symbol.index()],
                placed,
            });
        }
        Ok(program)
    }

    fn place(&mut self, name: &str, contents: Contents) -> Result<Placed, OutputError> {
        let (section, extent) = match &contents {
            Contents::Code(code) => {
                (Section::Text, Extent { size: code.bytes().len() as u32, align: FUNCTION_ALIGN })
            }
            Contents::Data(data) => shape(data).ok_or_else(|| OutputError::BadData(name.into()))?,
        };
        let taken: u64 = self.sections.iter().map(|section| u64::from(section.size)).sum();
        if taken + u64::from(extent.size) + u64::from(extent.align) > Self::MAX_BYTES.into() {
            return Err(OutputError::TooLarge(name.into()));
        }
        let whole = &mut self.sections[section as usize];
        let offset = whole.size.next_multiple_of(extent.align);
        *whole = Extent { size: offset + extent.size, align: whole.align.max(extent.align) };
        Ok(Placed { section, offset, extent, contents })
    }

    /// The code of `symbol`, if that is a function.
    pub fn code(&self, symbol: Symbol) -> Option<&Code> {
        match &self.entries.get(symbol)?.placed.as_ref()?.contents {
            Contents::Code(code) => Some(code),
            Contents::Data(_) => None,
        }
    }

    /// Whether a file may say that the code is fit for branch target identification. Nothing can
    /// reach a program that exports no symbol.
    pub(crate) fn is_bti_compatible(&self) -> bool {
        self.functions().all(|(_, _, code)| code.has_landing_pads)
            || self.entries.values().all(|entry| !entry.is_exported)
    }

    pub(crate) fn check_names(&self, is_good: impl Fn(&str) -> bool) -> Result<(), OutputError> {
        let mut names = self.visible().map(|(_, entry)| &entry.name);
        let bad = names.find(|name| name.is_empty() || !is_good(name));
        bad.map_or(Ok(()), |name| Err(OutputError::BadName(name.clone())))
    }

    /// The symbols that a file lists: all but the external ones that nothing uses.
    pub(crate) fn visible(&self) -> impl Iterator<Item = (Symbol, &Entry)> {
        self.entries.iter().filter(|(_, entry)| entry.is_referenced || entry.placed.is_some())
    }

    pub(crate) fn extent(&self, section: Section) -> Extent {
        self.sections[section as usize]
    }

    /// The symbols of `section`, by ascending offset.
    pub(crate) fn placed_in(&self, section: Section) -> impl Iterator<Item = (Symbol, &Placed)> {
        let placed = self.entries.iter().filter_map(|(id, it)| Some((id, it.placed.as_ref()?)));
        placed.filter(move |(_, placed)| placed.section == section)
    }

    /// The first bytes of `section`. The rest are zero.
    pub(crate) fn bytes(&self, section: Section) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (_, placed) in self.placed_in(section).filter(|(_, it)| !it.bytes().is_empty()) {
            bytes.resize(placed.offset as usize, 0);
            bytes.extend_from_slice(placed.bytes());
        }
        bytes
    }

    /// Each function, with its offset in the text.
    pub(crate) fn functions(&self) -> impl Iterator<Item = (Symbol, u32, &Code)> {
        let placed = self.placed_in(Section::Text);
        placed.filter_map(|(symbol, placed)| Some((symbol, placed.offset, self.code(symbol)?)))
    }

    /// Each relocation with its function, and with its offset counted from the start of the text.
    pub(crate) fn relocations(&self) -> impl Iterator<Item = (Symbol, Relocation)> {
        self.functions().flat_map(|(symbol, start, code)| {
            let moved = move |it: &Relocation| Relocation { offset: start + it.offset, ..*it };
            code.relocations().iter().map(move |relocation| (symbol, moved(relocation)))
        })
    }

    /// The linker hints of all functions, with their positions counted from the start of the text.
    pub(crate) fn hints(&self) -> Vec<Hint> {
        let moved = |(_, start, code): (Symbol, u32, &Code)| {
            code.hints().hints.into_iter().map(move |hint| hint.moved_by(start))
        };
        self.functions().flat_map(moved).collect()
    }
}

/// Where `data` belongs. Even empty data takes a byte, so that no two symbols have one address.
fn shape(data: &Data) -> Option<(Section, Extent)> {
    let section = match data.writable {
        false => Section::ReadOnly,
        true if data.bytes.iter().all(|&byte| byte == 0) => Section::Zeroed,
        true => Section::Data,
    };
    let is_aligned = data.align.is_power_of_two() && data.align <= Program::MAX_ALIGN;
    let extent = Extent { size: data.size.max(1), align: data.align };
    (is_aligned && data.bytes.len() <= data.size as usize).then_some((section, extent))
}
