//! Reads references, guards and polls, and the marks of sites.

use alloc::vec::Vec;

use super::cursor;
use super::lexer::{Lexer, Token};
use super::operand::WrittenOperand;
use super::scope::Scope;
use crate::editable::{InstData, Op, StateItem, Trigger};
use crate::text::TextError;
use crate::text::error::Result;
use crate::{Access, Reference};

/// The state operands of a line.
#[derive(Default)]
pub(super) struct Recorded {
    state: Vec<WrittenOperand>,
    roots: Vec<WrittenOperand>,
}

impl Recorded {
    pub(super) fn iter(&self) -> impl Iterator<Item = &WrittenOperand> {
        self.state.iter().chain(&self.roots)
    }
}

/// [`Op::Guard`] or [`Op::Poll`].
type ExitOp = fn(Trigger) -> Op;

/// Takes `guard` or `poll`, if that comes next.
pub(super) fn side_exit(lexer: &mut Lexer) -> Result<Option<ExitOp>> {
    if lexer.eat_word("guard")? {
        return Ok(Some(Op::Guard));
    }
    Ok(lexer.eat_word("poll")?.then_some(Op::Poll))
}

/// Takes what follows one of those, unless that is a conditional branch.
pub(super) fn trigger(lexer: &mut Lexer) -> Result<Option<Trigger>> {
    match lexer.token {
        Token::Word("always") => lexer.advance().map(|_| Some(Trigger::Always)),
        Token::Word("patched") => lexer.advance().map(|_| Some(Trigger::Patched)),
        Token::Word(word) if crate::aarch64::Opcode::from_name(word).is_some() => Ok(None),
        _ => Err(lexer.expected("`always`, `patched`, or a conditional branch such as `b_cond`")),
    }
}

impl<'a> Scope<'a, '_> {
    /// `%a, %b` after `reference`, or `%p, %q from %a` after `derived`.
    pub(super) fn references(&mut self, lexer: &mut Lexer<'a>, are_derived: bool) -> Result<()> {
        let mut values = Vec::new();
        lexer.separated(|lexer| {
            let (loc, token) = (lexer.loc, lexer.token);
            self.value(lexer).map(|value| values.push((value, loc, token)))
        })?;
        let mut reference = Reference::Object;
        if are_derived {
            lexer.expect(Token::Word("from"))?;
            reference = Reference::Derived(self.value(lexer)?);
        }
        for (value, loc, token) in values {
            if self.body.references.insert(value, reference).is_some() {
                return Err(TextError::new(loc, format_args!("{token} is declared twice")));
            }
        }
        Ok(())
    }

    /// Reads what follows the mark `name`, or returns false if that is none of a site.
    pub(super) fn site_mark(
        &mut self,
        lexer: &mut Lexer<'a>,
        name: &str,
        data: &mut InstData,
        recorded: &mut Recorded,
    ) -> Result<bool> {
        match name {
            "tag" => data.site_mut().tag = Some(lexer.enclosed(Lexer::unsigned)?),
            "exit" => {
                data.site_mut().exit =
                    Some(lexer.enclosed(|lexer| cursor::symbol(lexer, self.module))?)
            }
            "patchable" => data.site_mut().is_patchable = true,
            "gc_leaf" => data.site_mut().is_gc_leaf = true,
            "state" => lexer.parenthesized(|lexer| {
                let item = if let Token::Value(_) = lexer.token {
                    recorded.state.push(self.state_operand(lexer, data)?);
                    StateItem::Operand
                } else {
                    let read = |text: &str| cursor::integer_bits(text, 8);
                    StateItem::Constant(lexer.literal("a value or a 64-bit integer", read)?)
                };
                data.site_mut().state.push(item);
                Ok(())
            })?,
            "roots" => {
                data.site_mut();
                lexer.parenthesized(|lexer| {
                    self.state_operand(lexer, data).map(|root| recorded.roots.push(root))
                })?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn state_operand(&mut self, lexer: &mut Lexer<'a>, data: &InstData) -> Result<WrittenOperand> {
        let written = self.operand(lexer, Access::Read)?;
        match written
            .operand
            .value()
            .filter(|_| !written.is_qualified && written.operand.lanes().is_none())
        {
            Some(value) => Ok(WrittenOperand { operand: data.state_operand(value), ..written }),
            None => Err(TextError::new(written.loc, "expected a whole value with no qualifier")),
        }
    }
}
