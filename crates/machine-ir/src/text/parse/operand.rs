//! Reads operands, edges and locations.

use alloc::vec::Vec;

use super::lexer::{Lexer, Token};
use super::scope::Scope;
use crate::editable::{Edge, SourceLoc};
use crate::text::TextError;
use crate::text::error::Result;
use crate::text::spelling::{self, ACCESSES};
use crate::{Access, Constraint, Lanes, Location, Operand, SpillSlot, Value};

/// An operand as it is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct WrittenOperand {
    pub(super) operand: Operand,
    pub(super) loc: SourceLoc,
    /// Whether it states an access or a constraint.
    pub(super) is_qualified: bool,
    pub(super) location: Option<Location>,
}

/// Whether an operand starts at `token`.
pub(super) fn starts_operand(token: Token) -> bool {
    match token {
        Token::Word(word) => spelling::register(word).is_some(),
        token => matches!(token, Token::Value(_)),
    }
}

/// What the brackets after an operand say.
#[derive(Default)]
struct Qualifiers {
    access: Option<Access>,
    constraint: Option<Constraint>,
    lanes: Option<Lanes>,
}

impl<'a> Scope<'a, '_> {
    /// `%a:gpr64[late, any]@slot0`, or a physical register in place of the value.
    pub(super) fn operand(
        &mut self,
        lexer: &mut Lexer<'a>,
        usual: Access,
    ) -> Result<WrittenOperand> {
        let loc = lexer.loc;
        let named = match lexer.token {
            Token::Word(_) => Operand::physical(lexer.register()?, usual),
            _ => Operand::read(self.value(lexer)?),
        };
        let mut qualifiers = Qualifiers::default();
        if lexer.eat_punct('[')? {
            lexer.separated(|lexer| self.qualifier(lexer, &mut qualifiers))?;
            lexer.expect(Token::Punct(']'))?;
        }
        let Qualifiers { access, constraint, lanes } = qualifiers;
        let is_qualified = access.is_some() || constraint.is_some();
        let access = access.unwrap_or(usual);
        let whole = match (named.value(), named.constraint(), constraint) {
            (Some(value), ..) => Operand::new(value, access, constraint.unwrap_or(Constraint::Reg)),
            (None, Constraint::Fixed(reg), None) => Operand::physical(reg, access),
            _ => return Err(TextError::new(loc, "a physical register takes no constraint")),
        };
        let operand = lanes.map_or(whole, |lanes| whole.with_lanes(lanes));

        let mut location = None;
        if let Token::At(word) = lexer.token {
            self.expect_allocated(lexer)?;
            location = Some(self.location_named(word).ok_or_else(|| lexer.expected(LOCATION))?);
            lexer.advance()?;
        }
        Ok(WrittenOperand { operand, loc, is_qualified, location })
    }

    fn qualifier(&mut self, lexer: &mut Lexer<'a>, found: &mut Qualifiers) -> Result<()> {
        let start = lexer.clone();
        let what = "an access, a constraint or lanes, such as `late`, `x0`, `any` or `lane 1`";
        let mut constrain = |constraint| found.constraint.replace(constraint).is_some();
        let is_repeated = match lexer.word_as(what, Some)? {
            "any" => constrain(Constraint::Any),
            "stack" => constrain(Constraint::Stack),
            "state" => constrain(Constraint::State),
            "stack_state" => constrain(Constraint::StackState),
            "tied" => constrain(Constraint::Tied(lexer.unsigned()?)),
            "class" => constrain(Constraint::Class(self.class(lexer)?)),
            "lane" | "lanes" => {
                let first: u8 = lexer.unsigned()?;
                let last: u8 = if lexer.eat_punct('-')? { lexer.unsigned()? } else { first };
                let count = last.saturating_add(1).saturating_sub(first);
                found.lanes.replace(Lanes { first, count }).is_some()
            }
            word => match (spelling::register(word), ACCESSES.value(word)) {
                (Some(reg), _) => constrain(Constraint::Fixed(reg)),
                (_, Some(access)) => found.access.replace(access).is_some(),
                _ => return Err(start.expected(what)),
            },
        };
        if is_repeated {
            return Err(
                start.error("an operand has one access, one constraint and one set of lanes")
            );
        }
        Ok(())
    }

    pub(super) fn location(&self, lexer: &mut Lexer<'a>) -> Result<Location> {
        lexer.word_as(LOCATION, |word| self.location_named(word))
    }

    fn location_named(&self, word: &str) -> Option<Location> {
        match spelling::numbered(word, "slot") {
            Some(slot) => ((slot as usize) < self.listing.slots.len())
                .then(|| SpillSlot::from_u32(slot).into()),
            None if word == "none" => Some(Location::NONE),
            None => spelling::register(word).map(Location::from),
        }
    }

    /// Refuses a part of an allocation, at the current token, in a function that has none.
    pub(super) fn expect_allocated(&self, lexer: &Lexer) -> Result<()> {
        if self.listing.is_allocated {
            return Ok(());
        }
        Err(lexer.error(format_args!("{} belongs in a function marked `allocated`", lexer.token)))
    }

    /// `label`, or `label(%a, %b)`.
    pub(super) fn edge(&mut self, lexer: &mut Lexer<'a>) -> Result<Edge> {
        let target = self.label(lexer)?;
        let args =
            if lexer.token == Token::Punct('(') { self.value_list(lexer)? } else { Vec::new() };
        Ok(Edge { target, args })
    }

    pub(super) fn value_list(&mut self, lexer: &mut Lexer<'a>) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        lexer.parenthesized(|lexer| self.value(lexer).map(|value| values.push(value)))?;
        Ok(values)
    }
}

const LOCATION: &str = "a register or a declared slot";
