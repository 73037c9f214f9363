//! Writes a checked program as machine IR in SSA form.
//!
//! One walk of the tree does it all. Variables are a table of their current values, and [`labels`]
//! turns the differences between paths into block parameters. Instructions with no effect go
//! through [`pure`], which shares equal ones and keeps invariant ones out of loops. Loads stay where
//! they were written, marked with what [`memory`] knows about them, for later passes to move.

mod arithmetic;
mod condition;
mod control;
mod expr;
mod labels;
mod memory;
mod pure;

use std::collections::HashMap;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::aarch64::{Abi, ArgType, FPR64, GPR32, GPR64};
use regsplit_machine_ir::editable::{Builder, Data, Module, Symbol};
use regsplit_machine_ir::{RegClass, Value};

use self::control::LoopLabels;
use self::labels::Labels;
use self::memory::Access;
use self::pure::Pure;
use super::check::PRINTF;
use super::typed::{Block, Call, Expr, Function, Local, Program, Scalar, Stmt, StmtKind, Type};
use crate::error::{Result, fail};

pub(crate) fn program(program: &Program, abi: Abi) -> Result<Module> {
    let mut module = Module::new(abi);
    for global in program.globals.values() {
        module.define(global.name, global.data.clone());
    }
    let mut formats = HashMap::new();
    for function in program.functions.values() {
        let Some(body) = &function.body else { continue };
        let lowering = Lowering {
            b: module.function(function.name.text),
            program,
            function,
            formats: &mut formats,
            values: SecondaryMap::new(),
            labels: Labels::default(),
            loops: Vec::new(),
            pure: Pure::new(),
            target: None,
        };
        let symbol = lowering.run(body)?;
        if is_main(function) {
            module.export(symbol);
        }
    }
    Ok(module)
}

fn is_main(function: &Function) -> bool {
    function.name.text == "main"
}

/// A `bool` is 0 or 1 in all 64 bits.
fn class_of(ty: impl Into<Type>) -> RegClass {
    match ty.into() {
        Type::Scalar(Scalar::U32) => GPR32,
        Type::Scalar(Scalar::Float) => FPR64,
        Type::Scalar(Scalar::Int | Scalar::Bool) | Type::Array(_) => GPR64,
    }
}

fn arg_type(ty: impl Into<Type>) -> ArgType {
    ArgType::of(class_of(ty)).expect("a scalar can be passed")
}

fn param_types(function: &Function) -> Vec<ArgType> {
    function.params.iter().map(|param| arg_type(param.ty)).collect()
}

/// A function that is being written.
struct Lowering<'a> {
    b: Builder<'a>,
    program: &'a Program<'a>,
    function: &'a Function<'a>,
    /// The module's format strings.
    formats: &'a mut HashMap<String, Symbol>,
    /// What each variable holds here.
    values: SecondaryMap<Local, PackedOption<Value>>,
    labels: Labels<'a>,
    loops: Vec<LoopLabels>,
    pure: Pure,
    /// The place that the current statement stores to.
    target: Option<Access>,
}

impl<'a> Lowering<'a> {
    fn run(mut self, body: &'a Block) -> Result<Symbol> {
        let Function { name, result, locals, .. } = self.function;
        self.b.set_loc(Some(name.loc));
        for (local, arg) in locals.keys().zip(self.b.args_of(&param_types(self.function))) {
            self.set(local, arg);
        }
        self.block(body);
        if !self.b.is_terminated() {
            if let Some(ty) = *result {
                let ty = Type::from(ty);
                return fail(name.loc, format!("{name} can reach its end without returning {ty}"));
            }
            self.ret(None);
        }
        // Lowering gives parameters to variables that may never be read again.
        self.b.body().remove_dead_code(|inst, _| self.pure.wrote(inst));
        Ok(self.b.finish())
    }

    fn get(&self, local: Local) -> Value {
        self.values[local].expect("a variable is set where it is declared")
    }

    fn set(&mut self, local: Local, value: Value) {
        self.values[local] = value.into();
        if self.b.body().value_name(value).is_none() {
            self.b.body().set_value_name(value, self.function.locals[local].name.text);
        }
    }

    /// Lowers statements for as long as they can be reached.
    fn block(&mut self, stmts: &'a [Stmt]) {
        self.pure.open_scope();
        for stmt in stmts {
            if self.b.is_terminated() {
                break;
            }
            self.b.set_loc(Some(stmt.loc));
            self.stmt(stmt);
        }
        self.pure.close_scope();
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        let assigned = &stmt.assigned;
        match &stmt.kind {
            StmtKind::Set(local, expr) => {
                let is_mutable = self.function.locals[*local].mutable;
                let value = if is_mutable { self.expr_to_pass(expr) } else { self.expr(expr) };
                self.set(*local, value);
            }
            StmtKind::Store(place, expr) => self.store(place, expr),
            StmtKind::Call(call) => _ = self.call(call),
            StmtKind::Print(format, args) => self.print(format, args),
            StmtKind::If { arms, otherwise } => self.if_stmt(assigned, arms, otherwise),
            StmtKind::Match { subject, arms, otherwise } => {
                self.match_stmt(assigned, subject, arms, otherwise);
            }
            StmtKind::While { condition, body } => self.while_stmt(assigned, condition, body),
            StmtKind::For { counter, start, end, body } => {
                self.for_stmt(assigned, *counter, [start, end], body);
            }
            StmtKind::Break => self.jump(self.innermost_loop().exit),
            StmtKind::Continue => self.jump(self.innermost_loop().latch),
            StmtKind::Return(value) => self.ret(value.as_ref()),
        }
    }

    fn ret(&mut self, value: Option<&Expr>) {
        let status = is_main(self.function).then(|| self.b.i32(0));
        let result = value.map(|value| self.expr_to_pass(value)).or(status);
        self.b.ret(result.as_slice());
    }

    fn call(&mut self, call: &Call) -> Option<Value> {
        let callee = &self.program.functions[call.callee];
        let args = self.arguments(&call.args);
        let symbol = self.b.module().declare(callee.name.text);
        let result = callee.result.map(class_of);
        self.b.call_typed(symbol, &param_types(callee), &args, result.as_slice()).pop()
    }

    /// Evaluates `args` in order, but constants last, so that they live across no call.
    fn arguments(&mut self, args: &[Expr]) -> Vec<Value> {
        let computed = |arg: &Expr| arg.as_constant().is_none().then(|| self.expr(arg));
        let computed: Vec<_> = args.iter().map(computed).collect();
        let complete =
            |(arg, value): (_, Option<_>)| value.unwrap_or_else(|| self.expr_to_pass(arg));
        args.iter().zip(computed).map(complete).collect()
    }

    fn print(&mut self, format: &str, args: &[Expr]) {
        let mut args = self.arguments(args);
        // No name in a program has a dot.
        let (module, name) = (self.b.module(), format!("format.{}", self.formats.len()));
        let text = || module.define(&name, Data::constant([format, "\0"].concat(), 1));
        let text = *self.formats.entry(format.into()).or_insert_with(text);
        let printf = module.declare(PRINTF);
        args.insert(0, self.b.address(text));
        self.b.call_typed(printf, &[arg_type(Scalar::Int)], &args, &[]);
    }
}
