//! Fills the flat function, block by block.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use regsplit_machine_ir::analysis::{Cfg, Frequencies};
use regsplit_machine_ir::limits::{MAX_INST_OPERANDS, MAX_REMAT_INPUTS};
use regsplit_machine_ir::{
    Access, Bank, Block, Constraint, DebugValue, Function, FunctionBuilder, Inst, InstKind,
    InstRange, Operand, RegMask, Remat, Value,
};

use super::classes::{Classes, Options};
use super::copies::UpperHalves;
use super::links::{Links, Role, Step};
use super::operands::{Gatherer, Subject};
use super::passing::{Finder, Passing};
use super::remat::Remats;
use crate::machine::{
    Class, MachineFunction, MachineOperand, Refusal, Register, RegisterFlags, Site, Virtual,
};
use crate::opcodes::Family;

/// `ids` has the position that each instruction of `machine` was given at.
pub(super) fn flatten(
    machine: &mut MachineFunction,
    ids: Vec<usize>,
    options: &Options,
    builder: &mut FunctionBuilder,
) -> Result<(Function, Links), Refusal> {
    let mut indices = vec![0; ids.len()];
    ids.iter().enumerate().for_each(|(index, &id)| indices[id] = index);
    let mut links = Links {
        ids,
        indices,
        steps: vec![Step::default(); machine.insts.len()],
        positions: vec![0; machine.operands.len()],
        sources: PrimaryMap::with_capacity(machine.insts.len() + machine.blocks.len()),
        virtuals: PrimaryMap::with_capacity(machine.classes.len()),
        values: SecondaryMap::with_capacity(machine.classes.len()),
    };
    let upper_halves = UpperHalves::new(machine, options.peepholes);
    let finder = Finder { machine, upper_halves: &upper_halves };
    let (incoming, outgoing) = (finder.incoming(), finder.outgoing());
    for passing in incoming.iter().chain(&outgoing) {
        links.steps[passing.copy].role = Role::Passing;
    }
    let (frequencies, uses_sve) = (frequencies(machine), machine.uses_sve());
    let mut flattener = Flattener {
        uses_sve,
        upper_halves,
        outgoing: &outgoing,
        remats: Remats::new(machine),
        classes: Classes::new(machine, uses_sve, options),
        builder,
        links,
        gatherer: Gatherer::new(machine),
        operands: Vec::new(),
        machine,
    };
    flattener.entry(&incoming);
    for block in 0..flattener.machine.blocks.len() {
        flattener.block(block)?;
        flattener.builder.set_frequency(frequencies.get(Block::new(block)));
        flattener.builder.end_block();
    }

    let Flattener { machine, builder, classes, links, .. } = flattener;
    let insts = InstRange::new(Inst::new(0), builder.next_inst());
    for value in debug_values(machine, &links) {
        builder.add_debug_value(DebugValue { value, insts, label: value.as_u32() });
    }
    if machine.returns_twice {
        builder.set_returns_twice();
    }
    if classes.has_overflowed {
        return Err(Refusal::new(Site::Function, "more than 256 register classes"));
    }
    match builder.finish(classes.file.into()) {
        Ok(function) => Ok((function, links)),
        Err(error) => Err(Refusal::new(links.site(error.place), error.problem.to_string())),
    }
}

/// The values that debug instructions name, ascending.
fn debug_values(machine: &MachineFunction, links: &Links) -> Vec<Value> {
    let operands =
        machine.insts.iter().filter(|it| it.is_debug).flat_map(|it| machine.operands(it));
    let mut values =
        Vec::from_iter(operands.filter_map(|it| links.values[it.virtual_register()?.0]));
    values.sort_unstable();
    values.dedup();
    values
}

fn frequencies(machine: &MachineFunction) -> Frequencies {
    let successors = machine.blocks.iter().map(|block| &block.successors);
    let targets = successors.map(|list| list.iter().map(|edge| Block::new(edge.block)));
    let cfg = Cfg::from_succs(targets).expect("each successor is a block");
    let mut chances = Vec::with_capacity(cfg.edge_count());
    chances.extend(machine.blocks.iter().flat_map(|block| block.chances()));
    Frequencies::from_probabilities(&cfg, &chances)
}

struct Flattener<'m> {
    machine: &'m mut MachineFunction,
    uses_sve: bool,
    upper_halves: UpperHalves,
    /// Those that are still to come.
    outgoing: &'m [Passing],
    remats: Remats,
    classes: Classes,
    builder: &'m mut FunctionBuilder,
    links: Links,
    gatherer: Gatherer,
    operands: Vec<Operand>,
}

impl Flattener<'_> {
    /// Adds an instruction that defines the `incoming` arguments.
    fn entry(&mut self, incoming: &[Passing]) {
        let Some(first) = incoming.first() else { return };
        for passing in incoming {
            let value = self.value(passing.register);
            self.operands.push(Operand::def(value).fixed(passing.reg));
        }
        self.links.sources.push(Some(first.copy));
        self.builder.push_inst(self.operands.drain(..));
    }

    /// Adds the instructions and edges of `block`.
    fn block(&mut self, block: usize) -> Result<(), Refusal> {
        let insts = self.machine.blocks[block].insts.clone();
        for index in insts.clone() {
            let inst = &self.machine.insts[index];
            if inst.is_terminator {
                return self.terminators(block, index..insts.end);
            } else if !inst.is_debug && self.links.steps[index].role != Role::Passing {
                self.inst(index)?;
            }
        }
        self.terminators(block, 0..0)
    }

    fn inst(&mut self, index: usize) -> Result<(), Refusal> {
        self.gatherer.clear();
        self.gather(index)?;
        if self.gatherer.usages.is_empty() && self.gatherer.clobbers.is_none() {
            return Ok(());
        }
        let (mut kind, role) = self.upper_halves.classify(self.machine, &self.machine.insts[index]);
        if self.gatherer.usages.len() < 2 {
            // Both sides are in one tuple.
            kind = InstKind::Plain;
        }
        self.extract_crowded_lanes(index);
        let flat = self.push(kind, Some(index));
        self.links.steps[index] = Step { role, flat: Some(flat) };
        let inst = &self.machine.insts[index];
        if let Family::Exclusive(half) = inst.opcode.family {
            self.builder.set_exclusive(half);
        }
        if kind == InstKind::Plain
            && self.has_shape_of_remat()
            && let Some(cost) = self.remats.cost(inst, self.machine.operands(inst))
        {
            self.builder.add_remat(Remat::new(flat, cost));
        }
        Ok(())
    }

    /// An operand on some lanes takes the registers of its whole tuple. Where too few are allowed for
    /// that, this copies the lanes that the instruction reads to values of their own first.
    fn extract_crowded_lanes(&mut self, index: usize) {
        let vectors = self.gatherer.usages.iter().map(|usage| match usage.subject {
            Subject::Virtual(register, _) if self.machine.classes[register].bank == Bank::FLOAT => {
                usize::from(self.machine.classes[register].lanes)
            }
            _ => 0,
        });
        if vectors.sum::<usize>() <= self.classes.file.allocatable[Bank::FLOAT].len() {
            return;
        }
        for position in 0..self.gatherer.usages.len() {
            let usage = self.gatherer.usages[position];
            let Subject::Virtual(register, Some(lanes)) = usage.subject else { continue };
            let tuple = self.machine.classes[register];
            if tuple.bank != Bank::FLOAT || self.gatherer.access(&usage) != Access::Read {
                continue;
            }
            let source = Operand::read(self.value(register)).with_lanes(lanes);
            let starts = RegMask(tuple.starts.0 << lanes.first);
            let lane = self.machine.classes.push(Class { lanes: lanes.count, starts, ..tuple });
            let value = self.new_value(lane, register);
            // Several lanes are copied one by one, so none may land on another.
            let access = if lanes.count > 1 { Access::EarlyDef } else { Access::Def };
            let result = Operand::new(value, access, Constraint::Reg);
            self.builder.push_inst_of_kind(InstKind::Hinted, [result, source]);
            self.links.sources.push(Some(index));
            self.gatherer.usages[position].subject = Subject::Virtual(lane, None);
            for operand in self.machine.insts[index].operands.clone() {
                if let MachineOperand::Register(Register::Virtual(_, part), _) =
                    &mut self.machine.operands[operand]
                    && usize::from(self.links.positions[operand]) == position
                {
                    part.lane = 0;
                }
            }
        }
    }

    fn terminators(&mut self, block: usize, insts: Range<usize>) -> Result<(), Refusal> {
        self.gatherer.clear();
        let flat = Some(self.builder.next_inst());
        for index in insts.clone() {
            let inst = &self.machine.insts[index];
            if inst.is_terminator {
                self.gather(index)?;
                self.links.steps[index].flat = flat;
            } else if !inst.is_debug {
                return Err(self.refusal(index, "only a terminator can follow a terminator"));
            }
        }
        for edge in &self.machine.blocks[block].successors {
            self.builder.add_edge(Block::new(edge.block), []);
            let target = &self.machine.blocks[edge.block];
            // Nothing runs between the throw and the pad, so the unwinder's work is the invoke's.
            if let Some(restored) = target.landing_pad {
                self.gatherer.add_clobbers(restored.clobbers(self.uses_sve));
                let written = RegisterFlags { def: true, ..RegisterFlags::default() };
                target.live_ins.iter().for_each(|&span| self.gatherer.add_physical(span, written));
            }
        }
        self.push(InstKind::Plain, insts.clone().next());
        Ok(())
    }

    fn gather(&mut self, index: usize) -> Result<(), Refusal> {
        let inst = &self.machine.insts[index];
        if self.gatherer.usages.len() + inst.operands.len() >= MAX_INST_OPERANDS {
            return Err(self.refusal(index, format!("{MAX_INST_OPERANDS} or more operands")));
        }
        if let Some(preserved) = inst.preserved {
            self.gatherer.add_clobbers(preserved.clobbers(self.uses_sve));
        }
        self.gatherer.add(self.machine, inst, &mut self.links.positions[inst.operands.clone()]);
        Ok(())
    }

    fn refusal(&self, index: usize, cause: impl Into<String>) -> Refusal {
        Refusal::new(Site::Inst(self.links.ids[index]), cause)
    }

    /// Appends an instruction with the operands that were gathered.
    fn push(&mut self, kind: InstKind, source: Option<usize>) -> Inst {
        self.operands.clear();
        let count = self.outgoing.iter().take_while(|it| Some(it.reader) == source).count();
        let passed = self.outgoing.split_off(..count).unwrap_or_default();
        // The epilogue runs before a tail call's jump, and would overwrite its target.
        let is_tail_call =
            |index: usize| self.machine.insts[index].opcode.family == Family::TailCall;
        let restored = match source {
            Some(index) if self.gatherer.clobbers.is_some() && is_tail_call(index) => {
                self.machine.callee_saved[Bank::INT]
            }
            _ => RegMask::EMPTY,
        };
        let mut taken = self.gatherer.named();
        for position in 0..self.gatherer.usages.len() {
            let usage = self.gatherer.usages[position];
            let access = self.gatherer.access(&usage);
            let operand = match usage.subject {
                Subject::Physical(reg) => match passed.iter().find(|it| it.reg == reg) {
                    Some(passing) if access.reads() => {
                        Operand::read(self.value(passing.register)).fixed(reg)
                    }
                    _ => Operand::physical(reg, access),
                },
                Subject::Virtual(register, lanes) => {
                    let class = self.machine.classes[register];
                    let class = Class { starts: class.starts - restored, ..class };
                    let constraint = match kind {
                        InstKind::Copy => Constraint::Reg,
                        _ => self.classes.constraint(class, &mut taken),
                    };
                    let operand = Operand::new(self.value(register), access, constraint);
                    lanes.map_or(operand, |lanes| operand.with_lanes(lanes))
                }
            };
            self.operands.push(operand);
        }
        self.links.sources.push(source);
        let operands = self.operands.iter().copied();
        match self.gatherer.clobbers {
            Some(clobbers) => self.builder.push_clobbering_inst(operands, clobbers),
            None => self.builder.push_inst_of_kind(kind, operands),
        }
    }

    fn value(&mut self, register: Virtual) -> Value {
        self.links.values[register].unwrap_or_else(|| self.new_value(register, register))
    }

    /// Makes the value for `register`, which messages call by the name of `named`.
    fn new_value(&mut self, register: Virtual, named: Virtual) -> Value {
        let class = self.classes.widest(self.machine.classes[register]);
        self.links.virtuals.push(named);
        *self.links.values[register].insert(self.builder.new_value(class))
    }

    /// Whether the latest instruction only defines one register from a few others.
    fn has_shape_of_remat(&self) -> bool {
        let Some((result, inputs)) = self.operands.split_first() else { return false };
        let is_single = |operand: &Operand| {
            let lanes = |value| self.machine.classes[self.links.virtuals[value]].lanes;
            operand.value().is_some_and(|value| lanes(value) == 1)
                && !matches!(operand.constraint(), Constraint::Fixed(_))
        };
        result.access() == Access::Def
            && self.gatherer.clobbers.is_none()
            && inputs.len() <= MAX_REMAT_INPUTS
            && inputs
                .iter()
                .all(|input| input.access() == Access::Read && input.value() != result.value())
            && self.operands.iter().all(is_single)
    }
}
