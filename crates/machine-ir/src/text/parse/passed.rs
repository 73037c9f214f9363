//! Reads arguments and results, with the C types that their classes do not tell.

use alloc::vec::Vec;

use smallvec::SmallVec;

use super::lexer::{Lexer, Token};
use super::operand::WrittenOperand;
use super::scope::Scope;
use crate::Access;
use crate::editable::{Passed, SourceLoc};
use crate::text::TextError;
use crate::text::error::Result;
use crate::text::spelling::ARG_TYPES;

/// How deeply structs may nest. It bounds the recursion of all that reads them.
const MAX_DEPTH: usize = 64;

/// The operands of a line, and what they are to the calling convention.
#[derive(Default)]
pub(super) struct Written {
    pub(super) operands: SmallVec<[WrittenOperand; 4]>,
    /// Where the line first states a type or a struct.
    pub(super) first_type: Option<SourceLoc>,
}

impl<'a> Scope<'a, '_> {
    /// `%a`, `%a as i8`, `{%a, {%b, %c}}` or `{%low, %high} as i128`. A physical register gives `None`.
    pub(super) fn passed(
        &mut self,
        lexer: &mut Lexer<'a>,
        usual: Access,
        written: &mut Written,
        depth: usize,
    ) -> Result<Option<Passed>> {
        let loc = lexer.loc;
        let passed = if lexer.eat_punct('{')? {
            if depth == MAX_DEPTH {
                return Err(TextError::new(
                    loc,
                    format_args!("structs nest at most {MAX_DEPTH} deep"),
                ));
            }
            written.first_type.get_or_insert(loc);
            let mut members = Vec::new();
            lexer.separated(|lexer| {
                self.passed(lexer, usual, written, depth + 1).map(|it| members.extend(it))
            })?;
            lexer.expect(Token::Punct('}'))?;
            Some(Passed::Struct(members))
        } else {
            let operand = self.operand(lexer, usual)?;
            written.operands.push(operand);
            operand.operand.value().map(Passed::Value)
        };
        if !lexer.eat_word("as")? {
            return Ok(passed);
        }
        written.first_type.get_or_insert(loc);
        let what =
            "`i8`, `i16`, `v64`, `f128` or `sret` after a value, or `i128` after two in braces";
        lexer.word_as(what, |word| typed(passed?, word)).map(Some)
    }
}

fn typed(passed: Passed, word: &str) -> Option<Passed> {
    match (passed, word) {
        (Passed::Value(address), "sret") => Some(Passed::ResultAddress(address)),
        (Passed::Value(value), _) => Some(Passed::As(value, ARG_TYPES.value(word)?)),
        (Passed::Struct(halves), "i128") => match halves[..] {
            [Passed::Value(low), Passed::Value(high)] => Some(Passed::I128(low, high)),
            _ => None,
        },
        _ => None,
    }
}
