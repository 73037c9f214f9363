//! Copies a loop, and runs the copy when the address ranges that it touches are disjoint.
//!
//! ```text
//!     too few or too many iterations? ──┐
//!     may the ranges overlap? ──────────┤
//!     copy                           original
//! ```
//!
//! The ranges `[a, a + m)` and `[b, b + n)` are disjoint exactly if `b - a >= m` and `a - b >= n`,
//! unsigned, even if one wraps round. So only the count and the lengths have to be kept from
//! overflowing. What is established goes into [`Checked`], for hoisting and promotion to use.

use regsplit_machine_ir::editable::{BlockId, Body, Clones, FrameArea, InstId};

use super::checks::Checks;
use super::counted::{Count, Induction};
use super::motion::Motion;
use super::{Facts, Subject, promote};
use crate::alias::{Atom, Base, Checked, Groups, Member, Sum, Sums};
use crate::{Analyses, Stats, Updater, flags};

/// The most instructions in a loop that is copied. In a longer one a load saved counts for little.
const MAX_LOOP_INSTS: usize = 120;
/// The copies add at most this many instructions to a function, or half its size if that is more.
const MIN_GROWTH: usize = 300;
/// The most pairs of ranges compared in front of one loop.
const MAX_CHECKS: usize = 8;
/// About how many instructions the checks take: once, and for each pair. A run that is too short to
/// win that back takes the original.
const FIXED_COST: usize = 4;
const CHECK_COST: usize = 6;

/// A loop worth copying.
struct Plan {
    preheader: BlockId,
    header: BlockId,
    /// Its blocks, in layout order.
    blocks: Vec<BlockId>,
    /// What must be below 2³², unless that is known.
    gate: Option<Sum>,
    /// The first of each pair must be at least the second, unsigned.
    conditions: Vec<[Sum; 2]>,
    disjoint: Vec<[Base; 2]>,
    ranges: Vec<(InstId, Base)>,
}

pub(super) fn run(
    Subject { edit, facts, .. }: &mut Subject,
    checked: &mut Checked,
    stats: &mut Stats,
) -> bool {
    let Facts { flow, origins, aliases } = facts;
    let body = &*edit.body;
    let (mut room, mut plans) = (MIN_GROWTH.max(body.all_insts().count() / 2), Vec::new());
    for cycle in flow.loops().filter(|cycle| cycle.is_innermost() && !body[cycle.header()].cold) {
        let size = cycle.own_blocks().flat_map(|block| body.insts(block)).count();
        let view = Analyses { ssa: edit.ssa(), flow, aliases };
        if size <= room.min(MAX_LOOP_INSTS)
            && flags::are_dead_at(body, cycle.header())
            && let Some(motion) = Motion::new(body, origins, cycle)
            && let Some(groups) = Groups::new(body, view, cycle, checked, stats)
            && let Some(plan) = plan(body, &motion, &groups.members, &mut aliases.sums)
        {
            room -= size;
            plans.push(plan);
        }
    }
    for plan in &plans {
        apply(edit, &aliases.sums, plan, checked);
        stats.loops_versioned += 1;
        stats.range_checks += plan.disjoint.len() as u64;
    }
    !plans.is_empty()
}

fn base_of(member: &Member) -> Option<Base> {
    Some(member.location?.address?.base)
}

/// How many accesses would leave the loop if `member` had no conflict.
fn gain(body: &Body, motion: &Motion, member: &Member) -> Option<usize> {
    let location =
        member.location.filter(|_| member.is_invariant && !member.conflicts.is_empty())?;
    if member.writes.is_empty() {
        let can_move = |&load: &InstId| {
            (location.is_in_bounds || motion.is_certain(load))
                && motion.origins.has_stable_operands(&body[load])
                && motion.chain(body, body[load].read_values()).is_some()
        };
        member.loads.iter().any(can_move).then_some(member.loads.len())
    } else {
        promote::plan(body, motion, &promote::exits(body, motion.cycle)?, member)?;
        Some(member.loads.len() + member.writes.len())
    }
}

fn plan(body: &Body, motion: &Motion, members: &[Member], sums: &mut Sums) -> Option<Plan> {
    let Motion { cycle, origins, .. } = *motion;
    let mut latches = cycle.latches();
    let (preheader, latch) =
        (cycle.preheader(body)?, latches.next().filter(|_| latches.next().is_none())?);
    let induction = Induction { body, origins, cycle, entry: &body.edges(preheader)[0], latch };
    let count = induction.count(sums)?;
    let mut ranges = Ranges { induction, members, count: &count, sums };

    let (mut conditions, mut disjoint, mut saved) = (Vec::new(), Vec::new(), 0);
    undecided(count.condition, &mut conditions)?;
    for member in members {
        let Some((gain, own)) = gain(body, motion, member).zip(base_of(member)) else { continue };
        let (mut more_conditions, mut more_disjoint) = (conditions.clone(), disjoint.clone());
        let is_separable = member.conflicts.iter().try_for_each(|&other| {
            let other = base_of(&members[other]).filter(|&other| other != own)?;
            let pair = [own.min(other), own.max(other)];
            if !more_disjoint.contains(&pair) {
                more_disjoint.push(pair);
                undecided(ranges.apart(pair)?, &mut more_conditions)?;
            }
            (more_disjoint.len() <= MAX_CHECKS).then_some(())
        });
        if is_separable.is_some() {
            (conditions, disjoint, saved) = (more_conditions, more_disjoint, saved + gain);
        }
    }
    let shortest = (FIXED_COST + CHECK_COST * disjoint.len()).checked_div(saved)?;
    let gate = count.distance.plus(-(shortest as i64) * count.step);
    if gate.as_constant().is_some_and(|gate| u32::try_from(gate).is_err()) {
        return None;
    }
    let located = members.iter().filter_map(|member| Some((member, base_of(member)?)));
    let ranges = located
        .flat_map(|(it, base)| it.loads.iter().chain(&it.writes).map(move |&inst| (inst, base)));
    Some(Plan {
        preheader,
        header: cycle.header(),
        blocks: cycle.flow.in_layout_order(cycle.own_blocks().collect()),
        gate: gate.as_constant().is_none().then_some(gate),
        conditions,
        disjoint,
        ranges: ranges.collect(),
    })
}

/// Adds to `open` those of `conditions` that only a run can tell; `None` if one is sure to fail.
fn undecided(
    conditions: impl IntoIterator<Item = [Sum; 2]>,
    open: &mut Vec<[Sum; 2]>,
) -> Option<()> {
    for [left, right] in conditions {
        match left.as_constant().zip(right.as_constant()) {
            Some((left, right)) if (left as u64) < right as u64 => return None,
            Some(_) => {}
            None => open.push([left, right]),
        }
    }
    Some(())
}

/// Finds all that the accesses with one base touch in a run of the loop.
struct Ranges<'a> {
    induction: Induction<'a>,
    members: &'a [Member],
    count: &'a Count,
    sums: &'a mut Sums,
}

impl Ranges<'_> {
    /// The conditions under which two ranges are disjoint.
    fn apart(&mut self, [a, b]: [Base; 2]) -> Option<[[Sum; 2]; 2]> {
        let ([a, a_length], [b, b_length]) = (self.range(a)?, self.range(b)?);
        let flow = self.induction.cycle.flow;
        Some([
            [self.sums.add(flow, b, -1, a)?, a_length],
            [self.sums.add(flow, a, -1, b)?, b_length],
        ])
    }

    /// The start and the length.
    fn range(&mut self, base: Base) -> Option<[Sum; 2]> {
        // Outgoing arguments have no address to compare.
        if self.sums.terms(base).any(|term| *term.0 == Atom::Frame(FrameArea::Outgoing)) {
            return None;
        }
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for location in
            self.members.iter().filter(|it| base_of(it) == Some(base)).filter_map(|it| it.location)
        {
            let offset = i64::from(i32::try_from(location.address?.offset).ok()?);
            (low, high) = (low.min(offset), high.max(offset + i64::from(location.bytes)));
        }
        let (flow, rounds) = (self.induction.cycle.flow, self.count.rounds);
        let lowest = self.induction.affine(self.sums, Sum { base, offset: low })?;
        let start = self.sums.add(flow, lowest.first, lowest.stride.min(0), rounds)?;
        Some([start, self.sums.add(flow, Sum::constant(high - low), lowest.stride.abs(), rounds)?])
    }
}

fn apply(edit: &mut Updater, sums: &Sums, plan: &Plan, checked: &mut Checked) {
    // Ranges that are known to be disjoint need no check, and the loop no copy.
    let clones =
        (plan.gate.is_some() || !plan.conditions.is_empty()).then(|| copy(edit, sums, plan));
    let header = clones.as_ref().map_or(plan.header, |clones| clones.blocks[&plan.header]);
    let copy_of = |inst: &InstId| clones.as_ref().map_or(*inst, |clones| clones.insts[inst]);
    checked.ranges.extend(plan.ranges.iter().map(|(inst, base)| (copy_of(inst), (header, *base))));
    checked.disjoint.extend(plan.disjoint.iter().map(|&[a, b]| (header, a, b)));
}

fn copy(edit: &mut Updater, sums: &Sums, plan: &Plan) -> Clones {
    let original = edit.split_edge(plan.preheader, 0);
    let compare = edit.split_edge(plan.preheader, 0);
    let copy = edit.split_edge(compare, 0);
    let mut checks = Checks::new(edit.body, sums, plan.preheader);
    let gate = plan.gate.map(|gate| (plan.preheader, checks.branch_if_huge(gate), compare));
    checks.enter(compare);
    let ranges = (!plan.conditions.is_empty())
        .then(|| (compare, checks.branch_if_any_lower(&plan.conditions), copy));
    for (block, branch, onward) in gate.into_iter().chain(ranges) {
        let jump = edit.body.terminator(block).expect("the block ends in a jump");
        edit.replace(jump, branch.with_edges([original.into(), onward.into()]));
    }
    let blocks = [&[original], &plan.blocks[..]].concat();
    edit.clone_blocks(&blocks, Some(original), (copy, 0))
}
