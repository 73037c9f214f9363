//! Arguments, calls, returns and pinned registers.

use alloc::{sync::Arc, vec::Vec};

use super::Builder;
use crate::aarch64::{ArgType, Convention};
use crate::editable::{Classes, InstData, InstId, Op, Passed, Pinned, Symbol, Values, X};
use crate::{Access, Clobbers, Operand, RegClass, Value};

/// What a call reaches: a [`Symbol`], or the address in a value. It follows the C convention
/// unless it is told otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Callee {
    target: Target,
    clobbers: Option<Clobbers>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Target {
    Direct(Symbol),
    Indirect(Value),
}

impl From<Symbol> for Callee {
    fn from(symbol: Symbol) -> Self {
        Self { target: Target::Direct(symbol), clobbers: None }
    }
}

impl From<Value> for Callee {
    fn from(address: Value) -> Self {
        Self { target: Target::Indirect(address), clobbers: None }
    }
}

impl From<X> for Callee {
    fn from(address: X) -> Self {
        Value::from(address).into()
    }
}

impl Callee {
    /// The same callee, which follows `convention`.
    #[must_use]
    pub fn convention(self, convention: Convention) -> Self {
        self.clobbering(convention.clobbers())
    }

    /// The same callee, which destroys only `clobbers`, its results, the flags, and what the call
    /// itself does: x16, x17 and x30.
    #[must_use]
    pub fn clobbering(self, clobbers: Clobbers) -> Self {
        Self { clobbers: Some(clobbers), ..self }
    }

    fn inst(self, op: Op) -> InstData {
        let data = match self.target {
            Target::Direct(symbol) => InstData::new(op, []).with_symbol(symbol),
            Target::Indirect(address) => InstData::new(op, [Operand::read(address)]),
        };
        InstData { callee_clobbers: self.clobbers.map(Into::into), ..data }
    }
}

fn described<C: Classes>(values: &C::Values) -> Vec<Passed> {
    let mut all = Vec::new();
    C::describe(values, &mut |passed| all.push(passed));
    all
}

/// Arguments, calls and returns, which lie where the module's ABI puts them.
impl Builder<'_> {
    /// Makes the function preserve what `convention` asks for, beyond what it does already.
    pub fn set_convention(&mut self, convention: Convention) {
        convention.apply(Arc::make_mut(&mut self.body.reg_file));
    }

    /// The function's arguments, which must be asked for before anything else.
    pub fn args<C: Classes>(&mut self, classes: C) -> C::Values {
        let args = self.variables(classes);
        self.args_into(described::<C>(&args));
        args
    }

    /// Like [`Builder::args`], for any number of scalars.
    pub fn args_of(&mut self, types: &[ArgType]) -> Vec<Value> {
        let args: Vec<_> = types.iter().map(|ty| self.variable(ty.class())).collect();
        self.args_into(Vec::from_iter(
            args.iter().zip(types).map(|(&arg, &ty)| Passed::As(arg, ty)),
        ));
        args
    }

    /// Like [`Builder::args`], into variables that the client made: any list of [`Passed`], say.
    pub fn args_into(&mut self, variables: impl Values) {
        self.pass(InstData::new(Op::Args, []), (), variables);
    }

    /// Calls a function, and gives its results.
    pub fn call<C: Classes>(
        &mut self,
        callee: impl Into<Callee>,
        args: impl Values,
        results: C,
    ) -> C::Values {
        let results = self.variables(results);
        self.call_into(callee, args, described::<C>(&results));
        results
    }

    /// Like [`Builder::call`], with the results going to variables that the client made.
    pub fn call_into(
        &mut self,
        callee: impl Into<Callee>,
        args: impl Values,
        results: impl Values,
    ) {
        self.pass(callee.into().inst(Op::Call), results, args);
    }

    /// Calls a function whose declared parameters are scalars of the types `params`. Further
    /// arguments go to its `...`, as for `printf`.
    pub fn call_typed(
        &mut self,
        callee: impl Into<Callee>,
        params: &[ArgType],
        args: &[Value],
        results: &[RegClass],
    ) -> Vec<Value> {
        let results: Vec<_> = results.iter().map(|&class| self.variable(class)).collect();
        let named = Vec::from_iter(args.iter().zip(params).map(|(&arg, &ty)| Passed::As(arg, ty)));
        let further = &args[named.len()..];
        self.call_into(callee, (named, Passed::Ellipsis, further), &results);
        results
    }

    /// The latest call of the current block, which the code that unpacks its results may follow.
    ///
    /// # Panics
    /// If the block has none.
    pub fn last_call(&self) -> InstId {
        let last = self.body.terminator(self.block);
        core::iter::successors(last, |&inst| self.body.prev_inst(inst))
            .find(|&inst| matches!(self.body[inst].op, Op::Call | Op::TailCall))
            .expect("the block has a call")
    }

    /// Ends the block with a call whose results are the function's own. Its stack arguments must
    /// take no more room than the function's, and none may point into the frame. A result that
    /// travels in memory needs its [`ResultAddress`](crate::editable::ResultAddress) passed on.
    pub fn tail_call(&mut self, callee: impl Into<Callee>, args: impl Values) {
        self.pass(callee.into().inst(Op::TailCall), (), args);
    }

    /// Ends the block with a return.
    pub fn ret(&mut self, results: impl Values) {
        self.pass(InstData::new(Op::Return, []), results, ());
    }

    fn pass(&mut self, data: InstData, results: impl Values, args: impl Values) {
        let (inst, abi) = (self.push(data), self.module.abi());
        self.body.apply_convention(inst, abi, &results.to_passed(), &args.to_passed());
    }
}

/// Pinned registers. An instruction also takes one directly, wherever it reads an [`X`](struct@X).
impl Builder<'_> {
    /// What `pinned` holds now.
    pub fn read_pinned(&mut self, pinned: Pinned) -> X {
        let value = self.variable(X);
        let operands = [Operand::def(value.into()), Operand::physical(pinned.reg(), Access::Read)];
        self.push(InstData::new(Op::Copy, operands));
        value
    }

    /// Sets `pinned`, also for the function's callers.
    pub fn write_pinned(&mut self, pinned: Pinned, value: X) {
        let operands = [Operand::physical(pinned.reg(), Access::Def), Operand::read(value.into())];
        self.push(InstData::new(Op::Copy, operands));
    }

    /// Sets `pinned` until the function returns, and then gives the caller its own contents back.
    /// This is for a function that C or Rust calls, to which the register is callee-saved.
    pub fn bind_pinned(&mut self, pinned: Pinned, value: X) {
        self.bound.insert(pinned.reg());
        self.write_pinned(pinned, value);
    }
}
