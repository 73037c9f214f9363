//! Reaching definitions of the general-purpose registers.
//!
//! A hint needs only to know whether exactly one definition reaches a place, so no sets are kept:
//! a register comes from one instruction, or it is mixed. That changes at most twice in each block,
//! which makes the analysis linear. The function's entry counts as a definition, so a sole
//! definition also dominates the place.

use alloc::{vec, vec::Vec};

use cranelift_entity::{EntityRef, SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::{Block, RegMask};

use crate::flow::{Flow, Worklist};
use crate::listing::Id;
use crate::liveness::Liveness;
use crate::{Listing, Role};

/// For each register, where its contents come from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sources {
    /// A definition that reaches here; an `adrp` if one is known to.
    some: [PackedOption<Id>; 31],
    /// The registers that no other definition reaches.
    sole: RegMask,
}

impl Sources {
    /// The only definition of `reg` that reaches here.
    pub(crate) fn sole(&self, reg: u8) -> Option<Id> {
        self.any(reg).filter(|_| self.sole.contains(reg))
    }

    /// One of the definitions of `reg` that reach here.
    pub(crate) fn any(&self, reg: u8) -> Option<Id> {
        self.some[usize::from(reg)].expand()
    }

    pub(crate) fn define(&mut self, regs: RegMask, id: Id) {
        regs.iter().for_each(|reg| self.some[usize::from(reg)] = id.into());
        self.sole |= regs;
    }

    /// Joins another path, and says whether that changed anything.
    fn merge(&mut self, other: &Self, listing: &Listing) -> bool {
        let is_page = |id: Id| matches!(listing.insts[id].role, Role::Page { .. });
        let pairs = self.some.iter().zip(&other.some).enumerate();
        let differing = pairs.fold(0, |mask, (reg, (a, b))| mask | u32::from(a != b) << reg);
        let differing = RegMask(differing.into());
        let (sole, mut found_page) = ((self.sole & other.sole) - differing, false);
        for reg in differing.iter() {
            if other.any(reg).is_some_and(is_page) && !self.any(reg).is_some_and(is_page) {
                (self.some[usize::from(reg)], found_page) = (other.any(reg).into(), true);
            }
        }
        core::mem::replace(&mut self.sole, sole) != sole || found_page
    }
}

/// The definitions that reach each block, when instructions define what `step` says.
pub(crate) struct Reaching<'a, Step> {
    listing: &'a Listing,
    flow: &'a Flow,
    step: Step,
    on_entry: Vec<Option<Sources>>,
}

impl<'a, Step: Fn(Id, &mut Sources)> Reaching<'a, Step> {
    pub(crate) fn new(listing: &'a Listing, flow: &'a Flow, step: Step) -> Self {
        let mut on_entry = vec![None; flow.cfg.block_count()];
        on_entry[Block::ENTRY.index()] = Some(Sources::default());
        let mut worklist = Worklist::new(flow, flow.order.rpo().iter().copied());
        while let Some(block) = worklist.pop() {
            let Some(mut sources) = on_entry[block.index()] else { continue };
            listing.ids(block).for_each(|id| step(id, &mut sources));
            for &succ in flow.cfg.succs(block) {
                match &mut on_entry[succ.index()] {
                    Some(known) => _ = known.merge(&sources, listing).then(|| worklist.push(succ)),
                    // It waits already, since each block first comes after one of its predecessors.
                    unvisited => *unvisited = Some(sources),
                }
            }
        }
        Self { listing, flow, step, on_entry }
    }

    /// Visits each reachable instruction, with the definitions that reach it.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Id, &Sources)) {
        self.listing.blocks().for_each(|block| _ = self.through(block, &mut visit));
    }

    /// Visits the instructions of a reachable block, and gives the definitions that leave it.
    fn through(&self, block: Block, mut visit: impl FnMut(Id, &Sources)) -> Option<Sources> {
        let mut sources = self.on_entry[block.index()]?;
        for id in self.listing.ids(block) {
            visit(id, &sources);
            (self.step)(id, &mut sources);
        }
        Some(sources)
    }

    /// Links the uses and the definitions that a hint could be about.
    pub(crate) fn links(&self, liveness: &Liveness) -> Links {
        let mut links = Links { definition: SecondaryMap::new(), readers: SecondaryMap::new() };
        links.definition.resize(self.listing.insts.len());
        links.readers.resize(self.listing.insts.len());
        for block in self.listing.blocks() {
            let leaving = self.through(block, |id, sources| {
                let inst = &self.listing.insts[id];
                for definition in inst.reads.iter().filter_map(|reg| sources.sole(reg)) {
                    links.readers[definition] = links.readers[definition].saturating_add(1);
                }
                let base = inst.role.base();
                links.definition[id] = base.and_then(|base| {
                    Some(Link { from: sources.any(base)?, is_sole: sources.sole(base).is_some() })
                });
            });
            let Some(leaving) = leaving else { continue };
            // A definition that is mixed with others while it is live has a reader further on.
            for &succ in self.flow.cfg.succs(block) {
                let sole = self.on_entry[succ.index()].map_or(RegMask::EMPTY, |it| it.sole);
                let mixed = (liveness.blocks.live_in(succ) - sole).iter();
                mixed
                    .filter_map(|reg| leaving.sole(reg))
                    .for_each(|id| links.readers[id] = u8::MAX);
            }
        }
        links
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) from: Id,
    /// Whether no other definition reaches the use.
    pub(crate) is_sole: bool,
}

/// The maps from uses to definitions, and back.
pub(crate) struct Links {
    /// For each instruction that has a base, a definition of that.
    pub(crate) definition: SecondaryMap<Id, Option<Link>>,
    /// For each definition, how many instructions read it. One that shares a reader has the most.
    pub(crate) readers: SecondaryMap<Id, u8>,
}
