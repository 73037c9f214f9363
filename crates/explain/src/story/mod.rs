//! Tells in words what happened to a variable: first why, then where it lives, then how it came to.

mod decisions;
mod opening;
mod parts;

use regsplit_greedy::Assignment;
use regsplit_machine_ir::PReg;
use serde::Serialize;

use self::parts::Part;
use crate::cause::Cause;
use crate::chart::Bar;
use crate::prose::{Names, Prose, figure, prose};
use crate::variables::Variable;

/// How many registers a summary names.
const MAX_LISTED_REGS: usize = 5;

#[derive(Serialize)]
pub(crate) struct Story {
    /// One sentence. A variable that has one register and no inserted code needs none.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Prose>,
    /// What stood in each register, at the place that the cause names.
    #[serde(skip_serializing_if = "Option::is_none")]
    holders: Option<Vec<Prose>>,
    summary: Prose,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Part>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    decisions: Vec<Prose>,
}

impl Story {
    pub(crate) fn new(
        names: Names,
        variable: Variable,
        cause: Option<&Cause>,
        bars: &[Bar],
    ) -> Self {
        let others = match cause {
            Some(Cause::Conflict { conflict, .. }) if conflict.others > 0 => Some(format!(
                "That is the hottest of at least {} such places. ",
                conflict.others + 1
            )),
            _ => None,
        };
        Self {
            cause: cause.map(|cause| opening::sentence(names, variable, cause)),
            holders: cause.and_then(|cause| opening::holders(names, cause)),
            summary: prose![others, summary(names, variable, bars)],
            parts: parts::parts(names, variable),
            decisions: decisions::decisions(names, variable),
        }
    }
}

/// Where a variable starts, where it ended up, and what the code inserted for it costs.
fn summary(names: Names, variable: Variable, bars: &[Bar]) -> Prose {
    let Names { subject, rows } = names;
    let whole = subject.variables[variable].whole;
    let reg =
        |bar: &Bar| if let Assignment::Register(reg) = bar.assignment { Some(reg) } else { None };
    let mut regs = Vec::<PReg>::from_iter(bars.iter().filter_map(reg));
    regs.sort_unstable();
    regs.dedup();
    let mut places = match regs.len() {
        0 => Vec::new(),
        1..=MAX_LISTED_REGS => {
            let regs = regs.iter().map(|&reg| subject.registers(whole, reg));
            vec![format!("in {}", Vec::from_iter(regs).join(", "))]
        }
        count => vec![format!("in {count} different registers")],
    };
    for (assignment, words) in [
        (Assignment::SpillSlot, "on the stack"),
        (Assignment::Remat, "nowhere while it can be rematerialised"),
    ] {
        places.extend(bars.iter().any(|bar| bar.assignment == assignment).then(|| words.into()));
    }
    if places.is_empty() {
        places.push("only between two instructions".into());
    }
    let start = match rows.first_write(variable) {
        Some(inst) => prose!["The value is defined by ", names.placed_inst(inst), ", and lives "],
        None => "The value lives ".into(),
    };
    let cost = match rows.inserted_for(variable) {
        [] => "No code was inserted for it.".into(),
        inserted => format!("Its inserted code runs {}× in all.", figure(rows.runs(inserted))),
    };
    prose![start, Prose::list(places), ". ", reference(names, variable), cost]
}

/// Says so if a collector may change the variable.
fn reference(names: Names, variable: Variable) -> Option<Prose> {
    let Names { subject, rows } = names;
    let whole = subject.variables[variable].whole;
    let reference = whole.values.iter().find_map(|&value| subject.function.reference(value))?;
    let start = rows.first_write(variable).unwrap_or(whole.segments[0].start.inst());
    Some(match reference.base().and_then(|base| subject.variables.of_value(base)) {
        Some(base) => prose!["It is a pointer derived from ", names.variable(base, start), ". "],
        None => "It is a reference. ".into(),
    })
}
