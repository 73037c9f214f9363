//! Loop rotation.

use regsplit_machine_ir::editable::Body;

use super::subject::{Facts, Subject};
use crate::flow::LoopView;
use crate::{MemorySsa, Stats};

/// The most instructions in a header that is copied as its loop's guard. Too few leave loads in
/// loops with a long test; too many grow the code for one load.
const MAX_GUARD_INSTS: usize = 16;

/// Copies the test at the top of a loop in front of it. What follows the test is then sure to run
/// once the loop is entered, and may be hoisted to below the copy.
///
/// ```text
///     ┌─> test ──┐            test' ────┐
///     └── body   │        ┌─> body      │
///         exit <─┘        └── test      │
///                             exit <────┘
/// ```
pub(super) fn run(subject: &mut Subject, stats: &mut Stats) {
    let Subject { edit, facts, .. } = subject;
    let wants =
        |cycle: &LoopView| tests_first(edit.body, *cycle) && has_work(edit.ssa(), facts, *cycle);
    let with_preheader = |cycle: LoopView<'_>| {
        Some((cycle.header(), cycle.preheader(edit.body)?, cycle.latches().last()?))
    };
    let chosen: Vec<_> = facts.flow.loops().filter(wants).filter_map(with_preheader).collect();
    for &(header, preheader, latch) in &chosen {
        let guard = edit.clone_blocks(&[header], Some(header), (preheader, 0)).blocks[&header];
        edit.body[guard].frequency = edit.body[preheader].frequency;
        edit.body.place_block(header, edit.body.next_block(latch));
    }
    stats.loops_rotated += chosen.len() as u64;
    if !chosen.is_empty() {
        subject.normalize();
    }
}

fn tests_first(body: &Body, cycle: LoopView) -> bool {
    let header = cycle.header();
    let [a, b] = body.edges(header) else { return false };
    let inside = if cycle.contains(a.target) { a.target } else { b.target };
    cycle.contains(a.target) != cycle.contains(b.target)
        && cycle.flow.preds(inside).eq([header])
        && cycle.latches().all(|latch| body.edges(latch).iter().all(|it| cycle.contains(it.target)))
        && body.insts(header).nth(MAX_GUARD_INSTS).is_none()
}

/// Whether an access after the test has an invariant address, and must be sure to run to be moved.
fn has_work(ssa: &MemorySsa, facts: &Facts, cycle: LoopView) -> bool {
    cycle.own_blocks().skip(1).flat_map(|block| ssa.accesses(block)).any(|access| {
        ssa.inst(access).and_then(|inst| facts.aliases.location(inst)).is_some_and(|location| {
            (ssa.is_def(access) || !location.is_in_bounds)
                && facts.aliases.is_invariant(location, cycle)
        })
    })
}
