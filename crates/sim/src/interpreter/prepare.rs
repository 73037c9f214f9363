//! Turns a body into steps.

use regsplit_machine_ir::aarch64::{Control, MachineInst, Opcode, RegField, SP, ZR, call_clobbers};
use regsplit_machine_ir::editable::{
    Body, Edge, FrameArea, FramePlace, InstData, InstId, Module, Op, Raw, StateItem, Symbol,
    SymbolRef, Trigger,
};
use regsplit_machine_ir::{Constraint, Operand, PReg, RegMask, RegSet, Value};

use super::LoadError;
use super::layout::Layout;
use super::step::{Action, Exit, FrameAddress, Place, Program, Source, Step, Transfer};
use crate::counts::Category;
use crate::semantics;

/// The first slots keep what the scratch registers held; no instruction has more registers.
const SCRATCH_SLOTS: usize = 8;
/// What a compiled function would need to keep its link register, so that recursion has an end.
const FRAME_RECORD_BYTES: u64 = 16;

pub(super) fn function(
    module: &Module,
    layout: &Layout,
    symbol: Symbol,
    body: &Body,
) -> Result<Program, LoadError> {
    let name = module.name(symbol);
    // Only the verdict is used, so that what freezing changes is not trusted.
    let invalid = |error| LoadError::Invalid { function: name.into(), error };
    body.clone().freeze().map_err(invalid)?;
    let mut body = body.clone();
    body.remove_unreachable_blocks();

    let preparer = Preparer::new(module, layout, name, &body);
    let (mut steps, mut block_starts) = (Vec::new(), vec![0; body.block_id_count()]);
    for block in body.blocks() {
        block_starts[block.as_u32() as usize] = steps.len();
        for inst in body.insts(block) {
            steps.push(preparer.step(inst)?);
        }
    }

    let saved = (preparer.named & body.reg_file.callee_saved).iter().zip(preparer.slot_count..);
    let saved = saved.map(|(reg, slot)| (Place::Reg(reg), Place::Slot(slot)));
    let prologue: Vec<_> = saved.clone().map(|(reg, slot)| whole(slot, reg)).collect();
    Ok(Program {
        name: name.into(),
        steps,
        block_starts,
        slot_count: preparer.slot_count + prologue.len(),
        frame_bytes: preparer.frame_bytes,
        prologue,
        epilogue: saved.map(|(reg, slot)| whole(reg, slot)).collect(),
    })
}

fn whole(to: Place, from: impl Into<Source>) -> Transfer {
    Transfer { to, from: from.into(), bytes: 16 }
}

/// The register that `operand` names directly.
fn physical(operand: Operand) -> Option<PReg> {
    match (operand.value(), operand.constraint()) {
        (None, Constraint::Fixed(reg)) => Some(reg),
        _ => None,
    }
}

struct Preparer<'a> {
    module: &'a Module,
    layout: &'a Layout,
    name: &'a str,
    body: &'a Body,
    /// For each value, the slot of its first lane.
    first_slots: Vec<usize>,
    slot_count: usize,
    /// For each stack object, its place above the bottom of the frame.
    object_offsets: Vec<u64>,
    frame_bytes: u64,
    /// The registers that operands name directly, which must keep their contents.
    named: RegSet,
}

impl<'a> Preparer<'a> {
    fn new(module: &'a Module, layout: &'a Layout, name: &'a str, body: &'a Body) -> Self {
        let mut slot_count = SCRATCH_SLOTS;
        let mut take_slots = |value| {
            let lanes = usize::from(body.reg_file.class(body.class(value)).lanes);
            slot_count += lanes;
            slot_count - lanes
        };
        let first_slots = body.values().map(&mut take_slots).collect();

        let outgoing = body.all_insts().map(|inst| match body[inst].op {
            Op::FrameStore { place, bytes } | Op::FrameLoad { place, bytes }
                if place.area == FrameArea::Outgoing =>
            {
                u64::from(place.offset) + u64::from(bytes)
            }
            _ => 0,
        });
        let mut end = outgoing.max().unwrap_or(0);
        let mut object_offsets = Vec::new();
        for object in body.stack_objects.values() {
            let start = end.next_multiple_of(object.align.into());
            object_offsets.push(start);
            end = start + u64::from(object.size);
        }
        let frame_bytes = end.next_multiple_of(16) + FRAME_RECORD_BYTES;

        let operands = body.all_insts().flat_map(|inst| body[inst].operands.iter().copied());
        let named = operands.filter_map(physical).filter(|&reg| reg != SP && reg != ZR).collect();
        Self {
            module,
            layout,
            name,
            body,
            first_slots,
            slot_count,
            object_offsets,
            frame_bytes,
            named,
        }
    }

    fn step(&self, inst: InstId) -> Result<Step, LoadError> {
        let data = &self.body[inst];
        let mut step = Step {
            inst,
            loc: data.loc,
            category: Category::default(),
            before: Vec::new(),
            action: Action::Nothing,
            after: Vec::new(),
            exits: data.edges.iter().map(|edge| self.exit(edge)).collect(),
        };
        let operand = |position: usize| data.operands[position];
        let mut define = |from| step.before.push(self.write(operand(0), 0, from));
        match (&data.op, data.symbol) {
            (&Op::Machine(opcode), _) => self.machine(&mut step, opcode, data)?,
            (&Op::Const(bits), _) => define(Source::Constant(bits)),
            (Op::Address, Some(symbol)) => define(Source::Constant(self.address(symbol)?)),
            (&Op::FrameAddress(place), _) => define(Source::Frame(self.frame_address(place))),
            (&Op::BlockAddress(block), _) => {
                define(Source::Constant(Layout::block_address(block.as_u32() as usize)));
            }
            (Op::Raw(raw), _) => self.raw(&mut step, raw, data)?,
            (Op::Copy | Op::Move, _) => {
                let lane = |lane| self.write(operand(0), lane, self.place(operand(1), lane).into());
                step.before.extend((0..self.lanes(operand(0))).map(lane));
                step.category = Category::COPY;
            }
            (&Op::FrameLoad { place, bytes }, _) => {
                let (to, from) = (self.place(operand(0), 0), self.frame_address(place));
                (step.action, step.category) =
                    (Action::Load { to, from, bytes }, Category::FRAME_LOAD);
            }
            (&Op::FrameStore { place, bytes }, _) => {
                let (to, from) = (self.frame_address(place), self.place(operand(0), 0));
                (step.action, step.category) =
                    (Action::Store { to, from, bytes }, Category::FRAME_STORE);
            }
            (Op::Jump, _) => step.action = Action::Jump,
            (Op::PatchableBranch, _) => _ = step.exits.remove(0),
            (Op::Guard(Trigger::Patched) | Op::Poll(_), _) => {}
            (Op::Guard(_), _) => self.guard(&mut step, data)?,
            (Op::ExitStub, _) => step.action = Action::Trap(0),
            (Op::Switch, _) => step.action = Action::Switch(self.place(operand(2), 0)),
            (Op::Args | Op::Call | Op::TailCall | Op::Return, _) => self.pass(&mut step, data)?,
            _ => return Err(self.unsupported(inst)),
        }
        Ok(step)
    }

    /// An instruction whose operands are fixed in the registers of the calling convention.
    fn pass(&self, step: &mut Step, data: &InstData) -> Result<(), LoadError> {
        for &operand in data.operands.iter().filter(|operand| operand.value().is_some()) {
            if let Constraint::Fixed(reg) = operand.constraint() {
                self.connect(step, operand, reg);
            }
        }
        let first_read = data.operands.iter().find(|operand| operand.access().reads());
        let callee = || match (data.symbol, first_read) {
            (Some(symbol), _) => self.address(symbol).map(Source::Constant),
            (None, Some(&address)) => Ok(self.place(address, 0).into()),
            (None, None) => Err(self.unsupported(step.inst)),
        };
        step.action = match data.op {
            Op::Call => Action::Call(callee()?),
            Op::TailCall => Action::TailCall(callee()?),
            Op::Return => Action::Return,
            _ => Action::Nothing,
        };
        Ok(())
    }

    fn guard(&self, step: &mut Step, data: &InstData) -> Result<(), LoadError> {
        data.exit_test().map_or(Ok(()), |opcode| self.machine(step, opcode, data))?;
        let test = match std::mem::replace(&mut step.action, Action::Nothing) {
            Action::Branch(test) => Some(test),
            _ => None,
        };
        let mut operands = data.state_operands().iter();
        let items = data.site.iter().flat_map(|site| &site.state);
        let state = items.filter_map(|&item| match item {
            StateItem::Constant(bits) => Some(Source::Constant(bits)),
            StateItem::Operand => operands.next().map(|&operand| self.place(operand, 0).into()),
        });
        let tag = data.site.as_ref().and_then(|site| site.tag);
        step.action = Action::Guard { test, tag, state: state.collect() };
        Ok(())
    }

    fn machine(&self, step: &mut Step, opcode: Opcode, data: &InstData) -> Result<(), LoadError> {
        if opcode.desc().control() == Control::IndirectJump {
            step.action = Action::Indirect(self.place(data.operands[0], 0));
            return Ok(());
        }
        let regs = self.give_registers(step, opcode.desc().regs(), data);
        let inst = MachineInst::new(opcode, &regs, &data.imms);
        let mut inst = inst.map_err(|_| self.unsupported(step.inst))?;

        // The instruction may be anywhere, so it is put where it surely reaches its symbol.
        let mut pc = 0;
        if let Some((symbol, reloc)) = data.symbol.zip(opcode.desc().target()) {
            let address = self.address(symbol)?;
            let address = if reloc.is_got() { Layout::got_entry(symbol.symbol) } else { address };
            pc = address & !3;
            inst = inst.with_target(reloc.value(pc, address));
            if !reloc.field().accepts(inst.target()) {
                return Err(LoadError::Misaligned { function: self.name.into(), inst: step.inst });
            }
        }

        step.category = Category::of(&inst);
        step.action = match inst.encode().ok().and_then(|word| semantics::translate(word, pc)) {
            Some(semantics::Op::Compute(action)) => Action::Compute(action),
            Some(semantics::Op::Access(action)) => Action::Access(action),
            Some(semantics::Op::Branch { test, .. }) => Action::Branch(test),
            Some(semantics::Op::Trap(code)) => Action::Trap(code),
            _ => return Err(self.unsupported(step.inst)),
        };
        Ok(())
    }

    /// A raw instruction runs if its word, on scratch registers, is in the table after all.
    fn raw(&self, step: &mut Step, raw: &Raw, data: &InstData) -> Result<(), LoadError> {
        let id = step.inst;
        let fixed = |operand: &Operand| match operand.constraint() {
            Constraint::Fixed(reg) => Some(reg),
            _ => None,
        };
        let mut free =
            call_clobbers().whole - self.named - data.operands.iter().filter_map(fixed).collect();
        let mut take = |operand: &Operand| {
            let class = match operand.constraint() {
                Constraint::Class(class) => class,
                _ => self.body.class(operand.value()?),
            };
            let (info, lanes) = (self.body.reg_file.class(class), self.lanes(*operand));
            let starts = if operand.lanes().is_some() { RegMask::ALL } else { info.starts };
            let first =
                PReg::new(info.bank, (starts & free[info.bank].tuple_starts(lanes)).first()?);
            (0..lanes).for_each(|lane| free.remove(first.lane(lane)));
            Some(first)
        };
        let regs: Option<Vec<_>> =
            data.operands.iter().map(|it| fixed(it).or_else(|| take(it))).collect();
        let mut regs = regs.ok_or_else(|| self.unsupported(id))?;
        for (position, &operand) in data.operands.iter().enumerate() {
            if let Constraint::Tied(input) = operand.constraint() {
                regs[position] = regs[usize::from(input)];
            }
            if operand.value().is_some() {
                self.connect(step, operand, regs[position]);
            }
        }
        let word = raw.encode(&regs);
        step.category = MachineInst::decode(word).map_or(step.category, |inst| Category::of(&inst));
        step.action = match semantics::translate(word, 0) {
            Some(semantics::Op::Compute(action)) => Action::Compute(action),
            Some(semantics::Op::Access(action)) => Action::Access(action),
            _ => return Err(self.unsupported(id)),
        };
        Ok(())
    }

    /// Picks a register for each field, and makes `step` carry the values to and from them.
    fn give_registers(&self, step: &mut Step, fields: &[RegField], data: &InstData) -> Vec<PReg> {
        let mut taken: RegSet = data.operands.iter().copied().filter_map(physical).collect();
        let (mut regs, mut restores) = (Vec::new(), Vec::new());
        for (field, &operand) in fields.iter().zip(&data.operands) {
            let reg = physical(operand).unwrap_or_else(|| take_scratch(*field, &mut taken));
            regs.push(reg);
            if operand.value().is_none() {
                continue;
            }
            let lanes = (0..field.view().regs).map(|lane| reg.lane(lane));
            for borrowed in lanes.filter(|&reg| self.named.contains(reg)).map(Place::Reg) {
                let slot = Place::Slot(restores.len());
                step.before.push(whole(slot, borrowed));
                restores.push(whole(borrowed, slot));
            }
            self.connect(step, operand, reg);
            if let Constraint::Tied(input) = operand.constraint() {
                self.connect(step, data.operands[usize::from(input)], reg);
            }
        }
        step.after.extend(restores);
        regs
    }

    /// Makes `step` load `operand` into the registers from `first` on, or take it from there.
    fn connect(&self, step: &mut Step, operand: Operand, first: PReg) {
        for lane in 0..self.lanes(operand) {
            let reg = Place::Reg(first.lane(lane));
            if operand.access().reads() {
                step.before.push(whole(reg, self.place(operand, lane)));
            }
            if operand.access().writes() {
                step.after.push(self.write(operand, lane, reg.into()));
            }
        }
    }

    fn exit(&self, edge: &Edge) -> Exit {
        let pairs = self.body[edge.target].params.iter().zip(&edge.args);
        let args = pairs.flat_map(|(&param, &arg)| {
            let (param, arg) = (Operand::def(param), Operand::read(arg));
            (0..self.lanes(param))
                .map(move |lane| self.write(param, lane, self.place(arg, lane).into()))
        });
        Exit { block: edge.target.as_u32() as usize, args: args.collect() }
    }

    /// The number of registers, and the bytes in each, that `value` has.
    fn shape(&self, value: Option<Value>) -> (u8, u8) {
        let class = value.map(|value| self.body.reg_file.class(self.body.class(value)));
        class.map_or((1, 16), |class| (class.lanes, class.lane_bytes.min(16) as u8))
    }

    /// How many registers `operand` touches.
    fn lanes(&self, operand: Operand) -> u8 {
        operand.lanes().map_or(self.shape(operand.value()).0, |lanes| lanes.count)
    }

    /// Where one of the registers that `operand` touches is kept.
    fn place(&self, operand: Operand, lane: u8) -> Place {
        let lane = lane + operand.lanes().map_or(0, |lanes| lanes.first);
        match operand.value() {
            Some(value) => {
                Place::Slot(self.first_slots[value.as_u32() as usize] + usize::from(lane))
            }
            None => Place::Reg(physical(operand).unwrap_or(ZR)),
        }
    }

    /// A value keeps only as many bytes as its class has, as it would in a spill slot.
    fn write(&self, operand: Operand, lane: u8, from: Source) -> Transfer {
        Transfer { to: self.place(operand, lane), from, bytes: self.shape(operand.value()).1 }
    }

    fn frame_address(&self, FramePlace { area, offset }: FramePlace) -> FrameAddress {
        let offset = u64::from(offset);
        match area {
            FrameArea::Incoming => FrameAddress::AboveTop(offset),
            FrameArea::Outgoing => FrameAddress::AboveBottom(offset),
            FrameArea::Object(object) => {
                FrameAddress::AboveBottom(self.object_offsets[object.as_u32() as usize] + offset)
            }
        }
    }

    fn address(&self, SymbolRef { symbol, addend }: SymbolRef) -> Result<u64, LoadError> {
        let is_known = (symbol.as_u32() as usize) < self.module.symbols().len();
        match is_known.then(|| self.layout.address(symbol)).flatten() {
            Some(address) => Ok(address.wrapping_add_signed(addend.into())),
            None => Err(LoadError::Unresolved {
                function: self.name.into(),
                name: if is_known { self.module.name(symbol).into() } else { symbol.to_string() },
            }),
        }
    }

    fn unsupported(&self, inst: InstId) -> LoadError {
        LoadError::Unsupported { function: self.name.into(), inst }
    }
}

/// The first registers that `field` accepts, that are not `taken`, and that a caller cannot miss.
fn take_scratch(field: RegField, taken: &mut RegSet) -> PReg {
    let (bank, lanes) = (field.view().bank(), field.view().regs);
    let starts = (call_clobbers().whole - *taken)[bank].tuple_starts(lanes);
    let first = starts.iter().map(|number| PReg::new(bank, number)).find(|&reg| field.accepts(reg));
    let first = first.expect("an instruction leaves most registers free");
    (0..lanes).for_each(|lane| taken.insert(first.lane(lane)));
    first
}
