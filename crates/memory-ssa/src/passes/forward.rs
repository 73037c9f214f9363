//! Redundant-load elimination and store-to-load forwarding.

use hashbrown::HashMap;
use regsplit_machine_ir::editable::{InstData, InstId};

use super::subject::Subject;
use super::transfer::{LoadType, Stored};
use crate::{AccessKind, Stats, Walker};

/// Says whether that has changed an address, so that another round may find more.
pub(super) fn run(subject: &mut Subject, stats: &mut Stats) -> bool {
    let replacements = find(subject, stats);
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

/// The loads that need not be, each with what takes its place.
fn find(Subject { edit, facts, .. }: &Subject, stats: &mut Stats) -> Vec<(InstId, InstData)> {
    let (body, ssa) = (&*edit.body, edit.ssa());
    let (view, mut walker) = (facts.view(ssa), Walker::default());
    walker.optimize_uses(view);

    // Two loads of one class with one clobber read the same, if the first dominates the second.
    let (mut latest, mut replacements) = (HashMap::with_capacity(ssa.id_count() / 2), Vec::new());
    for access in facts.flow.preorder().flat_map(|block| ssa.accesses(block)) {
        let AccessKind::Use(load) = ssa.kind(access) else { continue };
        let Some((ty, result)) = LoadType::of(body, &body[load]) else { continue };
        let place =
            |inst| facts.aliases.location(inst).and_then(|it| Some((it.address?, it.bytes)));
        let Some(here) = place(load) else { continue };
        let clobber = walker.clobber(view, access);
        let store = ssa.inst(clobber).filter(|&store| place(store) == Some(here));
        let stored = store.and_then(|store| Stored::of(&facts.origins, &body[store]));
        if let Some(data) = stored.and_then(|stored| ty.read_back(body, result, stored)) {
            stats.stores_forwarded += 1;
            replacements.push((load, data));
        } else if let Some(&(earlier, value)) = latest.get(&(here, ty, clobber))
            && ssa.dominates(&facts.flow, earlier, access)
        {
            stats.redundant_loads += 1;
            replacements.push((load, InstData::copy(result, value)));
        } else if facts.origins.is_stable(result) {
            latest.insert((here, ty, clobber), (access, result));
        }
    }
    replacements
}
