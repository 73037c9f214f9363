//! What each operation means, on the bits of constants. It must agree with the lowered code.
//!
//! `None` says that the operation does not apply to the type.

use std::cmp::Ordering;

use crate::ast::{BinaryOp, Comparison, UnaryOp};
use crate::typed::Scalar;

pub(super) fn cast(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match (from, to) {
        (Scalar::Float, Scalar::Int) => f64::from_bits(bits) as i64 as u64,
        (Scalar::Float, Scalar::U32) => (f64::from_bits(bits) as u32).into(),
        (_, Scalar::Float) => (bits as i64 as f64).to_bits(),
        _ => truncate(to, bits),
    }
}

fn truncate(ty: Scalar, bits: u64) -> u64 {
    if ty == Scalar::U32 { (bits as u32).into() } else { bits }
}

/// The bits of an arithmetic result. Hosts differ in the sign of a new NaN, and AArch64's has none.
fn result(number: f64) -> u64 {
    if number.is_nan() { 0x7ff8 << 48 } else { number.to_bits() }
}

pub(super) fn unary(op: UnaryOp, ty: Scalar, bits: u64) -> Option<u64> {
    let number = f64::from_bits(bits);
    Some(match (op, ty) {
        (UnaryOp::Neg, Scalar::Int | Scalar::U32) => truncate(ty, bits.wrapping_neg()),
        (UnaryOp::Not, Scalar::Int | Scalar::U32) => truncate(ty, !bits),
        (UnaryOp::Not, Scalar::Bool) => bits ^ 1,
        (UnaryOp::Abs, Scalar::Int) => (bits as i64).unsigned_abs(),
        (UnaryOp::Neg, Scalar::Float) => (-number).to_bits(),
        (UnaryOp::Abs, Scalar::Float) => number.abs().to_bits(),
        (UnaryOp::Sqrt, Scalar::Float) => result(number.sqrt()),
        (UnaryOp::Floor, Scalar::Float) => result(number.floor()),
        _ => return None,
    })
}

pub(super) fn binary(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    match ty {
        Scalar::Int | Scalar::U32 => Some(truncate(ty, integer(op, ty, a as i64, b as i64) as u64)),
        Scalar::Float => float(op, f64::from_bits(a), f64::from_bits(b)).map(result),
        Scalar::Bool => matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
            .then(|| integer(op, ty, a as i64, b as i64) as u64),
    }
}

/// A `u32` is extended with zeros, so signed operations serve it too.
fn integer(op: BinaryOp, ty: Scalar, a: i64, b: i64) -> i64 {
    let amount = b as u32 % if ty == Scalar::U32 { 32 } else { 64 };
    let quotient = if b == 0 { 0 } else { a.wrapping_div(b) };
    match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => quotient,
        BinaryOp::Rem => a.wrapping_sub(quotient.wrapping_mul(b)),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << amount,
        BinaryOp::Shr => a >> amount,
        BinaryOp::Rotr if ty == Scalar::U32 => (a as u32).rotate_right(amount).into(),
        BinaryOp::Rotr => a.rotate_right(amount),
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
    }
}

fn float(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Min | BinaryOp::Max if a.is_nan() || b.is_nan() => f64::NAN,
        BinaryOp::Min => std::cmp::min_by(a, b, f64::total_cmp),
        BinaryOp::Max => std::cmp::max_by(a, b, f64::total_cmp),
        _ => return None,
    })
}

pub(super) fn compare(comparison: Comparison, ty: Scalar, a: u64, b: u64) -> bool {
    let order = match ty {
        Scalar::Float => f64::from_bits(a).partial_cmp(&f64::from_bits(b)),
        _ => Some((a as i64).cmp(&(b as i64))),
    };
    match comparison {
        Comparison::Eq => order.is_some_and(Ordering::is_eq),
        Comparison::Ne => order.is_none_or(Ordering::is_ne),
        Comparison::Lt => order.is_some_and(Ordering::is_lt),
        Comparison::Le => order.is_some_and(Ordering::is_le),
        Comparison::Gt => order.is_some_and(Ordering::is_gt),
        Comparison::Ge => order.is_some_and(Ordering::is_ge),
    }
}
