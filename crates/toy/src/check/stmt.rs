//! Statements.

use std::collections::HashSet;

use regsplit_machine_ir::editable::SourceLoc;

use super::{Checker, Meaning, expr, local_type};
use crate::ast::{self, BinaryOp, Declaration, Name, StmtKind as Syntax};
use crate::error::{Result, fail};
use crate::typed::{Block, Expr, ExprKind, Scalar, Stmt, StmtKind, Type, Variable};

/// Where paths meet, each variable that one of them assigns takes an argument on every edge. This
/// bounds that product, summed over the program, since it can be the square of the program's size.
const MAX_MERGES: u64 = 1 << 24;

impl<'s> Checker<'s> {
    pub(super) fn block(&mut self, stmts: &ast::Block<'s>) -> Result<Block> {
        self.branches += 1;
        self.scope(|checker| stmts.iter().map(|stmt| checker.stmt(stmt)).collect())
    }

    fn stmt(&mut self, stmt: &ast::Stmt<'s>) -> Result<Stmt> {
        let (earlier, first_inner) = (self.assigned.len(), self.locals.next_key());
        let branches_before = self.branches;
        let kind = self.stmt_kind(stmt)?;
        let mut assigned = self.assigned.split_off(earlier);
        assigned.retain(|&local| local < first_inner);
        assigned.sort_unstable();
        assigned.dedup();
        self.assigned.extend(&assigned);
        self.merges += assigned.len() as u64 * (self.branches - branches_before);
        if self.merges > MAX_MERGES {
            let cause = format!("assigned variables times branches exceed {MAX_MERGES}");
            return fail(stmt.loc, cause);
        }
        Ok(Stmt { loc: stmt.loc, assigned, kind })
    }

    fn stmt_kind(&mut self, stmt: &ast::Stmt<'s>) -> Result<StmtKind> {
        match &stmt.kind {
            Syntax::Declare(declaration) => self.declaration(declaration),
            Syntax::Assign { target, op, value } => self.assignment(target, *op, value),
            Syntax::Expr(expr) => match &expr.kind {
                ast::ExprKind::Call(name, args) => self.call_stmt(*name, args),
                _ => fail(stmt.loc, "expected an assignment or a call"),
            },
            Syntax::If { arms, otherwise } => self.if_stmt(arms, otherwise),
            Syntax::Match { subject, arms, otherwise } => self.match_stmt(subject, arms, otherwise),
            Syntax::While { condition, body } => {
                let condition = self.expr_of(Scalar::Bool, condition)?;
                Ok(StmtKind::While { condition, body: self.loop_body(body)? })
            }
            Syntax::For { counter, start, end, body } => self.for_stmt(*counter, start, end, body),
            Syntax::Break | Syntax::Continue if self.loop_depth == 0 => {
                fail(stmt.loc, "this is not inside a loop")
            }
            Syntax::Break => Ok(StmtKind::Break),
            Syntax::Continue => Ok(StmtKind::Continue),
            Syntax::Return(value) => self.return_stmt(stmt.loc, value.as_ref()),
        }
    }

    fn declaration(&mut self, declaration: &Declaration<'s>) -> Result<StmtKind> {
        let &Declaration { name, mutable, ref ty, ref value } = declaration;
        let declared = ty.as_ref().map(local_type).transpose()?;
        let Some(value) = value else { return fail(name.loc, format!("{name} needs a value")) };
        let (ty, value) = match declared.or_else(|| self.array_type_of(value)) {
            Some(ty) => (ty, self.initializer(Variable { name, ty, mutable }, value)?),
            None => self.expr(value).map(|value| (value.ty.into(), value))?,
        };
        Ok(StmtKind::Set(self.declare(Variable { name, ty, mutable }), value))
    }

    fn assignment(
        &mut self,
        target: &ast::Expr<'s>,
        op: Option<BinaryOp>,
        value: &ast::Expr<'s>,
    ) -> Result<StmtKind> {
        let (ast::ExprKind::Name(name) | ast::ExprKind::Element(name, _)) = target.kind else {
            return fail(target.loc, "only a variable or an element can be assigned");
        };
        let Expr { loc, ty, kind } = self.expr(target)?;
        self.require_mutable(name)?;
        let mut new_value = |old| match op {
            Some(op) => expr::binary(loc, op, Expr { loc, ty, kind: old }, self.expr(value)?),
            None => self.expr_of(ty, value),
        };
        match kind {
            ExprKind::Local(local) => {
                let value = expr::coerce(ty, new_value(kind)?)?;
                self.assigned.push(local);
                Ok(StmtKind::Set(local, value))
            }
            ExprKind::Load(place) => {
                Ok(StmtKind::Store(place, expr::coerce(ty, new_value(ExprKind::Stored)?)?))
            }
            _ => unreachable!("a mutable name is a variable or an array"),
        }
    }

    pub(super) fn require_mutable(&self, name: Name) -> Result<()> {
        let mutable = match self.meaning(name)? {
            Meaning::Local(local) => self.locals[local].mutable,
            Meaning::Global(id) => self.program.globals[id].data.writable,
            Meaning::Const(..) | Meaning::Function(_) => false,
        };
        if mutable {
            return Ok(());
        }
        fail(name.loc, format!("{name} cannot be changed: it is not declared with `var`"))
    }

    fn if_stmt(
        &mut self,
        arms: &[(ast::Expr<'s>, ast::Block<'s>)],
        otherwise: &ast::Block<'s>,
    ) -> Result<StmtKind> {
        let mut checked = Vec::new();
        for (condition, body) in arms {
            checked.push((self.expr_of(Scalar::Bool, condition)?, self.block(body)?));
        }
        Ok(StmtKind::If { arms: checked, otherwise: self.block(otherwise)? })
    }

    fn match_stmt(
        &mut self,
        subject: &ast::Expr<'s>,
        arms: &[(Vec<ast::Expr<'s>>, ast::Block<'s>)],
        otherwise: &ast::Block<'s>,
    ) -> Result<StmtKind> {
        let subject = self.integer(subject)?;
        let (mut checked, mut seen) = (Vec::new(), HashSet::new());
        for (patterns, body) in arms {
            let mut cases = Vec::new();
            for pattern in patterns {
                let case = self.constant(pattern, Some(Scalar::Int))?.1 as i64;
                if !seen.insert(case) {
                    return fail(pattern.loc, format!("{case} is matched twice"));
                }
                cases.push(case);
                self.branches += 1;
            }
            checked.push((cases, self.block(body)?));
        }
        Ok(StmtKind::Match { subject, arms: checked, otherwise: self.block(otherwise)? })
    }

    fn for_stmt(
        &mut self,
        name: Name<'s>,
        start: &ast::Expr<'s>,
        end: &ast::Expr<'s>,
        body: &ast::Block<'s>,
    ) -> Result<StmtKind> {
        let (start, end) = (self.expr_of(Scalar::Int, start)?, self.expr_of(Scalar::Int, end)?);
        self.scope(|checker| {
            let counter =
                checker.declare(Variable { name, ty: Scalar::Int.into(), mutable: false });
            Ok(StmtKind::For { counter, start, end, body: checker.loop_body(body)? })
        })
    }

    fn loop_body(&mut self, body: &ast::Block<'s>) -> Result<Block> {
        self.loop_depth += 1;
        let body = self.block(body);
        self.loop_depth -= 1;
        body
    }

    fn return_stmt(&mut self, loc: SourceLoc, value: Option<&ast::Expr<'s>>) -> Result<StmtKind> {
        match (self.result, value) {
            (Some(ty), Some(value)) => Ok(StmtKind::Return(Some(self.expr_of(ty, value)?))),
            (Some(ty), None) => fail(loc, format!("the function must return {}", Type::from(ty))),
            (None, Some(value)) => fail(value.loc, "the function is declared without a result"),
            (None, None) => Ok(StmtKind::Return(None)),
        }
    }
}
