//! What a load's own marks allow, in a program that promises nothing else.
//!
//! The other accesses are pinned: they count as volatile while forwarding and hoisting run, so the
//! passes need no second set of rules.

use regsplit_machine_ir::RematCost;
use regsplit_machine_ir::editable::{
    Body, FrameArea, InstData, InstId, MemoryRole, Module, Op, RematMark,
};

use super::subject::{Workspace, can_analyse};
use super::{forward, hoist, remat};
use crate::groups::Checked;
use crate::{Stats, values};

/// Prepares `body` for [`Body::freeze`] so that every load and store happens as and when it is
/// written, unless its own marks allow more.
///
/// A load that is `read_only` may be rematerialised. If it is `cannot_fault` too, it may also leave
/// its loop, be merged with an equal one, or be dropped.
pub fn optimize_marked(module: &Module, body: &mut Body) -> Stats {
    pin_reads_of_arguments(body);
    let mut stats = Stats::default();
    if !body.all_insts().any(|inst| is_read_only(&body[inst])) || !can_analyse(body) {
        return stats;
    }
    body.remove_unreachable_blocks();
    if body.all_insts().any(|inst| is_movable(&body[inst])) && values::can_normalize(body) {
        move_loads(module, body, &mut stats);
    }
    for inst in Vec::from_iter(body.all_insts()) {
        let data = &body[inst];
        if is_read_only(data)
            && data.remat.is_none()
            && remat::rematerialisable_result(body, data).is_some()
        {
            body[inst].remat = Some(RematMark { cost: RematCost::Load, valid: None });
            stats.load_remats += 1;
        }
    }
    stats
}

fn is_read_only(data: &InstData) -> bool {
    data.memory.read_only && data.memory_role() == Some(MemoryRole::Load)
}

fn is_movable(data: &InstData) -> bool {
    is_read_only(data) && data.memory.cannot_fault
}

fn move_loads(module: &Module, body: &mut Body, stats: &mut Stats) {
    let needs_pin = |&inst: &InstId| {
        matches!(body[inst].memory_role(), Some(MemoryRole::Load | MemoryRole::Store))
            && !is_movable(&body[inst])
    };
    let pinned = Vec::from_iter(body.all_insts().filter(needs_pin));
    pinned.iter().for_each(|&inst| body[inst].memory.volatile = true);
    Workspace::default().transform(module, body, |subject| {
        hoist::run(subject, &Checked::default(), stats);
        forward::run(subject, stats);
    });
    pinned.iter().for_each(|&inst| body[inst].memory.volatile = false);
}

/// Freezing lets the allocator rematerialise any load of a stack argument. Only those that open the
/// function are the calling convention's own; the program wrote the others.
fn pin_reads_of_arguments(body: &mut Body) {
    if body.incoming_bytes == 0 {
        return;
    }
    let reads_argument = |data: &InstData| match data.op {
        Op::FrameLoad { place, .. } => place.area == FrameArea::Incoming,
        _ => false,
    };
    let receives = |&inst: &InstId| {
        let data = &body[inst];
        reads_argument(data) || data.memory_role().is_none() && !data.is_terminator()
    };
    for inst in Vec::from_iter(body.all_insts().skip_while(receives)) {
        let data = &mut body[inst];
        data.memory.volatile |=
            reads_argument(data) && !data.memory.read_only && data.remat.is_none();
    }
}
