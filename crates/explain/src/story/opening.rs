//! The sentence that gives a variable's cause, and the list of registers behind it.

use regsplit_greedy::{Assignment, Event, PieceId, Reason};
use regsplit_machine_ir::{Constraint, Inst, RegSet};

use crate::cause::Cause;
use crate::conflict::{Conflict, Obstacle};
use crate::occupancy::Occupant;
use crate::prose::{Names, Prose, figure, prose};
use crate::variables::Variable;

/// How many holders the sentence names. The list has them all.
const MAX_NAMED: usize = 4;

pub(super) fn sentence(names: Names, variable: Variable, cause: &Cause) -> Prose {
    let extent = |piece| names.extent(names.subject.variables.piece(piece));
    let words = match *cause {
        Cause::Conflict { piece, reason, ref conflict } => {
            let price = price(names, variable, piece, reason);
            let shortage = shortage(names, variable, conflict, price.is_some());
            prose![shortage, price.map(|price| prose!["; ", price])]
        }
        Cause::CalleeSaved { piece, reason } => {
            prose![
                "It was split ",
                extent(piece),
                ", since ",
                price(names, variable, piece, reason)
            ]
        }
        Cause::Budget(piece) => prose![
            "It lives ",
            extent(piece),
            ", and the allocator's budget for evicting such long intervals was spent, so it has a \
             register only where it is used",
        ],
        Cause::NoCandidate(piece) => {
            prose!["No one allocatable register suits all of its operands ", extent(piece)]
        }
        Cause::StackOperand(inst) => {
            let mut operands = names.subject.operands_of(inst, variable);
            let why = match operands.find(|it| it.constraint() == Constraint::StackState) {
                Some(root) if root.access().writes() => ", during which a collector may change it",
                Some(_) => ", whose state it is part of",
                None => "",
            };
            prose!["It has to be on the stack for ", names.placed_inst(inst), why]
        }
        Cause::FixedOperand(inst, reg) => {
            prose!["It is moved because ", names.placed_inst(inst), format!(" has it in {reg}")]
        }
        Cause::ParallelMove(inst) => prose![
            "It passes through the stack in front of ",
            names.placed_inst(inst),
            ", where the moves need a temporary and no register is free",
        ],
        Cause::Copy(inst) => prose![
            "It is copied in front of ",
            names.placed_inst(inst),
            ", and the two sides of the copy are in different places",
        ],
    };
    words.then(".")
}

/// Where the registers ran out, and who had them. If `is_priced`, a callee-saved one was left.
fn shortage(names: Names, variable: Variable, conflict: &Conflict, is_priced: bool) -> Prose {
    let obstacles = &conflict.obstacles;
    let span = |(first, last): (Inst, Inst), it: &Obstacle| (first.min(it.inst), last.max(it.inst));
    let (first, last) = obstacles.iter().fold((obstacles[0].inst, obstacles[0].inst), span);
    let (place, takers) =
        (names.placed_inst(first), takers(names, variable, obstacles, first != last));
    let lanes = names.subject.class(names.subject.variables[variable].whole).lanes;
    let room = if lanes > 1 { format!("run of {lanes} registers") } else { "register".into() };
    let but = is_priced.then_some(" but a callee-saved one");
    if first != last {
        let stretch = prose![" was free all the way from ", place, " to ", names.placed_inst(last)];
        return prose!["No one ", room, but, stretch, ": they were taken in turn by ", takers];
    }
    let held = obstacles.iter().filter(|it| it.occupant != Occupant::Clobber).count();
    let (regs, survive, were) = match (held, is_priced) {
        (1, false) => ("the one register".into(), "survives", "was"),
        (1, true) => ("one register".into(), "survives", "was"),
        (_, false) => (format!("the {held} registers"), "survive", "were"),
        (_, true) => (format!("{held} registers"), "survive", "were"),
    };
    let across = prose!["It lives across ", place.clone()];
    match held {
        0 if is_priced => across.then(", which only callee-saved registers survive"),
        0 => across.then(", which destroys every register that it could be in"),
        _ if lanes > 1 => {
            let clobber = (held < obstacles.len()).then_some("its clobbers, and ");
            prose!["No ", room, but, " was free at ", place, ": in the way were ", clobber, takers]
        }
        _ if held < obstacles.len() => {
            prose![across, format!(", and {regs} that {survive} it {were} held by "), takers]
        }
        _ => prose!["At ", place, format!(", {regs} that it could be in {were} held by "), takers],
    }
}

/// `%a, %b and 7 more`. One that evicted `variable` comes first.
fn takers(names: Names, variable: Variable, obstacles: &[Obstacle], with_clobbers: bool) -> Prose {
    let variables = names.subject.variables;
    let (mut holders, mut clobbers) = (Vec::<(Variable, Inst)>::new(), Vec::new());
    for &Obstacle { occupant, inst, .. } in obstacles {
        match occupant {
            Occupant::Piece(piece) => {
                let is_new = |holder: &Variable| holders.iter().all(|it| it.0 != *holder);
                holders.extend(variables.of_piece(piece).filter(is_new).map(|it| (it, inst)));
            }
            Occupant::Clobber if with_clobbers && !clobbers.contains(&inst) => clobbers.push(inst),
            _ => {}
        }
    }
    let is_evictor = |holder| {
        variables[variable].events.iter().any(|event| {
            matches!(*event, Event::Evicted { by, .. } if holder != variable && variables.of_piece(by) == Some(holder))
        })
    };
    holders.sort_by_cached_key(|&(holder, _)| !is_evictor(holder));
    let mut list = Vec::from_iter(clobbers.into_iter().map(|inst| names.inst(inst)));
    list.extend(holders.iter().take(MAX_NAMED).map(|&(holder, inst)| {
        prose![names.variable(holder, inst), is_evictor(holder).then_some(" (which evicted it)")]
    }));
    if holders.len() > MAX_NAMED {
        list.push(format!("{} more", holders.len() - MAX_NAMED).into());
    }
    if obstacles.iter().any(|obstacle| obstacle.occupant == Occupant::FixedRange) {
        list.push("fixed operands".into());
    }
    Prose::list(list)
}

/// Why a free callee-saved register was declined, if one was.
fn price(names: Names, variable: Variable, piece: PieceId, reason: Reason) -> Option<Prose> {
    let Reason::CalleeSaved { save_cost, move_cost } = reason else { return None };
    let cost = names.subject.variables[variable].events.iter().find_map(|event| match *event {
        Event::Split { piece: id, cost, .. } | Event::Spilled { piece: id, cost }
            if id == piece =>
        {
            Some(cost)
        }
        _ => None,
    });
    let what = if move_cost > save_cost {
        "moves to and from fixed registers"
    } else {
        "saving and restoring it"
    };
    Some(prose![format!(
        "a free callee-saved register was priced at {} for {what}, against {} for the split",
        figure(save_cost + move_cost),
        figure(cost?),
    )])
}

/// What stood in each register of a conflict, unless it is only a clobber.
pub(super) fn holders(names: Names, cause: &Cause) -> Option<Vec<Prose>> {
    let Cause::Conflict { conflict, .. } = cause else { return None };
    let variables = names.subject.variables;
    let line = |&Obstacle { reg, occupant, inst }: &Obstacle| {
        let holder = match occupant {
            Occupant::Clobber => return None,
            Occupant::FixedRange => prose!["fixed at ", names.inst(inst)],
            Occupant::Piece(id) => {
                let piece = variables.piece(id);
                let shape = names.subject.shape(piece);
                let stayed = matches!(piece.assignment, Assignment::Register(first) if shape.regs(first).any(|lane| lane == reg));
                prose![
                    names.variable(variables.of_piece(id)?, inst),
                    (!stayed).then_some(", at the time")
                ]
            }
        };
        Some(prose![format!("{reg}: "), holder])
    };
    let mut lines = Vec::from_iter(conflict.obstacles.iter().filter_map(line));
    let destroyed = conflict.obstacles.iter().filter(|it| it.occupant == Occupant::Clobber);
    let destroyed = RegSet::from_iter(destroyed.map(|obstacle| obstacle.reg));
    if lines.is_empty() {
        return None;
    }
    lines.extend((!destroyed.is_empty()).then(|| format!("{destroyed}: destroyed").into()));
    Some(lines)
}
