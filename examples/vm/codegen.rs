//! The method JIT: one function of bytecode to machine IR.
//!
//! It speculates that operands are integers, that nothing overflows, and that objects have the fields
//! that are asked of them. Each guard carries the bytecode's registers, so that the interpreter can go
//! on from there. An instruction whose guard has failed is *generic* in the next compilation, and calls
//! the runtime instead.

use std::collections::{BTreeMap, BTreeSet};

use regsplit::ir::PReg;
use regsplit::ir::aarch64::{Cond, x};
use regsplit::ir::editable::{BlockId, Builder, Condition, Module, Pinned, Symbol, X};

use crate::bytecode::{FieldId, Function, FunctionId, Inst, MAX_ARGS, Operator, Pc, Program, Reg};
use crate::heap::{NIL, integer};

/// The register that points to the VM in all compiled code.
pub(crate) const VM_REG: PReg = x(27);
/// Where in the VM the byte lies that asks for a collection at the next poll.
pub(crate) const POLL_OFFSET: usize = 0;

/// The names of the runtime's functions. Those of the program's own start with a letter.
pub(crate) const EXIT_STUB: &str = "$exit";
pub(crate) const INTERPRET: &str = "$interpret";
pub(crate) const ALLOCATE: &str = "$allocate";
pub(crate) const GENERIC: &str = "$generic";
pub(crate) const MISS: &str = "$miss";

/// What an inline cache starts as. Later it has a shape in its low half, and an offset above.
const EMPTY_CACHE: u64 = u32::MAX as u64;
/// Sets the tag of an inline cache apart from those of its instruction's guards.
pub(crate) const CACHE_TAG: u64 = 1 << 63;

/// The tag of the sites that an instruction gets.
pub(crate) fn tag(function: FunctionId, pc: Pc) -> u64 {
    (function as u64) << 32 | pc as u64
}

pub(crate) fn untag(tag: u64) -> (FunctionId, Pc) {
    (((tag & !CACHE_TAG) >> 32) as FunctionId, tag as u32 as Pc)
}

/// `enter(vm, code, arguments...)`, through which Rust calls compiled code.
pub(crate) fn entry(module: &mut Module, vm: Pinned) -> Symbol {
    let mut f = module.function("$enter");
    let (state, code, (a, b, c, d)) = f.args((X, X, (X, X, X, X)));
    f.bind_pinned(vm, state);
    let result = f.call(code, (a, b, c, d), X);
    f.ret(result);
    f.finish()
}

/// What compiled code calls in the place of a function that is not compiled.
pub(crate) fn adapter(
    module: &mut Module,
    vm: Pinned,
    program: &Program,
    id: FunctionId,
) -> Symbol {
    let (function, interpret) = (&program.functions[id], module.declare(INTERPRET));
    let mut f = module.function(&function.name);
    let mut args = arguments(&mut f, function);
    args.resize_with(MAX_ARGS, || f.const_x(NIL as i64));
    let (vm, id) = (f.read_pinned(vm), f.const_x(id as i64));
    f.tail_call(interpret, (args, vm, id));
    f.finish()
}

fn arguments(f: &mut Builder, function: &Function) -> Vec<X> {
    let args = Vec::from_iter((0..function.params).map(|_| f.variable(X)));
    f.args_into(args.clone());
    args
}

pub(crate) fn method(
    module: &mut Module,
    vm: Pinned,
    program: &Program,
    id: FunctionId,
    generic: &BTreeSet<Pc>,
) -> Symbol {
    let (function, exit_stub) = (&program.functions[id], module.declare(EXIT_STUB));
    let mut f = module.function(&function.name);
    let mut frame = arguments(&mut f, function);
    frame.resize_with(function.registers, || f.variable(X));
    for (index, &register) in frame.iter().enumerate() {
        f.declare_reference(register);
        if index >= function.params {
            let nil = f.const_x(NIL as i64);
            f.assign(register, nil);
        }
    }
    let targets = function.code.iter().filter_map(|inst| match *inst {
        Inst::Jump { target } | Inst::JumpUnless { target, .. } => Some(target),
        _ => None,
    });
    let blocks = BTreeMap::from_iter(targets.map(|target| (target, f.block())));

    let mut method = Method { f, program, vm, exit_stub, frame, blocks, tag: 0 };
    for (pc, inst) in function.code.iter().enumerate() {
        method.tag = tag(id, pc);
        if let Some(&block) = method.blocks.get(&pc) {
            if !method.f.is_terminated() {
                method.f.jump(block);
            }
            method.f.enter(block);
        }
        if !method.f.is_terminated() {
            method.instruction(pc, inst, generic.contains(&pc));
        }
    }
    method.f.finish()
}

struct Method<'a> {
    f: Builder<'a>,
    program: &'a Program,
    vm: Pinned,
    exit_stub: Symbol,
    /// A variable for each register of the bytecode. All are references, though some hold integers.
    frame: Vec<X>,
    /// The block of each jump target.
    blocks: BTreeMap<Pc, BlockId>,
    /// The tag of the current instruction.
    tag: u64,
}

impl Method<'_> {
    fn instruction(&mut self, pc: Pc, inst: &Inst, is_generic: bool) {
        let (to, result) = match *inst {
            Inst::Const { to, number } => {
                (to, self.f.const_x(number.and_then(integer).unwrap_or(NIL) as i64))
            }
            Inst::Move { to, from } => (to, self.frame[from]),
            Inst::Binary { to, a, b, .. } if is_generic => (to, self.generic(a, b)),
            Inst::Binary { op, to, a, b } => (to, self.binary(op, self.frame[a], self.frame[b])),
            Inst::New { to, shape, first } => {
                let args = (self.f.read_pinned(self.vm), self.f.const_x(shape as i64));
                let object = self.call(ALLOCATE, args.into());
                for index in 0..self.program.shapes[shape].len() {
                    self.f.store(self.frame[first + index], object, 8 + 8 * index as i64);
                }
                (to, object)
            }
            Inst::Get { to, object, .. } if is_generic => (to, self.generic(object, object)),
            Inst::Get { to, object, field } => {
                let offset = self.field_offset(self.frame[object], field);
                (to, self.f.ldr_x_reg(self.frame[object], offset, 0))
            }
            Inst::Set { object, from, .. } if is_generic => {
                self.generic(object, from);
                return;
            }
            Inst::Set { object, field, from } => {
                let offset = self.field_offset(self.frame[object], field);
                return self.f.str_x_reg(self.frame[from], self.frame[object], offset, 0);
            }
            Inst::Call { to, callee, first } => {
                let callee = &self.program.functions[callee];
                let symbol = self.f.module().declare(&callee.name);
                (to, self.f.call(symbol, self.frame[first..first + callee.params].to_vec(), X))
            }
            Inst::Print { from } => {
                self.generic(from, from);
                return;
            }
            Inst::JumpUnless { condition, target } => {
                // `nil` is 0 and the integer 0 is 1.
                let next = self.f.block();
                self.f.branch_cmp(Cond::Ls, self.frame[condition], 1, self.blocks[&target], next);
                return self.f.enter(next);
            }
            Inst::Jump { target } => {
                if target <= pc {
                    let is_wanted = self.f.load_u8(self.vm, POLL_OFFSET as i64);
                    self.f.poll(Condition::NonZero(is_wanted.into()), self.exit_stub, self.tag, ());
                }
                return self.f.jump(self.blocks[&target]);
            }
            Inst::Return { from } => return self.f.ret(self.frame[from]),
        };
        self.f.assign(self.frame[to], result);
    }

    /// Has the interpreter run the current instruction, and the rest of the call, if `when` holds.
    fn guard(&mut self, when: impl Into<Condition>) {
        self.f.guard(when, self.exit_stub, self.tag, self.frame.clone());
    }

    fn call<const N: usize>(&mut self, name: &str, args: [X; N]) -> X {
        let symbol = self.f.module().declare(name);
        self.f.call(symbol, args, X)
    }

    /// Has the runtime do the current instruction on these operands.
    fn generic(&mut self, a: Reg, b: Reg) -> X {
        let (vm, tag) = (self.f.read_pinned(self.vm), self.f.const_x(self.tag as i64));
        self.call(GENERIC, [vm, tag, self.frame[a], self.frame[b]])
    }

    fn binary(&mut self, op: Operator, a: X, b: X) -> X {
        if op != Operator::Equal {
            let tags = self.f.and(a, b);
            self.guard(Condition::BitClear(tags.into(), 0));
        }
        let f = &mut self.f;
        let (doubled, overflows) = match op {
            Operator::Add => {
                let (a, b) = (f.sub(a, 1), f.sub(b, 1));
                (f.adds(a, b), Some(Cond::Vs))
            }
            Operator::Sub => (f.subs(a, b), Some(Cond::Vs)),
            Operator::Mul => {
                let (a, b) = (f.asr_x_imm(a, 1), f.sub(b, 1));
                let (low, high) = (f.mul_x(a, b), f.smulh(a, b));
                let sign = f.asr_x_imm(low, 63);
                f.compare(high, sign);
                (low, Some(Cond::Ne))
            }
            Operator::Less | Operator::Equal => {
                f.compare(a, b);
                let holds = f.cset_x(if op == Operator::Less { Cond::Lt } else { Cond::Eq });
                (f.mul(holds, 2), None)
            }
        };
        overflows.inspect(|&overflows| self.guard(overflows));
        self.f.or(doubled, 1)
    }

    /// Where `field` lies in `object`, by an inline cache that the runtime patches on a miss.
    fn field_offset(&mut self, object: X, field: FieldId) -> X {
        self.guard(Condition::BitSet(object.into(), 0));
        // There is no test for `nil`: this load faults, and that takes the side exit.
        let shape = self.f.load(X, object, 0);
        self.f.exit_on_fault(self.exit_stub, self.tag, self.frame.clone());

        let cache = self.f.patchable_const(EMPTY_CACHE, self.tag | CACHE_TAG);
        let (miss, (done, offset)) = (self.f.block(), self.f.block_with(X));
        let cached = self.f.lsr_x_imm(cache, 32);
        self.f.branch_cmp(Cond::Eq, shape.w(), cache.w(), done.with(cached), miss);

        self.f.enter(miss);
        self.f.body()[miss].cold = true;
        let (vm, field) = (self.f.read_pinned(self.vm), self.f.const_x(field as i64));
        let found = self.call(MISS, [vm, object, field]);
        self.f.tag_call(self.tag);
        self.f.gc_leaf();
        self.guard(Condition::Zero(found.into()));
        self.f.jump(done.with(found));

        self.f.enter(done);
        offset
    }
}
