//! Merges a machine function's instructions with the edits of its allocation.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{
    Allocation, Block, Constraint, EditKind, Inst, InstKind, Location, PReg,
};

use super::code::{Assignment, Code, CodeBlock, DebugLocation, DebugOperand, Kind, Line};
use super::debug::Variables;
use crate::lower::{Lowering, Role};
use crate::machine::{MachineOperand, Register, Span};
use crate::opcodes::Family;

/// The lines and their registers. Nothing is known yet about liveness or the slots' order.
pub(super) fn lay_out(lowering: &Lowering, allocation: &Allocation) -> Code {
    let code = Code {
        lines: Vec::with_capacity(lowering.machine.insts.len() + allocation.edits.len()),
        operands: Vec::with_capacity(lowering.machine.operands.len() + 2 * allocation.edits.len()),
        blocks: Vec::with_capacity(lowering.machine.blocks.len()),
        live_ins: Vec::with_capacity(8 * lowering.machine.blocks.len()),
        ..Code::default()
    };
    let mut layout = Layout {
        lowering,
        allocation,
        code,
        next_edit: 0,
        next_inst: Inst::new(0),
        variables: Variables::new(lowering, allocation),
    };
    lowering.function.blocks().for_each(|block| layout.block(block));
    layout.code
}

struct Layout<'l> {
    lowering: &'l Lowering,
    allocation: &'l Allocation,
    code: Code,
    next_edit: usize,
    /// The first flat instruction whose edits are still to come.
    next_inst: Inst,
    variables: Variables,
}

impl Layout<'_> {
    fn block(&mut self, block: Block) {
        let Lowering { machine, function, links, .. } = self.lowering;
        let (first_line, first_operand) = (self.code.lines.len(), self.code.operands.len());
        for index in machine.blocks[block.index()].insts.clone() {
            let (step, id) = (links.steps[index], links.ids[index]);
            match step.flat {
                None if machine.insts[index].is_debug => {
                    let is_on_entry = self.code.operands.len() == first_operand;
                    self.debug(Kind::Debug(id), index, self.variables.points[index], is_on_entry);
                }
                None if step.role == Role::Passing => {}
                None => _ = self.inst(Kind::Input(id), index, &[]),
                Some(flat) => {
                    self.extractions_before(flat);
                    self.edits_before(flat);
                    if !self.allocation.is_deleted(flat) {
                        let locations = self.allocation.locations_of(function, flat);
                        let line = self.inst(Kind::Input(id), index, locations);
                        line.call = machine.insts[index].preserved.map(|_| flat);
                    }
                }
            }
        }
        self.edits_before(function.terminator(block));
        let lines = first_line..self.code.lines.len();
        self.code.blocks.push(CodeBlock { lines, ..CodeBlock::default() });
    }

    /// Adds the copies of lanes that lowering put in front of `flat`. No step refers to those.
    fn extractions_before(&mut self, flat: Inst) {
        let function = &self.lowering.function;
        for inst in (self.next_inst.index()..flat.index()).map(Inst::new) {
            if let (InstKind::Hinted, &[_, source], &[to, tuple]) = (
                function.kind(inst),
                function.operands(inst),
                self.allocation.locations_of(function, inst),
            ) && let (Some(value), Some(lanes)) = (source.value(), source.lanes())
            {
                self.edits_before(inst);
                for lane in 0..lanes.count {
                    let (from, to) =
                        (register(tuple).lane(lanes.first + lane), register(to).lane(lane));
                    self.transfer(from.into(), to.into(), function.class_info(value).lane_bytes);
                }
            }
        }
    }

    /// Adds what goes in front of `flat`, unless that is done.
    fn edits_before(&mut self, flat: Inst) {
        if flat < self.next_inst {
            return;
        }
        self.next_inst = Inst::new(flat.index() + 1);
        let Lowering { function, links, .. } = self.lowering;
        while let Some((_, index)) = self.variables.duplicates.pop_if(|(before, _)| *before <= flat)
        {
            self.debug(Kind::DebugAgain(links.ids[index]), index, flat, false);
        }
        while let Some(edit) =
            self.allocation.edits.get(self.next_edit).filter(|edit| edit.before == flat)
        {
            self.next_edit += 1;
            // An edit that stands for a copy, or fills a call's or a return's register, is part of
            // that statement. Others belong to no line of the source.
            let is_part_of_statement = |to: Location| {
                to.reg().is_some_and(|to| {
                    let fixed = Constraint::Fixed(to);
                    function.kind(flat) == InstKind::Copy
                        || function.operands(flat).iter().any(|it| it.constraint() == fixed)
                })
            };
            let (line, is_located) = match edit.kind {
                EditKind::Move { from, to, bytes } => {
                    (self.transfer(from, to, bytes), is_part_of_statement(to))
                }
                EditKind::Remat { inst, to, inputs } => {
                    let index = links.sources[inst].expect("a fall-through has no result");
                    let regs = std::iter::once(to).chain(inputs.into_iter().flatten());
                    let locations = Vec::from_iter(regs.map(Location::from));
                    (self.inst(Kind::Remat(links.ids[index]), index, &locations), true)
                }
            };
            line.located_at = links.sources[flat].filter(|_| is_located).map(|it| links.ids[it]);
        }
    }

    fn transfer(&mut self, from: Location, to: Location, bytes: u16) -> &mut Line {
        let operand = |position, location, writes| {
            Assignment::new(position, Span::single(register(location), bytes), writes)
        };
        let line = match (from.slot(), to.slot()) {
            (Some(slot), _) => self.push(Kind::Reload(slot), Role::Plain, [operand(0, to, true)]),
            (_, Some(slot)) => self.push(Kind::Spill(slot), Role::Plain, [operand(0, from, false)]),
            _ => self.push(Kind::Move, Role::Copy, [operand(0, to, true), operand(1, from, false)]),
        };
        line.is_pure = to.slot().is_none();
        line
    }

    fn inst(&mut self, kind: Kind, index: usize, locations: &[Location]) -> &mut Line {
        let Lowering { machine, links, .. } = self.lowering;
        let inst = &machine.insts[index];
        // Copy propagation knows only a tail call's class, which has registers that may be restored.
        let is_renamable = inst.opcode.family != Family::TailCall;
        let operands = inst.operands.clone().zip(0..).filter_map(|(operand, position)| {
            let MachineOperand::Register(named, flags) = machine.operands[operand] else {
                return None;
            };
            let (span, is_renamable) = match named {
                Register::Zero | Register::Reserved => return None,
                Register::Physical(span) => (span, false),
                Register::Virtual(_, part) => {
                    let location = locations[usize::from(links.positions[operand])];
                    (part.at(register(location)), is_renamable && !flags.implicit)
                }
            };
            let (writes, reads) = (flags.def, flags.reads());
            Some(Assignment { position, span, writes, reads, is_renamable, live_bytes: 0 })
        });
        let (role, first) = (links.steps[index].role, self.code.operands.len());
        self.push(kind, role, operands);
        let is_identity = matches!((role, &self.code.operands[first..]),
            (Role::Copy | Role::ZeroExtension, [to, from]) if to.span == from.span);
        let line = self.code.lines.last_mut().expect("it was just added");
        line.is_pure = !is_identity && machine.is_pure(inst);
        line.is_fence = inst.opcode.may_release_memory
            || inst.preserved.is_some()
            || matches!(inst.opcode.family, Family::Exclusive(_));
        line
    }

    /// Adds a debug instruction with its registers where they are just before `flat`. A physical
    /// register may have been handed out, unless no code has run in the block: `is_on_entry`.
    fn debug(&mut self, kind: Kind, index: usize, flat: Inst, is_on_entry: bool) {
        let Lowering { machine, links, .. } = self.lowering;
        let first = self.code.debug_operands.len();
        for (operand, position) in machine.insts[index].operands.clone().zip(0..) {
            let location = match machine.operands[operand] {
                MachineOperand::Register(Register::Physical(_), _) if !is_on_entry => None,
                MachineOperand::Register(Register::Virtual(register, part), _) => {
                    let found =
                        links.values[register].and_then(|it| self.variables.location(it, flat));
                    match found.map(|location| (location.reg(), location.slot())) {
                        Some((Some(reg), _)) => Some(DebugLocation::Register(part.at(reg))),
                        // Each lane has a slot of its own, and only the first is told.
                        Some((_, slot)) if (part.lane, part.count) == (0, 1) => {
                            slot.map(DebugLocation::Slot)
                        }
                        _ => None,
                    }
                }
                _ => continue,
            };
            let location = location.unwrap_or(DebugLocation::Nowhere);
            self.code.debug_operands.push(DebugOperand { position, location });
        }
        self.code.lines.push(Line::new(kind, first..self.code.debug_operands.len()));
    }

    fn push(
        &mut self,
        kind: Kind,
        role: Role,
        operands: impl IntoIterator<Item = Assignment>,
    ) -> &mut Line {
        let first = self.code.operands.len();
        self.code.operands.extend(operands);
        let position = self.code.lines.len();
        self.code.lines.push(Line { role, ..Line::new(kind, first..self.code.operands.len()) });
        &mut self.code.lines[position]
    }
}

fn register(location: Location) -> PReg {
    location.reg().expect("the checker found the operand in a register")
}
