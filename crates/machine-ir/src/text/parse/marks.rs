//! Reads the `!marks` that end a line.

use alloc::vec::Vec;

use super::cursor;
use super::lexer::{Lexer, Token};
use super::scope::Scope;
use super::sites::Recorded;
use crate::aarch64::call_clobbers;
use crate::editable::{AliasRegion, BlockId, InstData, Op, Opaque, Raw, RematMark, SourceLoc};
use crate::text::error::Result;
use crate::text::spelling::{CONVENTIONS, COSTS, EXCLUSIVES, KINDS};
use crate::{Clobbers, Extent, Footprint, MemoryEffect, Storage};

impl<'a> Scope<'a, '_> {
    pub(super) fn block_marks(&mut self, lexer: &mut Lexer<'a>, block: BlockId) -> Result<()> {
        each_mark(lexer, "a block", |lexer, name| {
            match name {
                "cold" => self.body[block].cold = true,
                "frequency" => {
                    let read =
                        |lexer: &mut Lexer| lexer.literal("a number", |text| text.parse().ok());
                    self.body[block].frequency = Some(lexer.enclosed(read)?);
                }
                _ => return Ok(false),
            }
            Ok(true)
        })
    }

    pub(super) fn inst_marks(
        &mut self,
        lexer: &mut Lexer<'a>,
        data: &mut InstData,
        recorded: &mut Recorded,
    ) -> Result<()> {
        each_mark(lexer, "this instruction", |lexer, name| {
            if !matches!(data.op, Op::Opaque(_)) && self.site_mark(lexer, name, data, recorded)? {
                return Ok(true);
            }
            match (name, &mut data.op) {
                ("volatile", _) => data.memory.volatile = true,
                ("read_only", _) => data.memory.read_only = true,
                ("cannot_fault", _) => data.memory.cannot_fault = true,
                ("region", _) => {
                    data.memory.region = Some(AliasRegion(lexer.enclosed(Lexer::unsigned)?))
                }
                ("loc", _) => data.loc = Some(lexer.enclosed(source_loc)?),
                ("repeat", _) => data.remat = Some(lexer.enclosed(|lexer| self.remat(lexer))?),
                (_, Op::Call | Op::TailCall) => return callee_mark(lexer, name, data),
                (_, Op::Raw(raw)) => return raw_mark(lexer, name, raw),
                (_, Op::Opaque(opaque)) => return opaque_mark(lexer, name, opaque),
                _ => return Ok(false),
            }
            Ok(true)
        })
    }

    /// `load`, or `load over 2..5, 7..9`.
    fn remat(&mut self, lexer: &mut Lexer<'a>) -> Result<RematMark> {
        let cost = lexer.one_of(&COSTS)?;
        let mut valid = lexer.eat_word("over")?.then(Vec::new);
        if let Some(spans) = valid.as_mut().filter(|_| lexer.token != Token::Punct(')')) {
            lexer.separated(|lexer| self.span(lexer).map(|span| spans.push(span)))?;
        }
        Ok(RematMark { cost, valid })
    }
}

/// Calls `read` after the name of each mark. It says whether `subject` takes such a mark.
fn each_mark<'a>(
    lexer: &mut Lexer<'a>,
    subject: &str,
    mut read: impl FnMut(&mut Lexer<'a>, &str) -> Result<bool>,
) -> Result<()> {
    let mut seen = smallvec::SmallVec::<[&str; 4]>::new();
    while let Token::Mark(name) = lexer.token {
        let start = lexer.clone();
        if seen.contains(&name) {
            return Err(start.error(format_args!("{} is given twice", start.token)));
        }
        seen.push(name);
        lexer.advance()?;
        if !read(lexer, name)? {
            return Err(start.error(format_args!("{subject} takes no mark {}", start.token)));
        }
    }
    Ok(())
}

fn opaque_mark(lexer: &mut Lexer, name: &str, opaque: &mut Opaque) -> Result<bool> {
    match (name, KINDS.value(name)) {
        (_, Some(kind)) => opaque.kind = kind,
        ("safepoint", _) => opaque.is_safepoint = true,
        ("clobbers" | "clobbers_upper", _) => {
            clobbers(lexer, name, opaque.clobbers.get_or_insert_default())?
        }
        ("reads", _) => lexer.enclosed(|lexer| {
            let (footprint, may_fault) = (footprint(lexer)?, lexer.eat_word("may_fault")?);
            opaque.memory = Some(MemoryEffect::Read { footprint, may_fault });
            Ok(())
        })?,
        ("exclusive", _) => opaque.exclusive = Some(lexer.enclosed(|it| it.one_of(&EXCLUSIVES))?),
        ("writes", _) => opaque.memory = Some(MemoryEffect::Write(lexer.enclosed(footprint)?)),
        _ => return Ok(false),
    }
    Ok(true)
}

fn raw_mark(lexer: &mut Lexer, name: &str, raw: &mut Raw) -> Result<bool> {
    match name {
        "fields" => lexer.parenthesized(|lexer| {
            raw.fields.push(if lexer.eat_word("none")? { None } else { Some(lexer.unsigned()?) });
            Ok(())
        })?,
        "clobbers" | "clobbers_upper" => {
            clobbers(lexer, name, raw.clobbers.get_or_insert_default())?
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// What a call's callee destroys: by the name of its convention, or register by register.
fn callee_mark(lexer: &mut Lexer, name: &str, data: &mut InstData) -> Result<bool> {
    match (name, CONVENTIONS.value(name)) {
        (_, Some(convention)) => {
            let (own, usual) =
                (data.callee_clobbers.get_or_insert_default(), convention.clobbers());
            own.whole |= usual.whole;
            own.upper |= usual.upper;
        }
        ("clobbers" | "clobbers_upper", _) => {
            clobbers(lexer, name, data.callee_clobbers.get_or_insert_default())?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Adds what follows the mark `name` to `clobbers`.
fn clobbers(lexer: &mut Lexer, name: &str, clobbers: &mut Clobbers) -> Result<()> {
    lexer.enclosed(|lexer| {
        if name == "clobbers_upper" {
            clobbers.upper |= lexer.reg_set()?;
        } else if lexer.eat_word("call")? {
            clobbers.whole |= call_clobbers().whole;
            clobbers.upper |= call_clobbers().upper;
        } else {
            clobbers.whole |= lexer.reg_set()?;
        }
        Ok(())
    })
}

/// `shared 4 region 1 size 8 offset -16 base 1`, of which each part may be left out.
fn footprint(lexer: &mut Lexer) -> Result<Footprint> {
    let storage = if let Some(object) = lexer.optional_field("shared")? {
        Storage::Shared(object)
    } else if let Some(object) = lexer.optional_field("private")? {
        Storage::Private(object)
    } else if lexer.eat_word("constant")? {
        Storage::Constant
    } else {
        Storage::Unknown
    };
    let mut footprint =
        Footprint { storage, region: lexer.optional_field("region")?, extent: None };
    if let Some(bytes) = lexer.optional_field("size")? {
        lexer.expect(Token::Word("offset"))?;
        let read = |text: &str| cursor::integer(text)?.try_into().ok();
        let offset = lexer.literal("an offset of at most 32 bits", read)?;
        footprint.extent = Some(Extent { base: lexer.optional_field("base")?, offset, bytes });
    }
    Ok(footprint)
}

fn source_loc(lexer: &mut Lexer) -> Result<SourceLoc> {
    let line = lexer.unsigned()?;
    lexer.expect(Token::Punct(':'))?;
    Ok(SourceLoc { line, column: lexer.unsigned()? })
}
