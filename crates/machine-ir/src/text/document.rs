//! A parsed module, with what ties it to its text.

use alloc::{collections::BTreeMap, format, string::ToString, vec::Vec};
use core::fmt::Display;

use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;

use super::{TextError, spelling};
use crate::editable::{
    BlockId, Frozen, InstId, Module, Site, SourceLoc, Span, Symbol, replace_words,
};
use crate::{
    Allocation, DebugRange, Edit, EditKind, Inst, InstRange, Location, Place, SlotInfo, SpillSlot,
};

pub(super) const START: SourceLoc = SourceLoc { line: 1, column: 1 };

/// What the text says of an instruction, beyond its data.
#[derive(Clone, Debug)]
pub(super) struct InstNotes {
    pub(super) loc: SourceLoc,
    /// Where each operand is written, and where it was allocated.
    pub(super) operands: SmallVec<[(SourceLoc, Location); 3]>,
    pub(super) is_deleted: bool,
    /// The edits in front of it. They number instructions as [`InstId`]s do.
    pub(super) edits: Vec<EditKind>,
}

/// What the text says of a function, beyond its body.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    pub(super) loc: SourceLoc,
    pub(super) blocks: BTreeMap<BlockId, SourceLoc>,
    pub(super) insts: PrimaryMap<InstId, InstNotes>,
    pub(super) is_allocated: bool,
    pub(super) slots: PrimaryMap<SpillSlot, SlotInfo>,
    pub(super) debug_ranges: Vec<(u32, Span, Location)>,
}

/// The contents of a `.rir` file.
#[derive(Clone, Debug)]
pub struct Document {
    /// Its functions and data. They may be edited, and errors still find what is left of the text.
    pub module: Module,
    pub(super) listings: BTreeMap<Symbol, Listing>,
}

/// A module that has no `.rir` text. Errors point to where its instructions say that they came from.
impl From<Module> for Document {
    fn from(module: Module) -> Self {
        Self { module, listings: BTreeMap::new() }
    }
}

impl Document {
    /// Freezes a copy of the function `symbol`.
    pub fn freeze(&self, symbol: Symbol) -> Result<Frozen, TextError> {
        let not_a_function = || format!("`@{}` is no function", self.module.name(symbol));
        let body =
            self.module.body(symbol).ok_or_else(|| TextError::new(START, not_a_function()))?;
        body.clone().freeze().map_err(|error| self.error_at(symbol, error.site, &error.cause))
    }

    /// An error at a part of the function `symbol`.
    pub fn error_at(&self, symbol: Symbol, site: Site, cause: &dyn Display) -> TextError {
        let Some(listing) = self.listings.get(&symbol) else {
            return TextError::new(self.stated_loc(symbol, site).unwrap_or(START), cause);
        };
        let loc = match site {
            Site::Function => None,
            Site::Block(block) => listing.blocks.get(&block).copied(),
            Site::Inst(inst) => listing.insts.get(inst).map(|notes| notes.loc),
            Site::Operand(inst, position) => listing.insts.get(inst).map(|notes| {
                notes.operands.get(usize::from(position)).map_or(notes.loc, |operand| operand.0)
            }),
        };
        TextError::new(loc.unwrap_or(listing.loc), cause)
    }

    fn stated_loc(&self, symbol: Symbol, site: Site) -> Option<SourceLoc> {
        let (Site::Inst(inst) | Site::Operand(inst, _)) = site else { return None };
        self.module.body(symbol).filter(|body| inst.index() < body.inst_id_count())?[inst].loc
    }

    /// Translates an error of the allocator or the checker, at `place` in the flat form of the
    /// function `symbol`, to the lines and names of the text.
    pub fn locate(
        &self,
        symbol: Symbol,
        frozen: &Frozen,
        place: Place,
        error: &dyn Display,
    ) -> TextError {
        let message = error.to_string();
        let message = message.strip_prefix(&format!("{place}: ")).unwrap_or(&message);
        let by_line = |word: &str| {
            let inst = Inst::from_u32(spelling::numbered(word, "inst")?.min(u32::MAX - 1));
            let Site::Inst(id) = frozen.site(Place::Inst(inst)) else { return None };
            Some(format!("line {}", self.listings.get(&symbol)?.insts.get(id)?.loc.line))
        };
        let cause = frozen.describe(&replace_words(message, by_line));
        // The jump on a split edge is not in the text, so its branch stands for it.
        let (function, listing) = (frozen.function(), self.listings.get(&symbol));
        let place = match (place, frozen.site(place)) {
            (Place::Inst(inst), Site::Inst(id))
                if listing.is_some_and(|it| it.insts.get(id).is_none()) =>
            {
                let branch = function.cfg().sole_pred(function.block_of(inst));
                branch.map_or(place, |block| Place::Inst(function.terminator(block)))
            }
            _ => place,
        };
        self.error_at(symbol, frozen.site(place), &cause)
    }

    /// The allocation that the text gives for the function `symbol`, if it is marked `allocated`.
    /// Only the checker can tell whether it is right.
    pub fn allocation(&self, symbol: Symbol, frozen: &Frozen) -> Option<Allocation> {
        let listing = self.listings.get(&symbol).filter(|listing| listing.is_allocated)?;
        let function = frozen.function();
        let end = Inst::new(function.inst_count());
        let flat = |id: Option<InstId>| id.and_then(|id| frozen.flat_inst(id)).unwrap_or(end);
        let mut allocation = Allocation::default();
        allocation.slots = listing.slots.clone();
        for inst in InstRange::new(Inst::new(0), end).iter() {
            if let Some(notes) = listing.insts.get(frozen.inst_id(inst)) {
                allocation.locations.extend(notes.operands.iter().map(|operand| operand.1));
                allocation.deleted.extend(notes.is_deleted.then_some(inst));
                for mut kind in notes.edits.iter().copied() {
                    if let EditKind::Remat { inst, .. } = &mut kind {
                        *inst = flat(Some(InstId::new(inst.index())));
                    }
                    allocation.edits.push(Edit { before: inst, kind });
                }
            }
            allocation.locations.resize(function.operand_range(inst).end, Location::NONE);
        }
        let range = |&(label, span, location): &(u32, Span, Location)| DebugRange {
            label,
            insts: InstRange::new(flat(span.start), flat(span.end)),
            location,
        };
        allocation.debug_ranges.extend(listing.debug_ranges.iter().map(range));
        Some(allocation)
    }
}
