//! Reads the pass's records into a machine function.

use std::ops::Range;

use regsplit_llvm::machine::{
    Class, DebugVariable, MachineBlock, MachineFunction, MachineInst, MachineOperand, Memory,
    Opcode, Part, Preserved, Register, RegisterFlags, Span, Successor, Virtual,
};
use regsplit_machine_ir::{Bank, PReg, RegMask, RegSet, RematCost};

use crate::abi;

pub(crate) fn machine_function(function: &abi::Function, opcodes: &mut Opcodes) -> MachineFunction {
    let mask = |index: u32| function.masks.get().get(index as usize).map(preserved);
    let [mut insts, mut successors, mut live_ins, mut operands] = [0; 4].map(Parts);
    let block = |block: &abi::Block| MachineBlock {
        insts: insts.next(block.inst_end),
        successors: function.successors.get()[successors.next(block.successor_end)]
            .iter()
            .map(|it| Successor { block: it.block as usize, probability: Some(it.probability) })
            .collect(),
        live_ins: function.live_ins.get()[live_ins.next(block.live_in_end)]
            .iter()
            .map(span)
            .collect(),
        landing_pad: mask(block.pad_mask),
        can_split_edges: block.can_split_edges,
    };
    let inst = |inst: &abi::Inst| MachineInst {
        opcode: opcodes.of(function, inst),
        operands: operands.next(inst.operand_end),
        is_debug: inst.is_debug,
        is_terminator: inst.is_terminator,
        has_ties: inst.has_ties,
        preserved: mask(inst.mask),
        remat: (inst.is_rematerializable).then_some(if inst.is_cheap {
            RematCost::Move
        } else {
            RematCost::Load
        }),
        memory: memory(inst.access),
        variable: (inst.variable != abi::NONE)
            .then_some(DebugVariable { id: inst.variable, bits: inst.first_bit..inst.end_bit }),
    };
    MachineFunction {
        blocks: function.blocks.get().iter().map(block).collect(),
        insts: function.insts.get().iter().map(inst).collect(),
        operands: function.operands.get().iter().map(operand).collect(),
        classes: function.classes.get().iter().map(class).collect(),
        reserved: reg_set(function.reserved),
        callee_saved: reg_set(function.callee_saved),
        returns_twice: function.returns_twice,
    }
}

pub(crate) fn opcode_name<'a>(function: &abi::Function<'a>, inst: &abi::Inst) -> &'a str {
    let name = function.opcode_names.get()[inst.opcode as usize].get();
    str::from_utf8(name).expect("opcodes are named in ASCII")
}

/// The opcodes that were met so far, by number.
#[derive(Default)]
pub(crate) struct Opcodes(Vec<Option<Opcode>>);

impl Opcodes {
    fn of(&mut self, function: &abi::Function, inst: &abi::Inst) -> Opcode {
        let number = inst.opcode as usize;
        if number >= self.0.len() {
            self.0.resize(number + 1, None);
        }
        *self.0[number].get_or_insert_with(|| Opcode::named(opcode_name(function, inst)))
    }
}

/// Turns the ends of consecutive parts of a list into ranges.
struct Parts(usize);

impl Parts {
    fn next(&mut self, end: u32) -> Range<usize> {
        std::mem::replace(&mut self.0, end as usize)..end as usize
    }
}

fn reg_set([integers, vectors, predicates]: [u32; 3]) -> RegSet {
    RegSet::new(RegMask(integers.into()), RegMask(vectors.into()), RegMask(predicates.into()))
}

fn span(span: &abi::Span) -> Span {
    let first = PReg::new(Bank::ALL[usize::from(span.bank)], span.first);
    Span { first, count: span.count, bytes: span.bytes }
}

fn class(class: &abi::Class) -> Class {
    let Span { first, count, bytes } = span(&class.shape);
    Class { bank: first.bank(), lanes: count, bytes, starts: RegMask(class.starts) }
}

fn preserved(mask: &abi::Preserved) -> Preserved {
    let (quads, doubles) = (RegMask(mask.quads.into()), RegMask(mask.doubles.into()));
    Preserved { whole: reg_set(mask.whole), quads, doubles }
}

fn memory(access: abi::Memory) -> Memory {
    match access {
        abi::Memory::Other => Memory::Other,
        abi::Memory::ConstantLoad => Memory::ConstantLoad,
        abi::Memory::InvariantLoad => Memory::InvariantLoad,
        abi::Memory::ArgumentLoad => Memory::ArgumentLoad,
        abi::Memory::ArgumentStore => Memory::ArgumentStore,
        abi::Memory::Ordered => Memory::Ordered,
    }
}

fn operand(operand: &abi::Operand) -> MachineOperand {
    let abi::Span { first, count, bytes, .. } = operand.registers;
    let register = match operand.kind {
        abi::OperandKind::Other => return MachineOperand::Other,
        abi::OperandKind::Immediate => return MachineOperand::Immediate(operand.number),
        abi::OperandKind::Zero => Register::Zero,
        abi::OperandKind::Reserved => Register::Reserved,
        abi::OperandKind::Physical => Register::Physical(span(&operand.registers)),
        abi::OperandKind::Virtual => {
            let part = Part { lane: first, count, bytes };
            Register::Virtual(Virtual::from_u32(operand.number as u32), part)
        }
    };
    let flags = RegisterFlags {
        def: operand.is_def,
        implicit: operand.is_implicit,
        dead: operand.is_dead,
        undef: operand.is_undef,
        early_clobber: operand.is_early_clobber,
    };
    MachineOperand::Register(register, flags)
}
