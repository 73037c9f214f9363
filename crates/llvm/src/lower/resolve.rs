//! The first pass: refuses what is not supported, and gives each name its meaning.

use cranelift_entity::PrimaryMap;
use regsplit_machine_ir::RegSet;

use super::copies::{self, UpperHalf};
use super::{Mention, round_trip};
use crate::aarch64::classes::Class;
use crate::aarch64::opcodes;
use crate::aarch64::registers::Span;
use crate::aarch64::reserved::Frame;
use crate::error::{Fault, Parsed, quoted};
use crate::mir::text::split_number;
use crate::mir::{Inst, MachineFunction, Operand, OperandKind, Register, Virtual};

/// What is known about a virtual register after the first pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub(super) class: Class,
    pub(super) upper: UpperHalf,
}

pub(super) struct Resolved {
    pub(super) mentions: Vec<Mention>,
    pub(super) facts: PrimaryMap<Virtual, Facts>,
}

pub(super) fn resolve<'a>(
    machine: &MachineFunction<'a>,
    frame: &Frame,
    reserved: RegSet,
) -> Parsed<'a, Resolved> {
    if machine.header.is_true("isSSA") {
        let flag = machine.header.scalar("isSSA").unwrap_or_default();
        return Err(Fault::new(flag, opcodes::TOO_EARLY));
    }
    round_trip::check(machine)?;
    for name in machine.blocks.iter().flat_map(|block| &block.live_ins) {
        Span::parse(name)?;
    }
    let mut resolved = Resolved {
        mentions: Vec::with_capacity(machine.operands.len()),
        facts: PrimaryMap::with_capacity(machine.virtuals.len()),
    };
    for info in machine.virtuals.values() {
        let missing = || Fault::new(info.name, format!("{} has no register class", info.name));
        let class = Class::parse(info.class.ok_or_else(missing)?)?;
        resolved.facts.push(Facts { class, upper: UpperHalf::default() });
    }
    for inst in &machine.insts {
        if let Some(cause) = opcodes::refusal(inst.opcode) {
            return Err(Fault::new(inst.opcode, cause));
        }
        if inst.bundled {
            return Err(Fault::new(inst.text, opcodes::BUNDLES));
        }
        for operand in machine.operands(inst) {
            check_reference(inst, operand, frame)?;
            let mention = resolved.mention(operand, reserved)?;
            if let (Mention::Virtual { register, part, .. }, false) = (mention, inst.is_debug()) {
                resolved.facts[register].upper.note(machine, inst, operand, part);
            }
            resolved.mentions.push(mention);
        }
    }
    copies::spread(machine, &mut resolved.facts);
    Ok(resolved)
}

impl Resolved {
    fn mention<'a>(&self, operand: &Operand<'a>, reserved: RegSet) -> Parsed<'a, Mention> {
        let Some(operand) = operand.register() else { return Ok(Mention::Ignored) };
        let no_part = |index| {
            Fault::new(index, format!("the register has no sub-register {}", quoted(index)))
        };
        match (operand.register, operand.sub_register) {
            (Register::Physical(_), Some(index)) => Err(no_part(index)),
            (Register::Physical(name), None) => {
                let span = Span::parse(name)?;
                let free = span.filter(|span| span.units().any(|unit| !reserved.contains(unit)));
                Ok(free.map_or(Mention::Ignored, Mention::Physical))
            }
            (Register::Virtual(register), index) => {
                let class = self.facts[register].class;
                let part = match index {
                    Some(index) => class.part(index).ok_or_else(|| no_part(index))?,
                    None => class.whole(),
                };
                Ok(Mention::Virtual { register, part, position: 0 })
            }
        }
    }
}

fn check_reference<'a>(inst: &Inst<'a>, operand: &Operand<'a>, frame: &Frame) -> Parsed<'a, ()> {
    match (operand.kind, operand.text.strip_prefix("%stack.")) {
        // Spill slots take the next numbers, so a stray one would alias them.
        (_, Some(number)) if frame.objects.binary_search(&split_number(number)?.0).is_err() => {
            Err(Fault::new(operand.text, format!("there is no {}", quoted(operand.text))))
        }
        (OperandKind::Block(_), _) if !opcodes::is_terminator(inst.opcode) => {
            let cause = format!("{} names a block, but is no known branch", quoted(inst.opcode));
            Err(Fault::new(inst.opcode, cause))
        }
        _ => Ok(()),
    }
}
