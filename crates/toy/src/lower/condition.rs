//! Comparisons, and branches on them.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Cond, GPR64, Opcode as O};

use super::Lowering;
use super::arithmetic::{Term, fits, sized};
use super::labels::Label;
use crate::ast::{Comparison, UnaryOp};
use crate::typed::{Expr, ExprKind, Scalar};

/// The test of the flags for `comparison`. With a NaN, only `!=` holds.
fn cond_of(comparison: Comparison, ty: Scalar) -> Cond {
    let [signed, unsigned, float] = match comparison {
        Comparison::Eq => [Cond::Eq; 3],
        Comparison::Ne => [Cond::Ne; 3],
        Comparison::Lt => [Cond::Lt, Cond::Lo, Cond::Mi],
        Comparison::Le => [Cond::Le, Cond::Ls, Cond::Ls],
        Comparison::Gt => [Cond::Gt, Cond::Hi, Cond::Gt],
        Comparison::Ge => [Cond::Ge, Cond::Hs, Cond::Ge],
    };
    match ty {
        Scalar::Int | Scalar::Bool => signed,
        Scalar::U32 => unsigned,
        Scalar::Float => float,
    }
}

/// The integer condition that means the same when the operands change places.
fn mirrored(cond: Cond) -> Cond {
    const PAIRS: [[Cond; 2]; 4] =
        [[Cond::Lt, Cond::Gt], [Cond::Le, Cond::Ge], [Cond::Lo, Cond::Hi], [Cond::Ls, Cond::Hs]];
    let pair = PAIRS.iter().find(|pair| pair.contains(&cond));
    pair.map_or(cond, |&[a, b]| if a == cond { b } else { a })
}

impl Lowering<'_> {
    /// Ends the block by going to `yes` if `condition` holds, and else to `no`.
    pub(super) fn branch(&mut self, condition: &Expr, yes: Label, no: Label) {
        match &condition.kind {
            &ExprKind::Const(truth) => self.jump(if truth != 0 { yes } else { no }),
            ExprKind::Unary(UnaryOp::Not, operand) => self.branch(operand, no, yes),
            ExprKind::AndThen(operands) | ExprKind::OrElse(operands) => {
                let second = self.label(&[]);
                match condition.kind {
                    ExprKind::AndThen(_) => self.branch(&operands[0], second, no),
                    _ => self.branch(&operands[0], yes, second),
                }
                if self.bind(second) {
                    self.pure.open_scope();
                    self.branch(&operands[1], yes, no);
                    self.pure.close_scope();
                }
            }
            ExprKind::Compare(comparison, operands) if operands[0].ty != Scalar::Float => {
                let (ty, terms) =
                    (operands[0].ty, [self.term(&operands[0]), self.term(&operands[1])]);
                self.branch_on_terms(cond_of(*comparison, ty), ty, terms, [yes, no]);
            }
            ExprKind::Compare(comparison, operands) => {
                let cond = self.compare(*comparison, operands);
                self.branch_with(O::B_COND, &[], &[cond.into()], [yes, no]);
            }
            _ => {
                let truth = self.expr(condition);
                self.branch_with(O::CBNZ_X, &[truth], &[], [yes, no]);
            }
        }
    }

    pub(super) fn branch_on_terms(
        &mut self,
        cond: Cond,
        ty: Scalar,
        terms: [Term; 2],
        to: [Label; 2],
    ) {
        let (cond, left, right) = match terms {
            [left @ Term::Const(_), right] => (mirrored(cond), right, left),
            [left, right] => (cond, left, right),
        };
        let left = self.value_of(ty, left);
        self.branch_on_integers(cond, ty, left, right, to);
    }

    pub(super) fn branch_on_integers(
        &mut self,
        cond: Cond,
        ty: Scalar,
        left: Value,
        right: Term,
        to: [Label; 2],
    ) {
        const SIGN_BIT: &[i64] = &[63];
        let (opcode, imms) = match (cond, right) {
            (Cond::Eq, Term::Const(0)) => (sized(ty, [O::CBZ_W, O::CBZ_X]), &[][..]),
            (Cond::Ne, Term::Const(0)) => (sized(ty, [O::CBNZ_W, O::CBNZ_X]), &[][..]),
            (Cond::Lt, Term::Const(0)) => (O::TBNZ_X, SIGN_BIT),
            (Cond::Ge, Term::Const(0)) => (O::TBZ_X, SIGN_BIT),
            _ => {
                self.compare_integers(ty, left, right);
                return self.branch_with(O::B_COND, &[], &[cond.into()], to);
            }
        };
        self.branch_with(opcode, &[left], imms, to);
    }

    fn branch_with(&mut self, opcode: O, inputs: &[Value], imms: &[i64], [yes, no]: [Label; 2]) {
        self.b.branch(opcode, inputs, imms, self.block_of(yes), self.block_of(no));
        self.arrive(self.b.current_block(), yes);
        self.arrive(self.b.current_block(), no);
    }

    /// Sets the flags, and gives the test that holds if the comparison does.
    pub(super) fn compare(&mut self, comparison: Comparison, [left, right]: &[Expr; 2]) -> Cond {
        let (ty, left, right) = (left.ty, self.expr(left), self.term(right));
        match (ty, right) {
            (Scalar::Float, Term::Const(0)) => self.b.effect(O::FCMP_D_ZERO, &[left], &[]),
            (Scalar::Float, _) => {
                let right = self.value_of(ty, right);
                self.b.effect(O::FCMP_D, &[left, right], &[]);
            }
            _ => self.compare_integers(ty, left, right),
        }
        cond_of(comparison, ty)
    }

    pub(super) fn compare_integers(&mut self, ty: Scalar, left: Value, right: Term) {
        let immediate = sized(ty, [O::CMP_W_IMM, O::CMP_X_IMM]);
        match right {
            Term::Const(bits) if fits(immediate, bits as i64) => {
                self.b.effect(immediate, &[left], &[bits as i64]);
            }
            Term::Const(bits) if fits(O::CMN_X_IMM, bits.wrapping_neg() as i64) => {
                self.b.effect(O::CMN_X_IMM, &[left], &[bits.wrapping_neg() as i64]);
            }
            _ => {
                let right = self.value_of(ty, right);
                self.b.effect(sized(ty, [O::CMP_W, O::CMP_X]), &[left, right], &[]);
            }
        }
    }

    /// The value of a condition that takes branches to evaluate.
    pub(super) fn truth_of(&mut self, condition: &Expr) -> Value {
        let (yes, no) = (self.label(&[]), self.label(&[]));
        let (end, [truth]) = self.b.block_with([GPR64]);
        self.branch(condition, yes, no);
        for (label, number) in [(yes, 1), (no, 0)] {
            if self.bind(label) {
                let number = self.b.i64(number);
                self.b.jump(end.with(&[number]));
            }
        }
        self.b.enter(end);
        truth
    }
}
