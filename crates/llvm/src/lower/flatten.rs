//! Fills the flat function, block by block.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::limits::{MAX_INST_OPERANDS, MAX_REMAT_INPUTS};
use regsplit_machine_ir::{
    Access, Bank, Block, Constraint, DebugValue, Function, FunctionBuilder, Inst, InstKind,
    InstRange, Operand, RegMask, RegSet, Remat, Value,
};

use super::classes::{Classes, Options};
use super::copies::UpperHalves;
use super::links::{Links, Role};
use super::operands::{Gatherer, Subject};
use super::passing::{Passing, Passings};
use super::survey::Survey;
use super::{frequencies, remat};
use crate::IndexRange;
use crate::machine::{Class, MachineFunction, Refusal, RegisterFlags, Site, Virtual};
use crate::opcodes::Family;

/// The memory that is kept from one function to the next.
#[derive(Default)]
pub(super) struct Buffers {
    pub(super) builder: FunctionBuilder,
    upper_halves: UpperHalves,
    passings: Passings,
    gatherer: Gatherer,
    virtuals: Vec<VirtualInfo>,
    frequencies: Vec<f64>,
}

#[derive(Clone, Copy)]
struct VirtualInfo {
    /// See [`Classes::is_unconstrained`].
    is_unconstrained: bool,
    /// The index of the latest instruction in which it was found to be an input.
    reader: u32,
}

impl Buffers {
    pub(super) fn flatten(
        &mut self,
        machine: &mut MachineFunction,
        survey: Survey,
        options: &Options,
        links: &mut Links,
    ) -> Result<Function, Refusal> {
        let Self { builder, upper_halves, passings, gatherer, virtuals, frequencies } = self;
        upper_halves.compute(machine, options.peepholes);
        passings.compute(machine, upper_halves);
        for passing in passings.incoming.iter().chain(&passings.outgoing) {
            links.steps[passing.copy].role = Role::Passing;
        }
        frequencies::estimate(machine, &mut links.chances, frequencies);
        let classes = Classes::new(machine, survey.uses_sve, options);
        virtuals.clear();
        virtuals.extend(machine.classes.values().map(|&class| VirtualInfo {
            is_unconstrained: classes.is_unconstrained(class),
            reader: u32::MAX,
        }));
        gatherer.reset(machine);
        builder.clear();

        let outgoing = &passings.outgoing;
        let mut flattener = Flattener {
            machine,
            survey,
            upper_halves,
            outgoing,
            virtuals,
            classes,
            builder,
            links,
            gatherer,
        };
        flattener.entry(&passings.incoming);
        for (block, &frequency) in frequencies.iter().enumerate() {
            flattener.block(block)?;
            flattener.builder.set_frequency(frequency as f32);
            flattener.builder.end_block();
        }
        flattener.finish()
    }
}

struct Flattener<'f> {
    machine: &'f mut MachineFunction,
    survey: Survey,
    upper_halves: &'f UpperHalves,
    /// Those that are still to come.
    outgoing: &'f [Passing],
    virtuals: &'f mut [VirtualInfo],
    classes: Classes,
    builder: &'f mut FunctionBuilder,
    links: &'f mut Links,
    gatherer: &'f mut Gatherer,
}

impl Flattener<'_> {
    /// Adds an instruction that defines the `incoming` arguments.
    fn entry(&mut self, incoming: &[Passing]) {
        let Some(first) = incoming.first() else { return };
        for passing in incoming {
            let value = self.value(passing.register);
            self.builder.add_operand(Operand::def(value).fixed(passing.reg));
        }
        self.links.add_inst(Some(first.copy));
        self.builder.push_inst([]);
    }

    /// Adds the instructions and edges of `block`.
    fn block(&mut self, block: usize) -> Result<(), Refusal> {
        let insts = self.machine.blocks[block].insts;
        for index in insts.indices() {
            let inst = &self.machine.insts[index];
            if inst.is_terminator {
                return self.terminators(block, (index..insts.end()).into());
            } else if !inst.is_debug && self.links.steps[index].role != Role::Passing {
                self.inst(index)?;
            }
        }
        self.terminators(block, IndexRange::default())
    }

    fn finish(self) -> Result<Function, Refusal> {
        let Self { machine, survey, builder, classes, links, .. } = self;
        if survey.has_debug {
            let insts = InstRange::new(Inst::new(0), builder.next_inst());
            for value in debug_values(machine, links) {
                builder.add_debug_value(DebugValue { value, insts, label: value.as_u32() });
            }
        }
        if machine.returns_twice {
            builder.set_returns_twice();
        }
        if classes.has_overflowed {
            return Err(Refusal::new(Site::Function, "more than 256 register classes"));
        }
        (builder.finish(classes.file.into()))
            .map_err(|error| Refusal::new(links.site(error.place), error.problem.to_string()))
    }

    fn inst(&mut self, index: usize) -> Result<(), Refusal> {
        let (mut kind, role) = self.upper_halves.classify(self.machine, &self.machine.insts[index]);
        let is_simple = self.is_simple(index, kind);
        let mut clobbers = None;
        if is_simple {
            self.add_simple_operands(index);
        } else {
            self.gatherer.clear();
            self.gather(index)?;
            self.extract_crowded_lanes(index);
            // With one usage, both sides are in one tuple.
            kind = if self.gatherer.usages.len() < 2 { InstKind::Plain } else { kind };
            self.add_gathered_operands(kind, Some(index));
            clobbers = self.gatherer.clobbers;
        }
        let (inst, flat) = (&self.machine.insts[index], self.builder.next_inst());
        if let Some(clobbers) = clobbers {
            self.links.steps[index].call = self.links.add_call(clobbers).into();
            self.builder.push_clobbering_inst([], clobbers);
        } else if self.builder.added_operands().is_empty() {
            return Ok(());
        } else {
            if kind == InstKind::Plain
                && let Some(cost) = remat::cost(self.survey, inst, self.machine.operands(inst))
                && has_shape_of_remat(self.builder.added_operands())
                && (is_simple || self.has_only_single_values())
            {
                self.builder.add_remat(Remat::new(flat, cost));
            }
            self.builder.push_inst_of_kind(kind, []);
        }
        self.links.add_inst(Some(index));
        let step = &mut self.links.steps[index];
        (step.role, step.flat) = (role, flat.into());
        if let Family::Exclusive(half) = self.machine.insts[index].opcode.family {
            self.builder.set_exclusive(half);
        }
        Ok(())
    }

    /// Whether each operand becomes a flat one of its own, in any register, so that nothing needs to
    /// be gathered. That is so for most: at most one result, and inputs that are all different.
    fn is_simple(&mut self, index: usize, kind: InstKind) -> bool {
        let inst = &self.machine.insts[index];
        let is_plain = kind == InstKind::Plain && inst.opcode.family != Family::Copy;
        let mut is_simple = (is_plain | (kind == InstKind::Copy))
            & !inst.has_ties
            & inst.mask.is_none()
            & ((inst.operand_count as usize) < MAX_INST_OPERANDS);
        for (position, operand) in self.machine.operands(inst).iter().enumerate() {
            let Some(register) = operand.virtual_register.expand() else { return false };
            let (info, flags) = (&mut self.virtuals[register.index()], operand.flags);
            let is_result = flags.def & (position == 0) & !flags.early_clobber;
            let is_new_input = flags.reads() & (info.reader != index as u32);
            is_simple &= info.is_unconstrained & (is_result | is_new_input);
            info.reader = if flags.def { u32::MAX } else { index as u32 };
        }
        is_simple
    }

    fn add_simple_operands(&mut self, index: usize) {
        for (operand, position) in self.machine.insts[index].operands.indices().zip(0..) {
            let named = &self.machine.operands[operand];
            let access = if named.flags.def { Access::Def } else { Access::Read };
            let value = self.value(named.virtual_register.unwrap());
            self.links.positions[operand] = position;
            self.builder.add_operand(Operand::new(value, access, Constraint::Reg));
        }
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
            self.links.values.push(None.into());
            let value = self.new_value(lane, register);
            // Several lanes are copied one by one, so none may land on another.
            let access = if lanes.count > 1 { Access::EarlyDef } else { Access::Def };
            let result = Operand::new(value, access, Constraint::Reg);
            let copy = self.builder.push_inst_of_kind(InstKind::Hinted, [result, source]);
            self.links.add_inst(Some(index));
            self.links.extractions.push(copy);
            self.gatherer.usages[position].subject = Subject::Virtual(lane, None);
            let operands = self.machine.insts[index].operands;
            let positions = &self.links.positions[operands];
            for (operand, &placed) in self.machine.operands[operands].iter_mut().zip(positions) {
                if operand.virtual_register.is_some() && usize::from(placed) == position {
                    operand.part.lane = 0;
                }
            }
        }
    }

    fn terminators(&mut self, block: usize, insts: IndexRange) -> Result<(), Refusal> {
        self.gatherer.clear();
        let flat = self.builder.next_inst();
        for index in insts.indices() {
            let inst = &self.machine.insts[index];
            if inst.is_terminator {
                self.gather(index)?;
                self.links.steps[index].flat = flat.into();
            } else if !inst.is_debug {
                return Err(self.refusal(index, "only a terminator can follow a terminator"));
            }
        }
        let machine = &*self.machine;
        for edge in &machine.successors[machine.blocks[block].successors] {
            self.builder.add_edge(Block::from_u32(edge.block), []);
            let target = &machine.blocks[edge.block as usize];
            // Nothing runs between the throw and the pad, so the unwinder's work is the invoke's.
            if let Some(restored) = target.landing_pad.expand() {
                self.gatherer.add_clobbers(machine.masks[restored].clobbers(self.survey.uses_sve));
                let written = RegisterFlags { def: true, ..RegisterFlags::default() };
                for &span in &machine.live_ins[target.live_ins] {
                    self.gatherer.add_physical(span, written);
                }
            }
        }
        let source = insts.indices().next();
        self.add_gathered_operands(InstKind::Plain, source);
        self.links.add_inst(source);
        let Some(clobbers) = self.gatherer.clobbers else {
            self.builder.push_inst([]);
            return Ok(());
        };
        self.builder.push_clobbering_inst([], clobbers);
        for index in insts.indices().filter(|&index| self.machine.insts[index].mask.is_some()) {
            self.links.steps[index].call = self.links.add_call(clobbers).into();
        }
        Ok(())
    }

    fn gather(&mut self, index: usize) -> Result<(), Refusal> {
        let inst = &self.machine.insts[index];
        if self.gatherer.usages.len() + inst.operand_count as usize >= MAX_INST_OPERANDS {
            return Err(self.refusal(index, format!("{MAX_INST_OPERANDS} or more operands")));
        }
        if let Some(mask) = inst.mask.expand() {
            self.gatherer.add_clobbers(self.machine.masks[mask].clobbers(self.survey.uses_sve));
        }
        self.gatherer.add(self.machine, inst, &mut self.links.positions[inst.operands]);
        Ok(())
    }

    fn refusal(&self, index: usize, cause: impl Into<String>) -> Refusal {
        Refusal::new(Site::Inst(self.links.ids[index].index()), cause)
    }

    /// Gives the next flat instruction an operand for each usage that was gathered.
    fn add_gathered_operands(&mut self, kind: InstKind, source: Option<usize>) {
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
        let mut taken =
            if self.classes.withholds() { self.gatherer.named() } else { RegSet::EMPTY };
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
            self.builder.add_operand(operand);
        }
    }

    fn value(&mut self, register: Virtual) -> Value {
        self.links.value(register).unwrap_or_else(|| self.new_value(register, register))
    }

    /// Makes the value for `register`, which messages call by the name of `named`.
    fn new_value(&mut self, register: Virtual, named: Virtual) -> Value {
        let value = self.builder.new_value(self.classes.widest(self.machine.classes[register]));
        self.links.virtuals.push(named);
        self.links.values[register.index()] = value.into();
        value
    }

    /// Whether each operand of the next flat instruction is a value that is no tuple, and not fixed.
    fn has_only_single_values(&mut self) -> bool {
        let lanes = |value| self.machine.classes[self.links.virtuals[value]].lanes;
        self.builder.added_operands().iter().all(|operand| {
            operand.value().is_some_and(|value| lanes(value) == 1)
                && !matches!(operand.constraint(), Constraint::Fixed(_))
        })
    }
}

/// Whether `operands` only define one register from a few others.
fn has_shape_of_remat(operands: &[Operand]) -> bool {
    let Some((result, inputs)) = operands.split_first() else { return false };
    result.access() == Access::Def
        && inputs.len() <= MAX_REMAT_INPUTS
        && inputs
            .iter()
            .all(|input| input.access() == Access::Read && input.value() != result.value())
}

/// The values that debug instructions name, ascending.
fn debug_values(machine: &MachineFunction, links: &Links) -> Vec<Value> {
    let operands =
        machine.insts.iter().filter(|it| it.is_debug).flat_map(|it| machine.operands(it));
    let mut values =
        Vec::from_iter(operands.filter_map(|it| links.value(it.virtual_register.expand()?)));
    values.sort_unstable();
    values.dedup();
    values
}
