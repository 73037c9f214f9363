//! Calls, of the program's functions and of those that are built in.

use super::{Checker, Meaning, expr, format};
use crate::ast::{self, BinaryOp, Name, UnaryOp};
use crate::error::{Result, fail};
use crate::typed::{Call, Expr, ExprKind, Scalar, StmtKind};

enum BuiltIn {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Len,
    Print { ending: &'static str },
}

fn built_in(name: &str) -> Option<BuiltIn> {
    Some(match name {
        "abs" => BuiltIn::Unary(UnaryOp::Abs),
        "sqrt" => BuiltIn::Unary(UnaryOp::Sqrt),
        "floor" => BuiltIn::Unary(UnaryOp::Floor),
        "min" => BuiltIn::Binary(BinaryOp::Min),
        "max" => BuiltIn::Binary(BinaryOp::Max),
        "rotr" => BuiltIn::Binary(BinaryOp::Rotr),
        "len" => BuiltIn::Len,
        "print" => BuiltIn::Print { ending: "" },
        "println" => BuiltIn::Print { ending: "\n" },
        _ => return None,
    })
}

pub(super) fn is_built_in(name: &str) -> bool {
    built_in(name).is_some()
}

fn require_count(name: Name, wanted: usize, args: &[ast::Expr]) -> Result<()> {
    if args.len() == wanted {
        return Ok(());
    }
    fail(name.loc, format!("{name} takes {wanted} argument(s), not {}", args.len()))
}

impl<'s> Checker<'s> {
    pub(super) fn call_expr(&mut self, name: Name, args: &[ast::Expr<'s>]) -> Result<Expr> {
        let (loc, no_result) = (name.loc, || fail(name.loc, format!("{name} has no result")));
        match built_in(name.text) {
            Some(BuiltIn::Unary(op)) => {
                require_count(name, 1, args)?;
                expr::unary(loc, op, self.expr(&args[0])?)
            }
            Some(BuiltIn::Binary(op)) => {
                require_count(name, 2, args)?;
                expr::binary(loc, op, self.expr(&args[0])?, self.expr(&args[1])?)
            }
            Some(BuiltIn::Len) => require_count(name, 1, args).and_then(|()| self.len_of(&args[0])),
            Some(BuiltIn::Print { .. }) => no_result(),
            None => {
                let call = self.call(name, args)?;
                let result = self.program.functions[call.callee].result;
                result.map_or_else(no_result, |ty| Ok(Expr { loc, ty, kind: ExprKind::Call(call) }))
            }
        }
    }

    pub(super) fn call_stmt(&mut self, name: Name, args: &[ast::Expr<'s>]) -> Result<StmtKind> {
        match built_in(name.text) {
            Some(BuiltIn::Print { ending }) => self.print(name, args, ending),
            Some(_) => fail(name.loc, format!("the result of {name} is not used")),
            None => self.call(name, args).map(StmtKind::Call),
        }
    }

    fn call(&mut self, name: Name, args: &[ast::Expr<'s>]) -> Result<Call> {
        let Meaning::Function(callee) = self.meaning(name)? else {
            return fail(name.loc, format!("{name} is not a function"));
        };
        require_count(name, self.program.functions[callee].params.len(), args)?;
        let mut checked = Vec::new();
        for (position, arg) in args.iter().enumerate() {
            checked.push(self.initializer(self.program.functions[callee].params[position], arg)?);
        }
        Ok(Call { callee, args: checked })
    }

    fn len_of(&self, arg: &ast::Expr) -> Result<Expr> {
        if let ast::ExprKind::Name(name) = arg.kind
            && let (array, element) = self.array(name)?
            && let Some(len) = self.len(array, element)
        {
            return Ok(Expr::constant(arg.loc, Scalar::Int, len));
        }
        fail(arg.loc, "only a global array has a length")
    }

    fn print(&mut self, name: Name, args: &[ast::Expr<'s>], ending: &str) -> Result<StmtKind> {
        let (loc, text, args) = match args {
            [ast::Expr { loc, kind: ast::ExprKind::Text(text), .. }, args @ ..] => {
                (*loc, &**text, args)
            }
            [] => (name.loc, "", args),
            [first, ..] => return fail(first.loc, r#"expected a format, such as "{}""#),
        };
        let mut values = Vec::new();
        for arg in args {
            let value = self.expr(arg)?;
            let ty = if value.ty == Scalar::Float { Scalar::Float } else { Scalar::Int };
            values.push(expr::cast(arg.loc, ty, value)?);
        }
        Ok(StmtKind::Print(format::to_c(loc, text, &values)? + ending, values))
    }
}
