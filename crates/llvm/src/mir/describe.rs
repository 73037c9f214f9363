//! Gives each name in a parsed function its meaning.

use std::collections::HashMap;

use regsplit_machine_ir::aarch64::ZR;

use super::error::{Fault, Parsed, quoted};
use super::frame::{self, Frame};
use super::names::masks;
use super::round_trip;
use super::syntax::function::{
    self as syntax, Inst, Operand, OperandKind, ParsedFunction, RegisterOperand,
};
use super::syntax::text::split_number;
use crate::machine::{
    Class, DebugVariable, MachineBlock, MachineFunction, MachineInst, MachineOperand, Memory,
    Preserved, Register, Span, Successor,
};
use crate::opcodes::{self, Obstacle, Opcode};

/// The words that make a memory operand volatile or atomic.
const ORDERINGS: [&str; 7] =
    ["volatile", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

/// The machine function has the blocks and instructions of `parsed`, one for one.
pub(super) fn describe<'a>(
    parsed: &ParsedFunction<'a>,
    frame: &Frame,
) -> Parsed<'a, MachineFunction> {
    if parsed.header.is_true("isSSA") {
        let flag = parsed.header.scalar("isSSA").unwrap_or_default();
        return Err(Fault::new(flag, Obstacle::Ssa.cause()));
    }
    round_trip::check(parsed)?;
    let machine = MachineFunction {
        insts: Vec::with_capacity(parsed.insts.len()),
        operands: Vec::with_capacity(parsed.operands.len()),
        reserved: frame::reserved_registers(parsed, frame),
        callee_saved: frame::callee_saved(parsed),
        returns_twice: parsed.header.is_true("exposesReturnsTwice"),
        ..MachineFunction::default()
    };
    let mut describer = Describer {
        parsed,
        frame,
        machine,
        immutable_arguments: immutable_arguments(parsed),
        variables: HashMap::new(),
    };
    for info in parsed.virtuals.values() {
        let missing = || Fault::new(info.name, format!("{} has no register class", info.name));
        describer.machine.classes.push(Class::parse(info.class.ok_or_else(missing)?)?);
    }
    parsed.blocks.iter().try_for_each(|block| describer.block(block))?;
    Ok(describer.machine)
}

/// The numbers of the `%fixed-stack` objects that are immutable, ascending.
fn immutable_arguments(parsed: &ParsedFunction) -> Vec<u32> {
    let (mut numbers, mut id) = (Vec::new(), None);
    for (key, value) in parsed.header.pairs("fixedStack") {
        match (key, value) {
            ("id", _) => id = value.parse::<u32>().ok(),
            ("isImmutable", "true") => numbers.extend(id),
            _ => {}
        }
    }
    numbers.sort_unstable();
    numbers
}

struct Describer<'d, 'a> {
    parsed: &'d ParsedFunction<'a>,
    frame: &'d Frame,
    machine: MachineFunction,
    immutable_arguments: Vec<u32>,
    /// The id of each source variable, by its metadata.
    variables: HashMap<&'a str, u32>,
}

impl<'a> Describer<'_, 'a> {
    fn block(&mut self, block: &syntax::Block<'a>) -> Parsed<'a, ()> {
        let (first_edge, first_live_in) =
            (self.machine.successors.len(), self.machine.live_ins.len());
        for name in &block.live_ins {
            let span = Span::parse(name)?.filter(|&span| self.is_allocated(span));
            self.machine.live_ins.extend(span);
        }
        for inst in &self.parsed.insts[block.insts.clone()] {
            self.inst(block, inst)?;
        }
        self.machine.successors.extend(block.successors.iter().map(|edge| Successor {
            block: edge.block as u32,
            weight: edge.probability.unwrap_or(1),
        }));
        self.machine.blocks.push(MachineBlock {
            insts: block.insts.clone().into(),
            successors: (first_edge..self.machine.successors.len()).into(),
            live_ins: (first_live_in..self.machine.live_ins.len()).into(),
            ..MachineBlock::default()
        });
        Ok(())
    }

    fn inst(&mut self, block: &syntax::Block<'a>, inst: &Inst<'a>) -> Parsed<'a, ()> {
        if inst.bundled {
            return Err(Fault::new(inst.text, Obstacle::Bundle.cause()));
        }
        let (operands, first_operand) = (self.parsed.operands(inst), self.machine.operands.len());
        let mut described = MachineInst {
            opcode: Opcode::named(inst.opcode),
            operand_count: operands.len() as u32,
            memory: self.memory(inst.memory),
            is_debug: inst.is_debug(),
            is_terminator: opcodes::is_terminator(inst.opcode),
            has_ties: !opcodes::has_no_ties(inst.opcode),
            ..MachineInst::default()
        };
        let mut preserved = None::<Preserved>;
        for (position, operand) in operands.iter().enumerate() {
            self.check_reference(block, inst, operand)?;
            if let Some(named) = operand.register() {
                self.register(named, position as u16, &mut described)?;
            } else if matches!(operand.kind, OperandKind::RegisterMask) {
                let mask = masks::preserved(operand.text)?;
                preserved = Some(preserved.map_or(mask, |earlier| earlier.and(mask)));
            } else if let Ok(value) = operand.text.parse() {
                (described.immediate, described.has_immediate) = (value, true);
            }
        }
        described.operands = (first_operand..self.machine.operands.len()).into();
        described.mask = preserved.map(|mask| self.machine.masks.push(mask)).into();
        if let ("DBG_VALUE", [_, _, variable, ..]) | ("DBG_VALUE_LIST", [variable, ..]) =
            (inst.opcode, operands)
        {
            let next = self.variables.len() as u32;
            let id = *self.variables.entry(variable.text).or_insert(next);
            let bits = (0..u32::MAX as usize).into();
            described.piece = self.machine.pieces.push(DebugVariable { id, bits }).into();
        }
        self.machine.insts.push(described);
        Ok(())
    }

    /// Adds an operand for a register that takes part in allocation, and notes any other in `inst`.
    fn register(
        &mut self,
        named: &RegisterOperand<'a>,
        position: u16,
        inst: &mut MachineInst,
    ) -> Parsed<'a, ()> {
        let no_part = |index| {
            Fault::new(index, format!("the register has no sub-register {}", quoted(index)))
        };
        let register = match (named.register, named.sub_register) {
            (syntax::Register::Physical(_), Some(index)) => return Err(no_part(index)),
            (syntax::Register::Physical(name), None) => match Span::parse(name)? {
                Some(span) if self.is_allocated(span) => Register::Physical(span),
                other => {
                    match (other.is_some_and(|span| span.first == ZR), named.flags.def) {
                        (true, true) => inst.writes_zero = true,
                        (true, false) => inst.starts_from_zero |= position == 1,
                        (false, true) => inst.writes_reserved = true,
                        (false, false) => inst.reads_reserved = true,
                    }
                    return Ok(());
                }
            },
            (syntax::Register::Virtual(register), index) => {
                let class = self.machine.classes[register];
                let part = match index {
                    Some(index) => class.part(index).ok_or_else(|| no_part(index))?,
                    None => class.whole(),
                };
                Register::Virtual(register, part)
            }
        };
        self.machine.operands.push(MachineOperand::new(position, register, named.flags));
        Ok(())
    }

    fn is_allocated(&self, span: Span) -> bool {
        span.first != ZR && span.units().any(|unit| !self.machine.reserved.contains(unit))
    }

    fn check_reference(
        &self,
        block: &syntax::Block<'a>,
        inst: &Inst<'a>,
        operand: &Operand<'a>,
    ) -> Parsed<'a, ()> {
        let exists = |number| self.frame.objects.binary_search(&number).is_ok();
        match (operand.kind, operand.text.strip_prefix("%stack.")) {
            // Spill slots take the next numbers, so a stray one would alias them.
            (_, Some(number)) if !exists(split_number(number)?.0) => {
                Err(Fault::new(operand.text, format!("there is no {}", quoted(operand.text))))
            }
            (OperandKind::Block(_), _) if !opcodes::is_terminator(inst.opcode) => {
                let unknown =
                    format!("{} names a block, but is no known branch", quoted(inst.opcode));
                Err(Fault::new(
                    inst.opcode,
                    Opcode::named(inst.opcode).refusal().map_or(unknown, Into::into),
                ))
            }
            (OperandKind::Block(target), _)
                if block.successors.iter().all(|it| it.block != target) =>
            {
                Err(Fault::new(operand.text, "the target is not among the block's successors"))
            }
            _ => Ok(()),
        }
    }

    /// Reads an instruction's memory operands.
    fn memory(&self, text: &str) -> Memory {
        if text.is_empty() {
            return Memory::Other;
        } else if ORDERINGS.iter().any(|it| text.contains(it)) {
            return Memory::Ordered;
        } else if text.contains("into %fixed-stack") {
            return Memory::ArgumentStore;
        }
        let Some((access, source)) = text.split_once(" from ").filter(|it| !it.1.contains('('))
        else {
            return Memory::Other;
        };
        let is_immutable = |(id, _)| self.immutable_arguments.binary_search(&id).is_ok();
        match source.strip_prefix("%fixed-stack.") {
            Some(id) if split_number(id).is_ok_and(is_immutable) => Memory::ArgumentLoad,
            Some(_) => Memory::Other,
            None if source.starts_with("constant-pool") || source.starts_with("got") => {
                Memory::ConstantLoad
            }
            None if !access.contains("invariant") => Memory::Other,
            None if source.starts_with('@') => Memory::ConstantLoad,
            None if !source.starts_with("%ir.") => Memory::Other,
            None if access.contains("dereferenceable") => Memory::ConstantLoad,
            None => Memory::InvariantLoad,
        }
    }
}
