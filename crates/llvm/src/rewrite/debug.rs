//! Follows source variables as their values move between registers and slots.
//!
//! A `DBG_VALUE` holds until its variable or its register is set again. LLVM's own analysis carries
//! a location on for as long as nothing overwrites it, so the instruction is duplicated only where
//! the value has moved. Beyond its block that takes an available-expressions analysis: it holds on
//! entry to a block if it does at the end of all predecessors.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::{
    Allocation, Block, Constraint, DebugRange, Inst, InstRange, Location, Value,
};

use crate::lower::{Lowering, Role};
use crate::machine::{DebugVariable, Virtual};
use crate::opcodes::Family;

/// How many settings of a variable's other pieces are looked past. Too few, and the fields of a
/// struct end one another's ranges; too many, and a large struct takes quadratic time.
const MAX_PIECES: usize = 16;
/// Edges that may be walked for each instruction of the function. Too few, and the variables of a
/// large function are lost outside their blocks; too many, and such a function takes quadratic time.
const EDGES_PER_INST: usize = 64;

/// Where the values of debug instructions are.
#[derive(Default)]
pub(super) struct Variables {
    /// By value, and then by position.
    ranges: Vec<DebugRange>,
    /// For each machine instruction, the flat one that it is part of or stands before.
    pub(super) points: Vec<Inst>,
    /// The flat instructions before which a `DBG_VALUE` is needed again, each with the index of that
    /// `DBG_VALUE`, in descending order.
    pub(super) duplicates: Vec<(Inst, usize)>,
}

impl Variables {
    pub(super) fn new(lowering: &Lowering, allocation: &Allocation) -> Self {
        if !lowering.has_debug {
            return Self::default();
        }
        let mut ranges = allocation.debug_ranges.clone();
        ranges.extend(incoming_arguments(lowering));
        ranges.sort_by_key(|range| (range.label, range.insts.start()));
        let mut variables = Self { ranges, points: points(lowering), duplicates: Vec::new() };
        variables.duplicates = Follower::new(lowering, &variables).run();
        variables
    }

    /// Where `value` is before the edits of `inst`.
    pub(super) fn location(&self, value: Value, inst: Inst) -> Option<Location> {
        location(self.ranges_of(value), inst)
    }

    fn ranges_of(&self, value: Value) -> &[DebugRange] {
        let rest = &self.ranges[self.ranges.partition_point(|it| it.label < value.as_u32())..];
        &rest[..rest.partition_point(|it| it.label == value.as_u32())]
    }
}

fn location(ranges: &[DebugRange], inst: Inst) -> Option<Location> {
    let range = ranges.get(ranges.partition_point(|range| range.insts.end() <= inst))?;
    range.insts.contains(inst).then_some(range.location)
}

/// The allocation tells where an argument is only once it has left the register that it came in.
fn incoming_arguments(lowering: &Lowering) -> impl Iterator<Item = DebugRange> {
    let (entry, insts) = (Inst::new(0), InstRange::new(Inst::new(1), Inst::new(2)));
    let is_passing = |index: usize| lowering.links.steps[index].role == Role::Passing;
    let has_entry = lowering.links.source(entry).is_some_and(is_passing);
    let operands = lowering.function.operands(entry).iter().filter(move |_| has_entry);
    operands.filter_map(move |operand| {
        let Constraint::Fixed(reg) = operand.constraint() else { return None };
        Some(DebugRange { label: operand.value()?.as_u32(), insts, location: reg.into() })
    })
}

fn points(Lowering { machine, function, links, .. }: &Lowering) -> Vec<Inst> {
    let mut points = vec![Inst::new(0); machine.insts.len()];
    for (block, source) in function.blocks().zip(&machine.blocks) {
        let mut next = function.terminator(block);
        for index in source.insts.indices().rev() {
            next = links.steps[index].flat.expand().unwrap_or(next);
            points[index] = next;
            // The copies of its lanes come first.
            while let Some(before) = next.index().checked_sub(1).map(Inst::new)
                && links.steps[index].flat.is_some()
                && links.source(before) == Some(index)
            {
                next = before;
            }
        }
    }
    points
}

/// A `DBG_VALUE` of a virtual register.
struct Binding<'a> {
    index: usize,
    variable: &'a DebugVariable,
    register: Virtual,
    ranges: &'a [DebugRange],
}

struct Follower<'a> {
    lowering: &'a Lowering,
    variables: &'a Variables,
    /// The id of each variable that is set, with the index of the instruction; ascending.
    settings: Vec<(u32, usize)>,
    /// The same for the writes of virtual registers.
    writes: Vec<(Virtual, usize)>,
    /// For each block, the latest binding that may hold on entry.
    holds_on_entry: SecondaryMap<Block, Option<usize>>,
    budget: usize,
    duplicates: Vec<(Inst, usize)>,
}

impl<'a> Follower<'a> {
    fn new(lowering: &'a Lowering, variables: &'a Variables) -> Self {
        let machine = &lowering.machine;
        let (mut settings, mut writes) = (Vec::new(), Vec::new());
        for (index, inst) in machine.insts.iter().enumerate() {
            settings.extend(machine.variable(inst).map(|variable| (variable.id, index)));
            let results = machine.operands(inst).iter().filter(|operand| operand.flags.def);
            writes.extend(results.filter_map(|it| Some((it.virtual_register.expand()?, index))));
        }
        settings.sort_unstable();
        writes.sort_unstable();
        let (holds_on_entry, budget) = (SecondaryMap::new(), EDGES_PER_INST * machine.insts.len());
        Self {
            lowering,
            variables,
            settings,
            writes,
            holds_on_entry,
            budget,
            duplicates: Vec::new(),
        }
    }

    fn run(mut self) -> Vec<(Inst, usize)> {
        let Lowering { machine, function, links, .. } = self.lowering;
        for (index, inst) in machine.insts.iter().enumerate() {
            // A list's registers can move at different times, so it is told only where it stands.
            let (Some(variable), Family::DebugValue, [first, ..]) =
                (machine.variable(inst), inst.opcode.family, machine.operands(inst))
            else {
                continue;
            };
            let (Some(register), 0) = (first.virtual_register.expand(), first.position) else {
                continue;
            };
            let ranges = links.value(register).map_or(&[][..], |it| self.variables.ranges_of(it));
            let first = location(ranges, self.variables.points[index]);
            if ranges.iter().all(|range| Some(range.location) == first) {
                continue;
            }
            let (binding, start) =
                (Binding { index, variable, register, ranges }, self.variables.points[index]);
            let block = function.block_of(start);
            let end =
                self.end_among(&binding, index + 1..machine.blocks[block.index()].insts.end());
            self.follow_within(&binding, start, end.unwrap_or(function.insts(block).end()));
            if end.is_none() {
                self.follow_beyond(&binding, block);
            }
        }
        self.duplicates.sort_unstable_by(|a, b| b.cmp(a));
        self.duplicates
    }

    /// The flat instruction before which one of these machine instructions has ended `binding`.
    fn end_among(&self, binding: &Binding, indices: Range<usize>) -> Option<Inst> {
        let (points, DebugVariable { id, .. }) = (&self.variables.points, binding.variable);
        let later =
            &self.settings[self.settings.partition_point(|&it| it < (*id, indices.start))..];
        let overlaps = |index: usize| {
            let other = self.lowering.machine.variable(&self.lowering.machine.insts[index]);
            other.is_some_and(|other| other.overlaps(binding.variable))
        };
        let setting = (later.iter().take_while(|&&it| it < (*id, indices.end)).enumerate())
            .find(|&(count, &(_, index))| count == MAX_PIECES || overlaps(index))
            .map(|(_, &(_, index))| points[index]);
        let first = self.writes.partition_point(|&it| it < (binding.register, indices.start));
        let write = self.writes.get(first).filter(|&&it| it < (binding.register, indices.end));
        setting.into_iter().chain(write.map(|it| Inst::new(points[it.1].index() + 1))).min()
    }

    fn end_in(&self, binding: &Binding, block: Block) -> Option<Inst> {
        self.end_among(binding, self.lowering.machine.blocks[block.index()].insts.indices())
    }

    /// Duplicates the binding wherever its value arrives somewhere, after `start` and before `end`.
    fn follow_within(&mut self, Binding { ranges, index, .. }: &Binding, start: Inst, end: Inst) {
        let later = &ranges[ranges.partition_point(|range| range.insts.start() <= start)..];
        let arrivals = later.iter().map(|range| range.insts.start()).take_while(|&at| at < end);
        self.duplicates.extend(arrivals.map(|at| (at, *index)));
    }

    /// Follows a binding that holds at the end of `home` through the other blocks.
    fn follow_beyond(&mut self, binding: &Binding, home: Block) {
        let function = &self.lowering.function;
        for block in self.blocks_reached(binding, home) {
            let insts = function.insts(block);
            let end = self.end_in(binding, block).unwrap_or(insts.end());
            let here = location(binding.ranges, insts.start());
            let has_moved =
                |&pred: &Block| location(binding.ranges, function.terminator(pred)) != here;
            // At a join LLVM may lose the variable, if it followed a spill on one path by itself.
            let preds = function.cfg().preds(block);
            if insts.start() < end && (preds.len() > 1 || preds.iter().any(has_moved)) {
                self.duplicates.push((insts.start(), binding.index));
            }
            self.follow_within(binding, insts.start(), end);
        }
    }

    /// The blocks on entry to which `binding` holds and its value is somewhere. It assumes so of all
    /// that it can reach, and then withdraws from those that another path enters.
    fn blocks_reached(&mut self, binding: &Binding, home: Block) -> Vec<Block> {
        let (function, mark) = (&self.lowering.function, Some(binding.index));
        let (cfg, mut reached, mut pending) = (function.cfg(), Vec::new(), vec![home]);
        while let Some(block) = pending.pop() {
            for &succ in cfg.succs(block) {
                let is_new =
                    succ != home && succ != Block::ENTRY && self.holds_on_entry[succ] != mark;
                let cost = if is_new { 1 + cfg.preds(succ).len() } else { 1 };
                let Some(left) = self.budget.checked_sub(cost) else { return Vec::new() };
                self.budget = left;
                if is_new && location(binding.ranges, function.insts(succ).start()).is_some() {
                    self.holds_on_entry[succ] = mark;
                    reached.push(succ);
                    pending.extend(self.end_in(binding, succ).is_none().then_some(succ));
                }
            }
        }
        let holds_at_end = |&pred: &Block| {
            pred == home
                || self.holds_on_entry[pred] == mark && self.end_in(binding, pred).is_none()
        };
        pending.extend(reached.iter().filter(|&&block| !cfg.preds(block).iter().all(holds_at_end)));
        while let Some(block) = pending.pop() {
            if self.holds_on_entry[block].take_if(|index| *index == binding.index).is_some() {
                pending.extend(cfg.succs(block));
            }
        }
        reached.retain(|&block| self.holds_on_entry[block] == mark);
        reached
    }
}
