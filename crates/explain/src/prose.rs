//! Sentences with links, and the names that they give to places and numbers.

use regsplit_greedy::Piece;
use regsplit_machine_ir::{Bank, Inst};
use serde::Serialize;

use crate::rows::Rows;
use crate::subject::Subject;
use crate::variables::Variable;

/// Words, or a link to a row, to a variable, or to a variable at a row.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Phrase {
    Words(String),
    Link {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        variable: Option<Variable>,
        row: usize,
    },
}

/// Built by [`prose!`].
#[derive(Clone, Default, Serialize)]
pub(crate) struct Prose(Vec<Phrase>);

/// Joins strings and other [`Prose`].
macro_rules! prose {
    ($($part:expr),* $(,)?) => { $crate::prose::Prose::default()$(.then($part))* };
}
pub(crate) use prose;

impl Prose {
    pub(crate) fn then(mut self, more: impl Into<Prose>) -> Self {
        for phrase in more.into().0 {
            match (self.0.last_mut(), phrase) {
                (Some(Phrase::Words(last)), Phrase::Words(words)) => *last += &words,
                (_, phrase) => self.0.push(phrase),
            }
        }
        self
    }

    /// `a, b and c`
    pub(crate) fn list(items: impl IntoIterator<Item = impl Into<Prose>>) -> Self {
        let mut items = items.into_iter().peekable();
        let mut list = items.next().map(Into::into).unwrap_or_default();
        while let Some(item) = items.next() {
            list = list.then(if items.peek().is_some() { ", " } else { " and " }).then(item);
        }
        list
    }
}

impl From<String> for Prose {
    fn from(words: String) -> Self {
        Self(vec![Phrase::Words(words)])
    }
}

impl From<&str> for Prose {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl<T: Into<Prose>> From<Option<T>> for Prose {
    fn from(words: Option<T>) -> Self {
        words.map(Into::into).unwrap_or_default()
    }
}

/// Makes the links into one function.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) rows: &'a Rows<'a>,
}

impl Names<'_> {
    /// `the call to @f`, or `instruction 12`.
    pub(crate) fn inst(self, inst: Inst) -> Prose {
        let text = match self.subject.listing.symbol(inst) {
            Some(callee) if self.is_call(inst) => format!("the call to {callee}"),
            None if self.is_call(inst) => format!("the call at instruction {}", inst.as_u32()),
            _ => format!("instruction {}", inst.as_u32()),
        };
        self.link(text, None, inst)
    }

    /// The same, with `(bb.3, lvm.c:12)` after it.
    pub(crate) fn placed_inst(self, inst: Inst) -> Prose {
        let line = self.subject.listing.source_position(inst).map(|line| format!(", {line}"));
        prose![self.inst(inst), " (", self.block(inst), line, ")"]
    }

    /// A link that selects `variable`, and shows it at `inst`.
    pub(crate) fn variable(self, variable: Variable, inst: Inst) -> Prose {
        self.link(self.subject.variables[variable].name.to_string(), Some(variable), inst)
    }

    /// `in bb.3`, or `from bb.3 to bb.9`, as a link to the start of `piece`.
    pub(crate) fn extent(self, piece: &Piece) -> Prose {
        let first = piece.segments[0].start.inst();
        let last = piece.segments[piece.segments.len() - 1].end.prev().inst();
        self.link(extent(self.block(first), self.block(last)), None, first)
    }

    /// Whether `inst` has clobbers, and either names a symbol or destroys what a call would.
    pub(crate) fn is_call(self, inst: Inst) -> bool {
        let Subject { function, listing, .. } = self.subject;
        let file = function.reg_file();
        let volatile = (file.allocatable - file.callee_saved)[Bank::INT];
        function.clobbers(inst).is_some_and(|clobbers| {
            let destroys_all =
                !volatile.is_empty() && (volatile - clobbers.whole[Bank::INT]).is_empty();
            destroys_all || listing.symbol(inst).is_some()
        })
    }

    fn block(&self, inst: Inst) -> &str {
        self.subject.listing.block_name(self.subject.function.block_of(inst))
    }

    fn link(self, text: String, variable: Option<Variable>, inst: Inst) -> Prose {
        Prose(vec![Phrase::Link { text, variable, row: self.rows.of_inst(inst) }])
    }
}

/// The blocks from `first` to `last`.
pub(crate) fn extent(first: &str, last: &str) -> String {
    if first == last { format!("in {first}") } else { format!("from {first} to {last}") }
}

/// `1 block`, `2 blocks`
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number to two significant digits, or else whole, with commas.
pub(crate) fn figure(number: f32) -> String {
    if number < 100.0 {
        return format!("{number:.1e}").parse::<f32>().unwrap_or(number).to_string();
    }
    let mut digits = format!("{number:.0}");
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    digits
}

#[cfg(test)]
mod tests {
    use super::figure;

    #[test]
    fn figures_are_rounded_and_grouped() {
        let figures = [0.0934, 6.0, 99.7, 368.4, 6479.3, 1_234_567.0].map(figure);
        assert_eq!(figures, ["0.093", "6", "100", "368", "6,479", "1,234,567"]);
    }
}
