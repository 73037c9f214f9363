//! Merges a machine function's instructions with the edits of its allocation.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::{
    Allocation, Block, Constraint, Edit, EditKind, Inst, InstKind, Location, PReg,
};

use super::code::{Assignment, Code, CodeBlock, DebugLocation, DebugOperand, Kind, Line};
use super::debug::Variables;
use crate::lower::{Lowering, Role, Step};
use crate::machine::{MachineOperand, Register, Span};
use crate::opcodes::Family;

/// Fills `code` with the lines and their registers. Nothing is known yet about liveness or the
/// slots' order.
pub(super) fn lay_out(code: &mut Code, lowering: &Lowering, allocation: &Allocation) {
    let (machine, edits) = (&lowering.machine, &allocation.edits);
    code.clear();
    code.blocks.reserve(machine.blocks.len());
    code.lines.reserve(machine.insts.len() + edits.len());
    code.operands.reserve(machine.operands.len() + 2 * edits.len());
    let mut layout = Layout {
        lowering,
        allocation,
        code,
        variables: Variables::new(lowering, allocation),
        edits,
        deleted: &allocation.deleted,
        extractions: &lowering.links.extractions,
        next_insertion: Inst::new(0),
    };
    lowering.function.blocks().for_each(|block| layout.block(block));
    assert!(
        layout.edits.is_empty() && layout.deleted.is_empty(),
        "all of the allocation is applied"
    );
}

struct Layout<'l> {
    lowering: &'l Lowering,
    allocation: &'l Allocation,
    code: &'l mut Code,
    variables: Variables,
    /// These three lists have what is still to come.
    edits: &'l [Edit],
    deleted: &'l [Inst],
    extractions: &'l [Inst],
    /// No line is inserted in front of an earlier flat instruction than this.
    next_insertion: Inst,
}

impl Layout<'_> {
    fn block(&mut self, block: Block) {
        let Lowering { machine, function, links, .. } = self.lowering;
        let (first_line, first_operand) = (self.code.lines.len(), self.code.operands.len());
        for index in machine.blocks[block.index()].insts.indices() {
            let (Step { role, flat, .. }, id) = (links.steps[index], links.ids[index]);
            let locations = match flat.expand() {
                None if machine.insts[index].is_debug => {
                    let is_on_entry = self.code.operands.len() == first_operand;
                    self.debug(Kind::Debug(id), index, self.variables.points[index], is_on_entry);
                    continue;
                }
                None if role == Role::Passing => continue,
                None => &[],
                Some(flat) => {
                    self.insert_before(flat);
                    if self.deleted.first() == Some(&flat) {
                        self.deleted = &self.deleted[1..];
                        continue;
                    }
                    self.allocation.locations_of(function, flat)
                }
            };
            self.inst(Kind::Input(id), index, locations);
        }
        self.insert_before(function.terminator(block));
        let lines = (first_line..self.code.lines.len()).into();
        self.code.blocks.push(CodeBlock { lines, ..CodeBlock::default() });
    }

    /// Adds all that goes in front of `flat`, unless that is done.
    #[inline]
    fn insert_before(&mut self, flat: Inst) {
        if flat < self.next_insertion {
            return;
        }
        while let Some((&copy, later)) = self.extractions.split_first().filter(|it| *it.0 < flat) {
            self.extractions = later;
            self.edits_before(copy);
            self.extraction(copy);
        }
        self.edits_before(flat);
        let never = Inst::from_u32(u32::MAX - 1);
        self.next_insertion = (self.edits.first().map_or(never, |edit| edit.before))
            .min(self.extractions.first().copied().unwrap_or(never))
            .min(self.variables.duplicates.last().map_or(never, |&(before, _)| before));
    }

    /// Adds the moves for a `copy` of lanes that lowering made.
    #[cold]
    fn extraction(&mut self, copy: Inst) {
        let function = &self.lowering.function;
        let (source, locations) =
            (function.operands(copy)[1], self.allocation.locations_of(function, copy));
        let (value, lanes) = source.value().zip(source.lanes()).expect("it reads lanes of a value");
        for lane in 0..lanes.count {
            let to = register(locations[0]).lane(lane);
            let from = register(locations[1]).lane(lanes.first + lane);
            self.transfer(from.into(), to.into(), function.class_info(value).lane_bytes);
        }
    }

    /// Adds the debug instructions and the edits that are due in front of `flat`.
    fn edits_before(&mut self, flat: Inst) {
        let Lowering { function, links, .. } = self.lowering;
        while let Some((_, index)) = self.variables.duplicates.pop_if(|(before, _)| *before <= flat)
        {
            self.debug(Kind::DebugAgain(links.ids[index]), index, flat, false);
        }
        while let Some((edit, later)) = self.edits.split_first().filter(|it| it.0.before == flat) {
            self.edits = later;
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
                EditKind::Remat { inst, to, inputs: [first, second] } => {
                    let index = links.source(inst).expect("a fall-through has no result");
                    let locations = [Some(to), first, second]
                        .map(|it| it.map_or(Location::NONE, Location::from));
                    (self.inst(Kind::Remat(links.ids[index]), index, &locations), true)
                }
            };
            let source = links.source(flat).filter(|_| is_located);
            line.located_at = source.map(|index| links.ids[index]).into();
        }
    }

    fn transfer(&mut self, from: Location, to: Location, bytes: u16) -> &mut Line {
        let operand = |position, location, writes| {
            Assignment::new(position, Span::single(register(location), bytes), writes)
        };
        let operands = &mut self.code.operands;
        let first = operands.len();
        if to.slot().is_none() {
            operands.push(operand(0, to, true));
        }
        if from.slot().is_none() {
            operands.push(operand((operands.len() - first) as u16, from, false));
        }
        let (kind, role) = match (from.slot(), to.slot()) {
            (Some(slot), _) => (Kind::Reload(slot), Role::Plain),
            (_, Some(slot)) => (Kind::Spill(slot), Role::Plain),
            _ => (Kind::Move, Role::Copy),
        };
        let line = Line::new(kind, (first..operands.len()).into());
        self.push(Line { role, is_pure: to.slot().is_none(), ..line })
    }

    /// Adds the machine instruction at `index`, whose flat operands are in `locations`.
    #[inline(always)]
    fn inst(&mut self, kind: Kind, index: usize, locations: &[Location]) -> &mut Line {
        let Lowering { machine, links, .. } = self.lowering;
        let (inst, Step { role, call, .. }) = (&machine.insts[index], links.steps[index]);
        // Copy propagation knows only a tail call's class, which has registers that may be restored.
        let is_renamable = inst.opcode.family != Family::TailCall;
        let assignment = |(operand, &placed): (&MachineOperand, &u16)| {
            let (flags, is_virtual) = (operand.flags, operand.virtual_register.is_some());
            // The checker found a virtual register in a physical one, whose index this is.
            let location = locations.get(usize::from(placed)).map_or(0, |it| it.index() as u8);
            Assignment {
                position: operand.position,
                span: operand.part.at_index(location * u8::from(is_virtual)),
                writes: flags.def,
                reads: flags.reads(),
                is_renamable: is_renamable & is_virtual & !flags.implicit,
                live_bytes: 0,
            }
        };
        let (first, operands) = (self.code.operands.len(), &mut self.code.operands);
        operands.extend(
            machine.operands(inst).iter().zip(&links.positions[inst.operands]).map(assignment),
        );
        let is_identity = matches!(role, Role::Copy | Role::ZeroExtension)
            && matches!(&operands[first..], [to, from] if to.span == from.span);
        let is_fence = inst.opcode.may_release_memory
            | inst.mask.is_some()
            | matches!(inst.opcode.family, Family::Exclusive(_));
        let line = Line::new(kind, (first..operands.len()).into());
        self.push(Line { call, role, is_pure: inst.is_pure() & !is_identity, is_fence, ..line })
    }

    /// Adds a debug instruction with its registers where they are just before `flat`. A physical
    /// register may have been handed out, unless no code has run in the block: `is_on_entry`.
    fn debug(&mut self, kind: Kind, index: usize, flat: Inst, is_on_entry: bool) {
        let Lowering { machine, links, .. } = self.lowering;
        let first = self.code.debug_operands.len();
        for operand in machine.operands(&machine.insts[index]) {
            let location = match operand.register() {
                Register::Physical(_) if is_on_entry => continue,
                Register::Physical(_) => None,
                Register::Virtual(register, part) => {
                    let found =
                        links.value(register).and_then(|it| self.variables.location(it, flat));
                    match found.map(|location| (location.reg(), location.slot())) {
                        Some((Some(reg), _)) => Some(DebugLocation::Register(part.at(reg))),
                        // Each lane has a slot of its own, and only the first is told.
                        Some((_, slot)) if (part.lane, part.count) == (0, 1) => {
                            slot.map(DebugLocation::Slot)
                        }
                        _ => None,
                    }
                }
            };
            let location = location.unwrap_or(DebugLocation::Nowhere);
            self.code.debug_operands.push(DebugOperand { position: operand.position, location });
        }
        self.push(Line::new(kind, (first..self.code.debug_operands.len()).into()));
    }

    fn push(&mut self, line: Line) -> &mut Line {
        let position = self.code.lines.len();
        self.code.lines.push(line);
        &mut self.code.lines[position]
    }
}

fn register(location: Location) -> PReg {
    location.reg().expect("the checker found the operand in a register")
}
