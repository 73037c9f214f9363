//! Finds out why each variable was spilled, rematerialised or moved.

use cranelift_entity::SecondaryMap;
use regsplit_greedy::{Assignment, Event, Piece, PieceId, Reason};
use regsplit_liveness::SlotIndex;
use regsplit_machine_ir::{Constraint, Inst, PReg};

use crate::conflict::{Conflict, Search, containing};
use crate::occupancy::Occupancy;
use crate::rows::{RowKind, Rows};
use crate::subject::Subject;
use crate::variables::Variable;

/// How many slot indices the searches for conflicts in one function look at, shared evenly. Too low,
/// and a story names a colder conflict than it might; too high, and many long values take quadratic
/// time.
const SEARCH_BUDGET: usize = 50_000_000;

/// Why a variable has inserted code, or is not in a register throughout.
#[derive(Clone, Debug)]
pub(crate) enum Cause {
    /// No register was free for `piece`, or only a callee-saved one that cost more.
    Conflict { piece: PieceId, reason: Reason, conflict: Conflict },
    /// A callee-saved register cost more than the split of `piece`, wherever it went.
    CalleeSaved { piece: PieceId, reason: Reason },
    /// The function was too large for the allocator to look for a register.
    Budget(PieceId),
    /// No allocatable register suits all the operands of the piece.
    NoCandidate(PieceId),
    /// The instruction takes it only from the stack.
    StackOperand(Inst),
    /// The instruction has it in this register.
    FixedOperand(Inst, PReg),
    /// It passes through a spill slot, among the moves in front of the instruction.
    ParallelMove(Inst),
    /// The moves in front of the instruction copy it to or from something in another place.
    Copy(Inst),
}

/// A decision to look into.
struct Inquiry<'a> {
    variable: Variable,
    /// The position of its [`Event::Unassigned`].
    event: usize,
    /// The piece that it left in memory, and a place in that just before the hottest reload.
    spilled: Option<(&'a Piece, Option<SlotIndex>)>,
}

/// The cause of each variable that needs one.
pub(crate) fn causes(subject: Subject, rows: &Rows) -> SecondaryMap<Variable, Option<Cause>> {
    let (mut causes, mut inquiries) = (SecondaryMap::new(), Vec::new());
    for variable in subject.variables.iter() {
        match first_look(subject, rows, variable) {
            Some(Ok(cause)) => causes[variable] = Some(cause),
            Some(Err(inquiry)) => inquiries.push(inquiry),
            None => {}
        }
    }
    if inquiries.is_empty() {
        return causes;
    }
    inquiries.sort_by_key(|inquiry| inquiry.event);
    let (mut occupancy, budget) = (Occupancy::new(subject), SEARCH_BUDGET / inquiries.len());
    let stack_operands = stack_operands(subject, rows);
    for inquiry in inquiries {
        occupancy.replay(inquiry.event);
        let on_stack = stack_operands[inquiry.variable];
        causes[inquiry.variable] = inquire(subject, rows, &occupancy, budget, &inquiry, on_stack);
    }
    causes
}

/// The cause, if the code shows it, or else the decision that has it.
fn first_look<'a>(
    subject: Subject<'a>,
    rows: &Rows,
    variable: Variable,
) -> Option<Result<Cause, Inquiry<'a>>> {
    let inquiry = |piece: PieceId, spilled| {
        Some(Err(Inquiry { variable, event: subject.variables.unassigned(piece)?, spilled }))
    };
    let hottest = rows.costliest_for(variable);
    let neighbours = hottest.into_iter().flat_map(|row| rows.insts_around(row));
    let mut constraints = neighbours.flat_map(|inst| {
        subject.operands_of(inst, variable).map(move |operand| (inst, operand.constraint()))
    });
    if let Some((inst, _)) = constraints.clone().find(|it| needs_stack(it.1)) {
        return Some(Ok(Cause::StackOperand(inst)));
    }
    if let Some((piece, reload)) = spilled_piece(subject, rows, variable) {
        let parent = piece.parent.filter(|_| subject.variables.is_complement(piece));
        return inquiry(parent.unwrap_or(piece.id), Some((piece, reload)));
    }
    let (row, whole) = (hottest?, subject.variables[variable].whole);
    if rows.rows[row].kind.is_traffic() {
        let inst = rows.inst_after(row);
        let is_here = |kind| {
            rows.inserted_for(variable)
                .iter()
                .any(|&it| rows.rows[it].kind == kind && rows.inst_after(it) == inst)
        };
        let is_round_trip = is_here(RowKind::Spill) && is_here(RowKind::Reload);
        return Some(Ok(if is_round_trip { Cause::ParallelMove(inst) } else { Cause::Copy(inst) }));
    }
    let fixed = constraints.find_map(|(inst, constraint)| match constraint {
        Constraint::Fixed(reg) => Some(Ok(Cause::FixedOperand(inst, reg))),
        _ => None,
    });
    fixed.or_else(|| inquiry(whole.id, None)).or(Some(Ok(Cause::Copy(rows.inst_after(row)))))
}

fn needs_stack(constraint: Constraint) -> bool {
    matches!(constraint, Constraint::Stack | Constraint::StackState)
}

/// The piece in memory that the hottest reload reads, or else any that holds the variable.
fn spilled_piece<'a>(
    subject: Subject<'a>,
    rows: &Rows,
    variable: Variable,
) -> Option<(&'a Piece, Option<SlotIndex>)> {
    let in_memory = subject.variables[variable].pieces.iter().copied();
    let in_memory =
        in_memory.filter(|it| matches!(it.assignment, Assignment::SpillSlot | Assignment::Remat));
    let held = Vec::from_iter(in_memory.map(|piece| (piece, subject.variables.held(piece))));
    let is_reload = |&row: &usize| matches!(rows.rows[row].kind, RowKind::Reload | RowKind::Remat);
    let reload = rows.hottest_first(variable).into_iter().find(is_reload);
    // The moves in front of an instruction read one of these.
    let sources = reload.map(|row| rows.inst_after(row)).into_iter().flat_map(|inst| {
        let entry = SlotIndex::entry(inst);
        let previous = (!rows.starts_block(inst)).then(|| entry.prev());
        [SlotIndex::gap(inst), entry].into_iter().chain(previous)
    });
    let holder = |at| {
        let found = held.iter().find(|(_, held)| containing(held, at).is_some());
        found.map(|&(piece, _)| (piece, Some(at)))
    };
    let any = || held.iter().find(|(_, held)| !held.is_empty()).map(|&(piece, _)| (piece, None));
    sources.filter_map(holder).next().or_else(any)
}

/// Looks into a decision. `on_stack` is an instruction that needs the variable there.
fn inquire(
    subject: Subject,
    rows: &Rows,
    occupancy: &Occupancy,
    budget: usize,
    inquiry: &Inquiry,
    on_stack: Option<Inst>,
) -> Option<Cause> {
    let Event::Unassigned { piece, candidates, reason } = subject.history.events()[inquiry.event]
    else {
        return None;
    };
    let Piece { class, ref segments, .. } = *subject.variables.piece(piece);
    match reason {
        Reason::Budget => return Some(Cause::Budget(piece)),
        // A temporary stands in for an operand of the one instruction in which it lives.
        Reason::StackOperand => {
            return Some(Cause::StackOperand(on_stack.unwrap_or(segments[0].start.inst())));
        }
        _ => {}
    }
    // A call that needs it on the stack leaves it no candidate, but may be the lesser trouble.
    let (file, on_stack) =
        (subject.function.reg_file(), on_stack.filter(|_| candidates.is_empty()));
    let candidates = if on_stack.is_some() { file.allocatable_starts(class) } else { candidates };
    let (class, shape) = (file.class(class), file.shape(class));
    let search = Search { subject, rows, occupancy, class, shape, candidates, budget };
    let reload = inquiry.spilled.and_then(|(_, reload)| reload);
    let held = inquiry.spilled.map_or(segments.clone(), |(it, _)| subject.variables.held(it));
    let conflict = reload.and_then(|at| search.before(&held, at)).or_else(|| search.within(&held));
    let hottest = conflict.as_ref().map_or(0.0, |it| rows.runs_of(it.obstacles[0].inst));
    if let Some(inst) = on_stack.filter(|&inst| rows.runs_of(inst) >= hottest) {
        return Some(Cause::StackOperand(inst));
    }
    let conflict =
        conflict.or_else(|| search.across(segments, reload.unwrap_or(segments[0].start)));
    Some(match (conflict, reason) {
        (Some(conflict), _) => Cause::Conflict { piece, reason, conflict },
        (None, Reason::CalleeSaved { .. }) => Cause::CalleeSaved { piece, reason },
        (None, _) => {
            debug_assert!(candidates.is_empty(), "the replay leaves {piece} a register");
            Cause::NoCandidate(piece)
        }
    })
}

/// For each variable, the hottest instruction that takes it only from the stack.
fn stack_operands(subject: Subject, rows: &Rows) -> SecondaryMap<Variable, Option<Inst>> {
    let (function, mut hottest) = (subject.function, SecondaryMap::<_, Option<Inst>>::new());
    for inst in function.blocks().flat_map(|block| function.insts(block).iter()) {
        let operands = function.operands(inst).iter().filter(|it| needs_stack(it.constraint()));
        for variable in operands.filter_map(|it| subject.variables.of_value(it.value()?)) {
            if hottest[variable].is_none_or(|it| rows.runs_of(inst) > rows.runs_of(it)) {
                hottest[variable] = Some(inst);
            }
        }
    }
    hottest
}
