//! Scalar promotion: keeps a location that a loop loads and stores in a register, outer loops first.
//!
//! ```text
//!                                     sum = load [p]
//!     ┌─> a = load [p]            ┌─> a = sum
//!     │   b = a + x               │   b = a + x
//!     └── store b, [p]            └── sum = b
//!                                     store sum, [p]
//! ```
//!
//! No store is invented that another thread could see: one is written at an exit only if the loop
//! is sure to have stored there, or if the location is private to the frame.

use regsplit_machine_ir::editable::{BlockId, Body, InstData, InstId, Position};
use regsplit_machine_ir::{Operand, Value};
use smallvec::SmallVec;

use super::motion::{Motion, Speculated};
use super::subject::{Facts, Subject};
use super::transfer::{LoadType, Stored};
use crate::flow::LoopView;
use crate::groups::{Checked, Groups, MAX_SIZE, Member};
use crate::values::Chain;
use crate::{Aliases, MemorySsa, Stats, Updater};

/// The most blocks in a loop whose exits are looked for, and the most exits. Each gets a store for
/// every location, so too many grow the code.
const MAX_BLOCKS: usize = 1024;
const MAX_EXITS: usize = 8;

/// An edge that leaves a loop.
type Exit = (BlockId, usize);

/// Says whether anything was promoted.
pub(super) fn run(subject: &mut Subject, checked: &Checked, stats: &mut Stats) -> bool {
    let Subject { edit, facts: Facts { flow, origins, aliases }, .. } = subject;
    let (before, mut speculated) = (stats.reductions, Speculated::default());
    for cycle in flow.loops().rev() {
        if !has_candidate(edit.ssa(), aliases, cycle) {
            continue;
        }
        let Some(exits) = exits(edit.body, cycle) else { continue };
        let Some(motion) = Motion::new(edit, origins, cycle) else { continue };
        let graph = motion.graph(edit.body);
        let Some(groups) = Groups::new(graph, edit.ssa(), aliases, cycle, checked, stats) else {
            continue;
        };
        for member in groups.members.iter().filter(|member| member.conflicts.is_empty()) {
            if let Some((ty, chain)) = plan(edit.body, &motion, &exits, member) {
                motion.hoist(edit, &mut speculated, &chain);
                promote(edit, &motion, &exits, member, ty);
                stats.reductions += 1;
            }
        }
    }
    speculated.withdraw_promises(edit.body);
    let has_changed = stats.reductions > before;
    if has_changed {
        subject.normalize();
    }
    has_changed
}

/// Whether the loop both loads and stores some invariant address. Most do not, and need no groups.
fn has_candidate(ssa: &MemorySsa, aliases: &Aliases, cycle: LoopView) -> bool {
    let mut touched = SmallVec::<[_; 32]>::new();
    let blocks = cycle.blocks(MAX_BLOCKS).unwrap_or_default();
    for access in blocks.iter().flat_map(|&block| ssa.accesses(block)).take(MAX_SIZE) {
        let location = ssa.inst(access).and_then(|inst| aliases.location(inst));
        if let Some(address) =
            location.filter(|it| aliases.is_invariant(it, cycle)).and_then(|it| it.address)
        {
            touched.push((address.offset, address.base, ssa.is_def(access)));
        }
    }
    touched.sort_unstable();
    touched.windows(2).any(|it| (it[0].0, it[0].1) == (it[1].0, it[1].1) && it[0].2 != it[1].2)
}

/// The exits of a loop, if it has some and not too many.
pub(super) fn exits(body: &Body, cycle: LoopView) -> Option<Vec<Exit>> {
    let mut exits = Vec::new();
    for block in cycle.blocks(MAX_BLOCKS)? {
        let edges = body.edges(block).iter().enumerate();
        exits
            .extend(edges.filter(|(_, edge)| !cycle.contains(edge.target)).map(|it| (block, it.0)));
    }
    (1..=MAX_EXITS).contains(&exits.len()).then_some(exits)
}

/// The type of a member that could be promoted if it had no conflict, and the instructions that
/// compute its address.
pub(super) fn plan(
    body: &Body,
    motion: &Motion,
    exits: &[Exit],
    member: &Member,
) -> Option<(LoadType, Chain)> {
    let Member { loads, writes, .. } = member;
    let location = member.location.filter(|_| member.is_invariant && !member.is_guarded())?;
    let (&load, &store) = loads.first().zip(writes.first())?;
    let (ty, result) = LoadType::of(body, &body[load]).filter(|found| found.0.is_exact(body))?;
    let is_uniform =
        loads.iter().all(|&it| LoadType::of(body, &body[it]).is_some_and(|it| it.0 == ty))
            && writes.iter().all(|&it| assignment(body, motion, it, ty, result).is_some());

    let has_stored = |&(exit, _): &Exit| {
        writes
            .iter()
            .any(|&it| body.block_of(it).is_some_and(|it| motion.cycle.flow.dominates(it, exit)))
    };
    let may_store = location.is_private
        || exits.iter().all(has_stored)
        || writes.iter().any(|&it| motion.is_certain(body, it));
    let may_load =
        location.is_in_bounds || loads.iter().chain(writes).any(|&it| motion.is_certain(body, it));
    let address = [&body[load].operands[1..], &body[store].operands[1..]].concat();
    let is_stable = address.iter().all(|operand| operand.value().is_some());
    let chain = motion.chain(body, &address);
    Some((ty, chain.filter(|_| is_uniform && is_stable && may_store && may_load)?))
}

/// What takes the place of `store` once its location is `variable`.
fn assignment(
    body: &Body,
    motion: &Motion,
    store: InstId,
    ty: LoadType,
    variable: Value,
) -> Option<InstData> {
    let data = Some(&body[store]).filter(|data| data.written_values().next().is_none())?;
    ty.read_back(body, variable, Stored::of(motion.origins, data)?)
}

fn promote(edit: &mut Updater, motion: &Motion, exits: &[Exit], member: &Member, ty: LoadType) {
    let variable = edit.body.new_value(ty.class);
    let [load, store] =
        [(member.loads[0], Operand::def(variable)), (member.writes[0], Operand::read(variable))]
            .map(|(inst, operand)| {
                let mut data = edit.body[inst].clone();
                (data.operands[0], data.memory.cannot_fault) = (operand, false);
                data
            });
    edit.insert(motion.landing(), load);
    for &(from, index) in exits {
        let mut target = edit.body.edges(from)[index].target;
        if edit.ssa().preds(target) != [Some(from)] {
            target = edit.split_edge(from, index);
        } else if edit.body.edges(from)[..index].iter().any(|edge| edge.target == target) {
            continue;
        }
        edit.insert(Position::Start(target), store.clone());
    }
    for &load in &member.loads {
        let result = edit.body[load].written_values().next().expect("a load has a result");
        edit.replace(load, InstData::copy(result, variable));
    }
    for &store in &member.writes {
        let data =
            assignment(edit.body, motion, store, ty, variable).expect("the plan has seen to it");
        edit.replace(store, data);
    }
}
