//! Expressions.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Cond, GPR32, Opcode};

use super::arithmetic::{Term, sized};
use super::pure::Computation;
use super::{Lowering, class_of};
use crate::ast::{BinaryOp, UnaryOp};
use crate::typed::{Expr, ExprKind, Scalar};

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Value {
        let term = self.term(expr);
        self.value_of(expr.ty, term)
    }

    /// A value that is on its way to another register. Building a constant there costs no more than
    /// copying a shared one, and keeps nothing live.
    pub(super) fn expr_to_pass(&mut self, expr: &Expr) -> Value {
        match expr.as_constant() {
            Some(bits) => self.compute_here(&Computation::Const(class_of(expr.ty), bits)).0,
            None => self.expr(expr),
        }
    }

    /// Evaluates `expr`, but for a last step that its user may be able to fold in.
    pub(super) fn term(&mut self, expr: &Expr) -> Term {
        let ty = expr.ty;
        Term::Value(match &expr.kind {
            &ExprKind::Const(bits) => return Term::Const(bits),
            &ExprKind::Local(local) => self.get(local),
            ExprKind::Load(place) => {
                let access = self.access(place);
                self.b.set_loc(Some(expr.loc));
                self.load(access)
            }
            ExprKind::Stored => self.load(self.target.expect("the statement is a store")),
            ExprKind::Address(array, element, index) => self.address(*array, *element, index),
            ExprKind::Call(call) => self.call(call).expect("the callee has a result"),
            ExprKind::Cast(operand) => {
                let value = self.expr(operand);
                self.cast(operand.ty, ty, value)
            }
            ExprKind::Unary(op, operand) => {
                let value = self.expr(operand);
                self.unary(*op, ty, value)
            }
            ExprKind::Binary(op, operands) => {
                let (left, right) = (self.term(&operands[0]), self.term(&operands[1]));
                return self.binary(*op, ty, left, right);
            }
            ExprKind::Compare(comparison, operands) => {
                let cond = self.compare(*comparison, operands);
                self.b.op(Opcode::CSET_X, &[], &[cond.into()])
            }
            ExprKind::AndThen(_) | ExprKind::OrElse(_) => self.truth_of(expr),
        })
    }

    fn cast(&mut self, from: Scalar, to: Scalar, value: Value) -> Value {
        let opcode = match (from, to) {
            (Scalar::Float, Scalar::U32) => Opcode::FCVTZU_W_D,
            (Scalar::Float, _) => Opcode::FCVTZS_X_D,
            (Scalar::U32, Scalar::Float) => Opcode::UCVTF_D_W,
            (_, Scalar::Float) => Opcode::SCVTF_D_X,
            (Scalar::U32, _) => Opcode::UXTW,
            (_, Scalar::U32) => return self.b.narrow(GPR32, value),
            _ => return value,
        };
        self.op(opcode, &[value], &[])
    }

    fn unary(&mut self, op: UnaryOp, ty: Scalar, value: Value) -> Value {
        let opcode = match (op, ty) {
            (UnaryOp::Sqrt, _) => Opcode::FSQRT_D,
            (UnaryOp::Floor, _) => Opcode::FRINTM_D,
            (UnaryOp::Neg, Scalar::Float) => Opcode::FNEG_D,
            (UnaryOp::Neg, _) => sized(ty, [Opcode::NEG_W, Opcode::NEG_X]),
            (UnaryOp::Not, Scalar::Bool) => {
                return self.combine(BinaryOp::Xor, ty, value.into(), Term::Const(1));
            }
            (UnaryOp::Not, _) => sized(ty, [Opcode::MVN_W, Opcode::MVN_X]),
            (UnaryOp::Abs, Scalar::Float) => Opcode::FABS_D,
            (UnaryOp::Abs, _) => {
                self.compare_integers(ty, value, Term::Const(0));
                return self.b.op(Opcode::CNEG_X, &[value], &[Cond::Lt.into()]);
            }
        };
        self.op(opcode, &[value], &[])
    }
}
