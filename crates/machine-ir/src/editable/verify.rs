//! The rules that a body has beyond those of a flat function.

use alloc::collections::BTreeSet;

use cranelift_entity::EntityRef;

use super::{
    BlockId, Body, Flaw, FrameArea, FramePlace, InstData, InstId, Op, Reg, Site, Survey, Trigger,
    machine,
};
use crate::aarch64::{self, ArgType, Control, Opcode, RegField, Template};
use crate::limits::MAX_FRAME_BYTES;
use crate::{Access, Bank, ClassInfo, Constraint, InstKind, Operand, Problem, Value};

/// Checks everything that flattening, the emitter and the simulator rely on.
pub(super) fn check(body: &Body) -> Result<Survey, (Site, Flaw)> {
    check_function(body).map_err(|flaw| (Site::Function, flaw))?;
    let is_placed = |inst| body.block_of(inst).is_some_and(|block| body.is_placed(block));
    if let Some(&(inst, rule)) = body.refusals.iter().find(|refusal| is_placed(refusal.0)) {
        return Err((Site::Inst(inst), Flaw::Malformed(rule)));
    }
    let is_aarch64 = aarch64::has_classes(&body.reg_file);
    if is_aarch64 {
        check_references(body).map_err(|flaw| (Site::Function, flaw))?;
    }
    let is_reentered =
        body.blocks().flat_map(|b| body.edges(b)).any(|e| Some(e.target) == body.entry());
    let first_inst = body.all_insts().next().filter(|_| !is_reentered);
    let mut survey = Survey::new(body);
    for block in body.blocks() {
        for inst in body.insts(block) {
            if !is_aarch64 || survey.template(inst).is_none() {
                let template = check_inst(body, inst, Some(inst) == first_inst, is_aarch64)?;
                survey.note(inst, &body[inst], template);
            }
        }
        check_end(body, block).map_err(|flaw| (Site::Block(block), flaw))?;
    }
    if survey.has_block_addresses {
        check_block_addresses(body)?;
    }
    Ok(survey)
}

/// Gives the template of the instruction, if it has one.
#[inline(never)]
fn check_inst(
    body: &Body,
    inst: InstId,
    is_first: bool,
    is_aarch64: bool,
) -> Result<Option<Template>, (Site, Flaw)> {
    let data = &body[inst];
    if let Some(opcode) = data.opcode().filter(|&it| is_aarch64 && is_plain(body, data, it)) {
        let is_marked = data.remat.is_some() || data.memory.read_only;
        let template = Template::new(opcode, &data.imms);
        if template.is_some() || opcode.desc().check_imms(&data.imms).is_ok() {
            return Ok(template.filter(|_| !is_marked));
        }
    }
    check_site(body, data).map_err(|flaw| (Site::Inst(inst), flaw))?;
    let subject = Subject { body, data: &data.without_site() };
    subject
        .check_common(body.next_inst(inst).is_none(), is_aarch64)
        .and_then(|()| subject.check_op(is_first))
        .map_err(|flaw| (site_of(inst, flaw), flaw))?;
    Ok(None)
}

/// Recognises the commonest kind of instruction in a few steps: a row of the table with a whole value
/// of its field's own class in each field. It is valid if its immediates are.
#[inline]
fn is_plain(body: &Body, data: &InstData, opcode: Opcode) -> bool {
    let desc = opcode.desc();
    let fits = |(&operand, &field): (&Operand, &RegField)| {
        matches!(operand.constraint(), Constraint::Reg)
            && matches!(machine::constraint_of(field), Constraint::Reg)
            && operand.access() == field.access()
            && operand.lanes().is_none()
            && operand.value().is_some_and(|value| body.has_class(value, field.class()))
    };
    desc.control() == Control::Next
        && desc.target().is_none()
        && data.site.is_none()
        && data.symbol.is_none()
        && data.callee_clobbers.is_none()
        && data.edges.is_empty()
        && data.operands.len() == desc.regs().len()
        && data.operands.iter().zip(desc.regs()).all(fits)
}

/// The allocator puts values where a block expects them only along its edges.
fn check_block_addresses(body: &Body) -> Result<(), (Site, Flaw)> {
    let jumps = body.all_insts().filter(|&jump| body[jump].opcode() == Some(Opcode::BR));
    let targets = BTreeSet::from_iter(jumps.flat_map(|jump| &body[jump].edges).map(|it| it.target));
    for inst in body.all_insts() {
        let Op::BlockAddress(block) = body[inst].op else { continue };
        let rule = "a block has an address only if a reachable `br` has it among its edges";
        require(targets.contains(&block), rule).map_err(|flaw| (Site::Inst(inst), flaw))?;
    }
    Ok(())
}

fn check_site(body: &Body, data: &InstData) -> Result<(), Flaw> {
    data.broken_site_rule().map_or(Ok(()), |rule| Err(Flaw::Malformed(rule)))?;
    let Some(site) = &data.site else { return Ok(()) };
    let values = data.operands.iter().filter_map(|operand| operand.value());
    values.clone().try_for_each(|value| check_value(body, value))?;
    let is_narrow = |value| body.reg_file.class(body.class(value)).lane_bytes != 8;
    let is_constant = site.is_patchable && matches!(data.op, Op::Const(_));
    require(
        !is_constant || !values.into_iter().any(is_narrow),
        "a patchable constant has 8 bytes",
    )?;
    let mut state = data.state_operands().iter().filter_map(|operand| operand.value());
    require(
        state.all(|value| ArgType::of(body.class(value)).is_some()),
        "a state value is a single AArch64 register, and no tuple",
    )
}

fn check_references(body: &Body) -> Result<(), Flaw> {
    let is_emitted = || body.all_insts().all(|inst| !matches!(body[inst].op, Op::Opaque(_)));
    let mut values =
        body.references.iter().flat_map(|(&value, it)| it.base().into_iter().chain([value]));
    values.clone().try_for_each(|value| check_value(body, value))?;
    let are_pointers = values.all(|value| body.class(value) == aarch64::GPR64);
    require(are_pointers || !is_emitted(), "a reference or a derived pointer is of class `gpr64`")
}

fn check_value(body: &Body, value: Value) -> Result<(), Flaw> {
    let exists = value.index() < body.values().len();
    if exists { Ok(()) } else { Err(Flaw::Flat(Problem::UnknownValue(value))) }
}

fn site_of(inst: InstId, flaw: Flaw) -> Site {
    match flaw {
        Flaw::OperandMisfit(_, position) => Site::Operand(inst, position as u16),
        _ => Site::Inst(inst),
    }
}

fn check_function(body: &Body) -> Result<(), Flaw> {
    require(body.entry().is_some(), "a function needs a block")?;
    let mut classes = body.classes().iter().copied();
    if let Some(class) = classes.find(|class| class.index() >= body.reg_file.classes.len()) {
        return Err(Flaw::Flat(Problem::UnknownClass(class)));
    }
    let objects = body.stack_objects.values();
    let bytes: u64 =
        objects.clone().map(|object| u64::from(object.size).next_multiple_of(16)).sum();
    let is_aligned = objects.clone().all(|object| matches!(object.align, 1 | 2 | 4 | 8 | 16));
    let fits = bytes + u64::from(body.incoming_bytes) <= MAX_FRAME_BYTES.into();
    if is_aligned && fits { Ok(()) } else { Err(Flaw::BadFrame) }
}

fn check_end(body: &Body, block: BlockId) -> Result<(), Flaw> {
    let last = &body[body.terminator(block).ok_or(Flaw::Flat(Problem::EmptyBlock))?];
    if last.is_terminator() || matches!(last.op, Op::Opaque(_)) {
        Ok(())
    } else {
        Err(Flaw::Unterminated)
    }
}

fn require(holds: bool, rule: &'static str) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw::Malformed(rule)) }
}

/// The instruction under examination.
#[derive(Clone, Copy)]
struct Subject<'a> {
    body: &'a Body,
    data: &'a InstData,
}

impl<'a> Subject<'a> {
    fn check_common(self, is_last: bool, is_aarch64: bool) -> Result<(), Flaw> {
        let Self { body, data } = self;
        let mut values = data.operands.iter().filter_map(|operand| operand.value());
        values.try_for_each(|value| check_value(body, value))?;
        if data.is_terminator() && !is_last {
            return Err(Flaw::EarlyTerminator);
        }
        if !data.edges.iter().all(|edge| body.is_placed(edge.target)) {
            return Err(Flaw::UnplacedTarget);
        }
        let edges = match (&data.op, data.opcode().map(|opcode| opcode.desc().control())) {
            (Op::Opaque(_), _) => return Ok(()),
            (Op::Switch, _) | (_, Some(Control::IndirectJump)) => data.edges.len().max(1),
            (Op::PatchableBranch, _) | (_, Some(Control::Branch)) => 2,
            (Op::Jump, _) | (_, Some(Control::Jump)) => 1,
            _ => 0,
        };
        if data.edges.len() != edges {
            return Err(Flaw::EdgeCount(edges));
        }
        require(
            is_aarch64 || matches!(data.op, Op::Copy | Op::Jump),
            "without the AArch64 register classes, there are only copies, jumps and opaque instructions",
        )?;
        let is_machine = data.opcode().or(data.exit_test()).is_some();
        let takes_symbol =
            is_machine || matches!(data.op, Op::Address | Op::ExitStub | Op::Call | Op::TailCall);
        let is_call = matches!(data.op, Op::Call | Op::TailCall);
        require(is_call || data.callee_clobbers.is_none(), "only a call has a callee")?;
        require(is_machine || data.imms.is_empty(), "the instruction takes no immediate")?;
        require(takes_symbol || data.symbol.is_none(), "the instruction takes no symbol")
    }

    fn check_op(self, is_first: bool) -> Result<(), Flaw> {
        let data = self.data;
        let operands = &data.operands[..];
        match data.op {
            Op::Machine(opcode) => self.check_machine(opcode),
            Op::Args => {
                require(is_first, "`args` comes first, in an entry block that no edge leads to")?;
                self.check_passed(operands, Access::Def)
            }
            Op::Copy => Ok(()),
            Op::Move => self.check_move(),
            Op::Const(bits) => require(
                self.only(Access::Def).is_some_and(|info| match info.lane_bytes {
                    4 => bits >> 32 == 0,
                    bytes => bytes == 8,
                }),
                "a constant has one result of 4 or 8 bytes, and fits in it",
            ),
            Op::Address => {
                require(data.symbol.is_some(), "an address needs a symbol")?;
                self.check_pointer()
            }
            Op::FrameAddress(place) => {
                require(place.area != FrameArea::Outgoing, "outgoing arguments have no address")?;
                self.check_pointer().and(self.check_place(place, 0))
            }
            Op::FrameLoad { place, bytes } => self.check_frame_access(Access::Def, place, bytes),
            Op::FrameStore { place, bytes } => self.check_frame_access(Access::Read, place, bytes),
            Op::Call | Op::TailCall => self.check_call(),
            Op::Return => self.check_passed(operands, Access::Read),
            Op::Jump => require(operands.is_empty(), "a jump has no operands"),
            Op::Switch => require(
                matches!(*operands, [a, b, index] if a != b
                    && self.is_pointer(a, Access::EarlyDef)
                    && self.is_pointer(b, Access::EarlyDef)
                    && self.single(index, Access::Read).is_some_and(|info| info.bank == Bank::INT)),
                "a switch defines two 64-bit temporaries early, and reads an integer",
            ),
            Op::Guard(Trigger::Branch(opcode)) | Op::Poll(Trigger::Branch(opcode)) => {
                let is_branch = opcode.desc().control() == Control::Branch;
                require(
                    is_branch,
                    "a guard or a poll is `always`, `patched` or a conditional branch",
                )?;
                self.check_machine(opcode)
            }
            Op::Guard(_) | Op::Poll(_) | Op::PatchableBranch => {
                require(operands.is_empty(), "the instruction has no operands")
            }
            Op::ExitStub => require(
                is_first && operands.is_empty() && data.symbol.is_some(),
                "`exit_stub` names its handler, and is the only instruction of its function",
            ),
            Op::BlockAddress(_) => self.check_pointer(),
            Op::Raw(ref raw) => {
                raw.check(operands, |it| self.body.class(it)).map_err(Flaw::Malformed)
            }
            Op::Opaque(ref opaque) => require(
                opaque.kind == InstKind::Plain || opaque.clobbers.is_none(),
                "a copy or a hinted instruction has no clobbers",
            ),
        }
    }

    fn info(self, operand: Operand) -> Option<&'a ClassInfo> {
        Some(self.body.reg_file.class(self.body.class(operand.value()?)))
    }

    /// The class of an operand that is a value in any one register.
    fn single(self, operand: Operand, access: Access) -> Option<&'a ClassInfo> {
        let is_plain = (operand.access(), operand.constraint()) == (access, Constraint::Reg);
        self.info(operand).filter(|info| is_plain && info.lanes == 1)
    }

    /// The class of the instruction's one operand, if it is such a value.
    fn only(self, access: Access) -> Option<&'a ClassInfo> {
        let &[operand] = &self.data.operands[..] else { return None };
        self.single(operand, access)
    }

    fn is_pointer(self, operand: Operand, access: Access) -> bool {
        self.single(operand, access)
            .is_some_and(|info| (info.bank, info.lane_bytes) == (Bank::INT, 8))
    }

    fn check_pointer(self) -> Result<(), Flaw> {
        let holds =
            matches!(self.data.operands[..], [result] if self.is_pointer(result, Access::Def));
        require(holds, "an address has one result, a 64-bit integer")
    }

    fn check_frame_access(self, access: Access, place: FramePlace, bytes: u8) -> Result<(), Flaw> {
        let fits = self.only(access).is_some_and(|info| u16::from(bytes) <= info.lane_bytes);
        require(
            fits && bytes.is_power_of_two(),
            "a frame access moves 1, 2, 4, 8 or 16 bytes of one value that is no smaller",
        )?;
        self.check_place(place, bytes)
    }

    fn check_place(self, place: FramePlace, bytes: u8) -> Result<(), Flaw> {
        let size = match place.area {
            FrameArea::Object(object) => {
                self.body.stack_objects.get(object).map(|object| object.size)
            }
            FrameArea::Incoming => Some(self.body.incoming_bytes),
            FrameArea::Outgoing => Some(MAX_FRAME_BYTES),
        };
        let end = place.offset.saturating_add(bytes.into());
        if size.is_some_and(|size| end <= size) { Ok(()) } else { Err(Flaw::OutsideFrame) }
    }

    fn check_move(self) -> Result<(), Flaw> {
        let one_reg = |operand: Operand| {
            let info = self.info(operand).filter(|_| operand.constraint() == Constraint::Reg)?;
            (operand.lanes().map_or(info.lanes, |lanes| lanes.count) == 1).then_some(info)
        };
        let holds = matches!(self.data.operands[..], [to, from]
        if matches!((to.access(), from.access()), (Access::Def | Access::Modify, Access::Read))
            && one_reg(to).zip(one_reg(from)).is_some_and(|(to, from)| {
                to.bank == from.bank && to.lane_bytes <= from.lane_bytes
            }));
        require(holds, "a move writes one register from another of its bank that is no smaller")
    }

    fn check_call(self) -> Result<(), Flaw> {
        let (data, is_tail) = (self.data, self.data.op == Op::TailCall);
        let results =
            data.operands.iter().take_while(|op| !is_tail && op.access().writes()).count();
        let (results, mut args) = data.operands.split_at(results);
        let is_address =
            |arg: &Operand| arg.constraint() == Constraint::Fixed(aarch64::RESULT_ADDRESS);
        require(
            !is_tail || !self.body.returns_in_memory || args.iter().any(is_address),
            "the function's result travels in memory, so a tail call must pass its address on",
        )?;
        let destroys = |reg| data.callee_clobbers.as_ref().is_some_and(|it| it.whole.contains(reg));
        require(
            !destroys(aarch64::FP) && !destroys(aarch64::SP),
            "every callee preserves sp and x29",
        )?;
        if data.symbol.is_none() {
            let place =
                if is_tail { Constraint::Fixed(Op::TAIL_CALL_REG) } else { Constraint::Reg };
            let holds = args.split_off_first().is_some_and(|target| {
                target.constraint() == place
                    && self.is_pointer(target.with_constraint(Constraint::Reg), Access::Read)
            });
            require(holds, "a call needs a symbol or a 64-bit address, in x16 for a tail call")?;
        }
        self.check_passed(results, Access::Def).and(self.check_passed(args, Access::Read))
    }

    /// Arguments or results are single registers that the caller does not expect to be kept.
    fn check_passed(self, operands: &[Operand], access: Access) -> Result<(), Flaw> {
        let volatile = aarch64::call_clobbers().whole;
        let is_passed = |&operand: &Operand| {
            let is_volatile = |reg| volatile.contains(reg) && reg != aarch64::LR;
            operand.access() == access
                && self.info(operand).is_none_or(|info| info.lanes == 1)
                && matches!(operand.constraint(), Constraint::Fixed(reg) if is_volatile(reg))
        };
        require(
            operands.iter().all(is_passed),
            "each argument and result is one fixed register that calls do not preserve: \
             no tuple, and at most 8 results of a bank",
        )
    }

    fn check_machine(self, opcode: Opcode) -> Result<(), Flaw> {
        let (data, desc) = (self.data, opcode.desc());
        require(
            !matches!(
                desc.control(),
                Control::Jump | Control::Call | Control::TailCall | Control::Return
            ),
            "use `jump`, `call`, `tail_call` or `return`, which know the calling convention",
        )?;
        let count =
            |has: fn(Access) -> bool| data.operands.iter().filter(|op| has(op.access())).count();
        if (count(Access::writes), count(Access::reads)) != machine::arity(opcode) {
            return Err(Flaw::OperandCount(opcode));
        }
        let mut next_tie = desc.regs().len();
        for (position, &field) in desc.regs().iter().enumerate() {
            let misfit = Flaw::OperandMisfit(opcode, position);
            let fits = |position: usize, access, constraint| {
                let operand = data.operands.get(position).filter(|op| op.access() == access);
                operand.is_some_and(|&operand| self.fits(operand, field, constraint))
            };
            let constraint = machine::constraint_of(field);
            let is_tied = field.access() == Access::Modify
                && fits(position, Access::Def, Constraint::Tied(next_tie as u8))
                && fits(next_tie, Access::Read, constraint);
            next_tie += usize::from(is_tied);
            if !is_tied && !fits(position, field.access(), constraint) {
                return Err(misfit);
            }
        }
        if data.operands.len() != next_tie {
            return Err(Flaw::OperandCount(opcode));
        }
        desc.check_imms(&data.imms).map_err(Flaw::Immediates)?;
        let takes_symbol = desc.target().is_some() && desc.control() == Control::Next;
        require(takes_symbol || data.symbol.is_none(), "the instruction takes no symbol")?;
        require(!takes_symbol || data.symbol.is_some(), "the instruction needs a symbol")?;
        let is_got = desc.target().is_some_and(|reloc| reloc.is_got());
        require(
            !is_got || data.symbol.is_some_and(|symbol| symbol.addend == 0),
            "an entry of the global offset table has no addend",
        )
    }

    fn fits(self, operand: Operand, field: RegField, constraint: Constraint) -> bool {
        let wanted = self.body.reg_file.class(field.class());
        let lanes = match Reg::of(operand) {
            None => return false,
            Some(Reg::Physical(reg)) => {
                let is_alone = matches!(constraint, Constraint::Reg | Constraint::Class(_))
                    && (operand.access(), field.access()) != (Access::Read, Access::Modify);
                return is_alone && wanted.lanes == 1 && field.accepts(reg);
            }
            Some(Reg::Value(_)) => None,
            Some(Reg::Lanes(_, lanes)) => {
                let keeps_others = operand.access() == field.access() && field.access().reads();
                let is_anywhere = constraint == Constraint::Reg && wanted.bank == Bank::FLOAT;
                if !keeps_others || !(is_anywhere || wanted.lanes == 1 && wanted.bank == Bank::INT)
                {
                    return false;
                }
                Some(lanes.count)
            }
        };
        operand.constraint() == constraint
            && self.info(operand).is_some_and(|info| {
                (info.bank, lanes.unwrap_or(info.lanes)) == (wanted.bank, wanted.lanes)
                    && info.lane_bytes >= wanted.lane_bytes
            })
    }
}
