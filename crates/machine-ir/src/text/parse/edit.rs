//! Reads the lines that the allocator inserted.

use alloc::{collections::BTreeMap, vec::Vec};

use cranelift_entity::EntityRef;

use super::lexer::{Lexer, Token};
use super::scope::Scope;
use crate::editable::{InstId, SourceLoc};
use crate::limits::MAX_REMAT_INPUTS;
use crate::text::error::Result;
use crate::text::{TextError, spelling};
use crate::{EditKind, Inst, Value};

/// The instruction that a `remat` runs again.
#[derive(Clone, Copy)]
enum RematSource {
    OnlyDefinitionOf(Value),
    AtPosition(u32),
}

/// The edits of one function.
#[derive(Default)]
pub(super) struct Edits {
    /// Those that still wait for the instruction that they precede.
    pending: Vec<EditKind>,
    /// One for each `remat` in order. It may refer ahead, so it is looked up at the end.
    sources: Vec<(RematSource, SourceLoc)>,
}

impl Edits {
    /// `+ spill.8 x0 -> slot0`, or `+ remat %k(x1) -> x0`.
    pub(super) fn parse<'a>(
        &mut self,
        lexer: &mut Lexer<'a>,
        scope: &mut Scope<'a, '_>,
    ) -> Result<()> {
        scope.expect_allocated(lexer)?;
        lexer.advance()?;
        let kind = if lexer.eat_word("remat")? {
            self.remat(lexer, scope)?
        } else {
            transfer(lexer, scope)?
        };
        self.pending.push(kind);
        Ok(())
    }

    fn remat<'a>(&mut self, lexer: &mut Lexer<'a>, scope: &mut Scope<'a, '_>) -> Result<EditKind> {
        let loc = lexer.loc;
        let source = match lexer.token {
            Token::Word(_) => RematSource::AtPosition(lexer.unsigned()?),
            _ => RematSource::OnlyDefinitionOf(scope.value(lexer)?),
        };
        self.sources.push((source, loc));
        let mut inputs = [None; MAX_REMAT_INPUTS];
        if lexer.token == Token::Punct('(') {
            let mut free = inputs.iter_mut();
            lexer.parenthesized(|lexer| {
                let too_many = format_args!("a `remat` has at most {MAX_REMAT_INPUTS} inputs");
                let input = free.next().ok_or_else(|| lexer.error(too_many))?;
                *input = if lexer.eat_word("none")? { None } else { Some(lexer.register()?) };
                Ok(())
            })?;
        }
        lexer.expect(Token::Arrow)?;
        Ok(EditKind::Remat { inst: Inst::new(0), to: lexer.register()?, inputs })
    }

    pub(super) fn take_pending(&mut self) -> Vec<EditKind> {
        core::mem::take(&mut self.pending)
    }

    pub(super) fn expect_none_pending(&self, lexer: &Lexer) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        Err(lexer.expected("an instruction, since inserted code cannot end a block"))
    }

    /// Finds the instruction of each `remat`.
    pub(super) fn resolve(self, scope: &mut Scope) -> Result<()> {
        if self.sources.is_empty() {
            return Ok(());
        }
        let mut only_definitions = BTreeMap::<Value, Option<InstId>>::new();
        for inst in scope.body.all_insts() {
            for value in scope.body[inst].written_values() {
                only_definitions.entry(value).and_modify(|only| *only = None).or_insert(Some(inst));
            }
        }
        let edits = scope.listing.insts.values_mut().flat_map(|notes| &mut notes.edits);
        let remats = edits.filter_map(|kind| match kind {
            EditKind::Remat { inst, .. } => Some(inst),
            EditKind::Move { .. } => None,
        });
        for (inst, (source, loc)) in remats.zip(self.sources) {
            let position = match source {
                RematSource::OnlyDefinitionOf(value) => {
                    (only_definitions.get(&value).copied().flatten()).map(InstId::index).ok_or(
                        "the value has no single definition; give the instruction's position",
                    )
                }
                RematSource::AtPosition(position) => Some(position as usize)
                    .filter(|&position| position < scope.body.inst_id_count())
                    .ok_or("there is no instruction at this position"),
            };
            *inst = Inst::new(position.map_err(|cause| TextError::new(loc, cause))?);
        }
        Ok(())
    }
}

fn transfer<'a>(lexer: &mut Lexer<'a>, scope: &Scope<'a, '_>) -> Result<EditKind> {
    let loc = lexer.loc;
    let what = "`remat`, or `move`, `spill` or `reload` with a size, as in `move.8`";
    let (verb, bytes) = lexer.word_as(what, |word| {
        let (verb, bytes) = word.split_once('.')?;
        Some((verb, bytes.parse().ok()?))
    })?;
    let from = scope.location(lexer)?;
    lexer.expect(Token::Arrow)?;
    let to = scope.location(lexer)?;
    match spelling::move_verb(from, to) {
        right if right == verb => Ok(EditKind::Move { from, to, bytes }),
        right => Err(TextError::new(loc, format_args!("from {from} to {to} is a `{right}`"))),
    }
}
