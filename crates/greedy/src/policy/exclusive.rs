//! Keeps spills and reloads out of [exclusive regions](crate::state::ExclusiveRegions).
//!
//! Before anything is assigned, each interval with a use in a region is split at that region's
//! borders. The piece inside cannot be spilled, and is assigned first. What is left passes regions
//! in a register that it never leaves, or else in memory.

use alloc::vec::Vec;

use regsplit_liveness::{CfgInfo, Interval, UseKind, UsePosition};
use regsplit_split::{Complement, Piece, SplitEditor};

use crate::history::{Event, SplitKind};
use crate::report::Report;
use crate::state::AllocState;

/// Splits the intervals of the selected bank at the borders of the regions in which they have uses.
#[cold]
pub(super) fn split_at_exclusive_regions(
    cfg: CfgInfo,
    state: &mut AllocState,
    report: &mut Report,
) {
    let (mut editor, mut regions) = (SplitEditor::default(), Vec::new());
    for parent in state.in_bank.clone() {
        let uses = state.intervals.uses(parent).iter();
        let uses = uses.filter(|it| !it.is_state() && !is_beside_edge(cfg, state, it));
        regions.clear();
        regions.extend(uses.filter_map(|it| state.exclusive.within(it.point, it.point.next())));
        regions.sort_unstable();
        regions.dedup();
        if !regions.is_empty() {
            write_script(cfg, state, parent, &regions, &mut editor);
            debug_assert_eq!(editor.verify(cfg, &state.intervals), Ok(()));
            state.note_def_frequency(cfg, parent);
            let children = editor.finish(cfg, &mut state.intervals, Complement::Exact);
            state.adopt_children(parent);
            for child in children.expect("the value is copied at every border") {
                report.history.note_child(child.interval, parent);
                let (info, is_inside) =
                    (&mut state[child.interval], child.piece != Piece::COMPLEMENT);
                (info.is_exclusive, info.is_minimal) = (is_inside, is_inside);
            }
            report.stats.count_split(SplitKind::Exclusive);
            let (piece, kind) = (parent.into(), SplitKind::Exclusive);
            report.history.note(|| Event::Split { piece, kind, cost: 0.0, spill_cost: 0.0 });
        }
    }
}

/// Whether `use_pos` lies at an end of its block where spills are allowed. A region has that point
/// only for the sake of its edges, and the value need not be in a register on those.
fn is_beside_edge(cfg: CfgInfo, state: &AllocState, use_pos: &UsePosition) -> bool {
    let block = cfg.block_at(use_pos.point);
    [cfg.start(block), cfg.last_split_point(block)].contains(&use_pos.point)
        && !state.exclusive.forbids_memory_before(use_pos.point.inst())
        && !(use_pos.writes() && matches!(use_pos.kind, UseKind::Operand { .. }))
}

fn write_script(
    cfg: CfgInfo,
    state: &AllocState,
    parent: Interval,
    regions: &[u32],
    editor: &mut SplitEditor,
) {
    editor.reset(parent);
    editor.open_intv();
    for stretch in regions.iter().flat_map(|&region| state.exclusive.stretches(region)) {
        let block = cfg.block_at(stretch.start);
        if stretch.start != cfg.start(block) {
            editor.enter_intv_at(stretch.start);
        }
        editor.use_intv(stretch.start, stretch.end);
        if stretch.end != cfg.end(block) {
            editor.leave_intv_at(stretch.end);
        }
    }
}
