//! Generates modules that run to an end, and leave their values in one piece of memory.
//!
//! Addresses differ from one way of running to another, so none ever becomes data.

mod inst;
mod signature;

use regsplit_machine_ir::aarch64::{Abi, Cond, Convention, FPR64, GPR64, Opcode, x};
use regsplit_machine_ir::editable::{
    BlockId, Builder, Callee, Data, Module, Passed, Pinned, StackObject, Symbol, Typed, Values, X,
};
use regsplit_machine_ir::{RegClass, Value};
use regsplit_testgen::Dice;

use self::signature::{SCALARS, Signature, Type};

/// With this many registers in a bank, every instruction has room for its operands.
pub(super) const MIN_REGS: usize = 8;
/// It takes a 64-bit integer and a double, and returns a 64-bit integer.
pub(super) const HOST_FUNCTION: &str = "host";
/// The first [`SCRATCH_BYTES`] are for any load and store, and the rest takes snapshots of values.
pub(super) const MEMORY_BYTES: u32 = 1 << 14;
const SCRATCH_BYTES: u32 = 2048;

const MAX_DEPTH: usize = 3;

/// A module, its last function, which takes no arguments, and its memory.
pub(super) fn generate(dice: &mut Dice, abi: Abi) -> (Module, Symbol, Symbol) {
    let mut module = Module::new(abi);
    let noise = (0..SCRATCH_BYTES).map(|n| (n.wrapping_mul(0x9e37_79b1).rotate_left(n) >> 8) as u8);
    let mut data = Data::variable(Vec::from_iter(noise), 16);
    data.size = MEMORY_BYTES;
    let memory = module.define("memory", data);
    let host = module.declare(HOST_FUNCTION);
    let pinned = dice.chance(25).then(|| module.pin(x(dice.within(19..=28) as u8)).unwrap());
    let (params, results) = ([GPR64, FPR64].map(Type::Scalar).into(), vec![Type::Scalar(GPR64)]);
    let mut callees = vec![Signature { symbol: host, convention: Convention::C, params, results }];
    let mut snapshots = 0;
    for remaining in (0..dice.within(1..=4)).rev() {
        let most_params = if remaining == 0 { 0 } else { dice.one_of([3, 8, 24]) };
        let aggregates = if remaining == 0 { 0 } else { dice.one_of([0, 0, 40]) };
        let mut types =
            |most| Vec::from_iter((0..dice.within(0..=most)).map(|_| Type::draw(dice, aggregates)));
        let (params, results) = (types(most_params), types(if aggregates == 0 { 3 } else { 1 }));
        let preserving = remaining > 0 && dice.chance(30);
        let convention = if preserving {
            dice.one_of([Convention::PreserveMost, Convention::PreserveAll])
        } else {
            Convention::C
        };
        let b = module.function(&format!("f{remaining}"));
        let signature = Signature { symbol: b.symbol(), convention, params, results };
        let budget = dice.within(1..=60);
        let (values, objects, snapshots) = (Vec::new(), Vec::new(), &mut snapshots);
        let (callees_so_far, own) = (&callees[..], &signature);
        Writer {
            b,
            dice,
            own,
            callees: callees_so_far,
            memory,
            pinned,
            binds_pinned: pinned.is_some() && remaining == 0,
            snapshots,
            values,
            objects,
            budget,
        }
        .function();
        callees.push(signature);
    }
    (module, callees[callees.len() - 1].symbol, memory)
}

/// Writes one function.
struct Writer<'a, 'd> {
    b: Builder<'a>,
    dice: &'a mut Dice<'d>,
    own: &'a Signature,
    callees: &'a [Signature],
    memory: Symbol,
    pinned: Option<Pinned>,
    /// Whether the host calls the function, and expects the pinned register back.
    binds_pinned: bool,
    /// How many the module has taken.
    snapshots: &'a mut u32,
    /// Those that are defined on every path to here. Any may be defined again.
    values: Vec<Value>,
    objects: Vec<(StackObject, RegClass)>,
    /// How many more statements to write.
    budget: usize,
}

impl Writer<'_, '_> {
    fn function(mut self) {
        self.b.set_convention(self.own.convention);
        let args = self.received(&self.own.params);
        self.b.args_into(args.clone());
        self.values = args.to_values();
        if let Some(pinned) = self.pinned.filter(|_| self.binds_pinned) {
            let first = self.b.const_x(1);
            self.b.bind_pinned(pinned, first);
        }
        for _ in 0..self.dice.one_of([0, 4, 12, 40]) {
            let class = self.dice.one_of(SCALARS);
            self.fresh(class);
        }
        for _ in 0..self.dice.below(3) {
            // The large ones put the rest of the frame out of an immediate's reach.
            let object = self.b.stack_object(self.dice.one_of([16, 16, 600, 5000, 70_000]), 16);
            let (class, value) = self.any_scalar();
            self.b.frame_store(value, object);
            self.objects.push((object, class));
        }
        while self.budget > 0 {
            self.statement(0);
        }
        self.leave();
        self.b.finish();
    }

    fn any_scalar(&mut self) -> (RegClass, Value) {
        let class = self.dice.one_of(SCALARS);
        (class, self.value(class))
    }

    fn values_for(&mut self, classes: &[RegClass]) -> Vec<Value> {
        classes.iter().map(|&class| self.value(class)).collect()
    }

    fn statement(&mut self, depth: usize) {
        self.budget = self.budget.saturating_sub(1);
        match self.dice.below(if depth < MAX_DEPTH { 20 } else { 16 }) {
            0..=9 if self.dice.chance(3) => self.exclusive_update(),
            0..=9 if self.dice.chance(5) => self.use_pinned(),
            0..=9 => self.instruction(),
            10 => {
                let (class, value) = self.any_scalar();
                let variable = self.value(class);
                self.b.assign(variable, value);
            }
            11 => self.frame_access(),
            12 | 13 => self.snapshot(5),
            14 | 15 => self.call(),
            16 | 17 => self.repeat(depth),
            _ => self.choose(depth),
        }
    }

    /// Some statements that may be skipped, and then `end`, after which their values are forgotten.
    fn nested(&mut self, depth: usize, end: impl FnOnce(&mut Self)) {
        let outer = self.values.len();
        for _ in 0..self.dice.below(8).min(self.budget) {
            self.statement(depth + 1);
        }
        end(self);
        self.values.truncate(outer);
    }

    fn frame_access(&mut self) {
        let Some((object, class)) = self.dice.pick(&self.objects) else { return };
        if self.dice.chance(50) {
            let value = self.value(class);
            self.b.frame_store(value, object);
        } else {
            let value = self.b.frame_load(class, object);
            self.values.push(value);
        }
    }

    fn use_pinned(&mut self) {
        let Some(pinned) = self.pinned else { return };
        let (old, step) = (self.b.read_pinned(pinned), X::from_value(self.value(GPR64)));
        let new = self.b.eor_x(pinned, step);
        self.b.write_pinned(pinned, new);
        self.values.push(old.into());
    }

    /// New variables for arguments or results.
    fn received(&mut self, types: &[Type]) -> Vec<Passed> {
        types.iter().map(|ty| ty.fill(&mut |class| self.b.variable(class))).collect()
    }

    fn sent(&mut self, types: &[Type]) -> Vec<Passed> {
        types.iter().map(|ty| ty.fill(&mut |class| self.value(class))).collect()
    }

    fn callee(&mut self, &Signature { symbol, convention, .. }: &Signature) -> Callee {
        let callee: Callee =
            if self.dice.chance(25) { self.b.address(symbol).into() } else { symbol.into() };
        if convention == Convention::C { callee } else { callee.convention(convention) }
    }

    fn call(&mut self) {
        let signature = &self.callees[self.dice.below(self.callees.len())];
        let (callee, args) = (self.callee(signature), self.sent(&signature.params));
        let results = self.received(&signature.results);
        self.b.call_into(callee, args, results.clone());
        self.values.extend(results.to_values());
    }

    fn leave(&mut self) {
        self.snapshot(60);
        let own = self.own;
        let can_finish = |callee: &&Signature| {
            let preserves_enough = [Convention::C, callee.convention].contains(&own.convention);
            callee.results == own.results && callee.needs_no_memory() && preserves_enough
        };
        if let Some(callee) = self.callees.iter().find(can_finish).filter(|_| !self.binds_pinned) {
            let (target, args) = (self.callee(callee), self.sent(&callee.params));
            self.b.tail_call(target, args);
        } else {
            let results = self.sent(&own.results);
            self.b.ret(results);
        }
    }

    /// A block with a few parameters, their classes, and the parameters.
    fn block_with_params(&mut self) -> (BlockId, Vec<RegClass>, Vec<Value>) {
        let block = self.b.block();
        let classes = Vec::from_iter((0..self.dice.below(6)).map(|_| self.dice.one_of(SCALARS)));
        let params = classes.iter().map(|&class| self.b.add_param(block, class)).collect();
        (block, classes, params)
    }

    /// A loop that runs one to three times. Some can also be entered at their latch.
    fn repeat(&mut self, depth: usize) {
        let (header, classes, params) = self.block_with_params();
        let (latch, exit) = (self.b.block(), self.b.block());
        let count = self.b.i64(self.dice.within(1..=3) as i64);
        let (first, selector) = (self.values_for(&classes), self.value(GPR64));
        if self.dice.chance(15) {
            params.iter().zip(&first).for_each(|(&param, &arg)| self.b.assign(param, arg));
            self.b.branch(Opcode::TBZ_X, &[selector], &[0], latch, header.with(&first));
        } else {
            self.b.jump(header.with(&first));
        }
        self.b.enter(header);
        self.values.extend(params);
        self.nested(depth, |writer| writer.b.jump(latch));
        self.b.enter(latch);
        let (next, less) =
            (self.values_for(&classes), self.b.op(Opcode::SUB_X_IMM, &[count], &[1]));
        self.b.assign(count, less);
        self.b.branch(Opcode::CBNZ_X, &[count], &[], header.with(&next), exit);
        self.b.enter(exit);
    }

    /// A branch, a computed jump or a jump table, whose arms meet again unless they leave the function.
    fn choose(&mut self, depth: usize) {
        let (join, classes, params) = self.block_with_params();
        let arms = Vec::from_iter((0..self.dice.one_of([1, 1, 2, 2, 4])).map(|_| self.b.block()));
        let (skip, selector) = (join.with(&self.values_for(&classes)), self.value(GPR64));
        if let [arm] = arms[..] {
            self.compare();
            self.b.branch_if(self.dice.pick(Cond::ALL).unwrap_or(Cond::Eq), arm, skip);
        } else if let ([even, odd], true) = (&arms[..], self.dice.chance(50)) {
            let targets = [*even, *odd, join].map(|block| self.b.block_address(block));
            let mut target = targets[0];
            for (other, bit) in [(targets[1], 1), (targets[2], 2)] {
                self.b.test(X::from_value(selector), bit);
                target = self.b.csel_x(other, target, Cond::Ne);
            }
            self.b.br(target, [(*even).into(), (*odd).into(), skip]);
        } else {
            let index = self.b.op(Opcode::AND_X_IMM, &[selector], &[3]);
            self.b.switch(index, arms.iter().copied(), skip);
        }
        for arm in arms {
            self.b.enter(arm);
            self.b.body()[arm].cold = self.dice.chance(15);
            self.nested(depth, |writer| {
                if writer.dice.chance(8) {
                    return writer.leave();
                }
                let args = writer.values_for(&classes);
                writer.b.jump(join.with(&args));
            });
        }
        self.b.enter(join);
        self.values.extend(params);
    }
}
