//! The small phrases that the whole grammar shares.

use alloc::{borrow::Cow, format, string::String};
use core::fmt::Display;

use super::lexer::{Lexer, Token, unescape_name};
use crate::editable::{Module, Symbol};
use crate::text::TextError;
use crate::text::error::Result;
use crate::text::spelling::{self, Words};
use crate::{PReg, RegMask, RegSet};

impl<'a> Lexer<'a> {
    /// An error at the current token.
    pub(super) fn error(&self, cause: impl Display) -> TextError {
        TextError::new(self.loc, cause)
    }

    pub(super) fn expected(&self, what: impl Display) -> TextError {
        self.error(format_args!("expected {what}, found {}", self.token))
    }

    /// The token after the current one; the end, if that is no token.
    pub(super) fn peek(&self) -> Token<'a> {
        let mut ahead = self.clone();
        ahead.advance().map_or(Token::End, |_| ahead.token)
    }

    pub(super) fn eat(&mut self, token: Token) -> Result<bool> {
        Ok(self.token == token && self.advance().map(|_| true)?)
    }

    pub(super) fn eat_punct(&mut self, punct: char) -> Result<bool> {
        self.eat(Token::Punct(punct))
    }

    pub(super) fn eat_word(&mut self, word: &str) -> Result<bool> {
        self.eat(Token::Word(word))
    }

    pub(super) fn expect(&mut self, token: Token) -> Result<()> {
        if self.eat(token)? { Ok(()) } else { Err(self.expected(token)) }
    }

    pub(super) fn skip_newlines(&mut self) -> Result<()> {
        while self.eat(Token::Newline)? {}
        Ok(())
    }

    pub(super) fn is_at_line_end(&self) -> bool {
        matches!(self.token, Token::Newline | Token::End)
    }

    /// Moves to the next line that has a token.
    pub(super) fn end_line(&mut self) -> Result<()> {
        if self.is_at_line_end() {
            self.skip_newlines()
        } else {
            Err(self.expected(Token::Newline))
        }
    }

    /// Takes a word that `read` understands.
    pub(super) fn word_as<T>(
        &mut self,
        what: impl Display,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T> {
        let Token::Word(word) = self.token else { return Err(self.expected(what)) };
        let value = read(word).ok_or_else(|| self.expected(what))?;
        self.advance().map(|_| value)
    }

    pub(super) fn one_of<T: Copy + PartialEq>(&mut self, words: &Words<T>) -> Result<T> {
        let choices = core::fmt::from_fn(|f| {
            let separators = [""].into_iter().chain(core::iter::repeat(" or "));
            words
                .0
                .iter()
                .zip(separators)
                .try_for_each(|(entry, or)| write!(f, "{or}`{}`", entry.0))
        });
        self.word_as(choices, |word| words.value(word))
    }

    /// A number that fits the unsigned type `T`.
    pub(super) fn unsigned<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let max = u64::MAX >> (64 - 8 * size_of::<T>());
        self.word_as(format_args!("a number from 0 to {max}"), |word| {
            integer(word)?.try_into().ok()
        })
    }

    /// `keyword` and a number.
    pub(super) fn field<T: TryFrom<i128>>(&mut self, keyword: &str) -> Result<T> {
        self.expect(Token::Word(keyword))?;
        self.unsigned()
    }

    /// `keyword` and a number, if they come next.
    pub(super) fn optional_field<T: TryFrom<i128>>(&mut self, keyword: &str) -> Result<Option<T>> {
        self.eat_word(keyword)?.then(|| self.unsigned()).transpose()
    }

    /// Takes a word, with its minus sign if it has one, that `read` understands.
    pub(super) fn literal<T>(
        &mut self,
        what: impl Display,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T> {
        if self.eat_punct('-')? {
            return self.word_as(what, |word| read(&format!("-{word}")));
        }
        self.word_as(what, read)
    }

    /// The name inside a quoted token, or after an `@`.
    pub(super) fn unescape(&self, text: &'a str) -> Result<Cow<'a, str>> {
        unescape_name(text)
            .ok_or_else(|| self.error("the name has an unknown escape, or is not UTF-8"))
    }

    /// A word or a string.
    pub(super) fn name(&mut self, what: &str) -> Result<String> {
        let (Token::Word(text) | Token::Quoted(text)) = self.token else {
            return Err(self.expected(what));
        };
        let name = self.unescape(text)?.into_owned();
        self.advance().map(|_| name)
    }

    /// What `read` takes, in parentheses.
    pub(super) fn enclosed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Token::Punct('('))?;
        let value = read(self)?;
        self.expect(Token::Punct(')')).map(|()| value)
    }

    /// Calls `item` for each of a list in parentheses.
    pub(super) fn parenthesized(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(Token::Punct('('))?;
        if self.token != Token::Punct(')') {
            self.separated(&mut item)?;
        }
        self.expect(Token::Punct(')'))
    }

    /// Calls `item` for each of one or more things with commas between them.
    pub(super) fn separated(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        item(self)?;
        while self.eat_punct(',')? {
            item(self)?;
        }
        Ok(())
    }

    pub(super) fn register(&mut self) -> Result<PReg> {
        self.word_as("a register such as `x0` or `v0`", spelling::register)
    }

    /// Registers and ranges of them, such as `x0-x7, v0`; perhaps none.
    pub(super) fn reg_set(&mut self) -> Result<RegSet> {
        let mut set = RegSet::EMPTY;
        if matches!(self.token, Token::Word(_)) {
            self.separated(|lexer| {
                let (loc, first) = (lexer.loc, lexer.register()?);
                let last = if lexer.eat_punct('-')? { lexer.register()? } else { first };
                if last.bank() != first.bank() || last < first {
                    return Err(TextError::new(loc, "a range goes upwards within one bank"));
                }
                set[first.bank()] |= RegMask::range(first.number(), last.number());
                Ok(())
            })?;
        }
        Ok(set)
    }
}

/// A decimal or hexadecimal number of up to 64 bits, with or without a minus sign.
pub(super) fn integer(text: &str) -> Option<i128> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = magnitude.strip_prefix("0x").map_or((magnitude, 10), |hex| (hex, 16));
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -value } else { value })
}

/// The bits of an integer of `bytes`, which may be written signed or unsigned.
pub(super) fn integer_bits(text: &str, bytes: u32) -> Option<u64> {
    let count = 1_i128 << (8 * bytes);
    integer(text)
        .filter(|value| (-count / 2..count).contains(value))
        .map(|value| value.rem_euclid(count) as u64)
}

/// The bits of a float of 4 or 8 `bytes`, written as a decimal number, or as its bits in hexadecimal.
pub(super) fn float_bits(text: &str, bytes: u32) -> Option<u64> {
    let is_overflow = |is_infinite| is_infinite && !text.ends_with("inf");
    match bytes {
        _ if text.starts_with("0x") => integer_bits(text, bytes),
        4 => text
            .parse()
            .ok()
            .filter(|n: &f32| !is_overflow(n.is_infinite()))
            .map(|n| n.to_bits().into()),
        _ => text.parse().ok().filter(|n: &f64| !is_overflow(n.is_infinite())).map(f64::to_bits),
    }
}

/// `@name`, which `module` must have.
pub(super) fn symbol(lexer: &mut Lexer, module: &Module) -> Result<Symbol> {
    let Token::At(name) = lexer.token else {
        return Err(lexer.expected("a symbol such as `@main`"));
    };
    let symbol = module.symbol_named(&lexer.unescape(name)?).ok_or_else(|| {
        lexer.error(format_args!(
            "{} is not declared; define it, or add an `extern` line",
            lexer.token
        ))
    })?;
    lexer.advance().map(|_| symbol)
}
