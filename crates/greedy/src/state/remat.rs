//! Trivial rematerialisation: a value whose only definition has no inputs and is valid everywhere.
//!
//! That is known before allocation, and makes the value cheap to split.

use regsplit_contract::{Constraint, Function, Inst, RegMask, Remat};
use regsplit_liveness::{CfgInfo, Interval, Intervals, Requirement, UseKind, UsePosition};

use super::info::IntervalInfos;

/// Sets [`IntervalInfo::remat`](super::IntervalInfo::remat) for every interval that has one.
pub(crate) fn mark_trivial_remats(cfg: CfgInfo, intervals: &Intervals, infos: &mut IntervalInfos) {
    let function = cfg.function;
    for remat in
        function.remats().iter().filter(|it| it.valid.is_none() && !function.may_fault(it.inst))
    {
        let &[result] = function.operands(remat.inst) else { continue };
        let Some(origin) = result.value().and_then(|it| intervals.of_value(it)) else {
            continue;
        };
        // Only an origin's first definition looks at the others.
        let first = intervals.segments(origin).first();
        let is_first = first.is_some_and(|it| intervals[it.value].def.inst() == remat.inst);
        if is_first && sole_remat(function, intervals, origin).is_some() {
            infos[origin].remat = remat.inst.into();
        }
    }
}

/// The remat of the only definition of `origin`, if no operand wants the value in a spill slot.
pub(crate) fn sole_remat<'a>(
    function: &'a Function,
    intervals: &Intervals,
    origin: Interval,
) -> Option<&'a Remat> {
    let uses = intervals.uses(origin);
    let mut defs = uses.iter().filter(|use_pos| use_pos.writes());
    let (Some(&UsePosition { point, kind: UseKind::Operand { class, .. } }), None) =
        (defs.next(), defs.next())
    else {
        return None;
    };
    let (file, remat) = (function.reg_file(), function.remat(point.inst())?);
    let takes_slot = |it: &UsePosition| it.requirement() == Some(Requirement::Any) || it.is_state();
    (!file.allocatable_starts(class).is_empty() && !uses.iter().any(takes_slot)).then_some(remat)
}

/// The registers that operand `position` of a rematerialised instruction accepts.
pub(crate) fn accepted_regs(function: &Function, inst: Inst, position: usize) -> RegMask {
    let (file, operand) = (function.reg_file(), function.operands(inst)[position]);
    match (operand.constraint(), operand.value()) {
        (Constraint::Class(class), _) => file.allocatable_starts(class),
        (_, Some(value)) => file.allocatable_starts(function.class(value)),
        _ => RegMask::EMPTY,
    }
}
