//! Redundant-load elimination and store-to-load forwarding.

use cranelift_entity::EntitySet;
use hashbrown::HashMap;
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, InstData, InstId};

use super::subject::Subject;
use super::transfer::{LoadType, Stored};
use crate::alias::Sum;
use crate::tables::empty;
use crate::values::Origins;
use crate::{AccessId, Analyses, Stats, Walker};

/// Says whether that has changed an address, so that another round may find more.
pub(super) fn run(subject: &mut Subject, stats: &mut Stats) -> bool {
    let Subject { edit, facts, walker, forwarder, .. } = subject;
    let view = facts.view(edit.ssa());
    forwarder.find_candidates(view);
    let replacements = forwarder.find_replacements(edit.body, view, &facts.origins, walker, stats);
    if replacements.is_empty() {
        return false;
    }
    let results = Vec::from_iter(replacements.iter().flat_map(|it| it.1.written_values()));
    replacements.into_iter().for_each(|(load, data)| subject.edit.replace(load, data));
    let has_new_addresses = subject.simplify(&results);
    if has_new_addresses {
        subject.find_addresses();
    }
    has_new_addresses
}

#[derive(Default)]
pub(super) struct Forwarder {
    /// The first access to each address.
    addresses: HashMap<Sum, AccessId>,
    /// The loads that are not the first access to their address, and those first accesses.
    candidates: EntitySet<AccessId>,
    /// Two loads of one class with one clobber read the same, if the first dominates the second.
    latest: HashMap<(Sum, LoadType, AccessId), (AccessId, Value)>,
}

impl Forwarder {
    fn find_candidates(&mut self, Analyses { ssa, flow, aliases }: Analyses) {
        empty(&mut self.addresses, ssa.id_count());
        self.candidates.clear();
        for block in flow.preorder() {
            for access in ssa.accesses(block) {
                let location = ssa.inst(access).and_then(|inst| aliases.location(inst));
                let Some(address) = location.and_then(|it| it.address) else { continue };
                let first = *self.addresses.entry(address).or_insert(access);
                if first != access && !ssa.is_def(access) {
                    self.candidates.extend([first, access]);
                }
            }
        }
    }

    /// The loads that need not be, each with what takes its place.
    fn find_replacements(
        &mut self,
        body: &Body,
        view: Analyses,
        origins: &Origins,
        walker: &mut Walker,
        stats: &mut Stats,
    ) -> Vec<(InstId, InstData)> {
        let (Analyses { ssa, flow, aliases }, mut replacements) = (view, Vec::new());
        if self.candidates.is_empty() {
            return replacements;
        }
        let is_candidate = |access| self.candidates.contains(access) && !ssa.is_def(access);
        walker.forget();
        walker.optimize_some_uses(view, is_candidate);
        empty(&mut self.latest, ssa.id_count());
        let place = |inst| aliases.location(inst).and_then(|it| Some((it.address?, it.bytes)));
        let accesses = flow.preorder().flat_map(|block| ssa.accesses(block));
        for access in accesses.filter(|&access| is_candidate(access)) {
            let load = ssa.inst(access).expect("a use has an instruction");
            let Some(((ty, result), here)) = LoadType::of(body, &body[load]).zip(place(load))
            else {
                continue;
            };
            let clobber = walker.clobber(view, access);
            let store = ssa.inst(clobber).filter(|&store| place(store) == Some(here));
            let stored = store.and_then(|store| Stored::of(origins, &body[store]));
            if let Some(data) = stored.and_then(|stored| ty.read_back(body, result, stored)) {
                stats.stores_forwarded += 1;
                replacements.push((load, data));
            } else if let Some(&(earlier, value)) = self.latest.get(&(here.0, ty, clobber))
                && ssa.dominates(flow, earlier, access)
            {
                stats.redundant_loads += 1;
                replacements.push((load, InstData::copy(result, value)));
            } else if origins.is_stable(result) {
                self.latest.insert((here.0, ty, clobber), (access, result));
            }
        }
        replacements
    }
}
