//! Loop versioning: copies a loop, and runs the copy when the address ranges that it touches are
//! disjoint.
//!
//! ```text
//!     too few or too many iterations? ──┐
//!     may the ranges overlap? ──────────┤
//!     copy                           original
//! ```
//!
//! What the checks establish goes into [`Checked`], for hoisting and promotion to use.

use regsplit_machine_ir::editable::{BlockId, Body, Clones, InstId};

use super::checks::Checks;
use super::counted::Induction;
use super::motion::Motion;
use super::ranges::{Needs, Ranges};
use super::subject::{Facts, Subject};
use super::{pressure, promote};
use crate::alias::{Base, Sum, Sums};
use crate::flow::LoopView;
use crate::groups::{Checked, Groups, Member};
use crate::{Aliases, MemorySsa, Stats, Updater, flags};

/// The most instructions in a loop that is copied. In a longer one a load saved counts for little.
pub(super) const MAX_LOOP_INSTS: usize = 120;
/// The copies add at most this many instructions to a function, or half its size if that is more.
const MIN_GROWTH: usize = 300;
/// The most pairs of ranges compared in front of one loop.
const MAX_CHECKS: usize = 8;
/// About how many instructions the checks take: once, and for each condition. A run that is too
/// short to win that back takes the original.
const FIXED_COST: usize = 6;
const CONDITION_COST: usize = 3;

/// A loop worth copying.
struct Plan {
    preheader: BlockId,
    header: BlockId,
    /// Its blocks, in layout order.
    blocks: Vec<BlockId>,
    /// What must be below 2³², unless that is known.
    gate: Option<Sum>,
    needs: Needs,
    ranges: Vec<(InstId, Base)>,
}

/// Says whether `checked` has grown.
pub(super) fn run(subject: &mut Subject, checked: &mut Checked, stats: &mut Stats) -> bool {
    let Subject { edit, facts: Facts { flow, origins, aliases }, .. } = subject;
    let body = &*edit.body;
    let (mut room, mut plans) = (None, Vec::new());
    for cycle in flow.loops().filter(|cycle| cycle.is_innermost() && !body[cycle.header()].cold) {
        if !has_candidate(edit.ssa(), aliases, cycle) {
            continue;
        }
        let size = cycle.own_blocks().flat_map(|block| body.insts(block)).count();
        let room = room.get_or_insert_with(|| MIN_GROWTH.max(body.all_insts().count() / 2));
        if size <= MAX_LOOP_INSTS.min(*room)
            && flags::are_dead_at(body, cycle.header())
            && let Some(motion) = Motion::new(edit, origins, cycle)
            && let Some(groups) =
                Groups::new(motion.graph(body), edit.ssa(), aliases, cycle, checked, stats)
            && let Some(plan) = plan(body, &motion, &groups.members, &mut aliases.sums)
        {
            *room -= size;
            plans.push(plan);
        }
    }
    for plan in &plans {
        apply(edit, &aliases.sums, plan, checked);
        stats.loops_versioned += 1;
        stats.range_checks += plan.needs.disjoint.len() as u64;
    }
    if !plans.is_empty() {
        subject.normalize();
    }
    !plans.is_empty()
}

/// Whether the loop loads an invariant address, and has another base that a check could tell it
/// from. Most do not, and need no groups.
fn has_candidate(ssa: &MemorySsa, aliases: &Aliases, cycle: LoopView) -> bool {
    let (mut first, mut has_two_bases, mut has_load) = (None, false, false);
    for access in cycle.own_blocks().flat_map(|block| ssa.accesses(block)) {
        if let Some(location) = ssa.inst(access).and_then(|inst| aliases.location(inst))
            && let Some(Sum { base, .. }) = location.address
        {
            has_two_bases |= *first.get_or_insert(base) != base;
            has_load = has_load || !ssa.is_def(access) && aliases.is_invariant(location, cycle);
        }
    }
    has_two_bases && has_load
}

/// How many accesses would leave the loop if `member` had no conflict.
fn gain(body: &Body, motion: &Motion, member: &Member) -> Option<usize> {
    let location =
        member.location.filter(|_| member.is_invariant && !member.conflicts.is_empty())?;
    if member.writes.is_empty() {
        let can_move = |&load: &InstId| {
            (location.is_in_bounds || motion.is_certain(body, load))
                && motion.origins.has_stable_operands(&body[load])
                && motion.chain(body, &body[load].operands).is_some()
        };
        member.loads.iter().any(can_move).then_some(member.loads.len())
    } else {
        promote::plan(body, motion, &promote::exits(body, motion.cycle)?, member)?;
        Some(member.loads.len() + member.writes.len())
    }
}

fn plan(body: &Body, motion: &Motion, members: &[Member], sums: &mut Sums) -> Option<Plan> {
    let cycle = motion.cycle;
    let mut latches = cycle.latches();
    let (preheader, latch) =
        (cycle.preheader(body)?, latches.next().filter(|_| latches.next().is_none())?);
    let induction =
        Induction { graph: motion.graph(body), cycle, entry: &body.edges(preheader)[0], latch };
    let count = induction.count(sums)?;
    let mut ranges = Ranges { induction, members, count: &count, sums };

    let (mut needs, mut saved) = (Needs::default(), 0);
    needs.require(count.condition)?;
    let mut spare = None;
    for member in members {
        let Some(gain) = gain(body, motion, member) else { continue };
        // A value that would be spilled at once saves nothing to pay for a check.
        let spare = spare.get_or_insert_with(|| pressure::spare_registers(body, cycle));
        let spare = &mut spare[pressure::bank_of(body, member.loads[0])?];
        let mut more = needs.clone();
        let separate = |&other: &usize| ranges.separate(member, &members[other], &mut more);
        if *spare > 0
            && member.conflicts.iter().try_for_each(separate).is_some()
            && more.disjoint.len() <= MAX_CHECKS
        {
            (needs, saved, *spare) = (more, saved + gain, *spare - 1);
        }
    }
    let shortest = (FIXED_COST + CONDITION_COST * needs.conditions.len()).checked_div(saved)?;
    let gate = count.distance.plus(-(shortest as i64) * count.step);
    if gate.as_constant().is_some_and(|gate| u32::try_from(gate).is_err()) {
        return None;
    }
    let located = members.iter().filter_map(|member| Some((member, member.base()?)));
    let ranges = located
        .flat_map(|(it, base)| it.loads.iter().chain(&it.writes).map(move |&inst| (inst, base)));
    Some(Plan {
        preheader,
        header: cycle.header(),
        blocks: cycle.flow.in_layout_order(cycle.own_blocks().collect()),
        gate: gate.as_constant().is_none().then_some(gate),
        needs,
        ranges: ranges.collect(),
    })
}

fn apply(edit: &mut Updater, sums: &Sums, plan: &Plan, checked: &mut Checked) {
    // Ranges that are known to be disjoint need no check, and the loop no copy.
    let clones =
        (plan.gate.is_some() || !plan.needs.conditions.is_empty()).then(|| copy(edit, sums, plan));
    let header = clones.as_ref().map_or(plan.header, |clones| clones.blocks[&plan.header]);
    let copy_of = |inst: &InstId| clones.as_ref().map_or(*inst, |clones| clones.insts[inst]);
    checked.ranges.extend(plan.ranges.iter().map(|(inst, base)| (copy_of(inst), (header, *base))));
    checked.disjoint.extend(plan.needs.disjoint.iter().map(|&[a, b]| (header, a, b)));
}

fn copy(edit: &mut Updater, sums: &Sums, plan: &Plan) -> Clones {
    let original = edit.split_edge(plan.preheader, 0);
    let compare = edit.split_edge(plan.preheader, 0);
    let copy = edit.split_edge(compare, 0);
    let mut checks = Checks::new(edit.body, sums, plan.preheader);
    let gate = plan.gate.map(|gate| (plan.preheader, checks.branch_if_huge(gate), compare));
    checks.enter(compare);
    let ranges = (!plan.needs.conditions.is_empty())
        .then(|| (compare, checks.branch_if_any_lower(&plan.needs.conditions), copy));
    for (block, branch, onward) in gate.into_iter().chain(ranges) {
        let jump = edit.body.terminator(block).expect("the block ends in a jump");
        edit.replace(jump, branch.with_edges([original.into(), onward.into()]));
    }
    let blocks = [&[original], &plan.blocks[..]].concat();
    edit.clone_blocks(&blocks, Some(original), (copy, 0))
}
