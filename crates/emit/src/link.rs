//! Links a program for an address in memory, as a JIT needs it.
//!
//! ```text
//!   | functions, stubs |  | global offset table, constants |  | variables, zeros |
//!   ^ page                ^ page                              ^ page
//! ```
//!
//! An external symbol may lie anywhere. A call that does not reach it goes through a stub, which
//! takes the address from the global offset table. A load from that table becomes an addition where
//! the symbol is near.

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::aarch64::{MachineInst, Opcode, Reloc, x};
use regsplit_machine_ir::editable::Symbol;
use regsplit_machine_ir::sites::SiteMap;

use crate::program::Section;
use crate::{OutputError, Program, Relocation, limits};

const STUB_BYTES: u64 = 12;

/// How a program is linked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Shortens address sequences as Apple's linker does, on any platform. It is on by default.
    pub apply_hints: bool,
}

impl Default for LinkOptions {
    fn default() -> Self {
        Self { apply_hints: true }
    }
}

/// What a program does with a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentKind {
    /// Runs it, and reads it.
    Code,
    /// Reads it.
    ReadOnly,
    /// Reads it and writes it.
    Writable,
}

/// A part of an image that has one protection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// The protection.
    pub kind: SegmentKind,
    /// Where it starts: a multiple of [`Program::PAGE`].
    pub address: u64,
    /// Its size, which is not zero.
    pub size: usize,
    /// Its first bytes. The rest are zero.
    pub bytes: Vec<u8>,
}

/// A program in which every address is final.
#[derive(Clone, Debug)]
pub struct Image {
    segments: Vec<Segment>,
    addresses: SecondaryMap<Symbol, Option<u64>>,
    sites: SiteMap,
    applied_hints: usize,
}

impl Image {
    /// What to put in memory, by ascending address.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Where `symbol` is; `None` if it is external and unused.
    pub fn address(&self, symbol: Symbol) -> Option<u64> {
        self.addresses[symbol]
    }

    /// The sites of its functions, by address.
    pub fn sites(&self) -> &SiteMap {
        &self.sites
    }

    /// How many linker hints changed the code.
    pub fn applied_hints(&self) -> usize {
        self.applied_hints
    }
}

/// Where the parts of an image start.
struct Layout {
    sections: [u64; Section::ALL.len()],
    stubs: u64,
    got: u64,
    end: u64,
    /// The external symbols in use. Each has a stub and an entry in the table, in this order.
    externals: Vec<Symbol>,
}

impl Layout {
    fn new(program: &Program, base: u64) -> Self {
        let externals = program.visible().filter(|(_, entry)| entry.placed.is_none());
        let externals = Vec::from_iter(externals.map(|(symbol, _)| symbol));
        let mut end = base;
        let mut take = |size: u64, align: u64| {
            end = end.next_multiple_of(align) + size;
            end - size
        };
        let [text, constants, data, zeroed] = Section::ALL.map(|section| program.extent(section));
        let count = externals.len() as u64;
        let text = take(text.size.into(), 1);
        let stubs = take(STUB_BYTES * count, 1);
        let got = take(8 * count, Program::PAGE);
        let constants = take(constants.size.into(), constants.align.into());
        let data = take(data.size.into(), Program::PAGE);
        let zeroed = take(zeroed.size.into(), zeroed.align.into());
        Self { sections: [text, constants, data, zeroed], stubs, got, end, externals }
    }

    fn start(&self, section: Section) -> u64 {
        self.sections[section as usize]
    }

    /// The addresses of the stub and of the table entry for `symbol`, if it is external.
    fn indirections(&self, symbol: Symbol) -> Option<(u64, u64)> {
        let index = self.externals.binary_search(&symbol).ok()? as u64;
        Some((self.stubs + STUB_BYTES * index, self.got + 8 * index))
    }

    /// Whether `adrp` reaches `address` from all of the code.
    fn is_near(&self, address: u64) -> bool {
        let reaches = |place| Reloc::Page21.patch(0, place, address).is_some();
        reaches(self.start(Section::Text)) && reaches(self.stubs)
    }
}

impl Program {
    /// What images and their segments are aligned to: the largest page that AArch64 has.
    pub const PAGE: u64 = limits::PAGE;

    /// How much memory an image takes: a multiple of [`Program::PAGE`], and at least one.
    pub fn image_bytes(&self) -> usize {
        Layout::new(self, 0).end.max(1).next_multiple_of(Self::PAGE) as usize
    }

    /// Links the program for the memory from `base` on, which is a multiple of [`Program::PAGE`].
    /// `resolve` gives the address of each external symbol that the code uses.
    pub fn link(
        &self,
        base: u64,
        mut resolve: impl FnMut(&str) -> Option<u64>,
        options: &LinkOptions,
    ) -> Result<Image, OutputError> {
        if !base.is_multiple_of(Self::PAGE) || base.checked_add(self.image_bytes() as u64).is_none()
        {
            return Err(OutputError::BadBase(base));
        }
        let layout = Layout::new(self, base);
        let mut addresses = SecondaryMap::new();
        for (symbol, entry) in self.visible() {
            addresses[symbol] = match &entry.placed {
                Some(placed) => layout.start(placed.section) + u64::from(placed.offset),
                None => resolve(&entry.name)
                    .ok_or_else(|| OutputError::Unresolved(entry.name.clone()))?,
            };
        }

        let mut text = self.bytes(Section::Text);
        for (function, relocation) in self.relocations() {
            let symbol = relocation.target.symbol;
            relocate(&mut text, &layout, relocation, addresses[symbol]).ok_or_else(|| {
                let [function, symbol] = [function, symbol].map(|id| self.entries[id].name.clone());
                OutputError::OutOfReach { function, symbol, reloc: relocation.kind }
            })?;
        }
        let hints = if options.apply_hints { self.hints() } else { Vec::new() };
        let applied_hints = regsplit_loh::apply(&mut text, base, &hints);

        let segments = self.segments(&layout, text, &addresses);
        let sites = self
            .functions()
            .map(|(symbol, _, code)| (addresses[symbol], code.sites().clone()))
            .collect();
        let mut image = Image { segments, addresses: SecondaryMap::new(), sites, applied_hints };
        self.visible().for_each(|(symbol, _)| image.addresses[symbol] = Some(addresses[symbol]));
        Ok(image)
    }

    fn segments(
        &self,
        layout: &Layout,
        mut text: Vec<u8>,
        addresses: &SecondaryMap<Symbol, u64>,
    ) -> Vec<Segment> {
        let mut read_only = Vec::new();
        for &symbol in &layout.externals {
            text.extend(layout.indirections(symbol).into_iter().flat_map(stub));
            read_only.extend(addresses[symbol].to_le_bytes());
        }
        read_only.resize((layout.start(Section::ReadOnly) - layout.got) as usize, 0);
        let read_only_size = read_only.len() + self.extent(Section::ReadOnly).size as usize;
        read_only.extend(self.bytes(Section::ReadOnly));

        let data = layout.start(Section::Data);
        let segments = [
            (SegmentKind::Code, layout.start(Section::Text), text.len(), text),
            (SegmentKind::ReadOnly, layout.got, read_only_size, read_only),
            (SegmentKind::Writable, data, (layout.end - data) as usize, self.bytes(Section::Data)),
        ];
        let segments =
            segments.map(|(kind, address, size, bytes)| Segment { kind, address, size, bytes });
        segments.into_iter().filter(|segment| segment.size > 0).collect()
    }
}

/// Fills in a reference to the symbol at `address`; `None` if that is out of reach.
fn relocate(text: &mut [u8], layout: &Layout, relocation: Relocation, address: u64) -> Option<()> {
    let Relocation { offset, kind, target } = relocation;
    let bytes = text[offset as usize..].first_chunk_mut()?;
    let (word, place) =
        (u32::from_le_bytes(*bytes), layout.start(Section::Text) + u64::from(offset));
    let address = address.wrapping_add_signed(target.addend.into());
    let indirections = layout.indirections(target.symbol);
    let patched = match kind {
        _ if kind.is_got() && !layout.is_near(address) => kind.patch(word, place, indirections?.1),
        Reloc::GotLo12 => {
            let load = MachineInst::decode_general(word)?;
            let add = MachineInst::new(Opcode::ADD_LO12, load.regs(), &[]).ok()?;
            add.with_target(Reloc::AddLo12.value(place, address)).encode().ok()
        }
        Reloc::Call26 | Reloc::Jump26 if target.addend == 0 => {
            kind.patch(word, place, address).or_else(|| kind.patch(word, place, indirections?.0))
        }
        _ => kind.patch(word, place, address),
    };
    *bytes = patched?.to_le_bytes();
    Some(())
}

/// The code at `place` that jumps to the address stored at `entry`. Calls may destroy x16.
fn stub((place, entry): (u64, u64)) -> impl Iterator<Item = u8> {
    let opcodes = [Opcode::ADRP_GOT, Opcode::LDR_GOT, Opcode::TAIL_BR];
    opcodes.into_iter().flat_map(move |opcode| {
        let desc = opcode.desc();
        let target = desc.target().map_or(0, |reloc| reloc.value(place, entry));
        let inst = MachineInst::new(opcode, &[x(16); 2][..desc.regs().len()], &[]);
        let word = inst.and_then(|inst| inst.with_target(target).encode());
        word.expect("the table is within reach of the stubs").to_le_bytes()
    })
}
