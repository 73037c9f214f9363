//! Chooses the instructions for binary operations.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Cond, Opcode as O, Shift};

use super::pure::Computation;
use super::{Lowering, class_of};
use crate::ast::BinaryOp;
use crate::typed::Scalar;

/// An operand, in a form that an instruction may be able to take whole.
#[derive(Clone, Copy, Debug)]
pub(super) enum Term {
    Value(Value),
    Const(u64),
    Shifted(Value, Shift, u32),
    Product(Value, Value),
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<i64> for Term {
    fn from(number: i64) -> Self {
        Self::Const(number as u64)
    }
}

/// The W form and the X form of an instruction.
pub(super) type Forms = [O; 2];

pub(super) fn sized(ty: Scalar, [w, x]: Forms) -> O {
    if ty == Scalar::U32 { w } else { x }
}

pub(super) fn fits(opcode: O, imm: i64) -> bool {
    opcode.desc().check_imms(&[imm]).is_ok()
}

/// The forms of `op` on a register, on an immediate, and on a shifted register.
fn forms_of(op: BinaryOp) -> Option<[Forms; 3]> {
    Some(match op {
        BinaryOp::Add => {
            [[O::ADD_W, O::ADD_X], [O::ADD_W_IMM, O::ADD_X_IMM], [O::ADD_W_SHIFT, O::ADD_X_SHIFT]]
        }
        BinaryOp::Sub => {
            [[O::SUB_W, O::SUB_X], [O::SUB_W_IMM, O::SUB_X_IMM], [O::SUB_W_SHIFT, O::SUB_X_SHIFT]]
        }
        BinaryOp::And => {
            [[O::AND_W, O::AND_X], [O::AND_W_IMM, O::AND_X_IMM], [O::AND_W_SHIFT, O::AND_X_SHIFT]]
        }
        BinaryOp::Or => {
            [[O::ORR_W, O::ORR_X], [O::ORR_W_IMM, O::ORR_X_IMM], [O::ORR_W_SHIFT, O::ORR_X_SHIFT]]
        }
        BinaryOp::Xor => {
            [[O::EOR_W, O::EOR_X], [O::EOR_W_IMM, O::EOR_X_IMM], [O::EOR_W_SHIFT, O::EOR_X_SHIFT]]
        }
        _ => return None,
    })
}

/// The forms of `shift` by a register, and by an immediate.
fn shift_forms(shift: Shift) -> [Forms; 2] {
    match shift {
        Shift::Lsl => [[O::LSL_W, O::LSL_X], [O::LSL_W_IMM, O::LSL_X_IMM]],
        Shift::Lsr => [[O::LSR_W, O::LSR_X], [O::LSR_W_IMM, O::LSR_X_IMM]],
        Shift::Asr => [[O::ASR_W, O::ASR_X], [O::ASR_W_IMM, O::ASR_X_IMM]],
        Shift::Ror => [[O::ROR_W, O::ROR_X], [O::ROR_W_IMM, O::ROR_X_IMM]],
    }
}

impl Lowering<'_> {
    pub(super) fn value_of(&mut self, ty: Scalar, term: Term) -> Value {
        match term {
            Term::Value(value) | Term::Shifted(value, _, 0) => value,
            Term::Const(bits) => self.compute(Computation::Const(class_of(ty), bits)),
            Term::Shifted(value, shift, amount) => {
                self.op(sized(ty, shift_forms(shift)[1]), &[value], &[amount.into()])
            }
            Term::Product(a, b) => self.op(sized(ty, [O::MUL_W, O::MUL_X]), &[a, b], &[]),
        }
    }

    /// How many of the current loops `term` varies in.
    pub(super) fn depth(&self, term: Term) -> usize {
        match term {
            Term::Const(_) => 0,
            Term::Value(value) | Term::Shifted(value, ..) => self.pure.depth(value),
            Term::Product(a, b) => self.pure.depth(a).max(self.pure.depth(b)),
        }
    }

    pub(super) fn increment(&mut self, value: Value) -> Value {
        self.compute_here(&Computation::Machine(O::ADD_X_IMM, vec![value], vec![1])).0
    }

    pub(super) fn combine(&mut self, op: BinaryOp, ty: Scalar, left: Term, right: Term) -> Value {
        let term = self.binary(op, ty, left, right);
        self.value_of(ty, term)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, ty: Scalar, left: Term, right: Term) -> Term {
        if ty != Scalar::Float
            && let Some(forms) = forms_of(op)
        {
            return self.folding_operand(op, forms, ty, left, right).into();
        }
        let (left, right) = match (op, left) {
            (BinaryOp::Mul, Term::Const(_)) if ty != Scalar::Float => (right, left),
            _ => (left, right),
        };
        let left = self.value_of(ty, left);
        let right_shift = if ty == Scalar::U32 { Shift::Lsr } else { Shift::Asr };
        match (op, right) {
            _ if ty == Scalar::Float => self.float(op, left, right).into(),
            (BinaryOp::Shl, _) => self.shift(Shift::Lsl, ty, left, right),
            (BinaryOp::Shr, _) => self.shift(right_shift, ty, left, right),
            (BinaryOp::Rotr, _) => self.shift(Shift::Ror, ty, left, right),
            (BinaryOp::Mul, Term::Const(factor)) if factor.is_power_of_two() => {
                Term::Shifted(left, Shift::Lsl, factor.ilog2())
            }
            (BinaryOp::Mul, _) => Term::Product(left, self.value_of(ty, right)),
            (BinaryOp::Div | BinaryOp::Rem, _) => self.divide(op, ty, left, right).into(),
            _ => self.extreme(op, ty, left, right).into(),
        }
    }

    /// An addition, a subtraction or a logical operation, which can take its second operand whole.
    fn folding_operand(
        &mut self,
        op: BinaryOp,
        [plain, immediate, shifted]: [Forms; 3],
        ty: Scalar,
        left: Term,
        right: Term,
    ) -> Value {
        let is_sum = matches!(op, BinaryOp::Add | BinaryOp::Sub);
        // A part that could leave the loop is better computed there than folded in here.
        let depth = self.depth(left).max(self.depth(right));
        let folds = |term| match term {
            Term::Value(_) => false,
            Term::Const(_) => true,
            Term::Shifted(_, Shift::Ror, _) if is_sum => false,
            Term::Shifted(..) => self.depth(term) == depth,
            Term::Product(..) => is_sum && self.depth(term) == depth,
        };
        let is_better_second = matches!(left, Term::Const(_)) || (folds(left) && !folds(right));
        let swaps = op != BinaryOp::Sub && is_better_second && !matches!(right, Term::Const(_));
        let (left, right) = if swaps { (right, left) } else { (left, right) };
        let (folds, left) = (folds(right), self.value_of(ty, left));
        let opposite = if op == BinaryOp::Add { O::SUB_X_IMM } else { O::ADD_X_IMM };
        match right {
            Term::Const(0) if op != BinaryOp::And => left,
            Term::Const(bits) if fits(sized(ty, immediate), bits as i64) => {
                self.op(sized(ty, immediate), &[left], &[bits as i64])
            }
            Term::Const(bits) if is_sum && fits(opposite, bits.wrapping_neg() as i64) => {
                self.op(opposite, &[left], &[bits.wrapping_neg() as i64])
            }
            Term::Shifted(value, shift, amount) if folds => {
                self.op(sized(ty, shifted), &[left, value], &[shift.into(), amount.into()])
            }
            Term::Product(a, b) if folds => {
                let adds = op == BinaryOp::Add;
                let forms = if adds { [O::MADD_W, O::MADD_X] } else { [O::MSUB_W, O::MSUB_X] };
                self.op(sized(ty, forms), &[a, b, left], &[])
            }
            _ => {
                let right = self.value_of(ty, right);
                self.op(sized(ty, plain), &[left, right], &[])
            }
        }
    }

    fn shift(&mut self, shift: Shift, ty: Scalar, value: Value, amount: Term) -> Term {
        if let Term::Const(amount) = amount {
            let bits = if ty == Scalar::U32 { 32 } else { 64 };
            return Term::Shifted(value, shift, amount as u32 % bits);
        }
        let amount = self.value_of(ty, amount);
        self.op(sized(ty, shift_forms(shift)[0]), &[value, amount], &[]).into()
    }

    fn divide(&mut self, op: BinaryOp, ty: Scalar, dividend: Value, divisor: Term) -> Value {
        let divisor = self.value_of(ty, divisor);
        let quotient = self.op(sized(ty, [O::UDIV_W, O::SDIV_X]), &[dividend, divisor], &[]);
        match op {
            BinaryOp::Div => quotient,
            _ => self.op(sized(ty, [O::MSUB_W, O::MSUB_X]), &[quotient, divisor, dividend], &[]),
        }
    }

    /// The minimum or the maximum.
    fn extreme(&mut self, op: BinaryOp, ty: Scalar, left: Value, right: Term) -> Value {
        let right = self.value_of(ty, right);
        self.compare_integers(ty, left, right.into());
        let less = if ty == Scalar::U32 { Cond::Lo } else { Cond::Lt };
        let keeps_left = if op == BinaryOp::Min { less } else { less.invert() };
        self.b.op(sized(ty, [O::CSEL_W, O::CSEL_X]), &[left, right], &[keeps_left.into()])
    }

    fn float(&mut self, op: BinaryOp, left: Value, right: Term) -> Value {
        let opcode = match op {
            BinaryOp::Add => O::FADD_D,
            BinaryOp::Sub => O::FSUB_D,
            BinaryOp::Mul => O::FMUL_D,
            BinaryOp::Div => O::FDIV_D,
            BinaryOp::Min => O::FMIN_D,
            BinaryOp::Max => O::FMAX_D,
            _ => unreachable!("{op:?} does not apply to floats"),
        };
        let right = self.value_of(Scalar::Float, right);
        self.op(opcode, &[left, right], &[])
    }
}
