//! Instructions on general-purpose registers.

use regsplit_machine_ir::aarch64::{Extend, ImmKind, Shift};

use super::{Compute, Fields, Width};
use crate::Cpu;
use crate::cpu::Gpr;

pub(super) fn translate(fields: &Fields) -> Option<Compute> {
    if matches!(fields.mnemonic(), "nop" | "bti") {
        return Some(Box::new(|_| {}));
    }
    let w = fields.width(0);
    let (imm0, imm1) = (fields.imm(0), fields.imm(1));
    let carry = |cpu: &Cpu| cpu.nzcv & 2 != 0;
    let shift = move |a, kind, b: u64| w.shift(a, kind, b as u32 & (w.bits() - 1));
    Some(match fields.mnemonic() {
        "add" => binary(fields, u64::wrapping_add)?,
        "sub" => binary(fields, u64::wrapping_sub)?,
        "adds" => with_flags(fields, move |_, a, b| add(w, a, b, false))?,
        "subs" => with_flags(fields, move |_, a, b| add(w, a, !b, true))?,
        "adc" => with_flags(fields, move |cpu, a, b| (add(w, a, b, carry(cpu)).0, cpu.nzcv))?,
        "sbc" => with_flags(fields, move |cpu, a, b| (add(w, a, !b, carry(cpu)).0, cpu.nzcv))?,
        "adcs" => with_flags(fields, move |cpu, a, b| add(w, a, b, carry(cpu)))?,
        "sbcs" => with_flags(fields, move |cpu, a, b| add(w, a, !b, carry(cpu)))?,
        "and" => binary(fields, |a, b| a & b)?,
        "bic" => binary(fields, |a, b| a & !b)?,
        "orr" => binary(fields, |a, b| a | b)?,
        "orn" => binary(fields, |a, b| a | !b)?,
        "eor" => binary(fields, |a, b| a ^ b)?,
        "eon" => binary(fields, |a, b| a ^ !b)?,
        "ands" => with_flags(fields, move |_, a, b| (a & b, sign_and_zero(w, a & b)))?,
        "bics" => with_flags(fields, move |_, a, b| (a & !b, sign_and_zero(w, a & !b)))?,

        "lsl" => two_regs(fields, move |a, b| shift(a, Shift::Lsl, b)),
        "lsr" => two_regs(fields, move |a, b| shift(a, Shift::Lsr, b)),
        "asr" => two_regs(fields, move |a, b| shift(a, Shift::Asr, b)),
        "ror" => two_regs(fields, move |a, b| shift(a, Shift::Ror, b)),
        "extr" => two_regs(fields, move |a, b| w.join_and_shift(a, b, imm0 as u32)),
        "sbfm" | "bfm" | "ubfm" => bitfield(fields),

        "madd" => multiply(fields, u64::wrapping_add, |factor| factor),
        "msub" => multiply(fields, u64::wrapping_sub, |factor| factor),
        "smaddl" => multiply(fields, u64::wrapping_add, |factor| factor as i32 as u64),
        "smsubl" => multiply(fields, u64::wrapping_sub, |factor| factor as i32 as u64),
        "umaddl" => multiply(fields, u64::wrapping_add, |factor| u64::from(factor as u32)),
        "umsubl" => multiply(fields, u64::wrapping_sub, |factor| u64::from(factor as u32)),
        "smulh" => {
            two_regs(fields, move |a, b| ((w.number(a, true) * w.number(b, true)) >> 64) as u64)
        }
        "umulh" => two_regs(fields, |a, b| ((u128::from(a) * u128::from(b)) >> 64) as u64),
        "udiv" => {
            two_regs(fields, move |a, b| w.unsigned(a).checked_div(w.unsigned(b)).unwrap_or(0))
        }
        "sdiv" => two_regs(fields, move |a, b| match w.signed(b) {
            0 => 0,
            divisor => w.signed(a).wrapping_div(divisor) as u64,
        }),

        "ccmp" => compare_if(fields, move |a, b| add(w, a, !b, true).1)?,
        "ccmn" => compare_if(fields, move |a, b| add(w, a, b, false).1)?,
        "csel" => select(fields, |b| b)?,
        "csinc" => select(fields, |b| b.wrapping_add(1))?,
        "csinv" => select(fields, |b| !b)?,
        "csneg" => select(fields, u64::wrapping_neg)?,

        "clz" => unary(fields, move |a| w.top_aligned(a).leading_zeros().min(w.bits()).into()),
        "cls" => unary(fields, move |a| {
            let changes = w.top_aligned((w.signed(a) ^ (w.signed(a) >> 1)) as u64);
            u64::from(changes.leading_zeros().min(w.bits()) - 1)
        }),
        "rbit" => unary(fields, move |a| w.top_aligned(a).reverse_bits()),
        "rev" => unary(fields, move |a| w.top_aligned(a).swap_bytes()),
        "rev32" => unary(fields, |a| a.swap_bytes().rotate_right(32)),
        "rev16" => unary(fields, |a| (a & EVEN_BYTES) << 8 | (a >> 8 & EVEN_BYTES)),

        "movz" => constant(fields, imm0 << imm1),
        "movn" => constant(fields, !(imm0 << imm1)),
        "movk" => {
            let (old, kept, new) = (fields.source(0), !(0xffff << imm1), imm0 << imm1);
            define(fields, move |cpu| cpu[old] & kept | new)
        }
        "adr" => constant(fields, fields.target()),
        "adrp" => constant(fields, fields.target() & !0xfff),
        mnemonic => checksum(fields, mnemonic.strip_prefix("crc32")?)?,
    })
}

const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;

#[inline]
fn sign_and_zero(w: Width, result: u64) -> u8 {
    let result = w.top_aligned(result);
    ((result >> 63) as u8) << 3 | u8::from(result == 0) << 2
}

/// The sum and its flags.
#[inline]
fn add(w: Width, a: u64, b: u64, carry: bool) -> (u64, u8) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    let carries = w.top_aligned((a & b) | ((a | b) & !sum)) >> 63;
    let overflows = w.top_aligned((a ^ sum) & (b ^ sum)) >> 63;
    (sum, sign_and_zero(w, sum) | (carries << 1 | overflows) as u8)
}

/// Sets register 0 to as much of `value` as it holds.
pub(super) fn define(fields: &Fields, value: impl Fn(&Cpu) -> u64 + 'static) -> Compute {
    let (result, mask) = (fields.result(0), fields.width(0).mask());
    Box::new(move |cpu| cpu[result] = value(cpu) & mask)
}

fn constant(fields: &Fields, value: u64) -> Compute {
    define(fields, move |_| value)
}

fn unary(fields: &Fields, f: impl Fn(u64) -> u64 + 'static) -> Compute {
    let a = fields.source(1);
    define(fields, move |cpu| f(cpu[a]))
}

fn two_regs(fields: &Fields, f: impl Fn(u64, u64) -> u64 + 'static) -> Compute {
    let (a, b) = (fields.source(1), fields.source(2));
    define(fields, move |cpu| f(cpu[a], cpu[b]))
}

/// Runs `finish` on the last operand: an immediate, or a register that may be shifted or extended.
fn with_operand(fields: &Fields, finish: impl Fn(&mut Cpu, u64) + 'static) -> Option<Compute> {
    let (imm, amount) = (fields.imm(0), fields.imm(1) as u32);
    if fields.reg_count() == 2 {
        return Some(Box::new(move |cpu| finish(cpu, imm)));
    }
    let (b, w) = (fields.source(2), fields.width(0));
    Some(match fields.inst.desc().imms().first().map(|field| field.kind()) {
        Some(ImmKind::Shift) if amount != 0 => {
            let shift = Shift::from_imm(imm as i64)?;
            Box::new(move |cpu| finish(cpu, w.shift(cpu[b], shift, amount)))
        }
        Some(ImmKind::Extend) => {
            let (from, signed) = match Extend::from_imm(imm as i64)? {
                Extend::Uxtb => (Width::of_bits(8), false),
                Extend::Uxth => (Width::of_bits(16), false),
                Extend::Uxtw => (Width::of_bits(32), false),
                Extend::Sxtb => (Width::of_bits(8), true),
                Extend::Sxth => (Width::of_bits(16), true),
                Extend::Sxtw => (Width::of_bits(32), true),
            };
            Box::new(move |cpu| finish(cpu, (from.number(cpu[b], signed) as u64) << amount))
        }
        Some(ImmKind::Int) => Box::new(move |cpu| finish(cpu, cpu[b] << imm)),
        _ => Box::new(move |cpu| finish(cpu, cpu[b])),
    })
}

fn binary(fields: &Fields, f: impl Fn(u64, u64) -> u64 + 'static) -> Option<Compute> {
    let (result, a, mask) = (fields.result(0), fields.source(1), fields.width(0).mask());
    with_operand(fields, move |cpu, b| cpu[result] = f(cpu[a], b) & mask)
}

fn with_flags(
    fields: &Fields,
    f: impl Fn(&Cpu, u64, u64) -> (u64, u8) + 'static,
) -> Option<Compute> {
    let (result, a, mask) = (fields.result(0), fields.source(1), fields.width(0).mask());
    with_operand(fields, move |cpu, b| {
        let (value, nzcv) = f(cpu, cpu[a], b);
        (cpu[result], cpu.nzcv) = (value & mask, nzcv);
    })
}

fn multiply(
    fields: &Fields,
    combine: impl Fn(u64, u64) -> u64 + 'static,
    widen: impl Fn(u64) -> u64 + 'static,
) -> Compute {
    let (a, b, sum) = (fields.source(1), fields.source(2), fields.source(3));
    define(fields, move |cpu| combine(cpu[sum], widen(cpu[a]).wrapping_mul(widen(cpu[b]))))
}

fn bitfield(fields: &Fields) -> Compute {
    let (rotation, top) = (fields.imm(0) as u32, fields.imm(1) as u32);
    let (from, to, field) = if top >= rotation {
        (rotation, 0, Width::of_bits(top - rotation + 1))
    } else {
        (0, fields.width(0).bits() - rotation, Width::of_bits(top + 1))
    };
    let (old, input, kept) = (fields.source(0), fields.source(1), !(field.mask() << to));
    match fields.mnemonic() {
        "sbfm" => unary(fields, move |a| (field.signed(a >> from) as u64) << to),
        "ubfm" => unary(fields, move |a| field.unsigned(a >> from) << to),
        _ => define(fields, move |cpu| cpu[old] & kept | field.unsigned(cpu[input] >> from) << to),
    }
}

/// A CRC in its reflected form, bit by bit. `variant` is the size, after a `c` for Castagnoli's.
fn checksum(fields: &Fields, variant: &str) -> Option<Compute> {
    let (polynomial, size) =
        variant.strip_prefix('c').map_or((0xedb8_8320, variant), |size| (0x82f6_3b78, size));
    let data = Width::of_bytes(1 << ["b", "h", "w", "x"].iter().position(|&it| it == size)?);
    Some(two_regs(fields, move |sum, input| {
        let step = |rest: u64, _| (rest >> 1) ^ ((rest & 1) * polynomial);
        (0..data.bits()).fold(u64::from(sum as u32) ^ data.unsigned(input), step)
    }))
}

fn select(fields: &Fields, otherwise: impl Fn(u64) -> u64 + 'static) -> Option<Compute> {
    let (a, b, condition) = (fields.source(1), fields.source(2), fields.condition()?);
    Some(define(fields, move |cpu| if condition.holds(cpu) { cpu[a] } else { otherwise(cpu[b]) }))
}

fn compare_if(fields: &Fields, compare: impl Fn(u64, u64) -> u8 + 'static) -> Option<Compute> {
    let (a, condition) = (fields.source(0), fields.condition()?);
    let (b, imm, otherwise) = match fields.reg_count() {
        2 => (fields.source(1), 0, fields.imm(0) as u8),
        _ => (Gpr::ZERO, fields.imm(0), fields.imm(1) as u8),
    };
    Some(Box::new(move |cpu| {
        cpu.nzcv = if condition.holds(cpu) { compare(cpu[a], cpu[b] | imm) } else { otherwise };
    }))
}
