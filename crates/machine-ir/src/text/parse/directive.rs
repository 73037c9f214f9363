//! Reads the lines that come before a function's first block.

use alloc::sync::Arc;

use super::lexer::{Lexer, Token};
use super::scope::Scope;
use crate::editable::{StackObjectData, Watch};
use crate::text::TextError;
use crate::text::error::Result;
use crate::text::spelling::{self, BANKS, CONVENTIONS, REG_SETS};
use crate::{ClassInfo, RegMask, RegSet, SlotInfo};

impl<'a> Scope<'a, '_> {
    /// Reads a directive, or returns false if the line is none.
    pub(super) fn directive(&mut self, lexer: &mut Lexer<'a>) -> Result<bool> {
        let Token::Word(keyword) = lexer.token else { return Ok(false) };
        let start = lexer.clone();
        lexer.advance()?;
        let in_order = |prefix, next: usize| match spelling::numbered(keyword, prefix) {
            Some(number) if number as usize != next => {
                Err(start.expected(format_args!("`{prefix}{next}`")))
            }
            number => Ok(number.is_some()),
        };
        match keyword {
            "returns_twice" => self.body.returns_twice = true,
            "source" if matches!(lexer.token, Token::Quoted(_)) => {
                self.body.source = Some(lexer.name("the path of a file")?.into());
            }
            "convention" => {
                lexer.one_of(&CONVENTIONS)?.apply(Arc::make_mut(&mut self.body.reg_file))
            }
            "reference" | "derived" => self.references(lexer, keyword == "derived")?,
            "incoming" => self.body.incoming_bytes = lexer.unsigned()?,
            "no_classes" => {
                let file = Arc::make_mut(&mut self.body.reg_file);
                file.classes.clear();
                file.wraps_after = RegSet::EMPTY;
            }
            "class" => self.class_directive(lexer)?,
            "values" => lexer.separated(|lexer| self.value(lexer).map(drop))?,
            "watch" => {
                let (value, label) = (self.value(lexer)?, lexer.field("label")?);
                lexer.expect(Token::Word("over"))?;
                let span = self.span(lexer)?;
                self.body.watches.push(Watch { value, span, label });
            }
            "found" => {
                self.expect_allocated(&start)?;
                let (location, label) = (self.location(lexer)?, lexer.field("label")?);
                lexer.expect(Token::Word("over"))?;
                let span = self.span(lexer)?;
                self.listing.debug_ranges.push((label, span, location));
            }
            _ if in_order("stack", self.body.stack_objects.len())? => {
                let (size, align) = (lexer.field("size")?, lexer.field("align")?);
                self.body.stack_objects.push(StackObjectData { size, align });
            }
            _ if in_order("slot", self.listing.slots.len())? => {
                self.expect_allocated(&start)?;
                let (bytes, offset) = (lexer.field("size")?, lexer.field("offset")?);
                self.listing.slots.push(SlotInfo { offset, bytes });
            }
            _ => {
                let Some(set) = REG_SETS.iter().position(|&name| name == keyword) else {
                    *lexer = start;
                    return Ok(false);
                };
                *spelling::reg_sets_mut(Arc::make_mut(&mut self.body.reg_file))[set] =
                    lexer.reg_set()?;
            }
        }
        Ok(true)
    }

    /// `pairs int bytes 8 lanes 2 = x0, x2`
    fn class_directive(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let (loc, name) = (lexer.loc, lexer.name("the name of the class")?);
        let (bank, bytes) = (lexer.one_of(&BANKS)?, lexer.field("bytes")?);
        let scalable = lexer.eat_word("scalable")?;
        let lanes = lexer.optional_field("lanes")?.unwrap_or(1);
        lexer.expect(Token::Punct('='))?;
        let mut others = lexer.reg_set()?;
        let starts = core::mem::replace(&mut others[bank], RegMask::EMPTY);
        if let Some(reg) = others.iter().next() {
            return Err(TextError::new(loc, format_args!("{reg} is not in the bank of the class")));
        }
        let info =
            ClassInfo::new(name, bank, bytes, starts).with_lanes(lanes).with_scalable(scalable);
        let class = Arc::make_mut(&mut self.body.reg_file).add_class(info);
        class.map(drop).ok_or_else(|| TextError::new(loc, "more than 256 register classes"))
    }
}
