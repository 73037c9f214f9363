//! Shorthand for writing AArch64 functions by hand.

use std::ops::{Deref, DerefMut};

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::{self, Abi, GPR64, x};
use regsplit_machine_ir::{
    Block, Function, FunctionBuilder, Inst, InstKind, Operand, RegClass, RegFile, Remat, RematCost,
    Value,
};

/// A [`FunctionBuilder`], which it dereferences to, with one call for each usual instruction.
///
/// ```
/// use regsplit_testgen::Sketch;
///
/// let mut sketch = Sketch::new();
/// let [a, b] = sketch.arguments();
/// let sum = sketch.op(&[a, b]);
/// sketch.ret(&[sum]);
/// assert_eq!(sketch.finish().inst_count(), 3);
/// ```
#[derive(Clone, Debug)]
pub struct Sketch {
    builder: FunctionBuilder,
    /// The register file, at first that of AAPCS64.
    pub file: RegFile,
}

impl Default for Sketch {
    fn default() -> Self {
        Self::new()
    }
}

impl Sketch {
    /// An empty function.
    pub fn new() -> Self {
        Self { builder: FunctionBuilder::new(), file: aarch64::reg_file(Abi::Aapcs64) }
    }

    /// An empty function with `count` allocatable registers in each bank.
    pub fn with_regs(count: usize) -> Self {
        let mut sketch = Self::new();
        sketch.file.limit_regs(count);
        sketch
    }

    /// The number of instructions so far.
    pub fn inst_count(&self) -> usize {
        self.next_inst().index()
    }

    /// The block `distance` after the current one.
    pub fn ahead(&self, distance: usize) -> Block {
        Block::new(self.current_block().index() + distance)
    }

    /// Defines integers in x0, x1 and so on.
    pub fn arguments<const N: usize>(&mut self) -> [Value; N] {
        let values = std::array::from_fn(|_| self.new_value(GPR64));
        self.push_inst(in_argument_regs(&values, Operand::def));
        values
    }

    /// Gives the current block `count` more integer parameters.
    pub fn params(&mut self, count: usize) -> Vec<Value> {
        let params: Vec<_> = (0..count).map(|_| self.new_value(GPR64)).collect();
        self.add_params(params.iter().copied());
        params
    }

    /// Computes a value of `class` from `inputs`, all in registers.
    pub fn op_of(&mut self, class: RegClass, inputs: &[Value]) -> Value {
        let result = self.new_value(class);
        self.push_inst([Operand::def(result)].into_iter().chain(reads(inputs)));
        result
    }

    /// Computes an integer from `inputs`.
    pub fn op(&mut self, inputs: &[Value]) -> Value {
        self.op_of(GPR64, inputs)
    }

    /// Defines `count` integers, one after another.
    pub fn ints(&mut self, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.op(&[])).collect()
    }

    /// Defines an integer that is as cheap to rematerialise as to move.
    pub fn constant(&mut self) -> Value {
        let inst = self.next_inst();
        self.add_remat(Remat::new(inst, RematCost::Move));
        self.op(&[])
    }

    /// Copies an integer.
    pub fn copy(&mut self, source: Value) -> Value {
        let result = self.new_value(GPR64);
        self.push_inst_of_kind(InstKind::Copy, [Operand::def(result), Operand::read(source)]);
        result
    }

    /// Reads `values` in one instruction.
    pub fn read(&mut self, values: &[Value]) -> Inst {
        self.push_inst(reads(values))
    }

    /// Reads `values` in an instruction each.
    pub fn read_each(&mut self, values: &[Value]) {
        for &value in values {
            self.read(&[value]);
        }
    }

    /// Makes a call with any operands.
    pub fn call_with(&mut self, operands: impl IntoIterator<Item = Operand>) -> Inst {
        self.push_clobbering_inst(operands, aarch64::call_clobbers())
    }

    /// Makes a call that takes integers in x0, x1 and so on, and returns one in x0.
    pub fn call(&mut self, args: &[Value]) -> Value {
        let result = self.new_value(GPR64);
        let def = Operand::def(result).fixed(x(0));
        self.call_with([def].into_iter().chain(in_argument_regs(args, Operand::read)));
        result
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.read(&[]);
        self.add_edge(target, args.iter().copied());
        self.end_block();
    }

    /// Ends the block with a branch on `condition` to targets that have no parameters.
    pub fn branch(&mut self, condition: Value, targets: impl IntoIterator<Item = Block>) {
        self.read(&[condition]);
        targets.into_iter().for_each(|target| self.add_edge(target, []));
        self.end_block();
    }

    /// Ends the block with a branch on `condition` to the next two blocks.
    pub fn fork(&mut self, condition: Value) {
        self.branch(condition, [self.ahead(1), self.ahead(2)]);
    }

    /// Ends a loop: a branch on `condition`, and a block for the back edge to `header`.
    pub fn repeat(&mut self, condition: Value, header: Block, args: &[Value]) {
        self.fork(condition);
        self.jump(header, args);
    }

    /// Ends the block by returning integers in x0, x1 and so on.
    pub fn ret(&mut self, results: &[Value]) {
        self.push_inst(in_argument_regs(results, Operand::read));
        self.end_block();
    }

    /// The function.
    ///
    /// # Panics
    /// If it is invalid.
    #[track_caller]
    pub fn finish(mut self) -> Function {
        self.builder.finish(self.file.into()).expect("the sketch is a valid function")
    }
}

fn reads(values: &[Value]) -> impl Iterator<Item = Operand> {
    values.iter().copied().map(Operand::read)
}

fn in_argument_regs(
    values: &[Value],
    operand: fn(Value) -> Operand,
) -> impl Iterator<Item = Operand> {
    values.iter().zip(0..).map(move |(&value, number)| operand(value).fixed(x(number)))
}

impl Deref for Sketch {
    type Target = FunctionBuilder;

    fn deref(&self) -> &FunctionBuilder {
        &self.builder
    }
}

impl DerefMut for Sketch {
    fn deref_mut(&mut self) -> &mut FunctionBuilder {
        &mut self.builder
    }
}
