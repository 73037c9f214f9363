//! The machine code of one function.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::{EntityRef, packed_option::PackedOption};
use regsplit_loh::Report;
use regsplit_machine_ir::Allocation;
use regsplit_machine_ir::aarch64::{Abi, EncodeError, Reloc};
use regsplit_machine_ir::editable::{Frozen, InstId, Module, Site, SymbolRef};
use regsplit_machine_ir::sites::SiteTable;

use crate::item::{AsmInst, Item, Label, Labels, Target, with_offsets};
use crate::lower::Lowered;
use crate::unwind::{Cfi, EhFrame};
use crate::{
    EmitError, Obstacle, block_layout, flags, frame, limits, linker_hints, lower, relax, site_table,
};

/// A field of an instruction that waits for the address of a symbol. [`Reloc::patch`] fills it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// The instruction's distance from the start of its function, in bytes.
    pub offset: u32,
    /// The field.
    pub kind: Reloc,
    /// The address.
    pub target: SymbolRef,
}

/// One function in machine code, with its jump tables and floating-point constants.
///
/// It runs at any multiple of [its alignment](Code::align) once its relocations are applied. Functions are emitted
/// independently, on any thread.
#[derive(Clone, Debug)]
pub struct Code {
    pub(crate) items: Vec<Item>,
    pub(crate) labels: Labels,
    /// Whether each target of an indirect branch starts with `bti`.
    pub(crate) has_landing_pads: bool,
    has_literals: bool,
    /// By word, the instruction of the body that it serves.
    origins: Vec<PackedOption<InstId>>,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    sites: Arc<SiteTable>,
    frame_bytes: u32,
}

impl Code {
    /// The size of the largest function, in which a jump still reaches everywhere.
    pub const MAX_BYTES: usize = limits::MAX_FUNCTION_BYTES;

    /// Emits a function of `module`, as `allocation` places it.
    ///
    /// Whether the allocation is right is not checked: that is the checker's job.
    pub fn new(
        module: &Module,
        frozen: &Frozen,
        allocation: &Allocation,
    ) -> Result<Self, EmitError> {
        // Only ELF files have a note for them, and only what a file exports leads into it.
        let has_landing_pads = module.abi() != Abi::Apple && module.has_exports();
        let (lowered, mut labels) = lower::lower(module, frozen, allocation, has_landing_pads)?;
        flags::check(frozen)?;
        let mut items = block_layout::lay_out(&lowered, &mut labels, has_landing_pads);
        let Lowered { sites, frame, has_literals, .. } = lowered;
        let (mut offsets, mut size) = label_offsets(&items, labels.count);
        if has_literals || size > relax::SHORTEST_REACH {
            items = relax::relax(items, &mut labels);
            (offsets, size) = label_offsets(&items, labels.count);
        }
        if size > Self::MAX_BYTES {
            return Err(EmitError { site: Site::Function, obstacle: Obstacle::TooLarge });
        }
        let Encoded { bytes, origins, relocations } = encode(&items, &labels, &offsets, size)?;
        let pinned = frame::pinned(module, frozen);
        let sites = site_table::resolve(sites, |label| offsets[label.index()], size as u32, pinned);
        Ok(Self {
            items,
            labels,
            has_landing_pads,
            has_literals,
            origins,
            bytes,
            relocations,
            sites: sites.into(),
            frame_bytes: frame.bytes(),
        })
    }

    /// The code, which is entered at its start. Each relocated field is zero.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The references to symbols, by ascending offset.
    pub fn relocations(&self) -> &[Relocation] {
        &self.relocations
    }

    /// What the code's address must be a multiple of: 8 if it has constants, and else 4.
    pub fn align(&self) -> u32 {
        if self.has_literals { 8 } else { 4 }
    }

    /// The tagged instructions, the patch sites, the state tables and the stack maps.
    pub fn sites(&self) -> &Arc<SiteTable> {
        &self.sites
    }

    /// How much stack the function takes, on a path that needs its frame.
    pub fn frame_bytes(&self) -> u32 {
        self.frame_bytes
    }

    /// The instruction of the body that the code at `offset` serves, found in constant time. The
    /// prologue and plain jumps serve none.
    #[inline]
    pub fn origin(&self, offset: u32) -> Option<InstId> {
        self.origins.get(offset as usize / 4).filter(|_| offset.is_multiple_of(4))?.expand()
    }

    /// [The origin](Code::origin) of each word.
    pub fn origins(&self) -> impl ExactSizeIterator<Item = Option<InstId>> {
        self.origins.iter().map(|origin| origin.expand())
    }

    /// Finds the linker optimization hints. Their positions are offsets into [`Code::bytes`].
    pub fn hints(&self) -> Report {
        // The search for hints takes every call to destroy what the standard convention allows.
        let keeps_more =
            self.sites.iter().any(|site| site.exit.is_some() || site.clobbers.is_some());
        let is_page = |it: &Relocation| matches!(it.kind, Reloc::Page21 | Reloc::GotPage21);
        if keeps_more || !self.relocations.iter().any(is_page) {
            return Report::default();
        }
        regsplit_loh::find(&linker_hints::describe(&self.items, &self.labels, self.sites.pinned()))
    }

    /// The contents of an `.eh_frame` section for this function alone, once it lies at `address`,
    /// and the offset in them of the entry that `__register_frame` takes.
    pub fn eh_frame(&self, address: u64) -> (Vec<u8>, usize) {
        EhFrame::of_function(address, self.bytes.len() as u32, self.cfi())
    }

    /// The call frame instructions, each with its offset.
    pub(crate) fn cfi(&self) -> impl Iterator<Item = (u32, Cfi)> {
        with_offsets(&self.items).filter_map(|(offset, item)| match *item {
            Item::Cfi(step) => Some((offset, step)),
            _ => None,
        })
    }

    /// The stretches of [`Code::bytes`] that are no instructions.
    pub(crate) fn data_ranges(&self) -> Vec<Range<u32>> {
        let mut ranges = Vec::<Range<u32>>::new();
        for (start, item) in with_offsets(&self.items) {
            let (Item::Table(_) | Item::Literal(_) | Item::Padding) = item else { continue };
            let end = start + item.bytes() as u32;
            match ranges.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => ranges.push(start..end),
            }
        }
        ranges
    }
}

/// The offset of each label, and the size of all.
fn label_offsets(items: &[Item], label_count: usize) -> (Vec<u32>, usize) {
    let (mut offsets, mut size) = (vec![0; label_count], 0);
    for item in items {
        match item {
            Item::Label(label) => offsets[label.index()] = size as u32,
            _ => size += item.bytes(),
        }
    }
    (offsets, size)
}

struct Encoded {
    bytes: Vec<u8>,
    origins: Vec<PackedOption<InstId>>,
    relocations: Vec<Relocation>,
}

fn encode(
    items: &[Item],
    labels: &Labels,
    offsets: &[u32],
    size: usize,
) -> Result<Encoded, EmitError> {
    let mut words = Vec::<[u8; 4]>::with_capacity(size / 4);
    let (mut origins, mut relocations) = (vec![None.into(); size / 4], Vec::new());
    for item in items {
        let offset = 4 * words.len() as u32;
        let distance = |label: Label| i64::from(offsets[label.index()]) - i64::from(offset);
        match item {
            Item::Inst(asm) => {
                let mut word = asm.word;
                match asm.target {
                    Target::Label(to) => word = reaching(asm, distance(to))?,
                    Target::Symbol(target) => {
                        let kind = asm.opcode.desc().target();
                        relocations.extend(kind.map(|kind| Relocation { offset, kind, target }));
                    }
                    _ => {}
                }
                origins[words.len()] = asm.origin;
                words.push(word.to_le_bytes());
            }
            Item::Table(cases) => {
                let cases = labels.list(*cases).iter();
                words.extend(cases.map(|&case| (distance(case) as i32).to_le_bytes()));
            }
            Item::Literal(bits) => words.extend(bits.to_le_bytes().as_chunks().0),
            Item::Padding => words.push([0; 4]),
            Item::Label(_) | Item::Successors(_) | Item::Cfi(_) => {}
        }
    }
    Ok(Encoded { bytes: words.into_flattened(), origins, relocations })
}

/// The word of `asm`, with `distance` in its target field.
fn reaching(asm: &AsmInst, distance: i64) -> Result<u32, EmitError> {
    let field = asm.opcode.desc().target();
    field.and_then(|field| field.patch(asm.word, 0, distance as u64)).ok_or_else(|| {
        EmitError::encoding(asm.origin, EncodeError::Target { opcode: asm.opcode, value: distance })
    })
}
