//! Writes a function from top to bottom.

mod calls;
mod instructions;
mod select;
mod sites;

use alloc::{sync::Arc, vec, vec::Vec};

pub use self::calls::Callee;
pub use self::select::{Integer, Number, RegOrConst, Scalar};
pub use self::sites::Condition;
use super::{
    BlockId, Body, Class, Classes, D, Edge, FramePlace, InstData, InstId, Module, Op, Raw,
    RawOperand, S, SourceLoc, StackObject, StackObjectData, Symbol, SymbolRef, Tuple, Typed, W, X,
};
use crate::aarch64::{ArgType, Cond, FPR32, FPR64, GPR32, GPR64, Opcode};
use crate::{Access, Constraint, Lanes, Operand, RegClass, RegFile, RegSet, Value};

/// How many instructions a new function has room for. With fewer, a small one spends its time growing
/// its tables; with more, a module of tiny ones wastes memory.
const INITIAL_INSTS: usize = 96;

/// Appends instructions to the blocks of a new function. [`Module::function`] makes one.
///
/// Values may be in SSA form with block parameters, or be [variables](Builder::variable) that are
/// [assigned](Builder::assign) many times, or both. The condition flags are no value: they last
/// from the instruction that sets them to the next that does, or to a call.
///
/// Values may be typed, such as [`X`](struct@X), so that Rust checks their classes, or plain
/// [`Value`]s, for a front end that picks classes and opcodes as it runs. `docs/builder.md` is the manual.
///
/// Other mistakes are reported by [`Body::freeze`]. Methods panic only on a value or a block that
/// is not of this function.
#[derive(Debug)]
#[must_use = "the function is defined by `finish`"]
pub struct Builder<'m> {
    module: &'m mut Module,
    symbol: Symbol,
    body: Body,
    block: BlockId,
    loc: Option<SourceLoc>,
    /// The pinned registers that the function restores.
    bound: RegSet,
}

impl Module {
    /// Starts the function called `name`, in its entry block.
    pub fn function(&mut self, name: &str) -> Builder<'_> {
        let mut body = Body::with_capacity(self.reg_file().clone(), INITIAL_INSTS);
        let block = body.new_block();
        body.place_block(block, None);
        Builder {
            symbol: self.declare(name),
            module: self,
            body,
            block,
            loc: None,
            bound: RegSet::EMPTY,
        }
    }
}

/// The function and its blocks.
impl Builder<'_> {
    /// The module, to declare functions and define data in.
    pub fn module(&mut self) -> &mut Module {
        self.module
    }

    /// The function so far, to mark blocks as cold or to name values.
    pub fn body(&mut self) -> &mut Body {
        &mut self.body
    }

    /// The function's own symbol, for recursion.
    pub fn symbol(&self) -> Symbol {
        self.symbol
    }

    /// Defines the function in the module.
    pub fn finish(mut self) -> Symbol {
        // A register may have been pinned since the function was started.
        let pinned = self.module.pinned();
        let RegFile { allocatable, callee_saved, .. } = *self.body.reg_file;
        let sets = (allocatable - pinned, (callee_saved - pinned) | self.bound);
        if sets != (allocatable, callee_saved) {
            let file = Arc::make_mut(&mut self.body.reg_file);
            (file.allocatable, file.callee_saved) = sets;
        }
        self.module.redefine(self.symbol, self.body.into());
        self.symbol
    }

    /// A new block with no parameters.
    pub fn block(&mut self) -> BlockId {
        self.body.new_block()
    }

    /// A new block, and its parameters.
    pub fn block_with<C: Classes>(&mut self, params: C) -> (C::Block, C::Values) {
        let block = self.block();
        (block.into(), params.declare(&mut |class| self.add_param(block, class)))
    }

    /// A new block that runs as often as the current one, and follows it in the layout.
    fn continuation(&mut self) -> BlockId {
        let (next, here) = (self.block(), self.block);
        (self.body[next].cold, self.body[next].frequency) =
            (self.body[here].cold, self.body[here].frequency);
        self.body.place_block(next, self.body.next_block(here));
        next
    }

    /// Gives `block` one more parameter.
    pub fn add_param<C: Class>(&mut self, block: BlockId, class: C) -> C::Value {
        let param = self.variable(class);
        self.body[block].params.push(param.into());
        param
    }

    /// Goes on at the end of `block`. Blocks are laid out in the order in which they are entered.
    pub fn enter(&mut self, block: impl Into<BlockId>) {
        let block = block.into();
        if !self.body.is_placed(block) {
            self.body.place_block(block, None);
        }
        self.block = block;
    }

    /// The block that instructions go to.
    pub fn current_block(&self) -> BlockId {
        self.block
    }

    /// Whether the current block is complete.
    pub fn is_terminated(&self) -> bool {
        self.body.terminator(self.block).is_some_and(|inst| self.body[inst].is_terminator())
    }

    /// Says what the following instructions are compiled from.
    pub fn set_loc(&mut self, loc: Option<SourceLoc>) {
        self.loc = loc;
        self.body.has_builder_locs |= loc.is_some();
    }

    /// Appends any instruction.
    pub fn push(&mut self, mut data: InstData) -> InstId {
        data.loc = data.loc.or(self.loc);
        self.body.append_with(self.block, None, || data)
    }

    /// The last instruction of the current block, to mark its memory access, say.
    ///
    /// # Panics
    /// If the block is empty.
    pub fn last(&mut self) -> &mut InstData {
        let inst = self.body.terminator(self.block).expect("the block has an instruction");
        &mut self.body[inst]
    }
}

/// Values.
impl Builder<'_> {
    /// A value that nothing defines yet.
    pub fn variable<C: Class>(&mut self, class: C) -> C::Value {
        C::wrap(self.body.new_value(class.class()))
    }

    /// Several such values.
    pub fn variables<C: Classes>(&mut self, classes: C) -> C::Values {
        classes.declare(&mut |class| self.body.new_value(class))
    }

    /// Copies `value` to `variable`. The allocator removes the copy where it can.
    pub fn assign<V: Into<Value>>(&mut self, variable: V, value: V) {
        self.push(InstData::copy(variable.into(), value.into()));
    }

    /// A new value that keeps what `value` holds now.
    pub fn copy(&mut self, value: Value) -> Value {
        let copy = self.variable(self.body.class(value));
        self.assign(copy, value);
        copy
    }

    /// Like [`Builder::copy`], for a typed value.
    pub fn copy_of<T: Typed>(&mut self, value: T) -> T {
        T::from_value(self.copy(value.into()))
    }

    /// A 64-bit integer constant.
    pub fn const_x(&mut self, number: i64) -> X {
        X::from_value(self.i64(number))
    }

    /// A 32-bit integer constant.
    pub fn const_w(&mut self, number: i32) -> W {
        W::from_value(self.i32(number))
    }

    /// A double-precision constant.
    pub fn const_d(&mut self, number: f64) -> D {
        D::from_value(self.f64(number))
    }

    /// A single-precision constant.
    pub fn const_s(&mut self, number: f32) -> S {
        S::from_value(self.f32(number))
    }

    /// The address of a symbol.
    pub fn address_of(&mut self, symbol: impl Into<SymbolRef>) -> X {
        X::from_value(self.address(symbol))
    }

    /// The address of a stack object, or of a place in one.
    pub fn frame_address_of(&mut self, place: impl Into<FramePlace>) -> X {
        X::from_value(self.frame_address(place))
    }

    /// A tuple that holds `parts`.
    pub fn tuple_of<T: Typed, const N: usize>(&mut self, parts: [T; N]) -> Tuple<T, N>
    where
        Tuple<T, N>: Typed,
    {
        Tuple::from_value(self.tuple(Tuple::<T, N>::CLASS, &parts.map(Into::into)))
    }

    /// [`Builder::const_x`] as a plain value.
    pub fn i64(&mut self, number: i64) -> Value {
        self.define(GPR64, Op::Const(number as u64))
    }

    /// [`Builder::const_w`] as a plain value.
    pub fn i32(&mut self, number: i32) -> Value {
        self.define(GPR32, Op::Const((number as u32).into()))
    }

    /// [`Builder::const_d`] as a plain value.
    pub fn f64(&mut self, number: f64) -> Value {
        self.define(FPR64, Op::Const(number.to_bits()))
    }

    /// [`Builder::const_s`] as a plain value.
    pub fn f32(&mut self, number: f32) -> Value {
        self.define(FPR32, Op::Const(number.to_bits().into()))
    }

    /// [`Builder::address_of`] as a plain value.
    pub fn address(&mut self, symbol: impl Into<SymbolRef>) -> Value {
        let address = self.define(GPR64, Op::Address);
        self.last().symbol = Some(symbol.into());
        address
    }

    /// Reserves memory in the frame, aligned to at most 16 bytes.
    pub fn stack_object(&mut self, size: u32, align: u32) -> StackObject {
        self.body.stack_objects.push(StackObjectData { size, align })
    }

    /// [`Builder::frame_address_of`] as a plain value.
    pub fn frame_address(&mut self, place: impl Into<FramePlace>) -> Value {
        self.define(GPR64, Op::FrameAddress(place.into()))
    }

    /// Loads a value of `class` from the frame.
    pub fn frame_load<C: Class>(&mut self, class: C, place: impl Into<FramePlace>) -> C::Value {
        let (place, bytes) = (place.into(), size_of_class(class.class()));
        C::wrap(self.define(class.class(), Op::FrameLoad { place, bytes }))
    }

    /// Stores `value` in the frame.
    pub fn frame_store(&mut self, value: impl Into<Value>, place: impl Into<FramePlace>) {
        let value = value.into();
        let (place, bytes) = (place.into(), size_of_class(self.body.class(value)));
        self.push(InstData::new(Op::FrameStore { place, bytes }, [Operand::read(value)]));
    }

    /// The low bytes of `value`, as a value of the smaller `class`.
    pub fn narrow<C: Class>(&mut self, class: C, value: impl Into<Value>) -> C::Value {
        let result = self.define(class.class(), Op::Move);
        self.last().operands.push(Operand::read(value.into()));
        C::wrap(result)
    }

    /// One register of a tuple, as a value of `class`.
    pub fn lane<C: Class>(&mut self, class: C, tuple: impl Into<Value>, lane: u8) -> C::Value {
        let (result, lanes) =
            (self.define(class.class(), Op::Move), Lanes { first: lane, count: 1 });
        self.last().operands.push(Operand::read(tuple.into()).with_lanes(lanes));
        C::wrap(result)
    }

    /// A tuple of `class` that holds `parts`.
    pub fn tuple(&mut self, class: RegClass, parts: &[Value]) -> Value {
        let tuple = self.variable(class);
        for (&part, first) in parts.iter().zip(0..=u8::MAX) {
            let whole = if first == 0 { Operand::def(tuple) } else { Operand::modify(tuple) };
            let lane = whole.with_lanes(Lanes { first, count: 1 });
            self.push(InstData::new(Op::Move, [lane, Operand::read(part)]));
        }
        tuple
    }

    fn define(&mut self, class: RegClass, op: Op) -> Value {
        let result = self.variable(class);
        self.push(InstData::new(op, [Operand::def(result)]));
        result
    }
}

fn size_of_class(class: RegClass) -> u8 {
    ArgType::of(class).map_or(0, ArgType::bytes)
}

/// AArch64 instructions on plain values. Inputs and immediates are in the order of the assembly text; for physical
/// registers, lanes or a chosen result, [`Builder::push`] an [`InstData::machine`].
impl Builder<'_> {
    /// An instruction with one result, such as an addition or a load.
    pub fn op(&mut self, opcode: Opcode, inputs: &[Value], imms: &[i64]) -> Value {
        let [result] = self.op_n(opcode, inputs, imms);
        result
    }

    /// An instruction with no result, such as a comparison, a store or a trap.
    pub fn effect(&mut self, opcode: Opcode, inputs: &[Value], imms: &[i64]) {
        let [] = self.op_n(opcode, inputs, imms);
    }

    /// An instruction with `N` results, such as a load of a pair.
    pub fn op_n<const N: usize>(
        &mut self,
        opcode: Opcode,
        inputs: &[Value],
        imms: &[i64],
    ) -> [Value; N] {
        if N == opcode.desc().arity().0
            && let Some(result) = self.regular_op(opcode, inputs, imms)
        {
            return [result; N];
        }
        let (mut classes, mut rest) = ([GPR64; N], inputs.iter());
        let mut slots = classes.iter_mut();
        for field in opcode.desc().regs() {
            let input = field.access().reads().then(|| rest.next()).flatten();
            if let Some(slot) = field.access().writes().then(|| slots.next()).flatten() {
                *slot = input.map_or(field.class(), |&tied| self.body.class(tied));
            }
        }
        let results = classes.map(|class| self.variable(class));
        self.push(InstData::machine(opcode, &results, inputs, imms));
        results
    }

    /// An instruction that the table lacks: `word`, with the register of each operand in its field.
    pub fn raw(&mut self, word: u32, operands: impl IntoIterator<Item = RawOperand>) {
        let (operands, fields): (Vec<_>, _) =
            operands.into_iter().map(|it| (it.operand, it.field)).unzip();
        self.push(InstData::new(Op::Raw(Raw { word, fields, clobbers: None }.into()), operands));
    }
}

/// Control flow.
impl Builder<'_> {
    /// The address of `block`, for a [`Builder::br`] that has it among its targets.
    pub fn block_address(&mut self, block: impl Into<BlockId>) -> X {
        X::from_value(self.define(GPR64, Op::BlockAddress(block.into())))
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.push(InstData::jump(edge));
    }

    /// Ends the block with a branch on the flags.
    pub fn branch_if(&mut self, cond: Cond, taken: impl Into<Edge>, otherwise: impl Into<Edge>) {
        self.branch(Opcode::B_COND, &[], &[cond.into()], taken, otherwise);
    }

    /// Ends the block with any conditional branch, such as [`Opcode::CBZ_X`].
    pub fn branch(
        &mut self,
        opcode: Opcode,
        inputs: &[Value],
        imms: &[i64],
        taken: impl Into<Edge>,
        otherwise: impl Into<Edge>,
    ) {
        self.effect(opcode, inputs, imms);
        self.last().edges = vec![taken.into(), otherwise.into()];
    }

    /// Ends the block with a jump table, which takes the case at the unsigned `index`, or `default`
    /// if there is none. It changes the flags.
    pub fn switch(
        &mut self,
        index: impl Into<Value>,
        cases: impl IntoIterator<Item = impl Into<Edge>>,
        default: impl Into<Edge>,
    ) {
        let index = index.into();
        let cases: Vec<Edge> = cases.into_iter().map(Into::into).collect();
        if cases.is_empty() {
            return self.jump(default);
        }
        let (class, compare, compare_imm) = match self.body.class(index) {
            GPR32 => (GPR32, Opcode::CMP_W, Opcode::CMP_W_IMM),
            _ => (GPR64, Opcode::CMP_X, Opcode::CMP_X_IMM),
        };
        let count = [cases.len() as i64];
        if compare_imm.desc().check_imms(&count).is_ok() {
            self.effect(compare_imm, &[index], &count);
        } else {
            let count = self.define(class, Op::Const(cases.len() as u64));
            self.effect(compare, &[index, count], &[]);
        }
        let table = self.continuation();
        self.branch_if(Cond::Hs, default, table);
        self.enter(table);
        let [a, b] = [GPR64; 2]
            .map(|class| Operand::new(self.variable(class), Access::EarlyDef, Constraint::Reg));
        self.push(InstData::new(Op::Switch, [a, b, Operand::read(index)]).with_edges(cases));
    }
}
