//! Tells in words what happened to a variable.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use regsplit_greedy::{Assignment, Event, Piece, PieceId, SplitKind};
use regsplit_machine_ir::PReg;
use serde::Serialize;

use crate::chart::{self, Bar, Span};
use crate::pressure::Pressure;
use crate::rows::Rows;
use crate::subject::Subject;
use crate::variables::Variable;

/// How many parts in a row get a sentence that only gives their register. A split of a long
/// interval can make hundreds, which would bury the rest.
const MAX_PLAIN_SENTENCES: usize = 4;
/// How many registers a summary names.
const MAX_LISTED_REGS: usize = 5;

/// Words, or a link.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Phrase {
    Words(String),
    Variable { variable: Variable },
    Row { row: usize, text: String },
    Part { part: usize, text: String },
}

pub(crate) type Sentence = Vec<Phrase>;

/// The story of one variable, while it is written.
pub(crate) struct Narrator<'a> {
    subject: Subject<'a>,
    rows: &'a Rows<'a>,
    pressure: &'a Pressure,
    variable: Variable,
    story: Vec<Sentence>,
    sentence: Sentence,
    /// The number of each piece that has been named, and where each number is live.
    numbers: BTreeMap<PieceId, usize>,
    parts: Vec<Vec<Span>>,
}

impl<'a> Narrator<'a> {
    pub(crate) fn new(
        subject: Subject<'a>,
        rows: &'a Rows,
        pressure: &'a Pressure,
        variable: Variable,
    ) -> Self {
        let (story, sentence, numbers, parts) = Default::default();
        Self { subject, rows, pressure, variable, story, sentence, numbers, parts }
    }

    /// The sentences, and where each part that they name is live.
    pub(crate) fn tell(mut self) -> (Vec<Sentence>, Vec<Vec<Span>>) {
        let info = &self.subject.variables[self.variable];
        let (mut events, changes) = set_changes_apart(&info.events);
        // Evicting from a register says that it was taken.
        events.dedup_by(|next, last| {
            matches!((*last, *next), (Event::Evicted { by, .. }, Event::Assigned { piece, .. }) if by == piece)
        });
        let is_plain = |event: &Event| matches!(event, Event::Assigned { .. });
        for run in events.chunk_by(|a, b| is_plain(a) && is_plain(b)) {
            let told =
                if run.len() > MAX_PLAIN_SENTENCES + 1 { MAX_PLAIN_SENTENCES } else { run.len() };
            run[..told].iter().for_each(|&event| self.event(event));
            if told < run.len() {
                self.say(format!("{} more parts got registers.", run.len() - told)).stop();
            }
        }
        for (piece, reg) in changes {
            self.name(self.subject.variables.piece(piece));
            self.say(format!(" changed to {reg} in the end, so that a move nearby could go."))
                .stop();
        }
        if info.events.is_empty() {
            self.say(format!("It needed no register, and {}.", waits(info.whole.assignment)))
                .stop();
        }
        (self.story, self.parts)
    }

    fn event(&mut self, event: Event) {
        let piece = |id| self.subject.variables.piece(id);
        match event {
            Event::Assigned { piece: id, reg } => {
                self.name(piece(id)).say(format!(" got {reg}.")).stop()
            }
            Event::Evicted { piece: id, by, reg } => self.eviction(piece(id), piece(by), reg),
            Event::Split { piece: id, kind, cost, spill_cost } => {
                self.split(piece(id), kind, cost, spill_cost)
            }
            Event::Spilled { piece: id, cost } => {
                let piece = piece(id);
                self.shortage(piece);
                let (waits, cost) = (waits(piece.assignment), figure(cost));
                self.name(piece)
                    .say(format!(
                        " {waits}, at an estimated cost of {cost}: no use needs it in a register."
                    ))
                    .stop();
            }
            _ => {}
        }
    }

    fn eviction(&mut self, victim: &Piece, winner: &Piece, reg: PReg) {
        let owner = |piece: &Piece| self.subject.variables.of_piece(piece.id);
        let (Some(loser), Some(variable)) = (owner(victim), owner(winner)) else { return };
        if loser == self.variable {
            self.name(victim)
                .say(format!(" was evicted from {reg} by "))
                .link(Phrase::Variable { variable });
        } else {
            self.name(winner).say(format!(" took {reg} from "));
            self.link(Phrase::Variable { variable: loser });
        }
        let reason = if winner.weight.is_finite() {
            let why = if winner.weight < victim.weight {
                "; the heavier one is not used there"
            } else {
                ""
            };
            format!(" (weight {} against {}{why}).", figure(winner.weight), figure(victim.weight))
        } else if loser == self.variable {
            ", which cannot do without a register there.".into()
        } else {
            ", since it cannot do without a register there.".into()
        };
        self.say(reason).stop();
    }

    fn split(&mut self, piece: &Piece, kind: SplitKind, cost: f32, spill_cost: f32) {
        if kind != SplitKind::AroundCalls {
            self.shortage(piece);
        }
        let how = match kind {
            SplitKind::Region => " by region",
            SplitKind::Block => " block by block",
            SplitKind::Local => " within its block",
            SplitKind::AroundCalls => " around calls, to spare a callee-saved register",
            _ => "",
        };
        let variables = self.subject.variables;
        let children = variables.children(piece.id);
        let rest =
            children.iter().find(|child| variables.is_remainder(child)).map(|rest| rest.assignment);
        let parts = match children.len() - usize::from(rest.is_some()) {
            1 => "one part seeks a register".into(),
            count => format!("{count} parts seek registers"),
        };
        self.name(piece).say(format!(" was split{how}: {parts}"));
        if let Some(home) = rest {
            self.say(format!(", and the rest {}", waits(home)));
        }
        let other =
            if rest == Some(Assignment::Remat) { "rebuilding it" } else { "a load or a store" };
        let (cost, spill_cost) = (figure(cost), figure(spill_cost));
        self.say(format!(
            ". That costs about {cost}, against {spill_cost} for {other} at every use."
        ))
        .stop();
    }

    /// Says that `piece` found no register, and where they were scarcest.
    fn shortage(&mut self, piece: &Piece) {
        self.name(piece).say(" found no register to keep throughout");
        let whole = self.subject.variables[self.variable].whole;
        let bank = whole.values.first().map(|&value| self.subject.function.class_info(value).bank);
        if let Some((inst, demand)) =
            bank.and_then(|bank| self.pressure.worst(bank, &piece.segments))
        {
            let (row, text) = (self.rows.of_inst(inst), format!("instruction {}", inst.as_u32()));
            let (live, available) = (demand.live, demand.available);
            self.say(if demand.is_across { ". Across " } else { ". At " })
                .link(Phrase::Row { row, text });
            self.say(format!(", the live values need {live} registers and have {available}"));
        }
        self.say(".").stop();
    }

    /// Starts a sentence about `piece`. The first one about a part says where that is.
    fn name(&mut self, piece: &Piece) -> &mut Self {
        if piece.parent.is_none() {
            return self.say("It");
        }
        let part = *self.numbers.entry(piece.id).or_insert(self.parts.len());
        self.link(Phrase::Part { part, text: format!("Part {}", part + 1) });
        if part < self.parts.len() {
            return self;
        }
        self.parts.push(chart::spans(self.subject, self.rows, self.variable, piece));
        let Subject { function, listing, .. } = self.subject;
        let (start, end) = (piece.segments[0].start, piece.segments[piece.segments.len() - 1].end);
        match [start, end.prev()].map(|at| listing.block_name(function.block_of(at.inst()))) {
            [first, last] if first == last => self.say(format!(" (in {first})")),
            [first, last] => self.say(format!(" (from {first} to {last})")),
        }
    }

    fn say(&mut self, words: impl Into<String>) -> &mut Self {
        self.link(Phrase::Words(words.into()))
    }

    fn link(&mut self, phrase: Phrase) -> &mut Self {
        self.sentence.push(phrase);
        self
    }

    fn stop(&mut self) {
        self.story.push(mem::take(&mut self.sentence));
    }
}

/// The events without those that give a new register to a piece that has one, and then those.
fn set_changes_apart(events: &[Event]) -> (Vec<Event>, Vec<(PieceId, PReg)>) {
    let (mut others, mut changes, mut placed) = (Vec::new(), Vec::new(), BTreeSet::new());
    for &event in events {
        match event {
            Event::Assigned { piece, reg } if !placed.insert(piece) => changes.push((piece, reg)),
            Event::Evicted { piece, .. } => {
                placed.remove(&piece);
                others.push(event);
            }
            _ => others.push(event),
        }
    }
    (others, changes)
}

/// Where a variable ended up, and what the rows `inserted` for it cost.
pub(crate) fn summary(rows: &Rows, bars: &[Bar], inserted: &[usize]) -> String {
    let reg = |bar: &Bar| if let Assignment::Register(reg) = bar.home { Some(reg) } else { None };
    let mut regs = Vec::from_iter(bars.iter().filter_map(reg));
    regs.sort_unstable();
    regs.dedup();
    let mut places = Vec::from_iter(regs.iter().map(|reg| format!("in {reg}")));
    if places.len() > MAX_LISTED_REGS {
        places = vec![format!("in {} registers", regs.len())];
    }
    for (home, words) in [
        (Assignment::SpillSlot, "on the stack"),
        (Assignment::Remat, "nowhere while it can be rebuilt"),
    ] {
        places.extend(bars.iter().any(|bar| bar.home == home).then(|| words.into()));
    }
    let lives = match places.as_slice() {
        [] => "It lives only between two instructions.".into(),
        [only] => format!("It lives {only}."),
        [others @ .., last] => format!("It lives {} and {last}.", others.join(", ")),
    };
    if inserted.is_empty() {
        return lives + " No code was inserted for it.";
    }
    let runs = figure(inserted.iter().map(|&row| rows.frequency(row)).sum());
    format!("{lives} Its inserted code comes to {runs} instructions per call.")
}

fn waits(home: Assignment) -> &'static str {
    if home == Assignment::Remat { "is rebuilt when needed" } else { "waits on the stack" }
}

/// A number to two significant digits, or else whole.
fn figure(number: f32) -> String {
    let rounded = format!("{number:.1e}").parse::<f32>().unwrap_or(number);
    if number >= 100.0 { format!("{number:.0}") } else { rounded.to_string() }
}

#[cfg(test)]
mod tests {
    use regsplit_machine_ir::aarch64::x;

    use super::*;

    #[test]
    fn a_second_register_is_a_change_unless_the_first_was_lost() {
        let (piece, by) = (PieceId::from_u32(0), PieceId::from_u32(1));
        let got = |number| Event::Assigned { piece, reg: x(number) };
        let events = [got(0), Event::Evicted { piece, by, reg: x(0) }, got(1), got(2)];
        assert_eq!(set_changes_apart(&events), (events[..3].to_vec(), vec![(piece, x(2))]));
    }
}
