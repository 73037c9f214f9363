//! Reads an instruction.

use alloc::{format, string::String, string::ToString, vec::Vec};

use smallvec::SmallVec;

use super::cursor;
use super::lexer::{Lexer, Token};
use super::operand::{WrittenOperand, starts_operand};
use super::passed::Written;
use super::scope::Scope;
use super::sites::{self, Recorded};
use crate::aarch64::{GPR64, Opcode};
use crate::editable::{
    BlockId, Flaw, FrameArea, FramePlace, InstData, Op, Opaque, Passed, Reg, SourceLoc,
    StackObject, SymbolRef, Trigger, machine,
};
use crate::text::document::InstNotes;
use crate::text::error::Result;
use crate::text::{TextError, spelling};
use crate::{Access, Bank, Constraint, Location, Operand};

/// The operands of an instruction, for the calling convention to place.
#[derive(Clone, Debug, Default)]
pub(super) struct Signature {
    pub(super) results: Vec<Passed>,
    pub(super) args: Vec<Passed>,
}

/// An instruction while it is read. Its operands are still as they are written.
struct Draft {
    data: InstData,
    written: Written,
    /// How many of the operands stand before the `=`.
    result_count: usize,
    signature: Signature,
}

impl<'a> Scope<'a, '_> {
    /// `%sum = add_x %a, %b -> edges !marks`
    pub(super) fn inst(
        &mut self,
        lexer: &mut Lexer<'a>,
    ) -> Result<(InstData, InstNotes, Option<Signature>)> {
        let is_deleted = lexer.token == Token::Punct('-');
        if is_deleted {
            self.expect_allocated(lexer)?;
            lexer.advance()?;
        }
        let (loc, mut written, mut defined) = (lexer.loc, Written::default(), Vec::new());
        if starts_operand(lexer.token) || lexer.token == Token::Punct('{') {
            lexer.separated(|lexer| {
                self.passed(lexer, Access::Def, &mut written, 0).map(|it| defined.extend(it))
            })?;
            lexer.expect(Token::Punct('='))?;
        }
        let exit = sites::side_exit(lexer)?;
        let trigger = if exit.is_some() { sites::trigger(lexer)? } else { None };
        let data = InstData::new(
            exit.zip(trigger).map_or_else(|| op(lexer), |(exit, it)| Ok(exit(it)))?,
            [],
        );
        let signature = match data.op {
            Op::Args => Signature { args: defined, results: Vec::new() },
            _ => Signature { results: defined, args: Vec::new() },
        };
        let mut draft = Draft { data, result_count: written.operands.len(), written, signature };
        self.arguments(lexer, &mut draft)?;
        if let Op::Machine(opcode) = draft.data.op {
            self.fit_to_fields(opcode, &mut draft, loc)?;
            exit.inspect(|exit| draft.data.op = exit(Trigger::Branch(opcode)));
        } else {
            draft.data.operands.extend(draft.written.operands.iter().map(|used| used.operand));
            self.imply_classes(&mut draft);
        }
        if lexer.eat(Token::Arrow)? {
            lexer.separated(|lexer| self.edge(lexer).map(|edge| draft.data.edges.push(edge)))?;
        }
        let mut recorded = Recorded::default();
        self.inst_marks(lexer, &mut draft.data, &mut recorded)?;

        let operands = draft
            .written
            .operands
            .iter()
            .chain(recorded.iter())
            .map(|m| Ok((m.loc, self.location_of(m, is_deleted)?)));
        let notes = InstNotes {
            loc,
            operands: operands.collect::<Result<_>>()?,
            is_deleted,
            edits: Vec::new(),
        };
        let signature = self.open_signature(&mut draft)?;
        draft.data.operands.extend(recorded.iter().map(|it| it.operand));
        Ok((draft.data, notes, signature))
    }

    /// Leaves the operands to the calling convention, unless the line places them itself.
    fn open_signature(&self, draft: &mut Draft) -> Result<Option<Signature>> {
        let Draft { data, written, result_count, signature } = draft;
        let is_passing = match data.op {
            Op::Args => *result_count == written.operands.len(),
            Op::TailCall | Op::Return => *result_count == 0,
            _ => data.op == Op::Call,
        };
        let is_open =
            written.operands.iter().all(|it| !it.is_qualified && it.operand.value().is_some());
        if !is_passing || !is_open || self.listing.is_allocated {
            let cause = "structs and types belong to `args`, a call or `return`, \
                         where the calling convention places every operand";
            return written.first_type.map_or(Ok(None), |loc| Err(TextError::new(loc, cause)));
        }
        let is_indirect = matches!(data.op, Op::Call | Op::TailCall) && data.symbol.is_none();
        data.operands = is_indirect.then(|| data.operands[*result_count]).into_iter().collect();
        Ok(Some(core::mem::take(signature)))
    }

    /// Everything between the name of the instruction and its edges.
    fn arguments(&mut self, lexer: &mut Lexer<'a>, draft: &mut Draft) -> Result<()> {
        match &mut draft.data.op {
            Op::Const(bits) => *bits = self.constant(lexer, draft.written.operands.first())?,
            Op::FrameAddress(place) | Op::FrameLoad { place, .. } => *place = frame_place(lexer)?,
            Op::FrameStore { place, .. } => {
                draft.written.operands.push(self.operand(lexer, Access::Read)?);
                lexer.expect(Token::Punct(','))?;
                *place = frame_place(lexer)?;
            }
            Op::BlockAddress(block) => *block = self.label(lexer)?,
            Op::Raw(raw) => {
                raw.word = lexer.unsigned()?;
                while lexer.eat_punct(',')? {
                    draft.written.operands.push(self.operand(lexer, Access::Read)?);
                }
            }
            Op::Call | Op::TailCall => self.call(lexer, draft)?,
            _ if lexer.is_at_line_end() || matches!(lexer.token, Token::Arrow | Token::Mark(_)) => {
            }
            Op::Return if starts_operand(lexer.token) || lexer.token == Token::Punct('{') => {
                let Draft { written, signature, .. } = draft;
                lexer.separated(|lexer| {
                    self.passed(lexer, Access::Read, written, 0)
                        .map(|it| signature.results.extend(it))
                })?;
            }
            _ => lexer.separated(|lexer| self.argument(lexer, draft))?,
        }
        Ok(())
    }

    /// An operand, a symbol or an immediate.
    fn argument(&mut self, lexer: &mut Lexer<'a>, draft: &mut Draft) -> Result<()> {
        let data = &mut draft.data;
        let field = data.opcode().and_then(|opcode| opcode.desc().imms().get(data.imms.len()));
        match (lexer.token, field) {
            (token, _) if starts_operand(token) => {
                draft.written.operands.push(self.operand(lexer, Access::Read)?)
            }
            (Token::At(_), _) if data.symbol.is_none() => {
                data.symbol = Some(self.symbol_ref(lexer)?)
            }
            (_, Some(field)) => {
                let what = format_args!("a value, or an immediate ({field})");
                data.imms.push(lexer.literal(what, |text| field.parse(text))?);
            }
            (_, None) => {
                let read = |text: &str| cursor::integer_bits(text, 8);
                data.imms.push(lexer.literal("an operand such as `%a`", read)? as i64);
            }
        }
        Ok(())
    }

    /// `@printf(%format, ..., %n)`, or `%target(%a)`.
    fn call(&mut self, lexer: &mut Lexer<'a>, draft: &mut Draft) -> Result<()> {
        match lexer.token {
            Token::Value(_) => draft.written.operands.push(self.operand(lexer, Access::Read)?),
            _ => draft.data.symbol = Some(self.symbol_ref(lexer)?),
        }
        let Draft { written, signature: Signature { args, .. }, .. } = draft;
        let mut is_variadic = false;
        lexer.parenthesized(|lexer| {
            if !is_variadic && lexer.eat_word("...")? {
                is_variadic = true;
                args.push(Passed::Ellipsis);
            } else {
                args.extend(self.passed(lexer, Access::Read, written, 0)?);
            }
            Ok(())
        })
    }

    fn symbol_ref(&self, lexer: &mut Lexer<'a>) -> Result<SymbolRef> {
        let symbol = cursor::symbol(lexer, self.module)?;
        let has_addend = lexer.token == Token::Punct('-') || lexer.eat_punct('+')?;
        let read = |text: &str| cursor::integer(text)?.try_into().ok();
        let addend =
            if has_addend { lexer.literal("an offset of at most 32 bits", read)? } else { 0 };
        Ok(SymbolRef { symbol, addend })
    }

    fn constant(&self, lexer: &mut Lexer<'a>, result: Option<&WrittenOperand>) -> Result<u64> {
        let class = result.and_then(|result| self.known_class(result.operand.value()?));
        let info = class.and_then(|class| self.body.reg_file.classes.get(class.index()));
        let Some(info) = info.filter(|info| matches!(info.lane_bytes, 4 | 8)) else {
            let cause = "a constant needs a result with a class of 4 or 8 bytes, as in `%k:gpr64`";
            return Err(TextError::new(result.map_or(lexer.loc, |result| result.loc), cause));
        };
        let read = if info.bank == Bank::INT { cursor::integer_bits } else { cursor::float_bits };
        let what = format_args!("a number that fits in {} bytes", info.lane_bytes);
        lexer.literal(what, |text| read(text, info.lane_bytes.into()))
    }

    /// Gives a pseudo-instruction what it need not spell out.
    fn imply_classes(&mut self, draft: &mut Draft) {
        let value = |position: usize| draft.written.operands.get(position)?.operand.value();
        let implied = match draft.data.op {
            Op::Address | Op::FrameAddress(_) | Op::BlockAddress(_) => Some(GPR64),
            Op::Copy => value(1).and_then(|source| self.known_class(source)),
            _ => None,
        };
        if let Some((result, class)) = value(0).zip(implied) {
            self.imply_class(result, class);
        }
        if let (Op::Switch, &[index]) = (&draft.data.op, &draft.written.operands[..]) {
            for _ in 0..2 {
                let operand =
                    Operand::new(self.unnamed_value(GPR64), Access::EarlyDef, Constraint::Reg);
                draft.data.operands.insert(0, operand);
                draft
                    .written
                    .operands
                    .insert(0, WrittenOperand { operand, location: None, ..index });
            }
        }
    }

    /// Derives the operands of a machine instruction from the table, and puts the written ones in
    /// their order.
    fn fit_to_fields(&mut self, opcode: Opcode, draft: &mut Draft, loc: SourceLoc) -> Result<()> {
        let (results, inputs) = draft.written.operands.split_at(draft.result_count);
        if machine::arity(opcode) != (results.len(), inputs.len()) {
            return Err(TextError::new(loc, Flaw::OperandCount(opcode)));
        }
        let mut regs = SmallVec::<[Reg; 6]>::new();
        for (used, field) in draft.written.operands.iter().zip(machine::written_then_read(opcode)) {
            let cause = "the instruction table gives this operand its access and its constraint";
            let reg = Reg::of(used.operand).filter(|_| !used.is_qualified);
            regs.push(reg.ok_or_else(|| TextError::new(used.loc, cause))?);
            if let Some(Reg::Value(value)) = reg {
                self.imply_class(value, field.class());
            }
        }
        let (result_regs, input_regs) = regs.split_at(results.len());
        let data = &mut draft.data;
        data.operands = InstData::machine(opcode, result_regs, input_regs, &[]).operands;

        let mut placed =
            SmallVec::<[Option<WrittenOperand>; 6]>::from_elem(None, data.operands.len());
        for (position, &used) in
            data.result_positions().chain(data.input_positions()).zip(&draft.written.operands)
        {
            if placed[position].get_or_insert(used).location != used.location {
                let cause = "the value is modified in place, so it has one location";
                return Err(TextError::new(used.loc, cause));
            }
        }
        draft.written.operands = placed.into_iter().flatten().collect();
        Ok(())
    }

    fn location_of(&self, used: &WrittenOperand, is_deleted: bool) -> Result<Location> {
        match (used.location, used.operand.constraint()) {
            (Some(location), _) => Ok(location),
            _ if is_deleted || !self.listing.is_allocated => Ok(Location::NONE),
            (None, Constraint::Fixed(reg)) => Ok(reg.into()),
            _ => Err(TextError::new(
                used.loc,
                "the function is `allocated`, so this needs a location such as `@x0`",
            )),
        }
    }
}

/// The name of an instruction. What else its [`Op`] holds is filled in later.
fn op(lexer: &mut Lexer) -> Result<Op> {
    let word = match lexer.token {
        Token::Word(word) => word,
        Token::Quoted(_) => return Ok(Opaque::new(lexer.name("a name")?).into()),
        _ => return Err(lexer.expected("an instruction")),
    };
    let place = FramePlace { area: FrameArea::Incoming, offset: 0 };
    let (name, size) =
        word.split_once('.').map_or((word, None), |(name, n)| (name, Some(n.parse())));
    let op = match (name, size) {
        ("args", None) => Op::Args,
        ("copy", None) => Op::Copy,
        ("move", None) => Op::Move,
        ("const", None) => Op::Const(0),
        ("address", None) => Op::Address,
        ("frame_address", None) => Op::FrameAddress(place),
        ("frame_load", Some(Ok(bytes))) => Op::FrameLoad { place, bytes },
        ("frame_store", Some(Ok(bytes))) => Op::FrameStore { place, bytes },
        ("frame_load" | "frame_store", _) => {
            return Err(lexer.expected(format_args!("a size, as in `{name}.8`")));
        }
        ("call", None) => Op::Call,
        ("tail_call", None) => Op::TailCall,
        ("return", None) => Op::Return,
        ("jump", None) => Op::Jump,
        ("block_address", None) => Op::BlockAddress(BlockId::from_u32(0)),
        ("raw", None) => Op::Raw(Default::default()),
        ("switch", None) => Op::Switch,
        ("patchable_branch", None) => Op::PatchableBranch,
        ("exit_stub", None) => Op::ExitStub,
        _ => Op::Machine(Opcode::from_name(word).ok_or_else(|| lexer.error(unknown_op(word)))?),
    };
    lexer.advance().map(|_| op)
}

fn unknown_op(word: &str) -> String {
    let mnemonic = word.split(['_', '.']).next().unwrap_or(word);
    let related =
        Opcode::all().filter(|opcode| opcode.desc().mnemonic().eq_ignore_ascii_case(mnemonic));
    let related: Vec<_> = related.take(8).map(|opcode| opcode.to_string()).collect();
    let hint = match related.len() {
        0 => "the name of an opaque one goes in quotes, and directives go before the first block"
            .into(),
        _ => format!("there are `{}`", related.join("`, `")),
    };
    format!("there is no instruction {}; {hint}", Token::Word(word))
}

/// `stack0+8`, `incoming` or `outgoing+16`.
fn frame_place(lexer: &mut Lexer) -> Result<FramePlace> {
    let area = lexer.word_as("a stack object, `incoming` or `outgoing`", |word| match word {
        "incoming" => Some(FrameArea::Incoming),
        "outgoing" => Some(FrameArea::Outgoing),
        _ => (spelling::numbered(word, "stack").filter(|&number| number < u32::MAX))
            .map(|number| FrameArea::Object(StackObject::from_u32(number))),
    })?;
    Ok(FramePlace { area, offset: if lexer.eat_punct('+')? { lexer.unsigned()? } else { 0 } })
}
