//! Reads a function, line by line.

use alloc::vec::Vec;

use super::edit::Edits;
use super::inst::Signature;
use super::lexer::{Lexer, Token};
use super::scope::Scope;
use crate::editable::{BlockId, Body, InstId, Module, Position, SourceLoc};
use crate::limits::MAX_INSTS;
use crate::text::TextError;
use crate::text::document::{InstNotes, Listing};
use crate::text::error::Result;

/// Reads what follows a function's name, which is at `loc`.
pub(super) fn parse<'a>(
    lexer: &mut Lexer<'a>,
    module: &Module,
    loc: SourceLoc,
    numbered_values: &[&'a str],
) -> Result<(Body, Listing)> {
    let mut scope = Scope::new(module, loc, numbered_values);
    scope.listing.is_allocated = lexer.eat_word("allocated")?;
    scope.body.is_allocated = scope.listing.is_allocated;
    lexer.skip_newlines()?;
    lexer.expect(Token::Punct('{'))?;
    lexer.skip_newlines()?;
    while !is_label(lexer) && scope.directive(lexer)? {
        lexer.end_line()?;
    }

    let (mut block, mut edits, mut calls) = (None, Edits::default(), Vec::new());
    while lexer.token != Token::Punct('}') {
        if lexer.token == Token::End {
            return Err(
                lexer.expected(format_args!("the `}}` of the function on line {}", loc.line))
            );
        } else if scope.body.inst_id_count() == MAX_INSTS {
            return Err(lexer.error(format_args!("more than {MAX_INSTS} instructions")));
        } else if is_label(lexer) {
            edits.expect_none_pending(lexer)?;
            block = Some(scope.block_header(lexer)?);
        } else if lexer.token == Token::Punct('+') {
            edits.parse(lexer, &mut scope)?;
        } else {
            let block = *block.get_or_insert_with(|| scope.unlabelled_entry(lexer.loc));
            let (data, notes, signature) = scope.inst(lexer)?;
            let inst = scope.body.insert(Position::End(block), data);
            scope.listing.insts.push(InstNotes { edits: edits.take_pending(), ..notes });
            calls.extend(signature.map(|signature| (inst, signature)));
        }
        lexer.end_line()?;
    }
    edits.expect_none_pending(lexer)?;
    lexer.advance()?;

    scope.resolve()?;
    edits.resolve(&mut scope)?;
    calls.into_iter().for_each(|(inst, signature)| scope.apply_convention(inst, signature));
    Ok((scope.body, scope.listing))
}

fn is_label(lexer: &Lexer) -> bool {
    matches!(lexer.token, Token::Word(_)) && matches!(lexer.peek(), Token::Punct(':' | '('))
}

impl<'a> Scope<'a, '_> {
    fn unlabelled_entry(&mut self, loc: SourceLoc) -> BlockId {
        let block = self.body.new_block();
        self.body.place_block(block, None);
        self.listing.blocks.insert(block, loc);
        block
    }

    /// `name(%a:gpr64): !cold`
    fn block_header(&mut self, lexer: &mut Lexer<'a>) -> Result<BlockId> {
        let (loc, label, block) = (lexer.loc, lexer.token, self.label(lexer)?);
        if let Some(first) = self.listing.blocks.insert(block, loc) {
            let cause = format_args!("block {label} already starts on line {}", first.line);
            return Err(TextError::new(loc, cause));
        }
        self.body.place_block(block, None);
        if lexer.token == Token::Punct('(') {
            self.body[block].params = self.value_list(lexer)?;
        }
        lexer.expect(Token::Punct(':'))?;
        self.block_marks(lexer, block).map(|()| block)
    }

    fn apply_convention(&mut self, inst: InstId, Signature { results, args }: Signature) {
        let data = &mut self.body[inst];
        let own = data.operands.len() - data.state_operands().len();
        let state = Vec::from_iter(data.operands.drain(own..));
        self.body.apply_convention(inst, self.module.abi(), &results, &args);
        self.body[inst].operands.extend(state);
        // Arguments in memory have become instructions, which belong to the same line.
        while self.listing.insts.len() < self.body.inst_id_count() {
            self.listing.insts[inst].operands.clear();
            self.listing.insts.push(self.listing.insts[inst].clone());
        }
    }
}
