//! Floating-point instructions, scalar and vector.

use std::cmp::Ordering::{Greater, Less};

use regsplit_machine_ir::aarch64::ViewKind;

use super::ieee::{self, Float, Rounding, mul_add, settle};
use super::lanes::{define_vector, each_lane};
use super::{Compute, Fields, integer, vector};
use crate::Cpu;
use crate::cpu::Vreg;

pub(super) fn translate(fields: &Fields) -> Option<Compute> {
    let float = usize::from(fields.is_general(0));
    match fields.view(float).element_bytes {
        4 => translate_as::<f32>(fields),
        8 => translate_as::<f64>(fields),
        _ => None,
    }
}

fn translate_as<F: Float>(fields: &Fields) -> Option<Compute> {
    let all_ones_if = |holds: bool| F::from_low_bits(u64::from(holds).wrapping_neg());
    Some(match fields.mnemonic() {
        "fadd" => binary::<F>(fields, |a, b| settle(a + b, [a, b])),
        "fsub" => binary::<F>(fields, |a, b| settle(a - b, [a, b])),
        "fmul" => binary::<F>(fields, |a, b| settle(a * b, [a, b])),
        "fdiv" => binary::<F>(fields, |a, b| settle(a / b, [a, b])),
        "fnmul" => binary::<F>(fields, |a, b| -settle(a * b, [a, b])),
        "fabd" => binary::<F>(fields, |a, b| settle(a - b, [a, b]).abs()),
        "fmax" => binary::<F>(fields, |a, b| ieee::extreme(a, b, Greater)),
        "fmin" => binary::<F>(fields, |a, b| ieee::extreme(a, b, Less)),
        "fmaxnm" => binary::<F>(fields, |a, b| ieee::extreme_number(a, b, Greater)),
        "fminnm" => binary::<F>(fields, |a, b| ieee::extreme_number(a, b, Less)),
        "fcmeq" => binary::<F>(fields, move |a, b| all_ones_if(a == b)),
        "fcmge" => binary::<F>(fields, move |a, b| all_ones_if(a >= b)),
        "fcmgt" => binary::<F>(fields, move |a, b| all_ones_if(a > b)),
        "faddp" => vector::pairwise(fields, |a, b| {
            let (a, b) = (F::from_low_bits(a), F::from_low_bits(b));
            settle(a + b, [a, b]).bits()
        }),

        "fmla" | "fmadd" => ternary::<F>(fields, mul_add),
        "fmls" | "fmsub" => ternary::<F>(fields, |sum, a, b| mul_add(sum, -a, b)),
        "fnmadd" => ternary::<F>(fields, |sum, a, b| mul_add(-sum, -a, b)),
        "fnmsub" => ternary::<F>(fields, |sum, a, b| mul_add(-sum, a, b)),

        "fabs" => unary::<F>(fields, F::abs),
        "fneg" => unary::<F>(fields, F::neg),
        "fsqrt" => unary::<F>(fields, |a| settle(a.host_sqrt(), [a])),
        "fmov" => copy::<F>(fields),
        "fcsel" => {
            let (a, b, condition) = (fields.vector(1), fields.vector(2), fields.condition()?);
            define_vector(fields, move |cpu| if condition.holds(cpu) { cpu[a] } else { cpu[b] })
        }
        "fcmp" | "fcmpe" | "fccmp" => compare::<F>(fields),

        "fcvt" if F::BYTES == 4 => change_precision::<f64, F>(fields),
        "fcvt" => change_precision::<f32, F>(fields),
        "fjcvtzs" => {
            let (result, input) = (fields.result(0), fields.vector(1));
            Box::new(move |cpu| {
                let value: f64 = scalar(cpu, input);
                let wrapped = (value % 2_f64.powi(32)) as i64 as i32;
                let is_exact = f64::from(wrapped).to_bits() == value.to_bits();
                (cpu[result], cpu.nzcv) = ((wrapped as u32).into(), u8::from(is_exact) << 2);
            })
        }
        "scvtf" => from_integer::<F>(fields, true),
        "ucvtf" => from_integer::<F>(fields, false),
        mnemonic if mnemonic.starts_with("frint") => {
            let rounding = Rounding::from_letter(&mnemonic[5..])?;
            unary::<F>(fields, move |a| settle(a.host_round(rounding), [a]))
        }
        mnemonic => {
            let (letter, sign) = mnemonic.strip_prefix("fcvt")?.split_at_checked(1)?;
            to_integer::<F>(fields, Rounding::from_letter(letter)?, sign == "s")
        }
    })
}

#[inline]
fn scalar<F: Float>(cpu: &Cpu, reg: Vreg) -> F {
    F::from_low_bits(cpu[reg] as u64)
}

/// Applies `f` to the addend and the two inputs: once for scalars, and else in each lane.
fn ternary<F: Float>(fields: &Fields, f: impl Fn(F, F, F) -> F + 'static) -> Compute {
    if fields.view(0).kind == ViewKind::Scalar {
        let [result, a, b, sum] = [0, 1, 2, 3].map(|index| fields.vector(index));
        return Box::new(move |cpu| {
            cpu[result] = f(scalar(cpu, sum), scalar(cpu, a), scalar(cpu, b)).bits().into();
        });
    }
    let on_bits = move |_, sum, a, b| {
        f(F::from_low_bits(sum), F::from_low_bits(a), F::from_low_bits(b)).bits()
    };
    if F::BYTES == 4 { each_lane::<4>(fields, on_bits) } else { each_lane::<8>(fields, on_bits) }
}

fn binary<F: Float>(fields: &Fields, f: impl Fn(F, F) -> F + 'static) -> Compute {
    ternary(fields, move |_, a, b| f(a, b))
}

fn unary<F: Float>(fields: &Fields, f: impl Fn(F) -> F + 'static) -> Compute {
    ternary(fields, move |_, a, _| f(a))
}

/// FMOV, between any two banks or from an immediate.
fn copy<F: Float>(fields: &Fields) -> Compute {
    if fields.reg_count() == 1 {
        return vector::fill(fields, F::from_f64(f64::from_bits(fields.imm(0))).bits());
    }
    let (vector, general) = (fields.vector(1), fields.source(1));
    match (fields.is_general(0), fields.is_general(1)) {
        (true, _) => integer::define(fields, move |cpu| cpu[vector] as u64),
        (_, true) => define_vector(fields, move |cpu| cpu[general].into()),
        _ => define_vector(fields, move |cpu| cpu[vector]),
    }
}

fn compare<F: Float>(fields: &Fields) -> Compute {
    let (a, b) = (fields.vector(0), fields.vector(1));
    if fields.reg_count() == 1 {
        return Box::new(move |cpu| cpu.nzcv = ieee::compare(scalar(cpu, a), F::from_low_bits(0)));
    }
    let flags = move |cpu: &Cpu| ieee::compare::<F>(scalar(cpu, a), scalar(cpu, b));
    let otherwise = fields.imm(0) as u8;
    match fields.condition() {
        Some(condition) => Box::new(move |cpu| {
            cpu.nzcv = if condition.holds(cpu) { flags(cpu) } else { otherwise }
        }),
        None => Box::new(move |cpu| cpu.nzcv = flags(cpu)),
    }
}

fn change_precision<From: Float, To: Float>(fields: &Fields) -> Compute {
    let input = fields.vector(1);
    define_vector(fields, move |cpu| ieee::convert::<From, To>(scalar(cpu, input)).bits().into())
}

fn from_integer<F: Float>(fields: &Fields, signed: bool) -> Compute {
    let (input, width) = (fields.source(1), fields.width(1));
    let convert = move |bits| F::from_integer(width.number(bits, signed) as u64, signed);
    if fields.is_general(1) {
        define_vector(fields, move |cpu| convert(cpu[input]).bits().into())
    } else {
        unary::<F>(fields, move |lane| convert(lane.bits()))
    }
}

fn to_integer<F: Float>(fields: &Fields, rounding: Rounding, signed: bool) -> Compute {
    let (input, bits) = (fields.vector(1), fields.width(0).bits());
    let convert = move |value: F| ieee::to_integer(value, rounding, bits, signed);
    if fields.is_general(0) {
        integer::define(fields, move |cpu| convert(scalar(cpu, input)))
    } else {
        unary::<F>(fields, move |lane| F::from_low_bits(convert(lane)))
    }
}
