//! References, side exits, tags and patch sites. `docs/safepoints.md` is the manual.

use alloc::vec::Vec;

use super::Builder;
use crate::aarch64::{Cond, FP, GPR32, GPR64, Opcode};
use crate::editable::{Edge, InstData, Module, Op, Symbol, Trigger, Values, X};
use crate::{Access, Operand, Reference, RegClass, Value};

/// When a guard or a poll takes its side exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// When this holds of the flags.
    Flags(Cond),
    /// When this integer is zero.
    Zero(Value),
    /// When it is not.
    NonZero(Value),
    /// When this bit of an integer is zero.
    BitClear(Value, u8),
    /// When it is one.
    BitSet(Value, u8),
    /// Every time.
    Always,
    /// Once the runtime has [patched](crate::sites::CodeSite::patch_branch) it.
    Patched,
}

impl From<Cond> for Condition {
    fn from(cond: Cond) -> Self {
        Self::Flags(cond)
    }
}

impl Module {
    /// Defines the function that side exits lead to. It saves every register, and calls `handler`,
    /// an `extern "C" fn(u64)` whose argument is for [`Frame::of_exit`](crate::sites::Frame::of_exit).
    /// Other modules may declare it as an external function.
    pub fn exit_stub(&mut self, name: &str, handler: Symbol) -> Symbol {
        let mut f = self.function(name);
        f.push(InstData::new(Op::ExitStub, []).with_symbol(handler));
        f.finish()
    }

    /// Defines a function through which compiled code calls `host`, so that it can walk the stack.
    /// After `params`, the host gets the argument for [`Frame::of_call`](crate::sites::Frame::of_call).
    pub fn runtime_entry(
        &mut self,
        name: &str,
        host: Symbol,
        params: &[RegClass],
        results: &[RegClass],
    ) -> Symbol {
        let mut f = self.function(name);
        let [mut args, results] = [params, results]
            .map(|classes| Vec::from_iter(classes.iter().map(|&it| f.variable(it))));
        f.args_into(&args);
        let record = f.variable(GPR64);
        f.push(InstData::new(
            Op::Copy,
            [Operand::def(record), Operand::physical(FP, Access::Read)],
        ));
        args.push(record);
        f.call_into(host, &args, &results);
        f.ret(&results);
        f.finish()
    }
}

/// References. In a function that has any, each call and each poll is a safepoint.
impl Builder<'_> {
    /// Says that a collector may change `value`, a 64-bit integer, and whatever it is assigned or
    /// passed to. The collector sees it wherever it is live, also where it holds no pointer.
    pub fn declare_reference(&mut self, value: impl Into<Value>) {
        self.body.references.insert(value.into(), Reference::Object);
    }

    /// Says that `pointer` moves by as much as `base` does. That stays alive with it, and must hold
    /// the pointer's object at each safepoint that the pointer lives across.
    pub fn declare_derived(&mut self, pointer: impl Into<Value>, base: impl Into<Value>) {
        let base = base.into();
        let base = self.body.references.get(&base).and_then(|it| it.base()).unwrap_or(base);
        self.body.references.insert(pointer.into(), Reference::Derived(base));
    }

    /// Promises that no collector runs during the [latest call](Builder::last_call), so that
    /// references may stay in registers across it.
    pub fn gc_leaf(&mut self) {
        let call = self.last_call();
        self.body[call].site_mut().is_gc_leaf = true;
    }
}

/// Side exits. Each names an [exit stub](Module::exit_stub), a tag, and the state values that the
/// stub's handler can read.
impl Builder<'_> {
    /// If `when` holds, calls the handler, and then returns the results that it has set. It keeps the
    /// flags, and ends the block only if it is always taken.
    pub fn guard(
        &mut self,
        when: impl Into<Condition>,
        stub: Symbol,
        tag: u64,
        state: impl Values,
    ) {
        self.side_exit(Op::Guard, when.into());
        self.exit_on_fault(stub, tag, state);
    }

    /// If `when` holds, calls the handler, and then goes on. It changes the flags.
    pub fn poll(&mut self, when: impl Into<Condition>, stub: Symbol, tag: u64, state: impl Values) {
        self.side_exit(Op::Poll, when.into());
        self.exit_on_fault(stub, tag, state);
    }

    /// Gives the [last](Builder::last) instruction, a load or a store, the side exit of a guard. If it
    /// faults, the runtime goes on at [that exit](crate::sites::CodeSite::exit).
    pub fn exit_on_fault(&mut self, stub: Symbol, tag: u64, state: impl Values) {
        self.tag(tag);
        self.last().site_mut().exit = Some(stub);
        self.last().add_state(state.to_values());
    }

    /// Gives the [latest call](Builder::last_call) state values, which its callee can read.
    pub fn call_state(&mut self, state: impl Values) {
        let call = self.last_call();
        self.body[call].add_state(state.to_values());
    }

    fn side_exit(&mut self, op: fn(Trigger) -> Op, when: Condition) {
        use Opcode as O;
        let on = |value: Value, [narrow, wide]: [Opcode; 2], imms: &[i64]| {
            let opcode = if self.body.class(value) == GPR32 { narrow } else { wide };
            InstData {
                imms: imms.into(),
                ..InstData::new(op(Trigger::Branch(opcode)), [Operand::read(value)])
            }
        };
        let data = match when {
            Condition::Flags(cond) => {
                let imms = [cond.into()].into_iter().collect();
                InstData { imms, ..InstData::new(op(Trigger::Branch(O::B_COND)), []) }
            }
            Condition::Zero(value) => on(value, [O::CBZ_W, O::CBZ_X], &[]),
            Condition::NonZero(value) => on(value, [O::CBNZ_W, O::CBNZ_X], &[]),
            Condition::BitClear(value, bit) => on(value, [O::TBZ_W, O::TBZ_X], &[bit.into()]),
            Condition::BitSet(value, bit) => on(value, [O::TBNZ_W, O::TBNZ_X], &[bit.into()]),
            Condition::Always => InstData::new(op(Trigger::Always), []),
            Condition::Patched => InstData::new(op(Trigger::Patched), []),
        };
        self.push(data);
    }
}

/// Tags and patch sites, which come back in the function's [`SiteTable`](crate::sites::SiteTable).
impl Builder<'_> {
    /// Tags the [last](Builder::last) instruction.
    pub fn tag(&mut self, tag: u64) {
        self.last().site_mut().tag = Some(tag);
    }

    /// Tags the [latest call](Builder::last_call), which code that unpacks its results may follow.
    pub fn tag_call(&mut self, tag: u64) {
        let call = self.last_call();
        self.body[call].site_mut().tag = Some(tag);
    }

    /// A constant that starts as `bits`, and that the runtime may change.
    pub fn patchable_const(&mut self, bits: u64, tag: u64) -> X {
        let constant = self.const_x(bits as i64);
        self.tag(tag);
        self.last().site_mut().is_patchable = true;
        constant
    }

    /// Tags the [latest call](Builder::last_call), a direct one, and lets the runtime change its target.
    pub fn patchable_call(&mut self, tag: u64) {
        self.tag_call(tag);
        let call = self.last_call();
        self.body[call].site_mut().is_patchable = true;
    }

    /// Ends the block with a jump to `otherwise`, which the runtime may turn into one to `patched`.
    pub fn patchable_branch(
        &mut self,
        tag: u64,
        patched: impl Into<Edge>,
        otherwise: impl Into<Edge>,
    ) {
        let edges = [patched.into(), otherwise.into()];
        self.push(InstData::new(Op::PatchableBranch, []).with_edges(edges));
        self.tag(tag);
    }
}
