//! Loop-invariant code motion for loads, inner loops first.

use hashbrown::HashMap;
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{InstData, InstId};
use smallvec::SmallVec;

use super::motion::{Motion, Speculated};
use super::subject::{Facts, Subject};
use super::transfer::LoadType;
use crate::alias::Sum;
use crate::flow::LoopView;
use crate::groups::{Checked, Groups};
use crate::values::Origins;
use crate::{AccessKind, Aliases, Analyses, Stats, Updater, Walker};

/// How many loops one load leaves. Further ones save next to nothing, and make a deep nest take
/// quadratic time.
const MAX_LEVELS: u8 = 8;

/// Says whether a load has moved.
pub(super) fn run(subject: &mut Subject, checked: &Checked, stats: &mut Stats) -> bool {
    let Subject { edit, facts: Facts { flow, origins, aliases }, walker, .. } = subject;
    let (hoisted_before, merged_before) = (stats.loads_hoisted, stats.loads_merged);
    let (speculated, moves) = Default::default();
    walker.forget();
    let mut pass = Hoister { aliases, checked, stats, walker, speculated, moves };
    for cycle in flow.loops() {
        pass.hoist_from(edit, origins, cycle);
    }
    pass.speculated.withdraw_promises(edit.body);
    if stats.loads_merged > merged_before {
        subject.simplify(&[]);
    }
    let has_moved = stats.loads_hoisted > hoisted_before;
    if has_moved {
        subject.find_addresses();
    }
    has_moved
}

struct Hoister<'a> {
    aliases: &'a mut Aliases,
    checked: &'a Checked,
    stats: &'a mut Stats,
    walker: &'a mut Walker,
    speculated: Speculated,
    /// The results of the loads that have moved, and how often.
    moves: HashMap<Value, u8>,
}

/// What is known about the current loop.
#[derive(Default)]
struct Progress {
    /// The result of the one load that has moved for each class.
    classes: HashMap<(Sum, LoadType), Value>,
    /// Found on first need.
    groups: Option<Option<Groups>>,
}

impl Hoister<'_> {
    /// A load comes after the one that gives its base, and so finds that outside if it has moved.
    /// The second round is for loads that may fault, and whose class has moved in the meantime.
    fn hoist_from(&mut self, edit: &mut Updater, origins: &Origins, cycle: LoopView) {
        let ssa = edit.ssa();
        let accesses = cycle.own_blocks().flat_map(|block| ssa.accesses(block));
        let uses = accesses.filter_map(|access| match ssa.kind(access) {
            AccessKind::Use(load) => Some(load),
            _ => None,
        });
        let (mut loads, mut progress) = (SmallVec::<[_; 16]>::new(), Progress::default());
        uses.for_each(|load| loads.push(load));
        let Some(motion) = &loads.first().and_then(|_| Motion::new(edit, origins, cycle)) else {
            return;
        };
        loads.retain(|&mut load| self.try_load(edit, motion, &mut progress, load).is_none());
        if !progress.classes.is_empty() {
            loads.into_iter().for_each(|load| _ = self.try_load(edit, motion, &mut progress, load));
        }
    }

    fn try_load(
        &mut self,
        edit: &mut Updater,
        motion: &Motion,
        progress: &mut Progress,
        load: InstId,
    ) -> Option<()> {
        let (body, location) = (&*edit.body, *self.aliases.location(load)?);
        let data = Some(&body[load]).filter(|data| motion.origins.has_stable_operands(data))?;
        if data.written_values().any(|result| self.moves.get(&result) == Some(&MAX_LEVELS)) {
            return None;
        }
        let mut chain = motion.chain(body, &data.operands)?;
        let typed = location.address.zip(LoadType::of(body, data));
        let class = typed.map(|(address, (ty, result))| ((address, ty), result));
        let earlier =
            class.and_then(|(class, result)| Some((result, *progress.classes.get(&class)?)));
        let is_harmless =
            location.is_in_bounds || motion.keeps_promise(body, &self.speculated, load);
        let may_run_early =
            motion.is_certain(body, load) || is_harmless && !body[body.block_of(load)?].cold;
        if !(may_run_early || earlier.is_some())
            || !self.is_unchanged(edit, motion, progress, load)?
        {
            return None;
        }
        if let Some((result, value)) = earlier {
            edit.replace(load, InstData::copy(result, value));
            self.stats.loads_merged += 1;
            return Some(());
        }
        chain.push(load);
        let is_chained =
            |&inst: &InstId| body[inst].read_values().any(|it| self.moves.contains_key(&it));
        self.stats.loads_chained += u64::from(chain.iter().any(is_chained));
        self.stats.loads_speculated += u64::from(!motion.is_certain(body, load));
        self.stats.loads_hoisted += 1;
        edit.body[load].written_values().for_each(|it| *self.moves.entry(it).or_default() += 1);
        progress.classes.extend(class);
        motion.hoist(edit, &mut self.speculated, &chain);
        Some(())
    }

    /// Whether `load`, whose address is invariant, reads the same each time that it runs in the loop.
    fn is_unchanged(
        &mut self,
        edit: &Updater,
        motion: &Motion,
        progress: &mut Progress,
        load: InstId,
    ) -> Option<bool> {
        let (ssa, cycle) = (edit.ssa(), motion.cycle);
        if let Some(Sum { base, .. }) = self.aliases.location(load)?.address
            && self.aliases.sums.anchor(base).is_some_and(|anchor| cycle.contains(anchor))
        {
            self.aliases.sums.set_anchor(base, cycle.preheader(edit.body)?);
        }
        let view = Analyses { ssa, flow: cycle.flow, aliases: self.aliases };
        let clobber = self.walker.clobber(view, ssa.access(load)?);
        if !ssa.block(clobber).is_some_and(|block| cycle.contains(block)) {
            return Some(true);
        }
        let graph = motion.graph(edit.body);
        let group = || Groups::new(graph, ssa, self.aliases, cycle, self.checked, self.stats);
        Some(progress.groups.get_or_insert_with(group).as_ref()?.is_unwritten(load))
    }
}
