//! Applies the calling convention to entries, calls and returns.

use alloc::vec::Vec;

use smallvec::SmallVec;

use super::packing::{Direction, Packer};
use super::passed::Layout;
use super::{Body, FrameArea, FramePlace, InstData, InstId, Op, Passed, Position};
use crate::aarch64::{Abi, ArgCursor, ArgPlace, ArgShape, ArgType, GPR64, RESULT_ADDRESS};
use crate::limits::MAX_AGGREGATE_BYTES;
use crate::{Access, Bank, Constraint, Operand, Value};

/// The rule that a list of arguments or results breaks.
type Refusal = &'static str;

const NO_C_TYPE: Refusal = "an argument or a result is no tuple of registers, and a value is no \
    smaller than its type; `...` and a result's address are no members of a struct";
const TOO_LARGE: Refusal =
    "a struct that is passed by its members has at most 4096 bytes; pass the address of a copy";
const TOO_MANY_RESULTS: Refusal = "results take at most 8 registers of a bank; \
    return more as one struct, which travels in memory";
const TWO_IN_MEMORY: Refusal = "at most one result travels in memory";
const TWO_ADDRESSES: Refusal = "a call has one address for its result";
const COPY_IN_TAIL_CALL: Refusal = "a tail call cannot pass a struct of over 16 bytes, \
    whose copy would lie in the frame that it leaves";

/// The operands of one side of an instruction, and the code around it.
struct Side<'a> {
    packer: Packer<'a>,
    cursor: ArgCursor,
    /// Where stack arguments go. Results have no such place.
    area: Option<FrameArea>,
    operands: SmallVec<[Operand; 4]>,
}

impl Body {
    /// Gives an entry, a call or a return its operands, each fixed in its register, and surrounds
    /// it with the code for what travels in memory. It has only its target so far, if any.
    ///
    /// What cannot be passed is left for [`Body::freeze`] to refuse.
    pub(crate) fn apply_convention(
        &mut self,
        inst: InstId,
        abi: Abi,
        results: &[Passed],
        args: &[Passed],
    ) {
        if let Err(rule) = self.try_convention(inst, abi, results, args) {
            self.refusals.push((inst, rule));
            let is = |op| self[inst].op == op;
            let given = if is(Op::Return) { Operand::read } else { Operand::def };
            let taken = if is(Op::Args) { Operand::def } else { Operand::read };
            let target = core::mem::take(&mut self[inst].operands);
            let operands = &mut self[inst].operands;
            results.iter().for_each(|it| it.for_each_value(&mut |it| operands.push(given(it))));
            operands.extend(target);
            args.iter().for_each(|it| it.for_each_value(&mut |it| operands.push(taken(it))));
        }
    }

    fn try_convention(
        &mut self,
        inst: InstId,
        abi: Abi,
        results: &[Passed],
        args: &[Passed],
    ) -> Result<(), Refusal> {
        let op = self[inst].op.clone();
        let (mut before, mut after, mut operands) = (Vec::new(), Vec::new(), SmallVec::new());
        let mut result_address = None;

        let direction = if op == Op::Return { Direction::Send } else { Direction::Receive };
        let mut side = Side::new(self, abi, direction, None);
        for result in results {
            let Some(layout) = side.pass_directly(result)? else { continue };
            let address = if op == Op::Call {
                let place = side.packer.temporary(layout.bytes, layout.align);
                side.packer.fields_through_frame(&layout, place);
                side.address_of(place, &mut before)
            } else {
                let address = side.packer.body.result_address();
                side.packer.fields_through_pointer(&layout, address);
                address
            };
            result_address.replace(address).map_or(Ok(()), |_| Err(TWO_IN_MEMORY))?;
        }
        side.finish(&mut operands, &mut before, &mut after);

        let fix = |target: &Operand| match op {
            Op::TailCall => target.fixed(Op::TAIL_CALL_REG),
            _ => *target,
        };
        operands.extend(self[inst].operands.iter().map(fix));

        let direction = if op == Op::Args { Direction::Receive } else { Direction::Send };
        let area = if op == Op::Call { FrameArea::Outgoing } else { FrameArea::Incoming };
        let mut side = Side::new(self, abi, direction, Some(area));
        for arg in args {
            let Some(layout) = side.pass_directly(arg)? else { continue };
            match op {
                Op::Args => side.receive_by_address(&layout)?,
                Op::Call => side.send_by_address(&layout)?,
                _ => return Err(COPY_IN_TAIL_CALL),
            }
        }
        if let Some(address) = result_address.filter(|_| op == Op::Call) {
            side.pass_directly(&Passed::ResultAddress(address))?;
        }
        let stack_bytes = side.cursor.stack_bytes();
        side.finish(&mut operands, &mut before, &mut after);

        if op == Op::Args {
            self.incoming_bytes = self.incoming_bytes.max(stack_bytes);
            // Only the loads that open a function count as the convention's, and are rematerialised.
            after.sort_by_key(|data| {
                !matches!(data.op, Op::FrameLoad { place, .. } if place.area == FrameArea::Incoming)
            });
        }
        self[inst].operands = operands;
        let (loc, mut last) = (self[inst].loc, inst);
        for data in before {
            self.insert(Position::Before(inst), InstData { loc, ..data });
        }
        for data in after {
            last = self.insert(Position::After(last), InstData { loc, ..data });
        }
        Ok(())
    }

    /// The value that x8 holds on entry, which is added to the function's arguments if need be.
    fn result_address(&mut self) -> Value {
        self.returns_in_memory = true;
        let entry = self.entry().expect("a function with an instruction has a block");
        let args = self.insts(entry).next().filter(|&first| self[first].op == Op::Args);
        let args = args
            .unwrap_or_else(|| self.insert(Position::Start(entry), InstData::new(Op::Args, [])));
        let place = Constraint::Fixed(RESULT_ADDRESS);
        let known = self[args].operands.iter().find(|operand| operand.constraint() == place);
        known.and_then(|operand| operand.value()).unwrap_or_else(|| {
            let address = self.new_value(GPR64);
            self[args].operands.push(Operand::new(address, Access::Def, place));
            address
        })
    }
}

impl<'a> Side<'a> {
    fn new(body: &'a mut Body, abi: Abi, direction: Direction, area: Option<FrameArea>) -> Self {
        let packer = Packer { body, direction, code: Vec::new() };
        Self { packer, cursor: ArgCursor::new(abi), area, operands: SmallVec::new() }
    }

    fn finish(
        self,
        operands: &mut SmallVec<[Operand; 4]>,
        before: &mut Vec<InstData>,
        after: &mut Vec<InstData>,
    ) {
        operands.extend(self.operands);
        let place = if self.packer.direction == Direction::Send { before } else { after };
        place.extend(self.packer.code);
    }

    /// Passes `passed` in registers or among the stack arguments, or else gives back its layout.
    fn pass_directly(&mut self, passed: &Passed) -> Result<Option<Layout>, Refusal> {
        let class_of = |value| self.packer.body.class(value);
        match *passed {
            Passed::Ellipsis => self.cursor.start_variadic(),
            Passed::ResultAddress(address) if ArgType::I64.fits_in(class_of(address)) => {
                let place = Constraint::Fixed(RESULT_ADDRESS);
                if self.operands.iter().any(|operand| operand.constraint() == place) {
                    return Err(TWO_ADDRESSES);
                }
                self.operands.push(self.packer.operand(address).fixed(RESULT_ADDRESS));
            }
            Passed::Value(value) => {
                self.scalar(value, ArgType::of(class_of(value)).ok_or(NO_C_TYPE)?)?
            }
            Passed::As(value, ty) if ty.fits_in(class_of(value)) => self.scalar(value, ty)?,
            _ => match Layout::of(passed, &class_of).ok_or(NO_C_TYPE)? {
                layout if layout.bytes > MAX_AGGREGATE_BYTES => return Err(TOO_LARGE),
                layout if layout.is_indirect() => return Ok(Some(layout)),
                layout if layout.fields.is_empty() => {}
                layout => self.aggregate(&layout)?,
            },
        }
        Ok(None)
    }

    fn scalar(&mut self, value: Value, ty: ArgType) -> Result<(), Refusal> {
        match self.cursor.place(ty.into()) {
            ArgPlace::Reg(reg) => self.operands.push(self.packer.operand(value).fixed(reg)),
            ArgPlace::Stack(offset) => {
                self.packer.through_frame(value, self.on_stack(offset)?, ty.bytes());
            }
        }
        Ok(())
    }

    /// An HFA takes a vector register for each field, and any other an X register for each word.
    fn aggregate(&mut self, layout: &Layout) -> Result<(), Refusal> {
        let Layout { ref fields, bytes, align } = *layout;
        let is_homogeneous = layout.is_homogeneous();
        let shape = if is_homogeneous {
            ArgShape { bank: Bank::FLOAT, regs: fields.len() as u8, bytes, align }
        } else {
            let bytes = bytes.next_multiple_of(8);
            ArgShape { bank: Bank::INT, regs: (bytes / 8) as u8, bytes, align: align.max(8) }
        };
        match self.cursor.place(shape) {
            ArgPlace::Stack(offset) => {
                self.packer.fields_through_frame(layout, self.on_stack(offset)?);
            }
            ArgPlace::Reg(first) => {
                let parts = fields.chunk_by(|a, b| !is_homogeneous && a.offset / 8 == b.offset / 8);
                for (part, lane) in parts.zip(0..) {
                    let value = if is_homogeneous { part[0].value } else { self.packer.word(part) };
                    self.operands.push(self.packer.operand(value).fixed(first.lane(lane)));
                }
            }
        }
        Ok(())
    }

    /// The callee may change the memory that it is given, so each call makes a copy.
    fn send_by_address(&mut self, layout: &Layout) -> Result<(), Refusal> {
        let copy = self.packer.temporary(layout.bytes, layout.align);
        self.packer.fields_through_frame(layout, copy);
        let mut code = core::mem::take(&mut self.packer.code);
        let address = self.address_of(copy, &mut code);
        self.packer.code = code;
        self.scalar(address, ArgType::I64)
    }

    fn receive_by_address(&mut self, layout: &Layout) -> Result<(), Refusal> {
        let address = self.packer.body.new_value(GPR64);
        self.scalar(address, ArgType::I64)?;
        self.packer.fields_through_pointer(layout, address);
        Ok(())
    }

    fn address_of(&mut self, place: FramePlace, code: &mut Vec<InstData>) -> Value {
        let address = self.packer.body.new_value(GPR64);
        code.push(InstData::new(Op::FrameAddress(place), [Operand::def(address)]));
        address
    }

    fn on_stack(&self, offset: u32) -> Result<FramePlace, Refusal> {
        Ok(FramePlace { area: self.area.ok_or(TOO_MANY_RESULTS)?, offset })
    }
}
