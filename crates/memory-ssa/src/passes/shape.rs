//! Gives loops the shape that the other passes need: a test, then a preheader, then the body.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::editable::{BlockId, Body, Op};

use super::{Facts, Subject};
use crate::flow::LoopView;
use crate::{Flow, MemorySsa, Stats, Updater};

/// The most instructions in a header that is copied as its loop's guard. Too few leave loads in
/// loops with a long test; too many grow the code for one load.
const MAX_GUARD_INSTS: usize = 16;

/// Says whether any was missing.
pub(super) fn add_preheaders(edit: &mut Updater, flow: &Flow) -> bool {
    let blocks_before = edit.body.block_id_count();
    for cycle in flow.loops() {
        if cycle.preheader(edit.body).is_none() {
            add_preheader(edit, cycle);
        }
    }
    edit.body.block_id_count() > blocks_before
}

fn add_preheader(edit: &mut Updater, cycle: LoopView) {
    let header = cycle.header();
    let mut entries = Vec::new();
    for pred in cycle.flow.preds(header).filter(|&pred| !cycle.contains(pred)) {
        let edges = edit.body.edges(pred).iter().enumerate();
        entries.extend(
            edges.filter(|(_, edge)| edge.target == header).map(|(index, _)| (pred, index)),
        );
    }
    let (first, index) = entries[0];
    let preheader = edit.split_edge(first, index);
    let body = &mut *edit.body;
    body.place_block(preheader, Some(header));
    if entries.len() > 1 {
        let params =
            body[header].params.clone().into_iter().map(|it| body.new_value(body.class(it)));
        let params: Vec<_> = params.collect();
        let [branch, jump] =
            [first, preheader].map(|it| body.terminator(it).expect("it has an edge"));
        body[branch].edges[index].args =
            std::mem::replace(&mut body[jump].edges[0].args, params.clone());
        (body[preheader].params, body[preheader].cold) = (params, body[header].cold);
        entries[1..].iter().for_each(|&(pred, index)| edit.redirect_edge(pred, index, preheader));
    }
}

/// Copies the test at the top of a loop in front of it. What follows the test is then sure to run
/// once the loop is entered, and may be hoisted to below the copy.
///
/// ```text
///     ┌─> test ──┐            test' ────┐
///     └── body   │        ┌─> body      │
///         exit <─┘        └── test      │
///                             exit <────┘
/// ```
pub(super) fn rotate_loops(Subject { edit, facts, .. }: &mut Subject, stats: &mut Stats) -> bool {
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
    !chosen.is_empty()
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
                && location.address.is_some()
                && facts.aliases.is_fixed_above(cycle.flow, &location, cycle.header())
        })
    })
}

/// Removes the blocks numbered `first` or higher that still only jump.
pub(super) fn remove_empty_blocks(edit: &mut Updater, first: usize) {
    let is_empty = |body: &Body, block: BlockId| {
        block.index() >= first
            && body[block].params.is_empty()
            && body.insts(block).all(|it| body[it].op == Op::Jump)
    };
    for block in Vec::from_iter(edit.body.blocks()) {
        let branch = edit.body.terminator(block).expect("no block is empty");
        for index in 0..edit.body[branch].edges.len() {
            while let empty = edit.body[branch].edges[index].target
                && is_empty(edit.body, empty)
                && !is_empty(edit.body, block)
            {
                let onward = edit.body.edges(empty)[0].clone();
                edit.body[branch].edges[index].args = onward.args;
                edit.redirect_edge(block, index, onward.target);
            }
        }
    }
    edit.remove_unreachable_blocks();
}
