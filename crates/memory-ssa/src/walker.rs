//! Finds the version that last may have changed what a load reads.

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use hashbrown::{HashMap, HashSet};

use crate::alias::Location;
use crate::flow::Scopes;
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
    /// The version above a phi, if nothing on the way changes the location.
    skips: HashMap<(AccessId, Location), Option<AccessId>>,
    seen: HashSet<AccessId>,
}

impl Default for Walker {
    fn default() -> Self {
        Self::with_budget(BUDGET)
    }
}

/// How far the stack of versions has been searched for one location.
#[derive(Clone, Copy)]
struct Progress {
    /// The top of the stack at the time, and its position.
    top: (usize, AccessId),
    clobber: AccessId,
}

impl Walker {
    /// A walker that looks at no more than `budget` versions for each question.
    pub fn with_budget(budget: usize) -> Self {
        Self { budget, clobbers: SecondaryMap::new(), skips: HashMap::new(), seen: HashSet::new() }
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
        let (mut stack, mut scopes) = (vec![AccessId::LIVE_ON_ENTRY], Scopes::default());
        let mut searched = HashMap::new();
        for block in view.flow.preorder() {
            stack.truncate(scopes.enter(view.flow, block, stack.len()));
            stack.extend(view.ssa.phi(block));
            for access in view.ssa.accesses(block) {
                if view.ssa.is_def(access) {
                    stack.push(access);
                } else if let Some(location) = location_of(view, access) {
                    let earlier = searched.get(&location).copied();
                    let clobber = self.search_stack(view, &stack, location, earlier);
                    let top = (stack.len() - 1, stack[stack.len() - 1]);
                    searched.insert(location, Progress { top, clobber });
                    self.clobbers[access] = clobber.into();
                }
            }
        }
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
        // Behind a phi may lie an earlier iteration, in which the same base meant another address.
        if !view.aliases.is_fixed_above(view.flow, location, block) {
            *location = location.anywhere_in_object();
        }
        if let Some(&known) = self.skips.get(&(version, *location)) {
            return known;
        }
        let above = self.skip_phi(view, version, location, budget);
        if above.is_some() || *budget > 0 {
            self.skips.insert((version, *location), above);
        }
        above
    }

    /// Follows every path back from `phi`. They all end at the version that leaves its immediate
    /// dominator.
    fn skip_phi(
        &mut self,
        Analyses { ssa, flow, aliases }: Analyses,
        phi: AccessId,
        location: &Location,
        budget: &mut usize,
    ) -> Option<AccessId> {
        let (block, mut above, mut open) = (ssa.block(phi)?, None, vec![phi]);
        self.seen.clear();
        self.seen.insert(phi);
        while let Some(access) = open.pop() {
            for &version in ssa.operands(access) {
                *budget = budget.checked_sub(1)?;
                if ssa.block(version).is_none_or(|home| flow.strictly_dominates(home, block)) {
                    above = Some(version);
                } else if ssa.inst(version).is_some_and(|inst| aliases.may_write(inst, location)) {
                    return None;
                } else if self.seen.insert(version) {
                    open.push(version);
                }
            }
        }
        above
    }
}

fn location_of(view: Analyses, access: AccessId) -> Option<Location> {
    view.aliases.location(view.ssa.inst(access)?)
}
