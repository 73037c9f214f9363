//! Finds the version that last may have changed what a load reads.

use std::mem::{replace, take};
use std::ops::Range;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use hashbrown::HashMap;
use regsplit_machine_ir::editable::{BlockId, InstId};

use crate::alias::Location;
use crate::flow::Scopes;
use crate::tables::empty;
use crate::{AccessId, AccessKind, Aliases, Flow, MemorySsa};

/// How many versions one question may look at. Too few leave loads in loops that have many stores;
/// too many slow down long runs of stores that no load depends on.
const BUDGET: usize = 200;

/// What a [`Walker`] reads. All three must be of the same body.
#[derive(Clone, Copy, Debug)]
pub struct Analyses<'a> {
    /// The accesses.
    pub ssa: &'a MemorySsa,
    /// The dominators.
    pub flow: &'a Flow,
    /// The addresses.
    pub aliases: &'a Aliases,
}

/// Answers which version is the *clobber* of an access: the nearest one above it in the dominator
/// tree that may have changed its bytes. That is a definition that may overlap them, a phi with
/// such a definition on a path from its immediate dominator, or live-on-entry.
///
/// When the budget runs out the answer is a nearer version, which is safe. The answers are cached,
/// and stay true while uses are added, moved or removed; after any other edit, start afresh.
#[derive(Clone, Debug)]
pub struct Walker {
    budget: usize,
    clobbers: SecondaryMap<AccessId, PackedOption<AccessId>>,
    /// By phi, found on first need.
    regions: SecondaryMap<AccessId, Option<Region>>,
    writers: Vec<InstId>,
    /// For each version, the latest phi whose region was found to hold it.
    seen: SecondaryMap<AccessId, PackedOption<AccessId>>,
    open: Vec<AccessId>,
    /// The versions that dominate the current access, in a walk of the dominator tree.
    stack: Vec<AccessId>,
    scopes: Scopes,
    searched: HashMap<Location, Option<Progress>>,
}

/// What lies on the paths from the immediate dominator of a phi to the phi. It is the same for every
/// location.
#[derive(Clone, Debug)]
struct Region {
    /// The version that leaves the dominator; `None` if the region is larger than the budget.
    above: Option<AccessId>,
    /// Its stores and fences, in [`Walker::writers`].
    writers: Range<usize>,
    /// How many versions it names.
    size: usize,
}

impl Default for Walker {
    fn default() -> Self {
        Self::with_budget(BUDGET)
    }
}

/// How far the stack of versions has been searched for one location.
#[derive(Clone, Copy, Debug)]
struct Progress {
    /// The top of the stack at the time, and its position.
    top: (usize, AccessId),
    clobber: AccessId,
}

impl Walker {
    /// A walker that looks at no more than `budget` versions for each question.
    pub fn with_budget(budget: usize) -> Self {
        let (clobbers, regions, writers, seen, open, stack, scopes, searched) = Default::default();
        Self { budget, clobbers, regions, writers, seen, open, stack, scopes, searched }
    }

    /// Starts afresh.
    pub(crate) fn forget(&mut self) {
        self.clobbers.clear();
        self.regions.clear();
        self.writers.clear();
        self.seen.clear();
    }

    /// The clobber of a use or a definition. That of a fence is the version just before it.
    pub fn clobber(&mut self, view: Analyses, access: AccessId) -> AccessId {
        if let Some(known) = self.clobbers[access].expand() {
            return known;
        }
        let mut version = view.ssa.defining(access);
        if let Some(mut location) = location_of(view, access) {
            let mut budget = self.budget;
            while let Some(above) = self.step(view, version, &mut location, &mut budget) {
                version = above;
            }
        }
        self.clobbers[access] = version.into();
        version
    }

    /// Finds the clobbers of all uses in one walk of the dominator tree.
    ///
    /// The versions that dominate the current access are kept on a stack. Each location remembers
    /// how high the stack was when it was last searched, so that only newer versions are looked at.
    pub fn optimize_uses(&mut self, view: Analyses) {
        self.optimize_some_uses(view, |_| true);
    }

    /// The same for the uses that are `wanted`.
    pub(crate) fn optimize_some_uses(&mut self, view: Analyses, wanted: impl Fn(AccessId) -> bool) {
        let (mut stack, mut searched) = (take(&mut self.stack), take(&mut self.searched));
        stack.clear();
        stack.push(AccessId::LIVE_ON_ENTRY);
        empty(&mut searched, view.ssa.id_count());
        self.scopes.clear();
        self.clobbers.resize(view.ssa.id_count());
        for block in view.flow.preorder() {
            stack.truncate(self.scopes.enter(view.flow, block, stack.len()));
            view.ssa.phi(block).inspect(|&phi| stack.push(phi));
            for access in view.ssa.accesses(block) {
                if view.ssa.is_def(access) {
                    stack.push(access);
                } else if wanted(access)
                    && let Some(location) = location_of(view, access)
                {
                    let progress = searched.entry(location).or_insert(None);
                    let clobber = self.search_stack(view, &stack, location, *progress);
                    let top = (stack.len() - 1, stack[stack.len() - 1]);
                    *progress = Some(Progress { top, clobber });
                    self.clobbers[access] = clobber.into();
                }
            }
        }
        (self.stack, self.searched) = (stack, searched);
    }

    fn search_stack(
        &mut self,
        view: Analyses,
        stack: &[AccessId],
        mut location: Location,
        earlier: Option<Progress>,
    ) -> AccessId {
        let mut budget = self.budget;
        for (position, &version) in stack.iter().enumerate().rev() {
            if let Some(earlier) = earlier.filter(|earlier| earlier.top == (position, version)) {
                return earlier.clobber;
            }
            if self.step(view, version, &mut location, &mut budget).is_none() {
                return version;
            }
        }
        AccessId::LIVE_ON_ENTRY
    }

    /// The version above `version`, if `location` is the same in both.
    #[inline(always)]
    fn step(
        &mut self,
        view: Analyses,
        version: AccessId,
        location: &mut Location,
        budget: &mut usize,
    ) -> Option<AccessId> {
        let block = view.ssa.block(version)?;
        if location.is_read_only {
            return Some(AccessId::LIVE_ON_ENTRY);
        }
        *budget = budget.checked_sub(1)?;
        if let AccessKind::Def(inst) = view.ssa.kind(version) {
            return (!view.aliases.may_write(inst, location)).then(|| view.ssa.defining(version));
        }
        self.step_over_phi(view, (version, block), location, budget)
    }

    fn step_over_phi(
        &mut self,
        view: Analyses,
        (version, block): (AccessId, BlockId),
        location: &mut Location,
        budget: &mut usize,
    ) -> Option<AccessId> {
        // Behind a phi may lie an earlier iteration, in which the same base meant another address.
        if !view.aliases.is_fixed_above(view.flow, location, block) {
            *location = location.anywhere_in_object();
        }
        let Region { above, writers, size } = match self.regions[version].clone() {
            Some(region) => region,
            None => self.find_region(view, version, block),
        };
        *budget = budget.checked_sub(size)?;
        above.filter(|_| {
            !self.writers[writers].iter().any(|&it| view.aliases.may_write(it, location))
        })
    }

    /// Follows every path back from `phi`. They all end at the version that leaves its immediate
    /// dominator.
    fn find_region(
        &mut self,
        Analyses { ssa, flow, .. }: Analyses,
        phi: AccessId,
        block: BlockId,
    ) -> Region {
        let (start, mut above, mut size) = (self.writers.len(), None, 0);
        self.regions.resize(ssa.id_count());
        self.seen.resize(ssa.id_count());
        self.seen[phi] = phi.into();
        self.open.push(phi);
        while let Some(access) = self.open.pop() {
            size += ssa.operands(access).len();
            if size > self.budget {
                above = None;
                self.open.clear();
                self.writers.truncate(start);
                break;
            }
            for &version in ssa.operands(access) {
                if ssa.block(version).is_none_or(|home| flow.strictly_dominates(home, block)) {
                    above = Some(version);
                } else if replace(&mut self.seen[version], phi.into()) != phi.into() {
                    ssa.inst(version).inspect(|&inst| self.writers.push(inst));
                    self.open.push(version);
                }
            }
        }
        let region = Region { above, writers: start..self.writers.len(), size };
        self.regions[phi] = Some(region.clone());
        region
    }
}

fn location_of(view: Analyses, access: AccessId) -> Option<Location> {
    view.aliases.location(view.ssa.inst(access)?).copied()
}
