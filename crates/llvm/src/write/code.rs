//! The allocated function: its instructions in order, with the physical registers they touch.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::{
    Allocation, Block, DebugRange, EditKind, Inst, InstKind, Location, PReg, RegSet, SpillSlot,
};

use super::liveness::Live;
use crate::Lowered;
use crate::aarch64::registers::Span;
use crate::lower::{Mention, Role};
use crate::mir::OperandKind;

/// One operand's access to registers that are not reserved.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub(super) span: Span,
    pub(super) writes: bool,
    pub(super) reads: bool,
    /// How many bytes of the registers are read later: of the new contents for a write, and of the
    /// old ones for a read. Liveness fills it in.
    pub(super) live_bytes: u8,
}

impl Touch {
    fn write(span: Span) -> Self {
        Self { span, writes: true, reads: false, live_bytes: 0 }
    }

    fn read(span: Span) -> Self {
        Self { span, writes: false, reads: true, live_bytes: 0 }
    }
}

/// What a line is. An index is that of an instruction of the MIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An instruction of the input, with a touch for each operand that is not ignored.
    Input(usize),
    /// The same, repeated away from its place.
    Remat(usize),
    /// A debug instruction, with its registers where they are just before this flat instruction.
    Debug(usize, Inst),
    /// An inserted move, in the place of a copy of the input if one is given.
    Move(Option<usize>),
    Spill(SpillSlot),
    Reload(SpillSlot),
    /// A copy that came out as an identity.
    Dropped,
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub(super) kind: Kind,
    pub(super) role: Role,
    pub(super) touches: Range<usize>,
    /// The flat instruction, if it has clobbers.
    pub(super) call: Option<Inst>,
}

pub(super) struct Code<'c> {
    pub(super) lines: Vec<Line>,
    pub(super) touches: Vec<Touch>,
    pub(super) blocks: Vec<Range<usize>>,
    pub(super) debug_ranges: &'c [DebugRange],
    /// For each block, what is live on entry. Liveness fills it in.
    pub(super) live_ins: Vec<Live>,
    /// Calls, by ascending line, and the registers that they destroy but that are read later: the
    /// lanes of a tuple that were never defined. Liveness fills it in.
    pub(super) undefined: Vec<(usize, RegSet)>,
    /// The order of the spill slots in the frame. [`slots`](super::slots) fills it in.
    pub(super) slot_positions: SecondaryMap<SpillSlot, u32>,
}

impl<'c> Code<'c> {
    pub(super) fn new(lowered: &Lowered, allocation: &'c Allocation) -> Self {
        let machine = &lowered.machine;
        let code = Self {
            lines: Vec::with_capacity(machine.insts.len() + allocation.edits.len()),
            touches: Vec::with_capacity(allocation.locations.len() + allocation.edits.len()),
            blocks: Vec::with_capacity(machine.blocks.len()),
            debug_ranges: &allocation.debug_ranges,
            live_ins: Vec::new(),
            undefined: Vec::new(),
            slot_positions: SecondaryMap::new(),
        };
        let mut layout = Layout {
            lowered,
            allocation,
            code,
            next_edit: 0,
            next_inst: Inst::new(0),
            followed: followed_variables(lowered, allocation),
        };
        lowered.function.blocks().for_each(|block| layout.block(block));
        layout.code
    }

    pub(super) fn undefined_after(&self, line: usize) -> RegSet {
        let found = self.undefined.binary_search_by_key(&line, |&(call, _)| call);
        found.map_or(RegSet::EMPTY, |index| self.undefined[index].1)
    }
}

/// The flat instructions before which a `DBG_VALUE`'s register has moved, each with that
/// `DBG_VALUE`, in descending order.
fn followed_variables(lowered: &Lowered, allocation: &Allocation) -> Vec<(Inst, usize)> {
    if allocation.debug_ranges.is_empty() {
        return Vec::new();
    }
    let mut followed = Vec::new();
    for request in lowered.function.debug_values() {
        let label = request.label as usize;
        let index = lowered.machine.insts.partition_point(|inst| inst.operands.end <= label);
        let starts =
            ranges_of(&allocation.debug_ranges, label).iter().map(|range| range.insts.start());
        followed.extend(
            starts.filter(|&start| start > request.insts.start()).map(|start| (start, index)),
        );
    }
    followed.sort_unstable_by(|a, b| b.cmp(a));
    followed
}

/// The answers for the operand at `position` among all of the MIR's.
pub(super) fn ranges_of(ranges: &[DebugRange], position: usize) -> &[DebugRange] {
    let rest = &ranges[ranges.partition_point(|range| (range.label as usize) < position)..];
    &rest[..rest.partition_point(|range| range.label as usize == position)]
}

/// Merges the input's instructions with the allocation's edits.
struct Layout<'c, 'l> {
    lowered: &'l Lowered<'l>,
    allocation: &'c Allocation,
    code: Code<'c>,
    next_edit: usize,
    /// The first flat instruction whose edits are still to come.
    next_inst: Inst,
    followed: Vec<(Inst, usize)>,
}

impl Layout<'_, '_> {
    fn block(&mut self, block: Block) {
        let Lowered { machine, function, links, .. } = self.lowered;
        let first = self.code.lines.len();
        for index in machine.blocks[block.index()].insts.clone() {
            let step = links.steps[index];
            match step.flat {
                None if step.role == Role::Debug => {
                    self.push(Kind::Debug(index, self.next_inst), Role::Debug, []);
                }
                None if step.role == Role::Passing => {}
                None => self.inst(Kind::Input(index), index, &[]),
                Some(flat) => {
                    self.extractions_before(flat);
                    self.edits_before(flat);
                    let locations = self.allocation.locations_of(function, flat);
                    if !self.allocation.is_deleted(flat) {
                        self.inst(Kind::Input(index), index, locations);
                    }
                }
            }
        }
        self.edits_before(function.terminator(block));
        self.code.blocks.push(first..self.code.lines.len());
    }

    /// Adds the copies of lanes that lowering put in front of `flat`. No step refers to those.
    fn extractions_before(&mut self, flat: Inst) {
        let function = &self.lowered.function;
        for inst in (self.next_inst.index()..flat.index()).map(Inst::new) {
            if let (InstKind::Hinted, &[_, source], &[to, tuple]) = (
                function.kind(inst),
                function.operands(inst),
                self.allocation.locations_of(function, inst),
            ) && let (Some(value), Some(lanes)) = (source.value(), source.lanes())
            {
                self.edits_before(inst);
                let (from, bytes) =
                    (register(tuple).lane(lanes.first), function.class_info(value).lane_bytes);
                self.transfer(from.into(), to, bytes as u8, None);
            }
        }
    }

    /// Adds what goes in front of `flat`, unless that is done.
    fn edits_before(&mut self, flat: Inst) {
        if flat < self.next_inst {
            return;
        }
        self.next_inst = Inst::new(flat.index() + 1);
        while let Some((_, index)) = self.followed.pop_if(|(before, _)| *before <= flat) {
            self.push(Kind::Debug(index, flat), Role::Debug, []);
        }
        let Lowered { function, links, .. } = self.lowered;
        while let Some(edit) =
            self.allocation.edits.get(self.next_edit).filter(|edit| edit.before == flat)
        {
            self.next_edit += 1;
            match edit.kind {
                EditKind::Move { from, to, bytes } => {
                    let copy =
                        links.sources[flat].filter(|_| function.kind(flat) == InstKind::Copy);
                    self.transfer(from, to, bytes as u8, copy);
                }
                EditKind::Remat { inst, to, inputs } => {
                    let index = links.sources[inst].expect("a fall-through has no recipe");
                    let regs = std::iter::once(to).chain(inputs.into_iter().flatten());
                    self.inst(
                        Kind::Remat(index),
                        index,
                        &regs.map(Location::from).collect::<Vec<_>>(),
                    );
                }
            }
        }
    }

    fn transfer(&mut self, from: Location, to: Location, bytes: u8, copy: Option<usize>) {
        let read = |location| Touch::read(Span::single(register(location), bytes));
        let write = |location| Touch::write(Span::single(register(location), bytes));
        match (from.slot(), to.slot()) {
            (Some(slot), _) => self.push(Kind::Reload(slot), Role::Plain, [write(to)]),
            (_, Some(slot)) => self.push(Kind::Spill(slot), Role::Plain, [read(from)]),
            _ => self.push(Kind::Move(copy), Role::Copy, [write(to), read(from)]),
        }
    }

    fn inst(&mut self, kind: Kind, index: usize, locations: &[Location]) {
        let Lowered { machine, links, .. } = self.lowered;
        let (inst, step) = (&machine.insts[index], links.steps[index]);
        let mentions = machine.operands(inst).iter().zip(&links.mentions[inst.operands.clone()]);
        let touches = mentions.filter_map(|(operand, &mention)| {
            let span = match mention {
                Mention::Ignored => return None,
                Mention::Physical(span) => span,
                Mention::Virtual { part, position, .. } => {
                    part.at(register(locations[usize::from(position)]))
                }
            };
            let flags = operand.register()?.flags;
            Some(Touch {
                span,
                writes: flags.def,
                reads: !flags.def && !flags.undef,
                live_bytes: 0,
            })
        });
        self.push(kind, step.role, touches);
        let has_mask = machine
            .operands(inst)
            .iter()
            .any(|operand| matches!(operand.kind, OperandKind::RegisterMask));
        if let Some(line) = self.code.lines.last_mut() {
            line.call = step.flat.filter(|_| has_mask);
        }
    }

    fn push(&mut self, kind: Kind, role: Role, touches: impl IntoIterator<Item = Touch>) {
        let first = self.code.touches.len();
        self.code.touches.extend(touches);
        self.code.lines.push(Line {
            kind,
            role,
            touches: first..self.code.touches.len(),
            call: None,
        });
    }
}

fn register(location: Location) -> PReg {
    location.reg().expect("the checker found the operand in a register")
}
