//! The machine code of one function.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::{EntityRef, packed_option::PackedOption};
use regsplit_loh::Report;
use regsplit_machine_ir::Allocation;
use regsplit_machine_ir::aarch64::{Abi, Reloc};
use regsplit_machine_ir::editable::{Frozen, InstId, Module, Site, SymbolRef};
use regsplit_machine_ir::sites::SiteTable;

use crate::item::{AsmInst, Item, Target, with_offsets};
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
    label_count: usize,
    /// Whether each target of an indirect branch starts with `bti`.
    pub(crate) has_landing_pads: bool,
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
        let lowered = lower::lower(module, frozen, allocation, has_landing_pads)?;
        flags::check(frozen)?;
        let mut labels = lowered.labels;
        let items = block_layout::lay_out(frozen.function(), &lowered, has_landing_pads);
        let items = relax::relax(items, &mut labels);
        let offsets = label_offsets(&items, labels.count)?;
        let (bytes, relocations) = encode(&items, &offsets)?;
        let (size, pinned) = (bytes.len() as u32, frame::pinned(module, frozen));
        let sites =
            site_table::resolve(lowered.sites, |label| offsets[label.index()], size, pinned);
        Ok(Self {
            origins: origins(&items),
            items,
            label_count: labels.count,
            has_landing_pads,
            bytes,
            relocations,
            sites: sites.into(),
            frame_bytes: lowered.frame_bytes,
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
        if self.items.iter().any(|item| matches!(item, Item::Literal(_))) { 8 } else { 4 }
    }

    /// The tagged instructions, the patch sites, the state tables and the stack maps.
    pub fn sites(&self) -> &Arc<SiteTable> {
        &self.sites
    }

    /// How much stack the function takes.
    pub fn frame_bytes(&self) -> u32 {
        self.frame_bytes
    }

    /// The instruction of the body that the code at `offset` serves, found in constant time. The
    /// prologue and plain jumps serve none.
    pub fn origin(&self, offset: u32) -> Option<InstId> {
        self.origins.get(offset as usize / 4).filter(|_| offset.is_multiple_of(4))?.expand()
    }

    /// Finds the linker optimization hints. Their positions are offsets into [`Code::bytes`].
    pub fn hints(&self) -> Report {
        // The search for hints takes every call to destroy what the standard convention allows.
        let keeps_more =
            self.sites.iter().any(|site| site.exit.is_some() || site.clobbers.is_some());
        if self.relocations.is_empty() || keeps_more {
            return Report::default();
        }
        regsplit_loh::find(&linker_hints::describe(
            &self.items,
            self.label_count,
            self.sites.pinned(),
        ))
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

fn origins(items: &[Item]) -> Vec<PackedOption<InstId>> {
    let words = |item: &Item| {
        let origin = if let Item::Inst(asm) = item { asm.origin } else { None.into() };
        std::iter::repeat_n(origin, item.bytes() / 4)
    };
    items.iter().flat_map(words).collect()
}

fn label_offsets(items: &[Item], label_count: usize) -> Result<Vec<u32>, EmitError> {
    if items.iter().map(Item::bytes).sum::<usize>() > Code::MAX_BYTES {
        return Err(EmitError { site: Site::Function, obstacle: Obstacle::TooLarge });
    }
    let mut offsets = vec![0; label_count];
    for (offset, item) in with_offsets(items) {
        if let Item::Label(label) = item {
            offsets[label.index()] = offset;
        }
    }
    Ok(offsets)
}

fn encode(items: &[Item], labels: &[u32]) -> Result<(Vec<u8>, Vec<Relocation>), EmitError> {
    let (mut bytes, mut relocations) = (Vec::with_capacity(4 * items.len()), Vec::new());
    for (offset, item) in with_offsets(items) {
        let distance = |label: usize| labels[label] as i32 - offset as i32;
        match item {
            Item::Inst(asm) => {
                let mut inst = asm.inst;
                match (asm.target, inst.desc().target()) {
                    (Target::Label(to), _) => inst = inst.with_target(distance(to.index()).into()),
                    (Target::Symbol(target), Some(kind)) => {
                        relocations.push(Relocation { offset, kind, target });
                    }
                    _ => {}
                }
                let word = inst.encode().map_err(|error| at(asm, Obstacle::Encoding(error)))?;
                bytes.extend(asm.raw.unwrap_or(word).to_le_bytes());
            }
            Item::Table(cases) => {
                bytes.extend(cases.iter().flat_map(|case| distance(case.index()).to_le_bytes()));
            }
            Item::Literal(bits) => bytes.extend(bits.to_le_bytes()),
            Item::Padding => bytes.extend([0; 4]),
            Item::Label(_) | Item::Successors(_) | Item::Cfi(_) => {}
        }
    }
    Ok((bytes, relocations))
}

fn at(asm: &AsmInst, obstacle: Obstacle) -> EmitError {
    EmitError { site: asm.origin.expand().map_or(Site::Function, Site::Inst), obstacle }
}
