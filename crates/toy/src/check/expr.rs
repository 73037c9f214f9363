//! Expressions.

use regsplit_machine_ir::editable::SourceLoc;

use super::{Checker, Meaning, fold, scalar_named};
use crate::ast::{self, BinaryOp, Comparison, ExprKind as Syntax, Infix, Name, UnaryOp};
use crate::error::{Result, fail};
use crate::typed::{Array, Element, Expr, ExprKind, Place, Scalar, Type, Variable};

impl<'s> Checker<'s> {
    pub(super) fn expr(&mut self, expr: &ast::Expr<'s>) -> Result<Expr> {
        let loc = expr.loc;
        match &expr.kind {
            &Syntax::Int(number) => Ok(Expr::constant(loc, Scalar::Int, number as u64)),
            &Syntax::Float(number) => Ok(Expr::constant(loc, Scalar::Float, number.to_bits())),
            &Syntax::Bool(truth) => Ok(Expr::constant(loc, Scalar::Bool, truth.into())),
            Syntax::Text(_) => fail(loc, "a string can only be a format, or a global `[byte]`"),
            Syntax::List(_) => fail(loc, "a list can only be a global whose type is an array"),
            Syntax::Tail(..) => fail(loc, "expected a scalar, found an array"),
            Syntax::Name(name) => self.variable(*name),
            Syntax::Element(name, index) => {
                let (array, element) = self.array(*name)?;
                let place = Place::Element(array, element, self.index(array, element, index, 1)?);
                Ok(Expr { loc, ty: element.scalar(), kind: ExprKind::Load(place) })
            }
            Syntax::Call(name, args) => self.call_expr(*name, args),
            Syntax::Cast(value, ty) => cast(loc, scalar_named(*ty)?, self.expr(value)?),
            Syntax::Unary(op, value) => unary(loc, *op, self.expr(value)?),
            Syntax::Binary(op, operands) => {
                self.branches += u64::from(matches!(op, Infix::AndThen | Infix::OrElse));
                infix(loc, *op, self.expr(&operands[0])?, self.expr(&operands[1])?)
            }
        }
    }

    pub(super) fn expr_of(&mut self, ty: Scalar, expr: &ast::Expr<'s>) -> Result<Expr> {
        coerce(ty, self.expr(expr)?)
    }

    /// An `int`, or a `u32` made one.
    pub(super) fn integer(&mut self, expr: &ast::Expr<'s>) -> Result<Expr> {
        match self.expr(expr)? {
            value if value.ty == Scalar::U32 => cast(value.loc, Scalar::Int, value),
            value => coerce(Scalar::Int, value),
        }
    }

    pub(super) fn constant(
        &mut self,
        expr: &ast::Expr<'s>,
        ty: Option<Scalar>,
    ) -> Result<(Scalar, u64)> {
        let value = self.expr(expr)?;
        let value = coerce(ty.unwrap_or(value.ty), value)?;
        match value.as_constant() {
            Some(bits) => Ok((value.ty, bits)),
            None => fail(expr.loc, "this must be a constant"),
        }
    }

    fn variable(&self, name: Name) -> Result<Expr> {
        let meaning = self.meaning(name)?;
        let (ty, kind) = match (meaning, self.type_of(meaning)) {
            (Meaning::Const(ty, bits), _) => (ty, ExprKind::Const(bits)),
            (Meaning::Local(local), Some(Type::Scalar(ty))) => (ty, ExprKind::Local(local)),
            (Meaning::Global(id), Some(Type::Scalar(ty))) => {
                (ty, ExprKind::Load(Place::Global(id, ty)))
            }
            (_, Some(ty)) => return fail(name.loc, format!("expected a scalar, found {ty}")),
            (_, None) => {
                return fail(name.loc, format!("{name} is a function, and must be called"));
            }
        };
        Ok(Expr { loc: name.loc, ty, kind })
    }

    fn type_of(&self, meaning: Meaning) -> Option<Type> {
        match meaning {
            Meaning::Const(ty, _) => Some(ty.into()),
            Meaning::Local(local) => Some(self.locals[local].ty),
            Meaning::Global(id) => Some(self.program.globals[id].ty),
            Meaning::Function(_) => None,
        }
    }
}

/// Arrays.
impl<'s> Checker<'s> {
    pub(super) fn array(&self, name: Name) -> Result<(Array, Element)> {
        let meaning = self.meaning(name)?;
        match (meaning, self.type_of(meaning)) {
            (Meaning::Local(local), Some(Type::Array(element))) => {
                Ok((Array::Local(local), element))
            }
            (Meaning::Global(id), Some(Type::Array(element))) => Ok((Array::Global(id), element)),
            _ => fail(name.loc, format!("{name} is not an array")),
        }
    }

    /// The type of `expr`, if it is an array or the tail of one.
    pub(super) fn array_type_of(&self, expr: &ast::Expr) -> Option<Type> {
        let (Syntax::Name(name) | Syntax::Tail(name, _)) = expr.kind else { return None };
        self.array(name).ok().map(|(_, element)| Type::Array(element))
    }

    pub(super) fn len(&self, array: Array, element: Element) -> Option<u64> {
        let Array::Global(id) = array else { return None };
        Some((self.program.globals[id].data.size / element.bytes()).into())
    }

    /// An index, from which `needed` elements must remain as far as can be told.
    fn index(
        &mut self,
        array: Array,
        element: Element,
        index: &ast::Expr<'s>,
        needed: u64,
    ) -> Result<Box<Expr>> {
        let index = self.integer(index)?;
        match (index.as_constant(), self.len(array, element)) {
            (Some(at), Some(len)) if at > len - needed => {
                fail(index.loc, format!("index {} is outside an array of {len}", at as i64))
            }
            _ => Ok(index.into()),
        }
    }

    /// The first value of a parameter or a local variable. An array is bound by reference.
    pub(super) fn initializer(&mut self, variable: Variable, expr: &ast::Expr<'s>) -> Result<Expr> {
        let (name, start) = match (variable.ty, &expr.kind) {
            (Type::Scalar(ty), _) => return self.expr_of(ty, expr),
            (_, Syntax::Name(name)) => (*name, None),
            (_, Syntax::Tail(name, start)) => (*name, Some(start)),
            (ty, _) => {
                return fail(expr.loc, format!("expected {ty}: an array, or `array[start..]`"));
            }
        };
        let (array, element) = self.array(name)?;
        if Type::Array(element) != variable.ty {
            return mismatch(expr.loc, variable.ty, Type::Array(element));
        }
        if variable.mutable {
            self.require_mutable(name)?;
        }
        if let Array::Global(id) = array {
            self.program.globals[id].escapes = true;
        }
        let start = match start {
            Some(start) => self.index(array, element, start, 0)?,
            None => Expr::constant(expr.loc, Scalar::Int, 0).into(),
        };
        Ok(Expr { loc: expr.loc, ty: Scalar::Int, kind: ExprKind::Address(array, element, start) })
    }
}

fn mismatch<T>(loc: SourceLoc, wanted: Type, found: Type) -> Result<T> {
    fail(loc, format!("expected {wanted}, found {found}"))
}

fn unfit<T>(loc: SourceLoc, ty: Scalar) -> Result<T> {
    fail(loc, format!("this operation does not apply to {}", Type::from(ty)))
}

/// Requires `value` to have type `ty`. The one conversion is from a constant `int` to `u32`.
pub(super) fn coerce(ty: Scalar, value: Expr) -> Result<Expr> {
    match (value.ty, ty, value.as_constant()) {
        _ if value.ty == ty => Ok(value),
        (Scalar::Int, Scalar::U32, Some(bits)) if bits >> 32 == 0 => Ok(Expr { ty, ..value }),
        (Scalar::Int, Scalar::U32, Some(bits)) => {
            fail(value.loc, format!("{} does not fit a `u32`", bits as i64))
        }
        _ => mismatch(value.loc, ty.into(), value.ty.into()),
    }
}

/// Gives two operands one type.
fn unify(loc: SourceLoc, left: Expr, right: Expr) -> Result<[Expr; 2]> {
    let adapts = |value: &Expr| value.ty == Scalar::Int && value.as_constant().is_some();
    match (left.ty, right.ty) {
        (a, b) if a == b => Ok([left, right]),
        (Scalar::U32, _) if adapts(&right) => Ok([left, coerce(Scalar::U32, right)?]),
        (_, Scalar::U32) if adapts(&left) => Ok([coerce(Scalar::U32, left)?, right]),
        (a, b) => {
            let (a, b) = (Type::from(a), Type::from(b));
            fail(loc, format!("the operands are {a} and {b}: convert one with `as`"))
        }
    }
}

fn constants([left, right]: &[Expr; 2]) -> Option<(u64, u64)> {
    left.as_constant().zip(right.as_constant())
}

pub(super) fn cast(loc: SourceLoc, ty: Scalar, value: Expr) -> Result<Expr> {
    let kind = match (value.ty, ty, value.as_constant()) {
        _ if value.ty == ty => return Ok(value),
        (_, Scalar::Bool, _) => return fail(loc, "nothing converts to `bool`: compare with zero"),
        (from, _, Some(bits)) => ExprKind::Const(fold::cast(from, ty, bits)),
        (_, _, None) => ExprKind::Cast(value.into()),
    };
    Ok(Expr { loc, ty, kind })
}

pub(super) fn unary(loc: SourceLoc, op: UnaryOp, value: Expr) -> Result<Expr> {
    let ty = value.ty;
    // Folding is defined for exactly the types that an operation applies to.
    let Some(folded) = fold::unary(op, ty, value.as_constant().unwrap_or(0)) else {
        return unfit(loc, ty);
    };
    let kind = match value.kind {
        ExprKind::Const(_) => ExprKind::Const(folded),
        _ => ExprKind::Unary(op, value.into()),
    };
    Ok(Expr { loc, ty, kind })
}

pub(super) fn binary(loc: SourceLoc, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr> {
    let is_integer = |value: &Expr| matches!(value.ty, Scalar::Int | Scalar::U32);
    let shifts = matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Rotr);
    let operands = if shifts && is_integer(&left) && is_integer(&right) {
        let amount = cast(right.loc, left.ty, right)?;
        [left, amount]
    } else {
        unify(loc, left, right)?
    };
    let (ty, known) = (operands[0].ty, constants(&operands));
    let (a, b) = known.unwrap_or_default();
    let Some(folded) = fold::binary(op, ty, a, b) else { return unfit(loc, ty) };
    let kind = match known {
        Some(_) => ExprKind::Const(folded),
        None => ExprKind::Binary(op, operands.into()),
    };
    Ok(Expr { loc, ty, kind })
}

fn compare(loc: SourceLoc, comparison: Comparison, operands: [Expr; 2]) -> Result<ExprKind> {
    let ty = operands[0].ty;
    if ty == Scalar::Bool && !matches!(comparison, Comparison::Eq | Comparison::Ne) {
        return unfit(loc, ty);
    }
    Ok(match constants(&operands) {
        Some((a, b)) => ExprKind::Const(fold::compare(comparison, ty, a, b).into()),
        None => ExprKind::Compare(comparison, operands.into()),
    })
}

fn infix(loc: SourceLoc, op: Infix, left: Expr, right: Expr) -> Result<Expr> {
    let kind = match op {
        Infix::Compute(op) => return binary(loc, op, left, right),
        Infix::Compare(comparison) => compare(loc, comparison, unify(loc, left, right)?)?,
        Infix::AndThen | Infix::OrElse => {
            let operands = [coerce(Scalar::Bool, left)?, coerce(Scalar::Bool, right)?];
            match (op == Infix::AndThen, constants(&operands)) {
                (true, Some((a, b))) => ExprKind::Const(a & b),
                (false, Some((a, b))) => ExprKind::Const(a | b),
                (true, None) => ExprKind::AndThen(operands.into()),
                (false, None) => ExprKind::OrElse(operands.into()),
            }
        }
    };
    Ok(Expr { loc, ty: Scalar::Bool, kind })
}
