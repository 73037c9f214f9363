//! The second pass: fills the flat function.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use regsplit_machine_ir::aarch64::{self, Abi};
use regsplit_machine_ir::analysis::{Cfg, Frequencies};
use regsplit_machine_ir::limits::MAX_REMAT_INPUTS;
use regsplit_machine_ir::{
    Access, Bank, Block, ClassInfo, Constraint, Function, FunctionBuilder, Inst, InstKind, Lanes,
    Operand, RegClass, RegFile, RegMask, RegSet, Remat, Value,
};

use super::operands::{Gatherer, Subject, on_lanes};
use super::passing::{Finder, Passing};
use super::recipes::Recipes;
use super::resolve::{Facts, Resolved};
use super::{Links, Mention, Options, Role, Step, copies, debug};
use crate::aarch64::classes::Class;
use crate::aarch64::opcodes;
use crate::error::{Fault, Parsed};
use crate::mir::{self, MachineFunction, OperandKind, Virtual};

const FIRST_SAVED_VECTOR: u8 = 8;

pub(super) fn flatten<'a>(
    machine: &MachineFunction<'a>,
    Resolved { mentions, facts }: Resolved,
    reserved: RegSet,
    options: &Options,
) -> Parsed<'a, (Function, Links)> {
    let mut steps = vec![Step { role: Role::Debug, flat: None }; machine.insts.len()];
    let finder = Finder { machine, mentions: &mentions, facts: &facts };
    let (incoming, outgoing) = (finder.incoming(), finder.outgoing());
    for passing in incoming.iter().chain(&outgoing) {
        steps[passing.copy].role = Role::Passing;
    }
    let mut flattener = Flattener {
        machine,
        facts,
        outgoing: &outgoing,
        recipes: Recipes::new(machine),
        reg_file: reg_file(reserved, options),
        builder: FunctionBuilder::new(),
        links: Links { mentions, steps, ..Links::default() },
        values: SecondaryMap::new(),
        gatherer: Gatherer::default(),
        operands: Vec::new(),
    };
    flattener.entry(&incoming)?;
    let frequencies = frequencies(machine);
    let mut terminators = Vec::with_capacity(machine.blocks.len());
    for block in &machine.blocks {
        terminators.push(flattener.block(block)?);
        let builder = &mut flattener.builder;
        builder.set_frequency(frequencies.get(builder.current_block()));
        builder.end_block();
    }

    let Flattener { mut builder, reg_file, links, values, .. } = flattener;
    if links.steps.iter().any(|step| step.role == Role::Debug) {
        debug::requests(machine, &links, &values, &terminators, |request| {
            builder.add_debug_value(request)
        });
    }
    if machine.header.is_true("exposesReturnsTwice") {
        builder.set_returns_twice();
    }
    match builder.finish(reg_file.into()) {
        Ok(function) => Ok((function, links)),
        Err(error) => {
            Err(Fault::new(links.text_of(machine, error.place), error.problem.to_string()))
        }
    }
}

fn reg_file(reserved: RegSet, options: &Options) -> RegFile {
    let mut file = aarch64::reg_file(Abi::Aapcs64);
    // The link register counts as callee-saved even where calls save it anyway: using it early
    // would keep LLVM from moving the prologue off the paths without calls.
    file.allocatable[Bank::INT] = RegMask::range(0, 30) - reserved[Bank::INT];
    if let Some(count) = options.regs {
        file.limit_regs(count);
        // The vectors stay in one run, which holds two tuples where scattered ones would not.
        let count = file.allocatable[Bank::FLOAT].len() as u8;
        let first = (FIRST_SAVED_VECTOR + count / 4).saturating_sub(count);
        file.allocatable[Bank::FLOAT] = RegMask(((1 << count) - 1) << first);
    }
    file
}

fn frequencies(machine: &MachineFunction) -> Frequencies {
    let successors = machine.blocks.iter().map(|block| &block.successors);
    let targets = successors.clone().map(|list| list.iter().map(|edge| Block::new(edge.block)));
    let cfg = Cfg::from_succs(targets).expect("the parser resolved every successor");
    let mut probabilities = Vec::with_capacity(cfg.edge_count());
    for list in successors {
        let weights = list.iter().map(|edge| edge.probability.unwrap_or(1).max(1) as f32);
        let total: f32 = weights.clone().sum();
        probabilities.extend(weights.map(|weight| weight / total));
    }
    Frequencies::from_probabilities(&cfg, &probabilities)
}

struct Flattener<'m, 'a> {
    machine: &'m MachineFunction<'a>,
    facts: PrimaryMap<Virtual, Facts>,
    /// Those that are still to come.
    outgoing: &'m [Passing],
    recipes: Recipes,
    reg_file: RegFile,
    builder: FunctionBuilder,
    links: Links,
    /// Made at the first mention outside debug instructions, so that those change no number.
    values: SecondaryMap<Virtual, Option<Value>>,
    gatherer: Gatherer,
    operands: Vec<Operand>,
}

impl<'a> Flattener<'_, 'a> {
    /// Adds an instruction that defines the `incoming` arguments.
    fn entry(&mut self, incoming: &[Passing]) -> Parsed<'a, ()> {
        let Some(first) = incoming.first() else { return Ok(()) };
        for passing in incoming {
            let value = self.value(passing.register)?;
            self.operands.push(Operand::def(value).fixed(passing.reg));
        }
        self.links.sources.push(Some(first.copy));
        self.builder.push_inst(self.operands.drain(..));
        Ok(())
    }

    /// Adds the instructions and edges of `block`, and returns its terminator.
    fn block(&mut self, block: &mir::Block<'a>) -> Parsed<'a, Inst> {
        for index in block.insts.clone() {
            let inst = &self.machine.insts[index];
            if opcodes::is_terminator(inst.opcode) {
                return self.terminators(block, index..block.insts.end);
            } else if !inst.is_debug() && self.links.steps[index].role != Role::Passing {
                self.inst(index)?;
            }
        }
        self.terminators(block, 0..0)
    }

    fn inst(&mut self, index: usize) -> Parsed<'a, ()> {
        let inst = &self.machine.insts[index];
        self.gatherer.clear();
        self.gather(inst)?;
        if self.gatherer.usages.is_empty() && self.gatherer.clobbers.is_none() {
            self.links.steps[index].role = Role::Plain;
            return Ok(());
        }
        let operands = self.machine.operands(inst);
        let mentions = &self.links.mentions[inst.operands.clone()];
        let (mut kind, role) = copies::classify(inst, operands, mentions, &self.facts);
        if self.gatherer.usages.len() < 2 && kind != InstKind::Plain {
            // Both sides are in one tuple.
            kind = InstKind::Plain;
        }
        self.extract_crowded_lanes(index)?;
        let flat = self.push(kind, Some(index))?;
        self.links.steps[index] = Step { role, flat: Some(flat) };
        if kind == InstKind::Plain && self.has_shape_of_recipe() {
            let mentions = &self.links.mentions[inst.operands.clone()];
            if let Some(cost) = self.recipes.cost(inst, operands, mentions) {
                self.builder.add_remat(Remat::new(flat, cost));
            }
        }
        Ok(())
    }

    /// An operand on one lane takes the registers of its whole tuple. Where too few are allowed for
    /// that, this copies the lanes that the instruction reads to values of their own first.
    fn extract_crowded_lanes(&mut self, index: usize) -> Parsed<'a, ()> {
        let vectors = self.gatherer.usages.iter().map(|usage| match usage.subject {
            Subject::Virtual(register, _) if self.facts[register].class.bank == Bank::FLOAT => {
                usize::from(self.facts[register].class.lanes)
            }
            _ => 0,
        });
        if vectors.sum::<usize>() <= self.reg_file.allocatable[Bank::FLOAT].len() {
            return Ok(());
        }
        for position in 0..self.gatherer.usages.len() {
            let usage = self.gatherer.usages[position];
            let Subject::Virtual(register, Some(lanes @ Lanes { count: 1, .. })) = usage.subject
            else {
                continue;
            };
            let tuple = self.facts[register].class;
            if tuple.bank != Bank::FLOAT || self.gatherer.access(&usage) != Access::Read {
                continue;
            }
            let source = Operand::read(self.value(register)?).with_lanes(lanes);
            let class = Class { lanes: 1, starts: RegMask(tuple.starts.0 << lanes.first), ..tuple };
            let lane = self.facts.push(Facts { class, ..self.facts[register] });
            let value = self.new_value(lane, register)?;
            self.builder.push_inst_of_kind(InstKind::Hinted, [Operand::def(value), source]);
            self.links.sources.push(Some(index));
            self.gatherer.usages[position].subject = Subject::Virtual(lane, None);
            for mention in &mut self.links.mentions[self.machine.insts[index].operands.clone()] {
                if let Mention::Virtual { part, position: own, .. } = mention
                    && usize::from(*own) == position
                {
                    part.lane = 0;
                }
            }
        }
        Ok(())
    }

    fn terminators(&mut self, block: &mir::Block<'a>, insts: Range<usize>) -> Parsed<'a, Inst> {
        self.gatherer.clear();
        let flat = Some(self.builder.next_inst());
        for index in insts.clone().filter(|&index| !self.machine.insts[index].is_debug()) {
            let inst = &self.machine.insts[index];
            if !opcodes::is_terminator(inst.opcode) {
                return Err(Fault::new(inst.text, "only a terminator can follow a terminator"));
            }
            for operand in self.machine.operands(inst) {
                if let OperandKind::Block(target) = operand.kind
                    && block.successors.iter().all(|edge| edge.block != target)
                {
                    return Err(Fault::new(
                        operand.text,
                        "the target is not among the block's successors",
                    ));
                }
            }
            self.gather(inst)?;
            self.links.steps[index] = Step { role: Role::Plain, flat };
        }
        for edge in &block.successors {
            self.builder.add_edge(Block::new(edge.block), []);
        }
        self.push(InstKind::Plain, insts.clone().next())
    }

    fn gather(&mut self, inst: &mir::Inst<'a>) -> Parsed<'a, ()> {
        let mentions = &mut self.links.mentions[inst.operands.clone()];
        self.gatherer.add(inst, self.machine.operands(inst), mentions, &self.facts)
    }

    /// Appends an instruction with the operands that were gathered.
    fn push(&mut self, kind: InstKind, source: Option<usize>) -> Parsed<'a, Inst> {
        self.operands.clear();
        let count = self.outgoing.iter().take_while(|it| Some(it.reader) == source).count();
        let passed = self.outgoing.split_off(..count).unwrap_or_default();
        for position in 0..self.gatherer.usages.len() {
            let usage = self.gatherer.usages[position];
            let access = self.gatherer.access(&usage);
            let operand = match usage.subject {
                Subject::Physical(reg) => match passed.iter().find(|it| it.reg == reg) {
                    Some(passing) if access.reads() => {
                        Operand::read(self.value(passing.register)?).fixed(reg)
                    }
                    _ => Operand::physical(reg, access),
                },
                Subject::Virtual(register, lanes) => {
                    let class = self.facts[register].class;
                    let constraint =
                        if kind == InstKind::Copy || class.starts == class.widest_starts() {
                            Constraint::Reg
                        } else {
                            Constraint::Class(self.class(register, class.starts)?)
                        };
                    on_lanes(Operand::new(self.value(register)?, access, constraint), lanes)
                }
            };
            self.operands.push(operand);
        }
        self.links.sources.push(source);
        let operands = self.operands.iter().copied();
        Ok(match self.gatherer.clobbers {
            Some(clobbers) => self.builder.push_clobbering_inst(operands, clobbers),
            None => self.builder.push_inst_of_kind(kind, operands),
        })
    }

    fn value(&mut self, register: Virtual) -> Parsed<'a, Value> {
        self.values[register].map_or_else(|| self.new_value(register, register), Ok)
    }

    /// Makes the value for `register`, which messages call by the name of `named`.
    fn new_value(&mut self, register: Virtual, named: Virtual) -> Parsed<'a, Value> {
        let class = self.class(register, self.facts[register].class.widest_starts())?;
        self.links.virtuals.push(named);
        Ok(*self.values[register].insert(self.builder.new_value(class)))
    }

    /// The class of the register file that has the shape of `register`, and these starts.
    fn class(&mut self, register: Virtual, starts: RegMask) -> Parsed<'a, RegClass> {
        let class = self.facts[register].class;
        let bytes =
            if (class.bank, class.lanes) == (Bank::INT, 1) { 8 } else { class.bytes.into() };
        let known = self.reg_file.classes.iter().position(|info| {
            (info.bank, info.lanes, info.lane_bytes, info.starts)
                == (class.bank, class.lanes, bytes, starts)
        });
        if let Some(index) = known {
            return Ok(RegClass::new(index as u8));
        }
        let name =
            self.machine.virtuals.get(register).and_then(|info| info.class).unwrap_or("lane");
        let info =
            ClassInfo::new(name.to_owned(), class.bank, bytes, starts).with_lanes(class.lanes);
        self.reg_file
            .add_class(info)
            .ok_or_else(|| Fault::new(name, "more than 256 register classes"))
    }

    /// Whether the latest instruction only defines one register from a few others.
    fn has_shape_of_recipe(&self) -> bool {
        let Some((result, inputs)) = self.operands.split_first() else { return false };
        let is_single = |operand: &Operand| {
            operand
                .value()
                .is_some_and(|value| self.facts[self.links.virtuals[value]].class.lanes == 1)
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
