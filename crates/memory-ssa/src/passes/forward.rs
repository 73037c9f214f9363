//! Redundant-load elimination and store-to-load forwarding.

use hashbrown::HashMap;
use regsplit_machine_ir::editable::{InstData, InstId};

use super::subject::Subject;
use super::transfer::{LoadType, Stored};
use crate::{AccessKind, Stats, Walker};

pub(super) fn run(Subject { edit, facts, .. }: &mut Subject, stats: &mut Stats) -> bool {
    let (body, ssa) = (&*edit.body, edit.ssa());
    let (view, mut walker) = (facts.view(ssa), Walker::default());
    walker.optimize_uses(view);

    // Two loads of one class with one clobber read the same, if the first dominates the second.
    let (mut latest, mut replacements) = (HashMap::new(), Vec::<(InstId, InstData)>::new());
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
    let has_changed = !replacements.is_empty();
    replacements.into_iter().for_each(|(load, data)| edit.replace(load, data));
    has_changed
}
