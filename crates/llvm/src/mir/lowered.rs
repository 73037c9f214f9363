//! A function of MIR on its way through the allocator.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{Allocation, Block, Function, Inst, Place, Value};

use super::describe::describe;
use super::error::{Error, Fault, Parsed, quoted};
use super::frame::Frame;
use super::syntax::function::ParsedFunction;
use super::write::{self, Stack};
use crate::lower::{Lowering, Options};
use crate::machine::Site;

/// Where in the MIR a flat instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// The line, from 1.
    pub line: usize,
    /// The instruction; the first, where several end a block, and empty for a fall-through.
    pub text: &'a str,
}

/// A function of MIR, with the flat [`Function`] that stands for it.
#[derive(Clone, Debug)]
pub struct Lowered<'a> {
    parsed: ParsedFunction<'a>,
    stack: Stack,
    lowering: Lowering,
}

impl<'a> Lowered<'a> {
    /// Lowers `parsed`, or says what in it is malformed or not supported.
    pub fn new(parsed: ParsedFunction<'a>, options: &Options) -> Result<Self, Error> {
        match lower(&parsed, options) {
            Ok((stack, lowering)) => Ok(Self { parsed, stack, lowering }),
            Err(fault) => Err(in_function(&parsed, fault)),
        }
    }

    /// The function to allocate. Its blocks are those of the MIR, in order.
    pub fn function(&self) -> &Function {
        self.lowering.function()
    }

    /// The function's name.
    pub fn name(&self) -> &'a str {
        self.parsed.name()
    }

    /// The number by which the MIR knows a block of [`Lowered::function`].
    pub fn block_number(&self, block: Block) -> u32 {
        self.parsed.blocks[block.index()].number
    }

    /// The source of an instruction of [`Lowered::function`].
    pub fn origin(&self, inst: Inst) -> Origin<'a> {
        match self.lowering.source(inst).map(|id| &self.parsed.insts[id]) {
            Some(source) => Origin { line: source.line, text: source.text },
            None => {
                let block = &self.parsed.blocks[self.function().block_of(inst).index()];
                let last = self.parsed.insts[block.insts.clone()].last();
                Origin { line: last.map_or(block.line, |last| last.line), text: "" }
            }
        }
    }

    /// What the MIR calls a value of [`Lowered::function`], such as `%12`.
    pub fn value_name(&self, value: Value) -> &'a str {
        self.parsed.virtuals[self.lowering.virtual_register(value)].name
    }

    /// An error at the text that `place` came from, for what the allocator or the checker reports.
    pub fn error_at(&self, place: Place, cause: impl Into<String>) -> Error {
        let at = text_of(&self.parsed, self.lowering.site(place));
        in_function(&self.parsed, Fault::new(at, cause))
    }

    /// Appends the function's document as `allocation` has it.
    ///
    /// # Panics
    /// It may, if the checker does not accept `allocation` for [`Lowered::function`].
    pub fn write(&self, allocation: &Allocation, out: &mut String) {
        let code = self.lowering.rewrite(allocation);
        write::function(&self.parsed, self.lowering.machine.reserved, &self.stack, &code, out);
    }
}

fn lower<'a>(parsed: &ParsedFunction<'a>, options: &Options) -> Parsed<'a, (Stack, Lowering)> {
    let frame = Frame::read(parsed)?;
    let lowering = Lowering::new(describe(parsed, &frame)?, options)
        .map_err(|refusal| Fault::new(text_of(parsed, refusal.site), refusal.cause))?;
    Ok((Stack::plan(parsed, &frame)?, lowering))
}

fn in_function(parsed: &ParsedFunction, fault: Fault) -> Error {
    let error = fault.locate(parsed.source.file);
    Error { cause: format!("in {}: {}", quoted(parsed.name()), error.cause), ..error }
}

fn text_of<'a>(parsed: &ParsedFunction<'a>, site: Site) -> &'a str {
    let text = match site {
        Site::Function => None,
        Site::Block(block) => parsed.blocks.get(block).map(|block| block.label),
        Site::Inst(id) => Some(parsed.insts[id].text),
    };
    text.unwrap_or(parsed.source.name_scalar)
}
