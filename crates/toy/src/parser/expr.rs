//! Parses expressions by precedence climbing.

use regsplit_machine_ir::editable::SourceLoc;

use super::{MAX_NESTING, Parser, too_deep};
use crate::ast::{BinaryOp, Comparison, Expr, ExprKind, Infix, UnaryOp};
use crate::error::Result;
use crate::lexer::TokenKind;

/// The operator spelled `text`, and how tightly it binds.
fn infix(text: &str) -> Option<(Infix, u8)> {
    use Infix::{Compare, Compute};
    Some(match text {
        "||" => (Infix::OrElse, 1),
        "&&" => (Infix::AndThen, 2),
        "==" => (Compare(Comparison::Eq), 3),
        "!=" => (Compare(Comparison::Ne), 3),
        "<" => (Compare(Comparison::Lt), 3),
        "<=" => (Compare(Comparison::Le), 3),
        ">" => (Compare(Comparison::Gt), 3),
        ">=" => (Compare(Comparison::Ge), 3),
        "|" => (Compute(BinaryOp::Or), 4),
        "^" => (Compute(BinaryOp::Xor), 5),
        "&" => (Compute(BinaryOp::And), 6),
        "<<" => (Compute(BinaryOp::Shl), 7),
        ">>" => (Compute(BinaryOp::Shr), 7),
        "+" => (Compute(BinaryOp::Add), 8),
        "-" => (Compute(BinaryOp::Sub), 8),
        "*" => (Compute(BinaryOp::Mul), 9),
        "/" => (Compute(BinaryOp::Div), 9),
        "%" => (Compute(BinaryOp::Rem), 9),
        _ => return None,
    })
}

impl<'s> Parser<'_, 's> {
    pub(super) fn expr(&mut self) -> Result<Expr<'s>> {
        self.binding_above(0)
    }

    /// Takes `+=` or the like, if it comes next.
    pub(super) fn compound_assignment(&mut self) -> Option<BinaryOp> {
        let TokenKind::Fixed(text) = self.peek() else { return None };
        let (Infix::Compute(op), _) = infix(text.strip_suffix('=')?)? else { return None };
        self.position += 1;
        Some(op)
    }

    fn binding_above(&mut self, floor: u8) -> Result<Expr<'s>> {
        let mut left = self.cast()?;
        while let TokenKind::Fixed(text) = self.peek()
            && let Some((op, precedence)) = infix(text)
            && precedence > floor
        {
            let loc = self.loc();
            self.position += 1;
            let right = self.nested(|parser| parser.binding_above(precedence))?;
            left = self.node(loc, ExprKind::Binary(op, [left, right].into()))?;
        }
        Ok(left)
    }

    fn cast(&mut self) -> Result<Expr<'s>> {
        let mut value = self.unary()?;
        while let (loc, true) = (self.loc(), self.eat("as")) {
            let ty = self.name("a scalar type")?;
            value = self.node(loc, ExprKind::Cast(value.into(), ty))?;
        }
        Ok(value)
    }

    fn unary(&mut self) -> Result<Expr<'s>> {
        let loc = self.loc();
        let kind = if self.eat("-") {
            ExprKind::Unary(UnaryOp::Neg, self.nested(Self::unary)?.into())
        } else if self.eat("!") {
            ExprKind::Unary(UnaryOp::Not, self.nested(Self::unary)?.into())
        } else if self.eat("(") {
            let inner = self.nested(Self::expr)?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("[") {
            ExprKind::List(self.nested(|parser| parser.list("]", Self::expr))?)
        } else if let Some(literal) = self.literal() {
            literal
        } else {
            self.named()?
        };
        self.node(loc, kind)
    }

    fn literal(&mut self) -> Option<ExprKind<'s>> {
        let literal = match self.peek() {
            &TokenKind::Int(number) => ExprKind::Int(number),
            &TokenKind::Float(number) => ExprKind::Float(number),
            TokenKind::Text(text) => ExprKind::Text(text.clone()),
            TokenKind::Fixed("true") => ExprKind::Bool(true),
            TokenKind::Fixed("false") => ExprKind::Bool(false),
            _ => return None,
        };
        self.position += 1;
        Some(literal)
    }

    /// A name, a call, an element or a tail.
    fn named(&mut self) -> Result<ExprKind<'s>> {
        let name = self.name("an expression")?;
        if self.eat("(") {
            return Ok(ExprKind::Call(name, self.nested(|parser| parser.list(")", Self::expr))?));
        }
        if !self.eat("[") {
            return Ok(ExprKind::Name(name));
        }
        let index = self.nested(Self::expr)?.into();
        let kind = if self.eat("..") { ExprKind::Tail } else { ExprKind::Element };
        self.expect("]").map(|()| kind(name, index))
    }

    /// Makes an expression, unless it is too tall: a long sum grows without the parser recursing.
    fn node(&self, loc: SourceLoc, kind: ExprKind<'s>) -> Result<Expr<'s>> {
        let children = match &kind {
            ExprKind::List(children) | ExprKind::Call(_, children) => &children[..],
            ExprKind::Binary(_, children) => &children[..],
            ExprKind::Element(_, child)
            | ExprKind::Tail(_, child)
            | ExprKind::Cast(child, _)
            | ExprKind::Unary(_, child) => std::slice::from_ref(&**child),
            _ => &[],
        };
        let height = children.iter().map(|child| child.height + 1).max().unwrap_or(0);
        if self.depth + height > MAX_NESTING {
            too_deep(loc)
        } else {
            Ok(Expr { loc, height, kind })
        }
    }
}
