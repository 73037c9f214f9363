//! Writes a program as machine IR.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Abi, Cond, Convention, GPR64, Opcode};
use regsplit_machine_ir::editable::{Builder, Callee, Condition, Module, Symbol, W, X};

use super::{DERIVED_OFFSET, Function, Program, Recorded, Statement, Tag};

#[derive(Clone, Copy)]
struct Callees {
    stub: Symbol,
    runtime: Symbol,
    leaf: Symbol,
    previous: Symbol,
}

struct Writer<'a> {
    f: Builder<'a>,
    program: &'a Program,
    callees: Callees,
    ints: Vec<X>,
    references: Vec<X>,
    /// Each pointer with its base, which nothing else reads.
    derived: Vec<(X, X)>,
}

impl Program {
    /// The module, and the function to call.
    pub(in crate::programs) fn lower(&self, abi: Abi) -> (Module, Symbol) {
        let mut module = Module::new(abi);
        let [handler, host] = ["handler", "host"].map(|name| module.declare(name));
        let stub = module.exit_stub("stub", handler);
        let runtime = module.runtime_entry("runtime", host, &[GPR64], &[GPR64]);
        let mut f = module.function("leaf");
        f.ret(());
        let leaf = f.finish();
        let mut callees = Callees { stub, runtime, leaf, previous: leaf };
        for (index, function) in self.functions.iter().enumerate() {
            let (f, (ints, references, derived)) =
                (module.function(&format!("f{index}")), Default::default());
            callees.previous =
                Writer { f, program: self, callees, ints, references, derived }.function(function);
        }
        (module, callees.previous)
    }
}

impl Writer<'_> {
    fn function(mut self, function: &Function) -> Symbol {
        let (int, mut object) = self.f.args((X, X));
        for n in 0..function.variables {
            let (reference, pointer, base) = self.f.variables((X, X, X));
            self.f.declare_reference(reference);
            self.f.declare_derived(pointer, base);
            self.f.assign(reference, object);
            self.ints.push(self.f.add(int, n as i64));
            self.references.push(reference);
            self.derived.push((pointer, base));
            self.statement(&Statement::Derive(n, n));
            object = self.f.load(X, object, 8);
        }
        function.body.iter().for_each(|statement| self.statement(statement));
        let mut hash = self.f.const_x(0);
        for n in (0..function.variables).step_by(2) {
            let (first, second) = (self.f.load(X, self.references[n], 0), self.load_derived(n));
            hash = [self.ints[n], first, second].into_iter().fold(hash, |a, b| self.mix(a, b));
        }
        self.f.ret(hash);
        self.f.finish()
    }

    fn mix(&mut self, a: X, b: X) -> X {
        let (scaled, shifted) = (self.f.lsl_x_imm(b, 3), self.f.lsr_x_imm(a, 5));
        let sum = self.f.add_x(a, scaled);
        self.f.xor(sum, shifted)
    }

    fn mix_into(&mut self, int: usize, other: X) {
        let mixed = self.mix(self.ints[int], other);
        self.f.assign(self.ints[int], mixed);
    }

    fn load_derived(&mut self, n: usize) -> X {
        self.f.load(X, self.derived[n].0, -DERIVED_OFFSET)
    }

    fn state(&mut self, tag: Tag) -> Vec<Value> {
        let state = self.program.states[tag].iter().map(|&recorded| match recorded {
            Recorded::Int(n) => self.ints[n].into(),
            Recorded::Narrow(n) => self.f.narrow(W, self.ints[n]).into(),
            Recorded::Vector(n) => self.f.op(Opcode::DUP_2D, &[self.ints[n].into()], &[]),
            Recorded::Reference(n) => self.references[n].into(),
            Recorded::Derived(n) => self.derived[n].0.into(),
            Recorded::Constant(bits) => self.f.i64(bits as i64),
        });
        state.collect()
    }

    fn call(&mut self, callee: Symbol, args: &[Value], tag: Tag) -> X {
        let state = self.state(tag);
        let result = self.f.call(callee, args, X);
        self.f.tag_call(tag as u64);
        self.f.call_state(&state);
        result
    }

    fn statement(&mut self, statement: &Statement) {
        let (Callees { stub, runtime, leaf, previous }, f) = (self.callees, &mut self.f);
        match *statement {
            Statement::Mix(a, b) => self.mix_into(a, self.ints[b]),
            Statement::LoadInt(a, b) => {
                let loaded = f.load(X, self.references[b], 0);
                self.mix_into(a, loaded);
            }
            Statement::StoreInt(a, b) => f.store(self.ints[b], self.references[a], 0),
            Statement::CopyReference(a, b) => f.assign(self.references[a], self.references[b]),
            Statement::Follow(a, b) => {
                let next = f.load(X, self.references[b], 8);
                f.assign(self.references[a], next);
            }
            Statement::Link(a, b) => f.store(self.references[b], self.references[a], 8),
            Statement::Derive(a, b) => {
                let ((pointer, base), inside) =
                    (self.derived[a], f.add(self.references[b], DERIVED_OFFSET));
                f.assign(base, self.references[b]);
                f.assign(pointer, inside);
            }
            Statement::LoadDerived(a, b) => {
                let loaded = self.load_derived(b);
                self.mix_into(a, loaded);
            }
            Statement::Runtime(a, tag) => {
                let same = self.call(runtime, &[self.references[a].into()], tag);
                self.f.assign(self.references[a], same);
            }
            Statement::Leaf(preserves_most) => {
                let callee = Callee::from(leaf);
                f.call(
                    if preserves_most {
                        callee.convention(Convention::PreserveMost)
                    } else {
                        callee
                    },
                    (),
                    (),
                );
                f.gc_leaf();
            }
            Statement::Call(a, b, tag) => {
                let result =
                    self.call(previous, &[self.ints[a].into(), self.references[b].into()], tag);
                self.mix_into(a, result);
            }
            Statement::Poll(a, tag) => {
                let state = self.state(tag);
                self.f.poll(Condition::BitSet(self.ints[a].into(), 0), stub, tag as u64, &state);
            }
            Statement::Guard(a, tag) => {
                let state = self.state(tag);
                self.f.test(self.ints[a], 15);
                self.f.guard(Cond::Eq, stub, tag as u64, &state);
            }
            Statement::If(a, ref odd, ref even) => {
                let [if_odd, if_even, join] = [(); 3].map(|()| f.block());
                f.tbnz_x(self.ints[a], 0, if_odd, if_even);
                for (block, arm) in [(if_odd, odd), (if_even, even)] {
                    self.f.enter(block);
                    arm.iter().for_each(|statement| self.statement(statement));
                    self.f.jump(join);
                }
                self.f.enter(join);
            }
            Statement::Repeat(count, ref body) => {
                let ((head, left), done, count) =
                    (f.block_with(X), f.block(), f.const_x(count as i64));
                f.jump(head.with(count));
                f.enter(head);
                body.iter().for_each(|statement| self.statement(statement));
                let left = self.f.sub(left, 1);
                self.f.cbnz_x(left, head.with(left), done);
                self.f.enter(done);
            }
        }
    }
}
