//! Generates modules that run to an end, and leave their values in one piece of memory.
//!
//! Addresses differ from one way of running to another, so none ever becomes data.

mod inst;

use regsplit_machine_ir::aarch64::{
    Abi, ArgType, Cond, FPR32, FPR64, FPR128, GPR32, GPR64, Opcode,
};
use regsplit_machine_ir::editable::{BlockId, Builder, Callee, Data, Module, StackObject, Symbol};
use regsplit_machine_ir::{RegClass, Value};
use regsplit_testgen::Dice;

/// With this many registers in a bank, every instruction has room for its operands.
pub(super) const MIN_REGS: usize = 8;
/// It takes a 64-bit integer and a double, and returns a 64-bit integer.
pub(super) const HOST_FUNCTION: &str = "host";
/// The first [`SCRATCH_BYTES`] are for any load and store, and the rest takes snapshots of values.
pub(super) const MEMORY_BYTES: u32 = 1 << 14;
const SCRATCH_BYTES: u32 = 2048;

const SCALARS: [RegClass; 6] = [GPR64, GPR64, GPR32, FPR64, FPR32, FPR128];
const MAX_DEPTH: usize = 3;

#[derive(Clone)]
struct Signature {
    symbol: Symbol,
    params: Vec<RegClass>,
    results: Vec<RegClass>,
}

/// A module, its last function, which takes no arguments, and its memory.
pub(super) fn generate(dice: &mut Dice, abi: Abi) -> (Module, Symbol, Symbol) {
    let mut module = Module::new(abi);
    let noise = (0..SCRATCH_BYTES).map(|n| (n.wrapping_mul(0x9e37_79b1).rotate_left(n) >> 8) as u8);
    let mut data = Data::variable(Vec::from_iter(noise), 16);
    data.size = MEMORY_BYTES;
    let memory = module.define("memory", data);
    let host = module.declare(HOST_FUNCTION);
    let mut callees =
        vec![Signature { symbol: host, params: vec![GPR64, FPR64], results: vec![GPR64] }];
    let mut snapshots = 0;
    for remaining in (0..dice.within(1..=4)).rev() {
        let most_params = if remaining == 0 { 0 } else { dice.one_of([3, 8, 24]) };
        let mut classes =
            |most| Vec::from_iter((0..dice.within(0..=most)).map(|_| dice.one_of(SCALARS)));
        let (params, results) = (classes(most_params), classes(3));
        let b = module.function(&format!("f{remaining}"));
        let signature = Signature { symbol: b.symbol(), params, results };
        let budget = dice.within(1..=60);
        let (values, objects, snapshots) = (Vec::new(), Vec::new(), &mut snapshots);
        let (callees_so_far, own) = (&callees[..], &signature);
        Writer {
            b,
            dice,
            own,
            callees: callees_so_far,
            memory,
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
        let types = self.own.params.iter().filter_map(|&class| ArgType::of(class));
        self.values = self.b.args_of(&Vec::from_iter(types));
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

    fn callee(&mut self, symbol: Symbol) -> Callee {
        if self.dice.chance(25) { self.b.address(symbol).into() } else { symbol.into() }
    }

    fn call(&mut self) {
        let Signature { symbol, params, results } =
            &self.callees[self.dice.below(self.callees.len())];
        let (callee, args) = (self.callee(*symbol), self.values_for(params));
        let types = Vec::from_iter(params.iter().filter_map(|&class| ArgType::of(class)));
        self.values.extend(self.b.call_typed(callee, &types, &args, results));
    }

    fn leave(&mut self) {
        self.snapshot(60);
        let can_finish =
            |callee: &&Signature| callee.results == self.own.results && callee.params.len() <= 8;
        if let Some(callee) = self.callees.iter().find(can_finish) {
            let (target, args) = (self.callee(callee.symbol), self.values_for(&callee.params));
            self.b.tail_call(target, &args);
        } else {
            let results = self.values_for(&self.own.results);
            self.b.ret(&results);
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

    /// A branch or a jump table, whose arms meet again unless they leave the function.
    fn choose(&mut self, depth: usize) {
        let (join, classes, params) = self.block_with_params();
        let arms = Vec::from_iter((0..self.dice.one_of([1, 1, 2, 4])).map(|_| self.b.block()));
        let (skip, selector) = (join.with(&self.values_for(&classes)), self.value(GPR64));
        if let [arm] = arms[..] {
            self.compare();
            self.b.branch_if(self.dice.pick(Cond::ALL).unwrap_or(Cond::Eq), arm, skip);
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
