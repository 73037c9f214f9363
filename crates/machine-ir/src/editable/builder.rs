//! Writes a function from top to bottom.

use alloc::vec::Vec;

use super::passing::Prototype;
use super::{
    BlockId, Body, Edge, FramePlace, InstData, InstId, Module, Op, Position, SourceLoc,
    StackObject, StackObjectData, Symbol, SymbolRef,
};
use crate::aarch64::{ArgType, Cond, FPR32, FPR64, GPR32, GPR64, Opcode};
use crate::{Access, Constraint, Lanes, Operand, RegClass, Value};

/// What a call reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Callee {
    /// A function of the module, or an external one.
    Direct(Symbol),
    /// The function whose address this value holds.
    Indirect(Value),
}

impl From<Symbol> for Callee {
    fn from(symbol: Symbol) -> Self {
        Self::Direct(symbol)
    }
}

impl From<Value> for Callee {
    fn from(address: Value) -> Self {
        Self::Indirect(address)
    }
}

/// Appends instructions to the blocks of a new function. [`Module::function`] makes one.
///
/// Values may be in SSA form with block parameters, or be [variables](Builder::variable) that are
/// [assigned](Builder::assign) many times, or both. The condition flags are no value: they last
/// from the instruction that sets them to the next that does, or to a call.
///
/// Mistakes are reported by [`Body::freeze`]. Methods panic only on a value or a block that is not
/// of this function.
#[derive(Debug)]
#[must_use = "the function is defined by `finish`"]
pub struct Builder<'m> {
    module: &'m mut Module,
    symbol: Symbol,
    body: Body,
    block: BlockId,
    loc: Option<SourceLoc>,
}

impl Module {
    /// Starts the function called `name`, in its entry block.
    pub fn function(&mut self, name: &str) -> Builder<'_> {
        let mut body = Body::new(self.reg_file().clone());
        let block = body.new_block();
        body.place_block(block, None);
        Builder { symbol: self.declare(name), module: self, body, block, loc: None }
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
    pub fn finish(self) -> Symbol {
        self.module.redefine(self.symbol, self.body.into());
        self.symbol
    }

    /// A new block with no parameters.
    pub fn block(&mut self) -> BlockId {
        self.body.new_block()
    }

    /// A new block, and its parameters.
    pub fn block_with<const N: usize>(&mut self, params: [RegClass; N]) -> (BlockId, [Value; N]) {
        let block = self.block();
        (block, params.map(|class| self.add_param(block, class)))
    }

    /// Gives `block` one more parameter.
    pub fn add_param(&mut self, block: BlockId, class: RegClass) -> Value {
        let param = self.variable(class);
        self.body[block].params.push(param);
        param
    }

    /// Goes on at the end of `block`. Blocks are laid out in the order in which they are entered.
    pub fn enter(&mut self, block: BlockId) {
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
    }

    /// Appends any instruction.
    pub fn push(&mut self, data: InstData) -> InstId {
        self.body.insert(Position::End(self.block), InstData { loc: data.loc.or(self.loc), ..data })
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
    pub fn variable(&mut self, class: RegClass) -> Value {
        self.body.new_value(class)
    }

    /// Copies `value` to `variable`. The allocator removes the copy where it can.
    pub fn assign(&mut self, variable: Value, value: Value) {
        self.push(InstData::copy(variable, value));
    }

    /// A new value that keeps what `value` holds now.
    pub fn copy(&mut self, value: Value) -> Value {
        let copy = self.variable(self.body.class(value));
        self.assign(copy, value);
        copy
    }

    /// A 64-bit integer constant.
    pub fn i64(&mut self, number: i64) -> Value {
        self.define(GPR64, Op::Const(number as u64))
    }

    /// A 32-bit integer constant.
    pub fn i32(&mut self, number: i32) -> Value {
        self.define(GPR32, Op::Const((number as u32).into()))
    }

    /// A double-precision constant.
    pub fn f64(&mut self, number: f64) -> Value {
        self.define(FPR64, Op::Const(number.to_bits()))
    }

    /// A single-precision constant.
    pub fn f32(&mut self, number: f32) -> Value {
        self.define(FPR32, Op::Const(number.to_bits().into()))
    }

    /// The address of a symbol.
    pub fn address(&mut self, symbol: impl Into<SymbolRef>) -> Value {
        let address = self.define(GPR64, Op::Address);
        self.last().symbol = Some(symbol.into());
        address
    }

    /// Reserves memory in the frame, aligned to at most 16 bytes.
    pub fn stack_object(&mut self, size: u32, align: u32) -> StackObject {
        self.body.stack_objects.push(StackObjectData { size, align })
    }

    /// The address of a stack object, or of a place in one.
    pub fn frame_address(&mut self, place: impl Into<FramePlace>) -> Value {
        self.define(GPR64, Op::FrameAddress(place.into()))
    }

    /// Loads a value of `class` from the frame.
    pub fn frame_load(&mut self, class: RegClass, place: impl Into<FramePlace>) -> Value {
        self.define(class, Op::FrameLoad { place: place.into(), bytes: size_of_class(class) })
    }

    /// Stores `value` in the frame.
    pub fn frame_store(&mut self, value: Value, place: impl Into<FramePlace>) {
        let (place, bytes) = (place.into(), size_of_class(self.body.class(value)));
        self.push(InstData::new(Op::FrameStore { place, bytes }, [Operand::read(value)]));
    }

    /// The low bytes of `value`, as a value of the smaller `class`.
    pub fn narrow(&mut self, class: RegClass, value: Value) -> Value {
        let result = self.define(class, Op::Move);
        self.last().operands.push(Operand::read(value));
        result
    }

    /// One register of a tuple, as a value of `class`.
    pub fn lane(&mut self, class: RegClass, tuple: Value, lane: u8) -> Value {
        let result = self.define(class, Op::Move);
        self.last().operands.push(Operand::read(tuple).with_lanes(Lanes { first: lane, count: 1 }));
        result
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

/// AArch64 instructions. Inputs and immediates are in the order of the assembly text; for physical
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
}

/// Control flow.
impl Builder<'_> {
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
        self.last().edges.extend([taken.into(), otherwise.into()]);
    }

    /// Ends the block with a jump table, which takes the case at the unsigned `index`, or `default`
    /// if there is none. It changes the flags.
    pub fn switch(
        &mut self,
        index: Value,
        cases: impl IntoIterator<Item = impl Into<Edge>>,
        default: impl Into<Edge>,
    ) {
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
        let (table, here) = (self.block(), self.block);
        (self.body[table].cold, self.body[table].frequency) =
            (self.body[here].cold, self.body[here].frequency);
        self.branch_if(Cond::Hs, default, table);
        self.body.place_block(table, self.body.next_block(here));
        self.enter(table);
        let [a, b] = [GPR64; 2]
            .map(|class| Operand::new(self.variable(class), Access::EarlyDef, Constraint::Reg));
        self.push(InstData::new(Op::Switch, [a, b, Operand::read(index)]).with_edges(cases));
    }
}

/// Arguments, calls and returns, under the module's calling convention.
impl Builder<'_> {
    /// The function's arguments, which must be asked for before anything else.
    pub fn args<const N: usize>(&mut self, classes: [RegClass; N]) -> [Value; N] {
        let args = classes.map(|class| self.variable(class));
        self.pass(InstData::new(Op::Args, args.map(Operand::def)), Prototype::default());
        args
    }

    /// Like [`Builder::args`], for any number of any types.
    pub fn args_of(&mut self, types: &[ArgType]) -> Vec<Value> {
        let args: Vec<_> = types.iter().map(|ty| self.variable(ty.class())).collect();
        let data = InstData::new(Op::Args, args.iter().copied().map(Operand::def));
        self.pass(data, Prototype { types: Some(types), named: None });
        args
    }

    /// Calls a function, and gives its results.
    pub fn call<const N: usize>(
        &mut self,
        callee: impl Into<Callee>,
        args: &[Value],
        results: [RegClass; N],
    ) -> [Value; N] {
        let results = results.map(|class| self.variable(class));
        self.pass(call(Op::Call, callee.into(), &results, args), Prototype::default());
        results
    }

    /// Calls a function whose declared parameters have the types `params`. Further arguments go to
    /// its `...`, as for `printf`.
    pub fn call_typed(
        &mut self,
        callee: impl Into<Callee>,
        params: &[ArgType],
        args: &[Value],
        results: &[RegClass],
    ) -> Vec<Value> {
        let results: Vec<_> = results.iter().map(|&class| self.variable(class)).collect();
        let further =
            args.iter().skip(params.len()).map_while(|&arg| ArgType::of(self.body.class(arg)));
        let types: Vec<_> = params.iter().copied().chain(further).collect();
        let prototype = Prototype { types: Some(&types), named: Some(params.len()) };
        self.pass(call(Op::Call, callee.into(), &results, args), prototype);
        results
    }

    /// Ends the block with a call whose results are the function's own. Its stack arguments must
    /// take no more room than the function's, and none may point into the frame.
    pub fn tail_call(&mut self, callee: impl Into<Callee>, args: &[Value]) {
        self.pass(call(Op::TailCall, callee.into(), &[], args), Prototype::default());
    }

    /// Ends the block with a return.
    pub fn ret(&mut self, results: &[Value]) {
        let data = InstData::new(Op::Return, results.iter().copied().map(Operand::read));
        self.pass(data, Prototype::default());
    }

    fn pass(&mut self, data: InstData, prototype: Prototype) {
        let inst = self.push(data);
        self.body.apply_convention(inst, self.module.abi(), prototype);
    }
}

fn call(op: Op, callee: Callee, results: &[Value], args: &[Value]) -> InstData {
    let mut data = InstData::new(op, results.iter().copied().map(Operand::def));
    match callee {
        Callee::Direct(symbol) => data.symbol = Some(symbol.into()),
        Callee::Indirect(address) => data.operands.push(Operand::read(address)),
    }
    data.operands.extend(args.iter().copied().map(Operand::read));
    data
}
