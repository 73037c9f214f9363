//! The function being read, and what its names stand for.

use alloc::{collections::BTreeMap, format, string::ToString, vec::Vec};

use cranelift_entity::{EntityRef, PrimaryMap};

use super::lexer::{Lexer, Token};
use crate::editable::{BlockId, Body, InstId, Module, SourceLoc, Span};
use crate::text::TextError;
use crate::text::document::Listing;
use crate::text::error::Result;
use crate::{RegClass, Value};

/// How sure the class of a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Certainty {
    /// Nothing has told it since the first use, if there was one.
    Unknown(Option<SourceLoc>),
    /// An instruction that uses the value suggests it.
    Implied,
    Stated,
}

/// The state of one function. Instructions get their ids in the order of the text, so a position
/// in the text is an [`InstId`].
pub(super) struct Scope<'a, 'm> {
    pub(super) module: &'m Module,
    pub(super) body: Body,
    pub(super) listing: Listing,
    values: BTreeMap<&'a str, Value>,
    certainties: PrimaryMap<Value, Certainty>,
    /// Each block, with its first use.
    labels: BTreeMap<&'a str, (BlockId, SourceLoc)>,
    /// The highest position that a range names, and where.
    furthest: Option<(u32, SourceLoc)>,
}

impl<'a, 'm> Scope<'a, 'm> {
    /// A function whose first values are those of `numbered`.
    pub(super) fn new(module: &'m Module, loc: SourceLoc, numbered: &[&'a str]) -> Self {
        let mut scope = Self {
            module,
            body: Body::new(module.reg_file().clone()),
            listing: Listing {
                loc,
                blocks: BTreeMap::new(),
                insts: PrimaryMap::new(),
                is_allocated: false,
                slots: PrimaryMap::new(),
                debug_ranges: Vec::new(),
            },
            values: BTreeMap::new(),
            certainties: PrimaryMap::new(),
            labels: BTreeMap::new(),
            furthest: None,
        };
        numbered.iter().for_each(|name| _ = scope.value_named(name));
        scope
    }

    fn value_named(&mut self, name: &'a str) -> Value {
        *self.values.entry(name).or_insert_with(|| {
            let value = self.body.new_value(RegClass::new(0));
            if name != value.index().to_string() {
                self.body.set_value_name(value, name);
            }
            self.certainties.push(Certainty::Unknown(None))
        })
    }

    /// A value that the text does not name.
    pub(super) fn unnamed_value(&mut self, class: RegClass) -> Value {
        self.body.new_value(class);
        self.certainties.push(Certainty::Stated)
    }

    /// `%name`, or `%name:class`.
    pub(super) fn value(&mut self, lexer: &mut Lexer<'a>) -> Result<Value> {
        let Token::Value(name) = lexer.token else {
            return Err(lexer.expected("a value such as `%a`"));
        };
        let (value, loc) = (self.value_named(name), lexer.loc);
        if let Certainty::Unknown(first) = &mut self.certainties[value] {
            first.get_or_insert(loc);
        }
        let token = lexer.advance()?;
        if lexer.eat_punct(':')? {
            let class = self.class(lexer)?;
            if self.certainties[value] == Certainty::Stated && self.body.class(value) != class {
                return Err(TextError::new(loc, format!("{token} was given another class before")));
            }
            self.body.set_class(value, class);
            self.certainties[value] = Certainty::Stated;
        }
        Ok(value)
    }

    /// A class, by its name or its position.
    pub(super) fn class(&self, lexer: &mut Lexer<'a>) -> Result<RegClass> {
        let file = &self.body.reg_file;
        lexer.word_as("a register class such as `gpr64`", |word| match word.parse::<u8>() {
            Ok(index) => file.classes.get(usize::from(index)).map(|_| RegClass::new(index)),
            Err(_) => file.class_named(word),
        })
    }

    /// The class of `value`, if the text has told it so far.
    pub(super) fn known_class(&self, value: Value) -> Option<RegClass> {
        (!matches!(self.certainties[value], Certainty::Unknown(_))).then(|| self.body.class(value))
    }

    /// Gives `value` a class, unless it has one.
    pub(super) fn imply_class(&mut self, value: Value, class: RegClass) {
        if self.known_class(value).is_none() {
            self.body.set_class(value, class);
            self.certainties[value] = Certainty::Implied;
        }
    }

    pub(super) fn label(&mut self, lexer: &mut Lexer<'a>) -> Result<BlockId> {
        let (loc, name) = (lexer.loc, lexer.word_as("a label", Some)?);
        let entry = self.labels.entry(name).or_insert_with(|| {
            let block = self.body.new_block();
            self.body[block].name = Some(name.into());
            (block, loc)
        });
        Ok(entry.0)
    }

    /// Positions of instructions, such as `2..5`.
    pub(super) fn span(&mut self, lexer: &mut Lexer<'a>) -> Result<Span> {
        let loc = lexer.loc;
        let (start, end) = lexer.word_as("a range of instructions such as `2..5`", |word| {
            let (start, end) = word.split_once("..")?;
            Some((start.parse::<u32>().ok()?, end.parse::<u32>().ok()?))
        })?;
        self.furthest = self.furthest.max(Some((start.max(end), loc)));
        let bound = |position: u32| Some(InstId::from_u32(position.min(u32::MAX - 1)));
        Ok(Span { start: bound(start), end: bound(end) })
    }

    /// Checks that every name and position stands for something.
    pub(super) fn resolve(&mut self) -> Result<()> {
        let missing = self.labels.iter().filter(|(_, (block, _))| !self.body.is_placed(*block));
        if let Some((loc, name)) = missing.map(|(name, (_, loc))| (*loc, name)).min() {
            return Err(TextError::new(loc, format!("there is no block {}", Token::Word(name))));
        }
        let classless =
            self.values.iter().filter_map(|(name, &value)| match self.certainties[value] {
                Certainty::Unknown(loc) => Some((loc.unwrap_or(self.listing.loc), name)),
                _ => None,
            });
        if let Some((loc, name)) = classless.min() {
            let cause = format!(
                "{} has no class; define it, or state one, as in `%{name:.60}:gpr64`",
                Token::Value(name)
            );
            return Err(TextError::new(loc, cause));
        }
        self.resolve_spans()
    }

    fn resolve_spans(&mut self) -> Result<()> {
        let count = self.body.inst_id_count();
        let Some((furthest, loc)) = self.furthest else { return Ok(()) };
        if furthest as usize > count {
            return Err(TextError::new(
                loc,
                format!("the function has only {count} instruction(s)"),
            ));
        }
        let mark_end = |span: &mut Span| {
            span.start.take_if(|inst| inst.index() == count);
            span.end.take_if(|inst| inst.index() == count);
        };
        self.body.watches.iter_mut().for_each(|watch| mark_end(&mut watch.span));
        self.listing.debug_ranges.iter_mut().for_each(|range| mark_end(&mut range.1));
        for inst in (0..count).map(InstId::new) {
            let remat = self.body[inst].remat.as_mut();
            remat.and_then(|remat| remat.valid.as_mut()).into_iter().flatten().for_each(mark_end);
        }
        Ok(())
    }
}
