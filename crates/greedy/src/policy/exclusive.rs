//! Keeps spills and reloads out of [exclusive regions](crate::state::ExclusiveRegions).
//!
//! Before anything is assigned, each interval with a use in a region is split at that region's
//! borders. The piece inside cannot be spilled, and is assigned first. What is left passes regions
//! in a register that it never leaves, or else in memory.

use alloc::vec::Vec;

use regsplit_liveness::{Flow, Interval, UseKind, UsePosition};
use regsplit_split::{Complement, Piece, SplitEditor};

use crate::history::{Event, History, SplitKind};
use crate::state::AllocState;

/// Splits the intervals of the selected bank at the borders of the regions in which they have uses.
#[cold]
pub(super) fn split_at_regions(flow: Flow, state: &mut AllocState, history: &mut History) {
    let (mut editor, mut regions) = (SplitEditor::default(), Vec::new());
    for parent in state.in_bank.clone() {
        let uses = state.intervals.uses(parent).iter();
        let uses = uses.filter(|it| !it.is_state() && !is_before_branch(flow, state, it));
        regions.clear();
        regions.extend(uses.filter_map(|it| state.exclusive.within(it.point, it.point.next())));
        regions.sort_unstable();
        regions.dedup();
        if !regions.is_empty() {
            write_script(flow, state, parent, &regions, &mut editor);
            debug_assert_eq!(editor.verify(flow, &state.intervals), Ok(()));
            state.note_def_frequency(flow, parent);
            let children = editor.finish(flow, &mut state.intervals, Complement::Exact);
            state.adopt_children(parent);
            for child in children.expect("the value is copied at every border") {
                history.note_child(child.interval, parent);
                let (info, is_inside) =
                    (&mut state[child.interval], child.piece != Piece::COMPLEMENT);
                (info.is_exclusive, info.is_minimal) = (is_inside, is_inside);
            }
            let (piece, kind) = (parent.into(), SplitKind::Exclusive);
            history.note(|| Event::Split { piece, kind, cost: 0.0, spill_cost: 0.0 });
        }
    }
}

/// Whether `use_pos` can be served in front of a terminator where spills are allowed. A region has
/// that only for the sake of its edges, and the value need not be in a register on those.
fn is_before_branch(flow: Flow, state: &AllocState, use_pos: &UsePosition) -> bool {
    use_pos.point == flow.last_split_point(flow.block_at(use_pos.point))
        && !state.exclusive.forbids_memory_before(use_pos.point.inst())
        && !(use_pos.writes() && matches!(use_pos.kind, UseKind::Operand { .. }))
}

fn write_script(
    flow: Flow,
    state: &AllocState,
    parent: Interval,
    regions: &[u32],
    editor: &mut SplitEditor,
) {
    editor.reset(parent);
    editor.open_intv();
    for stretch in regions.iter().flat_map(|&region| state.exclusive.stretches(region)) {
        let block = flow.block_at(stretch.start);
        if stretch.start != flow.start(block) {
            editor.enter_intv_at(stretch.start);
        }
        editor.use_intv(stretch.start, stretch.end);
        if stretch.end != flow.end(block) {
            editor.leave_intv_at(stretch.end);
        }
    }
}
