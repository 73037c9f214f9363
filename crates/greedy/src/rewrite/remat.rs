//! Repeats definitions instead of storing and reloading their results.
//!
//! A definition that can be repeated anywhere is known before allocation, and makes its value cheap
//! to split. One that needs inputs, or is valid only in places, is used if it turns out to serve
//! every reload of its value.

use alloc::vec::Vec;

use regsplit_contract::limits::MAX_REMAT_INPUTS;
use regsplit_contract::{Constraint, Function, Inst, InstKind, PReg, RegMask, Remat};
use regsplit_liveness::{CopyKind, Flow, Interval, Mention, Need, Role, SlotIndex};

use super::moves::Source;
use super::whereabouts::Whereabouts;
use crate::Home;
use crate::board::Board;

/// The registers of a repeated instruction's inputs.
pub(super) type Inputs = [Option<PReg>; MAX_REMAT_INPUTS];

/// Notes in their standings the intervals whose definition can be repeated anywhere.
pub(crate) fn mark_repeatable(flow: Flow, board: &mut Board) {
    let function = flow.function;
    for recipe in
        function.remats().iter().filter(|it| it.valid.is_none() && !function.may_fault(it.inst))
    {
        let &[result] = function.operands(recipe.inst) else { continue };
        let Some(origin) = result.value().and_then(|it| board.intervals.of_value(it)) else {
            continue;
        };
        // Only an origin's first definition looks at the others.
        let first = board.intervals.segments(origin).first();
        let is_first = first.is_some_and(|it| board.intervals[it.value].def.inst() == recipe.inst);
        if is_first && sole_recipe(function, board, origin).is_some() {
            board[origin].remat = recipe.inst.into();
        }
    }
}

/// The recipe of the only definition of `origin`, if no operand wants the value in a slot.
fn sole_recipe<'a>(function: &'a Function, board: &Board, origin: Interval) -> Option<&'a Remat> {
    let mentions = board.intervals.mentions(origin);
    let mut defs = mentions.iter().filter(|mention| mention.writes());
    let (Some(&Mention { slot, role: Role::Operand { class, .. } }), None) =
        (defs.next(), defs.next())
    else {
        return None;
    };
    let (file, recipe) = (function.reg_file(), function.remat(slot.inst())?);
    let takes_slot = |it: &Mention| matches!(it.role, Role::Operand { need: Need::Any, .. });
    (!file.allocatable_starts(class).is_empty() && !mentions.iter().any(takes_slot))
        .then_some(recipe)
}

/// The registers that operand `position` of a recipe's instruction accepts.
pub(crate) fn accepted(function: &Function, inst: Inst, position: usize) -> RegMask {
    let (file, operand) = (function.reg_file(), function.operands(inst)[position]);
    match (operand.constraint(), operand.value()) {
        (Constraint::Class(class), _) => file.allocatable_starts(class),
        (_, Some(value)) => file.allocatable_starts(function.class(value)),
        _ => RegMask::EMPTY,
    }
}

/// The definition of a rebuilt family, if all of its readers get the value from repetitions.
pub(super) fn unread_definition(board: &Board, family: &[(Interval, Interval)]) -> Option<Inst> {
    let inst = board[family[0].0].remat.expand()?;
    let is_def = |it: &Mention| matches!(it.role, Role::Operand { .. }) && it.writes();
    let is_exit = |it: &Mention| {
        matches!(it.role, Role::Source(copy) if board.intervals[copy].kind == CopyKind::Split
            && board[board.intervals[copy].dest].home == Home::Rebuilt)
    };
    let &(_, piece) = family.iter().find(|it| board.intervals.mentions(it.1).iter().any(is_def))?;
    let is_unread = board[piece].home == Home::Rebuilt
        || board.intervals.mentions(piece).iter().all(|it| is_def(it) || is_exit(it));
    is_unread.then_some(inst)
}

/// The reloads that became repetitions after allocation.
#[derive(Clone, Debug, Default)]
pub(super) struct Repeats {
    /// By origin and boundary, ascending.
    inputs: Vec<((Interval, SlotIndex), Inputs)>,
}

impl Repeats {
    pub(super) fn reset(&mut self) {
        self.inputs.clear();
    }

    /// How a move at boundary `at` gets the value of `interval`, which is rebuilt.
    pub(super) fn source(&self, board: &Board, interval: Interval, at: SlotIndex) -> Source {
        let origin = board.intervals[interval].origin();
        let found = self.inputs.binary_search_by_key(&(origin, at), |entry| entry.0);
        let inputs = found.map_or(Inputs::default(), |index| self.inputs[index].1);
        Source::Repeat(board[origin].remat.expect("what has no location is rebuilt"), inputs)
    }

    /// Rebuilds the spilled pieces of `family` instead, if its definition can replace every reload.
    pub(super) fn try_family(
        &mut self,
        flow: Flow,
        board: &mut Board,
        family: &[(Interval, Interval)],
        whereabouts: &mut Whereabouts,
    ) {
        let (origin, first) = (family[0].0, self.inputs.len());
        if flow.function.remats().is_empty() || board[origin].remat.is_some() {
            return;
        }
        let Some(recipe) = sole_recipe(flow.function, board, origin) else { return };
        let spilled = family.iter().filter(|pair| board[pair.1].home == Home::Slot);
        for mention in spilled.flat_map(|pair| board.intervals.mentions(pair.1)) {
            let target = match mention.role {
                Role::ToReg(reg) => Home::Register(reg),
                Role::Source(copy) => match board.intervals[copy] {
                    info if info.kind == CopyKind::Dead => continue,
                    info if info.kind == CopyKind::Split && board[info.dest].home == Home::Slot => {
                        continue;
                    }
                    info => board[info.dest].home,
                },
                _ => continue,
            };
            let at = mention.slot.next();
            let fits = matches!(target, Home::Register(reg)
                if accepted(flow.function, recipe.inst, 0).contains(reg.number()));
            match inputs_before(flow, board, recipe, at.inst(), whereabouts).filter(|_| fits) {
                Some(inputs) => self.inputs.push(((origin, at), inputs)),
                None => return self.inputs.truncate(first),
            }
        }
        self.inputs[first..].sort_unstable_by_key(|entry| entry.0);
        board[origin].remat = recipe.inst.into();
        for &(_, piece) in family {
            if board[piece].home == Home::Slot {
                board[piece].home = Home::Rebuilt;
            }
        }
    }
}

/// The registers that hold the inputs of `recipe` through all edits in front of `inst`, if it is
/// valid there.
fn inputs_before(
    flow: Flow,
    board: &Board,
    recipe: &Remat,
    inst: Inst,
    whereabouts: &mut Whereabouts,
) -> Option<Inputs> {
    let (intervals, mut inputs) = (&board.intervals, Inputs::default());
    let (start, end) = (SlotIndex::entry(inst), SlotIndex::early(inst));
    for (position, operand) in flow.function.operands(recipe.inst).iter().enumerate().skip(1) {
        let origin = intervals.of_value(operand.value()?)?;
        let original = intervals.value_at(origin, SlotIndex::early(recipe.inst))?;
        let holding = *whereabouts.from(board, origin, end).first()?;
        let info = intervals[holding.segment.value];
        let is_there = holding.segment.start <= start && (info.def != start || info.is_phi);
        // A copy instruction's edits may overwrite what it reads.
        let stays = flow.function.kind(inst) != InstKind::Copy || holding.segment.end > end.next();
        let is_accepted =
            accepted(flow.function, recipe.inst, position).contains(holding.reg.number());
        let is_unchanged = intervals.value_at(origin, end) == Some(original)
            && intervals
                .has_same_definition(operand.value()?, [SlotIndex::early(recipe.inst), end]);
        if !(is_there && stays && is_accepted && is_unchanged) {
            return None;
        }
        inputs[position - 1] = Some(holding.reg);
    }
    recipe.is_valid_before(inst).then_some(inputs)
}
