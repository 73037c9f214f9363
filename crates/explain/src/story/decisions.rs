//! The evictions and splits that a variable took part in, in the order in which they were decided.

use regsplit_greedy::{Assignment, Event, Piece, SplitKind};
use regsplit_machine_ir::{Inst, PReg};

use crate::prose::{Names, Prose, counted, figure, prose};
use crate::variables::Variable;

pub(super) fn decisions(names: Names, variable: Variable) -> Vec<Prose> {
    let variables = names.subject.variables;
    let tell = |&event: &Event| match event {
        Event::Evicted { piece, by, reg } => {
            eviction(names, variable, variables.piece(piece), variables.piece(by), reg)
        }
        Event::Split { piece, kind: SplitKind::Exclusive, .. } => Some(prose![
            subject(names, variables.piece(piece)),
            " was split, so that it is in a register between an exclusive load and its store.",
        ]),
        Event::Split { piece, kind: SplitKind::Frame, .. } => Some(prose![
            subject(names, variables.piece(piece)),
            " was split, so that it takes a callee-saved register only on the paths that make calls.",
        ]),
        Event::Split { piece, kind, cost, spill_cost } => {
            Some(split(names, variables.piece(piece), kind, cost, spill_cost))
        }
        Event::Spilled { piece, cost } => {
            let piece = variables.piece(piece);
            let fate = if piece.assignment == Assignment::Remat {
                "left to be rematerialised"
            } else {
                "spilled"
            };
            let why = format!(
                ", at an estimated cost of {}: no use needs it in a register.",
                figure(cost)
            );
            Some(prose![subject(names, piece), " was ", fate, why])
        }
        _ => None,
    };
    variables[variable].events.iter().filter_map(tell).collect()
}

/// `It`, or `Its part in bb.3`.
fn subject(names: Names, piece: &Piece) -> Prose {
    match piece.parent {
        None => "It".into(),
        Some(_) => prose!["Its part ", names.extent(piece)],
    }
}

fn eviction(
    names: Names,
    variable: Variable,
    victim: &Piece,
    winner: &Piece,
    reg: PReg,
) -> Option<Prose> {
    let owner = |piece: &Piece| names.subject.variables.of_piece(piece.id);
    let (is_victim, inst) = (owner(victim)? == variable, first_overlap(victim, winner)?);
    let deed = if is_victim {
        prose![
            subject(names, victim),
            format!(" was evicted from {reg} by "),
            names.variable(owner(winner)?, inst)
        ]
    } else {
        prose![
            subject(names, winner),
            format!(" took {reg} from "),
            names.variable(owner(victim)?, inst)
        ]
    };
    let why = if winner.weight.is_finite() {
        let note =
            if winner.weight < victim.weight { ", but the heavier is not used there" } else { "" };
        format!(": spill weight {} against {}{note}.", figure(winner.weight), figure(victim.weight))
    } else {
        format!(", where {} needs a register.", if is_victim { "that" } else { "it" })
    };
    Some(prose![deed, " at ", names.placed_inst(inst), why])
}

/// The first instruction at which both pieces are live.
fn first_overlap(a: &Piece, b: &Piece) -> Option<Inst> {
    let [short, long] = if a.segments.len() < b.segments.len() { [a, b] } else { [b, a] };
    short.segments.iter().find_map(|own| {
        let other = long.segments.get(long.segments.partition_point(|it| it.end <= own.start))?;
        (other.start < own.end).then(|| other.start.max(own.start).inst())
    })
}

fn split(names: Names, piece: &Piece, kind: SplitKind, cost: f32, spill_cost: f32) -> Prose {
    let how = match kind {
        SplitKind::Region => " by region",
        SplitKind::Block => " block by block",
        SplitKind::Local => " within its block",
        SplitKind::AroundCalls => " around calls",
        _ => "",
    };
    let variables = names.subject.variables;
    let children = variables.children(piece.id);
    let rest = children.iter().find(|child| variables.is_complement(child));
    let parts = counted(children.len() - usize::from(rest.is_some()), "part");
    let is_remat = rest.is_some_and(|rest| rest.assignment == Assignment::Remat);
    let callee_saved = names.subject.function.reg_file().callee_saved;
    let is_saved_anyway = kind == SplitKind::AroundCalls
        && children.iter().any(
            |it| matches!(it.assignment, Assignment::Register(reg) if callee_saved.contains(reg)),
        );
    let other = if is_remat { "rematerialising it" } else { "a load or a store" };
    let (cost, spill_cost) = (figure(cost), figure(spill_cost));
    prose![
        subject(names, piece),
        format!(" was split{how}, with {parts} for registers, at an estimated cost of {cost}"),
        format!(" against {spill_cost} for {other} at every use."),
        is_saved_anyway.then_some(" A part then got a callee-saved register all the same."),
    ]
}
