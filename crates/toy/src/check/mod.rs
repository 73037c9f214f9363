//! Resolves names and checks types. Globals are declared in order, and functions see them all.

mod call;
mod expr;
mod fold;
mod format;
mod global;
mod stmt;

use std::collections::HashMap;

use cranelift_entity::PrimaryMap;

use super::ast::{self, Item, Name, TypeName};
use super::typed::{
    Element, Function, FunctionId, GlobalId, Local, Program, Scalar, Type, Variable,
};
use crate::error::{Result, fail};

/// The C function that `print` and `println` call.
pub(crate) const PRINTF: &str = "printf";

pub(crate) fn program<'s>(items: &[Item<'s>]) -> Result<Program<'s>> {
    let mut checker = Checker::default();
    let mut bodies = Vec::new();
    for item in items {
        match item {
            Item::Global(declaration) => checker.global(declaration)?,
            Item::Function(function) => {
                let id = checker.signature(function)?;
                bodies.extend(function.body.as_ref().map(|body| (id, body)));
            }
        }
    }
    for (id, body) in bodies {
        checker.function(id, body)?;
    }
    Ok(checker.program)
}

/// What a name stands for.
#[derive(Clone, Copy, Debug)]
enum Meaning {
    Const(Scalar, u64),
    Global(GlobalId),
    Function(FunctionId),
    Local(Local),
}

#[derive(Default)]
struct Checker<'s> {
    program: Program<'s>,
    data_bytes: u64,
    /// The blocks, cases, `&&` and `||` so far.
    branches: u64,
    merges: u64,
    names: HashMap<&'s str, Meaning>,
    /// The local names in scope, each with what it hides.
    hidden: Vec<(&'s str, Option<Meaning>)>,
    // The rest is about the current function.
    locals: PrimaryMap<Local, Variable<'s>>,
    result: Option<Scalar>,
    loop_depth: u32,
    /// The variables that the statements being checked have assigned, the innermost's last.
    assigned: Vec<Local>,
}

fn element_named(name: Name) -> Result<Element> {
    Ok(Element::Scalar(match name.text {
        "int" => Scalar::Int,
        "u32" => Scalar::U32,
        "float" => Scalar::Float,
        "bool" => Scalar::Bool,
        "byte" => return Ok(Element::Byte),
        _ => {
            return fail(
                name.loc,
                format!("{name} is no type: use `int`, `u32`, `float` or `bool`"),
            );
        }
    }))
}

fn scalar_named(name: Name) -> Result<Scalar> {
    match element_named(name)? {
        Element::Scalar(scalar) => Ok(scalar),
        Element::Byte => fail(name.loc, "only arrays hold bytes, which are read as `int`"),
    }
}

/// The type of a parameter or a local variable.
fn local_type(ty: &TypeName) -> Result<Type> {
    match ty {
        TypeName::Scalar(name) => scalar_named(*name).map(Type::Scalar),
        TypeName::Array { element, len: None } => element_named(*element).map(Type::Array),
        TypeName::Array { len: Some(len), .. } => fail(len.loc, "only a global array has a length"),
    }
}

impl<'s> Checker<'s> {
    fn meaning(&self, name: Name) -> Result<Meaning> {
        match self.names.get(name.text) {
            Some(&meaning) => Ok(meaning),
            None => fail(name.loc, format!("{name} is not defined")),
        }
    }

    fn define(&mut self, name: Name<'s>, meaning: Meaning) -> Result<()> {
        if name.text == PRINTF || call::is_built_in(name.text) {
            return fail(name.loc, format!("{name} is built in"));
        }
        if name.text == "main" && !matches!(meaning, Meaning::Function(_)) {
            return fail(name.loc, "`main` must be a function");
        }
        match self.names.insert(name.text, meaning) {
            Some(_) => fail(name.loc, format!("{name} is defined twice")),
            None => Ok(()),
        }
    }

    fn declare(&mut self, variable: Variable<'s>) -> Local {
        let (name, local) = (variable.name.text, self.locals.push(variable));
        self.hidden.push((name, self.names.insert(name, Meaning::Local(local))));
        local
    }

    /// Runs `check`, and then forgets the names that it declared.
    fn scope<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.hidden.len();
        let checked = check(self);
        for (name, hidden) in self.hidden.drain(outer..).rev() {
            match hidden {
                Some(meaning) => self.names.insert(name, meaning),
                None => self.names.remove(name),
            };
        }
        checked
    }

    fn signature(&mut self, function: &ast::Function<'s>) -> Result<FunctionId> {
        let name = function.name;
        let param = |&ast::Declaration { name, mutable, ref ty, .. }| match ty {
            Some(ty) => Ok(Variable { name, mutable, ty: local_type(ty)? }),
            None => fail(name.loc, format!("the parameter {name} needs a type")),
        };
        let params: Vec<_> = function.params.iter().map(param).collect::<Result<_>>()?;
        let result = function.result.map(scalar_named).transpose()?;
        let is_extern = function.body.is_none();
        if name.text == "main" && (is_extern || result.is_some() || !params.is_empty()) {
            return fail(name.loc, "`main` has a body, no parameters and no result");
        }
        if is_extern && result == Some(Scalar::Bool) {
            return fail(name.loc, "an `extern` function cannot return `bool`");
        }
        let function = Function { name, params, result, locals: PrimaryMap::new(), body: None };
        let id = self.program.functions.push(function);
        self.define(name, Meaning::Function(id)).map(|()| id)
    }

    fn function(&mut self, id: FunctionId, body: &ast::Block<'s>) -> Result<()> {
        self.result = self.program.functions[id].result;
        let body = self.scope(|checker| {
            for param in checker.program.functions[id].params.clone() {
                if let Some(Meaning::Local(_)) = checker.names.get(param.name.text) {
                    return fail(param.name.loc, format!("{} is a parameter twice", param.name));
                }
                checker.declare(param);
            }
            checker.block(body)
        })?;
        self.assigned.clear();
        let function = &mut self.program.functions[id];
        (function.body, function.locals) = (Some(body), std::mem::take(&mut self.locals));
        Ok(())
    }
}
