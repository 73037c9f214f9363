//! Gives each name in a parsed function its meaning.

use std::collections::HashMap;

use regsplit_machine_ir::aarch64::ZR;

use super::error::{Fault, Parsed, quoted};
use super::frame::{self, Frame};
use super::names::masks;
use super::round_trip;
use super::syntax::function::{self as syntax, Inst, Operand, OperandKind, ParsedFunction};
use super::syntax::text::split_number;
use crate::machine::{
    Class, DebugVariable, MachineBlock, MachineFunction, MachineInst, MachineOperand, Memory,
    Preserved, Register, Span,
};
use crate::opcodes::{self, Obstacle, Opcode};

/// The words that make a memory operand volatile or atomic.
const ORDERINGS: [&str; 7] =
    ["volatile", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

/// The machine function has the blocks, instructions and operands of `parsed`, one for one.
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
        let mut live_ins = Vec::new();
        for name in &block.live_ins {
            if let Register::Physical(span) = self.physical(name)? {
                live_ins.push(span);
            }
        }
        for inst in &self.parsed.insts[block.insts.clone()] {
            self.inst(block, inst)?;
        }
        let (insts, successors) = (block.insts.clone(), block.successors.clone());
        self.machine.blocks.push(MachineBlock {
            insts,
            successors,
            live_ins,
            ..MachineBlock::default()
        });
        Ok(())
    }

    fn inst(&mut self, block: &syntax::Block<'a>, inst: &Inst<'a>) -> Parsed<'a, ()> {
        if inst.bundled {
            return Err(Fault::new(inst.text, Obstacle::Bundle.cause()));
        }
        let (operands, mut preserved) = (self.parsed.operands(inst), None::<Preserved>);
        for operand in operands {
            self.check_reference(block, inst, operand)?;
            if matches!(operand.kind, OperandKind::RegisterMask) {
                let mask = masks::preserved(operand.text)?;
                preserved = Some(preserved.map_or(mask, |earlier| earlier.and(mask)));
            }
            let operand = self.operand(operand)?;
            self.machine.operands.push(operand);
        }
        let variable = match (inst.opcode, operands) {
            ("DBG_VALUE", [_, _, variable, ..]) | ("DBG_VALUE_LIST", [variable, ..]) => {
                let next = self.variables.len() as u32;
                let id = *self.variables.entry(variable.text).or_insert(next);
                Some(DebugVariable { id, bits: 0..u32::MAX })
            }
            _ => None,
        };
        self.machine.insts.push(MachineInst {
            opcode: Opcode::named(inst.opcode),
            operands: inst.operands.clone(),
            is_debug: inst.is_debug(),
            is_terminator: opcodes::is_terminator(inst.opcode),
            has_ties: !opcodes::has_no_ties(inst.opcode),
            preserved,
            remat: None,
            memory: self.memory(inst.memory),
            variable,
        });
        Ok(())
    }

    fn operand(&self, operand: &Operand<'a>) -> Parsed<'a, MachineOperand> {
        let Some(named) = operand.register() else {
            return Ok(operand
                .text
                .parse()
                .map_or(MachineOperand::Other, MachineOperand::Immediate));
        };
        let no_part = |index| {
            Fault::new(index, format!("the register has no sub-register {}", quoted(index)))
        };
        let register = match (named.register, named.sub_register) {
            (syntax::Register::Physical(_), Some(index)) => return Err(no_part(index)),
            (syntax::Register::Physical(name), None) => self.physical(name)?,
            (syntax::Register::Virtual(register), index) => {
                let class = self.machine.classes[register];
                let part = match index {
                    Some(index) => class.part(index).ok_or_else(|| no_part(index))?,
                    None => class.whole(),
                };
                Register::Virtual(register, part)
            }
        };
        Ok(MachineOperand::Register(register, named.flags))
    }

    fn physical(&self, name: &'a str) -> Parsed<'a, Register> {
        Ok(match Span::parse(name)? {
            Some(span) if span.first == ZR => Register::Zero,
            Some(span) if span.units().any(|unit| !self.machine.reserved.contains(unit)) => {
                Register::Physical(span)
            }
            _ => Register::Reserved,
        })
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
