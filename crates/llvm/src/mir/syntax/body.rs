//! Parses a function's blocks, and resolves the references between them.

use std::collections::HashMap;

use super::function::{Block, OperandKind, ParsedFunction, Successor};
use super::inst::InstParser;
use super::source::FunctionText;
use super::text::{expected, lines, split_number, split_while};
use super::yaml;
use crate::mir::error::{Error, Fault, Parsed};
use crate::opcodes;

impl FunctionText<'_> {
    /// Parses the function's blocks and instructions.
    pub fn parse(&self) -> Result<ParsedFunction<'_>, Error> {
        parse(self).map_err(|fault| fault.locate(self.file))
    }
}

fn parse<'a>(source: &'a FunctionText<'a>) -> Parsed<'a, ParsedFunction<'a>> {
    let no_body = || Fault::new(source.name_scalar, "the function has no `body` with a block");
    let body = source.header.get("body").ok_or_else(no_body)?;
    let mut lines = lines(body).zip(source.body_line..);
    let style = lines.next().map_or(body, |(line, _)| yaml::without_comment(line).trim_ascii());
    if !matches!(style, "|" | "|-" | "|+") {
        return Err(expected("`|`", style));
    }
    let mut parser = BodyParser {
        insts: InstParser::new(&source.header, body.len())?,
        blocks: Vec::new(),
        listed: Vec::new(),
    };
    for (line, number) in lines {
        parser.line(line.trim_ascii_start(), number)?;
    }
    if parser.blocks.is_empty() {
        return Err(no_body());
    }
    parser.insts.check_bundle_closed()?;
    parser.resolve_blocks()?;
    let InstParser { insts, operands, virtuals, .. } = parser.insts;
    let header = &source.header;
    Ok(ParsedFunction { source, header, blocks: parser.blocks, insts, operands, virtuals })
}

struct BodyParser<'a> {
    insts: InstParser<'a>,
    blocks: Vec<Block<'a>>,
    /// For each block, its `successors:` line. Until they are resolved, successors and block
    /// operands hold block numbers instead of positions.
    listed: Vec<Option<&'a str>>,
}

impl<'a> BodyParser<'a> {
    fn line(&mut self, line: &'a str, number: usize) -> Parsed<'a, ()> {
        if line.is_empty() || line.starts_with([';', '#']) {
            return Ok(());
        }
        if let Some(rest) = line.strip_prefix("bb.") {
            return self.start_block(line, number, rest);
        }
        let (Some(block), Some(listed)) = (self.blocks.last_mut(), self.listed.last_mut()) else {
            return Err(expected("a block's label, such as `bb.0:`", line));
        };
        if let Some(list) = line.strip_prefix("successors:") {
            *listed = Some(line);
            for item in items(list) {
                block.successors.push(successor(item)?);
            }
        } else if let Some(list) = line.strip_prefix("liveins:") {
            for item in items(list) {
                let name =
                    item.strip_prefix('$').ok_or_else(|| expected("a physical register", item))?;
                block.live_ins.push(split_while(name, |byte| byte != b':').0);
            }
        } else {
            self.insts.line(line, number)?;
            block.insts.end = self.insts.insts.len();
        }
        Ok(())
    }

    fn start_block(&mut self, line: &'a str, number: usize, rest: &'a str) -> Parsed<'a, ()> {
        self.insts.check_bundle_closed()?;
        let mut in_quotes = false;
        let comment = line.bytes().position(|byte| {
            in_quotes ^= byte == b'"';
            byte == b';' && !in_quotes
        });
        let label = line[..comment.unwrap_or(line.len())].trim_ascii_end();
        if !label.ends_with(':') {
            return Err(Fault::new(&label[label.len()..], "expected `:` after the block's label"));
        }
        let start = self.insts.insts.len();
        self.blocks.push(Block {
            number: split_number(rest)?.0,
            line: number,
            label,
            successors: Vec::new(),
            live_ins: Vec::new(),
            insts: start..start,
        });
        self.listed.push(None);
        Ok(())
    }

    fn resolve_blocks(&mut self) -> Parsed<'a, ()> {
        let mut positions = HashMap::with_capacity(self.blocks.len());
        for (position, block) in self.blocks.iter().enumerate() {
            if positions.insert(block.number as usize, position).is_some() {
                return Err(Fault::new(block.label, format!("bb.{} appears twice", block.number)));
            }
        }
        let resolve = |block: &mut usize, at| {
            let missing = || Fault::new(at, format!("there is no bb.{block}"));
            *block = *positions.get(block).ok_or_else(missing)?;
            Ok(())
        };
        for operand in &mut self.insts.operands {
            if let OperandKind::Block(block) = &mut operand.kind {
                resolve(block, operand.text)?;
            }
        }
        for position in 0..self.blocks.len() {
            let Some(line) = self.listed[position] else {
                self.blocks[position].successors = self.implied_successors(position);
                continue;
            };
            for successor in &mut self.blocks[position].successors {
                resolve(&mut successor.block, line)?;
            }
        }
        Ok(())
    }

    /// The blocks that the instructions name, and the next one if control can fall into it.
    fn implied_successors(&self, position: usize) -> Vec<Successor> {
        let insts = &self.insts.insts[self.blocks[position].insts.clone()];
        let branches = insts.iter().filter(|inst| inst.opcode != "PHI");
        let operands = branches.flat_map(|inst| &self.insts.operands[inst.operands.clone()]);
        let named = operands.filter_map(|operand| match operand.kind {
            OperandKind::Block(block) => Some(block),
            _ => None,
        });
        let last = insts.iter().rfind(|inst| !inst.is_debug());
        let falls = last.is_none_or(|inst| !opcodes::is_barrier(inst.opcode));
        let next = Some(position + 1).filter(|&next| falls && next < self.blocks.len());
        let mut blocks: Vec<_> = named.chain(next).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks.into_iter().map(|block| Successor { block, probability: None }).collect()
    }
}

/// The items of a list with commas, which a comment may follow.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let list = split_while(list, |byte| byte != b';').0.trim_ascii();
    list.split(',').map(str::trim_ascii).filter(move |_| !list.is_empty())
}

/// Parses `%bb.N`, with an optional name and probability.
fn successor(item: &str) -> Parsed<'_, Successor> {
    let rest = item.strip_prefix("%bb.").ok_or_else(|| expected("a block", item))?;
    let (number, rest) = split_number(rest)?;
    let mut successor = Successor { block: number as usize, probability: None };
    let rest = if rest.starts_with('.') { split_while(rest, |byte| byte != b'(').1 } else { rest };
    let mut rest = rest.trim_ascii_start();
    if let Some(inside) = rest.strip_prefix('(') {
        let (probability, end) = split_number(inside)?;
        successor.probability = Some(probability);
        rest = end.strip_prefix(')').ok_or_else(|| expected("`)`", end))?;
    }
    if rest.is_empty() { Ok(successor) } else { Err(expected("a comma", rest)) }
}
