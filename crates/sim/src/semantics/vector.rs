//! Vector instructions that move data between lanes, or change the lanes' size.

use super::lanes::define_vector;
use super::{Compute, Fields, Width, integer};
use crate::Cpu;

pub(super) fn translate(fields: &Fields) -> Option<Compute> {
    let mnemonic = fields.mnemonic();
    let (w, count) = (fields.width(0), usize::from(fields.view(0).elements));
    let (old, index) = (fields.vector(0), fields.imm(0) as usize);
    let signed = mnemonic.starts_with('s');
    // A 2 ends the name of each instruction that works on the upper, or odd, half of the lanes.
    let part = usize::from(mnemonic.ends_with('2'));
    Some(match mnemonic.trim_end_matches(['1', '2']) {
        "movi" => fill(fields, fields.imm(0) << fields.imm(1)),
        "dup" => {
            let value = element(fields, index, false);
            define_vector(fields, move |cpu| repeat(w, value(cpu)))
        }
        "ins" => {
            let value = element(fields, fields.imm(1) as usize, false);
            define_vector(fields, move |cpu| w.with_lane(cpu[old], index, value(cpu)))
        }
        "umov" | "smov" => integer::define(fields, element(fields, index, signed)),

        "zip" => permute(fields, move |lane| lane % 2 * count + part * count / 2 + lane / 2),
        "uzp" => permute(fields, move |lane| 2 * lane + part),
        "trn" => permute(fields, move |lane| lane % 2 * count + (lane & !1) + part),
        "ext" => permute(fields, move |lane| lane + index),
        "rev64" => permute(fields, move |lane| lane ^ (64 / w.bits() as usize - 1)),
        "tbl" | "tbx" => lookup(fields, mnemonic == "tbx"),

        "addp" => pairwise(fields, u64::wrapping_add),
        "addv" | "saddlv" | "uaddlv" => reduce(fields, signed, |a, b| a + b),
        "smaxv" | "umaxv" => reduce(fields, signed, i128::max),
        "sminv" | "uminv" => reduce(fields, signed, i128::min),

        "sshll" | "ushll" => widen(fields, part, signed, move |a, _| a << index),
        "saddl" | "uaddl" => widen(fields, part, signed, |a, b| a + b),
        "ssubl" | "usubl" => widen(fields, part, signed, |a, b| a - b),
        "smull" | "umull" => widen(fields, part, signed, |a, b| a * b),
        "xtn" => narrow(fields, part, false, |a| a as u64),
        "sqxtn" | "uqxtn" => narrow(fields, part, signed, move |a| w.saturate(a, signed)),
        "sqxtun" => narrow(fields, part, true, move |a| w.saturate(a, false)),
        _ => return None,
    })
}

/// A whole vector with `value` in every lane.
pub(super) fn repeat(w: Width, value: u64) -> u128 {
    let half = u128::from(w.unsigned(value) * (u64::MAX / w.mask()));
    half << 64 | half
}

pub(super) fn fill(fields: &Fields, value: u64) -> Compute {
    let vector = repeat(fields.width(0), value);
    define_vector(fields, move |_| vector)
}

/// Reads register 1: all of a general-purpose one, or else lane `index`.
fn element(fields: &Fields, index: usize, signed: bool) -> impl Fn(&Cpu) -> u64 + use<> {
    let (reg, w) = (fields.inst.regs()[1], fields.width(1));
    let index = if fields.is_general(1) { 0 } else { index };
    move |cpu| w.number(w.lane(cpu.get(reg), index), signed) as u64
}

/// Reads a lane of the two inputs, joined.
fn joined(fields: &Fields) -> impl Fn(&Cpu, usize) -> u64 + use<> {
    let (a, b, w) = (fields.vector(1), fields.vector(2), fields.width(1));
    let count = usize::from(fields.view(1).elements);
    move |cpu, lane| if lane < count { w.lane(cpu[a], lane) } else { w.lane(cpu[b], lane - count) }
}

/// Sets each lane of the result to `f` of its number.
fn build(fields: &Fields, f: impl Fn(&Cpu, usize) -> u64 + 'static) -> Compute {
    let (w, count) = (fields.width(0), fields.view(0).elements.into());
    define_vector(fields, move |cpu| w.collect(count, |lane| f(cpu, lane)))
}

fn permute(fields: &Fields, source: impl Fn(usize) -> usize + 'static) -> Compute {
    let input = joined(fields);
    build(fields, move |cpu, lane| input(cpu, source(lane)))
}

pub(super) fn pairwise(fields: &Fields, f: impl Fn(u64, u64) -> u64 + 'static) -> Compute {
    let input = joined(fields);
    build(fields, move |cpu, lane| f(input(cpu, 2 * lane), input(cpu, 2 * lane + 1)))
}

fn lookup(fields: &Fields, keeps_old: bool) -> Compute {
    let [old, table, indices] = [0, 1, 2].map(|index| fields.vector(index));
    let (byte, size) = (Width::of_bytes(1), 16 * usize::from(fields.view(1).regs));
    build(fields, move |cpu, lane| match byte.lane(cpu[indices], lane) as usize {
        index if index < size => byte.lane(cpu[table.plus(index / 16)], index % 16),
        _ if keeps_old => byte.lane(cpu[old], lane),
        _ => 0,
    })
}

fn reduce(fields: &Fields, signed: bool, f: impl Fn(i128, i128) -> i128 + 'static) -> Compute {
    let (input, w, count) = (fields.vector(1), fields.width(1), fields.view(1).elements.into());
    define_vector(fields, move |cpu| {
        let lane = |index| w.number(w.lane(cpu[input], index), signed);
        (1..count).map(lane).fold(lane(0), &f) as u128
    })
}

fn widen(
    fields: &Fields,
    part: usize,
    signed: bool,
    f: impl Fn(i128, i128) -> i128 + 'static,
) -> Compute {
    let (a, b, w) = (fields.vector(1), fields.vector(2), fields.width(1));
    let first = part * usize::from(fields.view(0).elements);
    build(fields, move |cpu, lane| {
        let input = |reg| w.number(w.lane(cpu[reg], first + lane), signed);
        f(input(a), input(b)) as u64
    })
}

fn narrow(
    fields: &Fields,
    part: usize,
    signed: bool,
    f: impl Fn(i128) -> u64 + 'static,
) -> Compute {
    let (old, input) = (fields.vector(0), fields.vector(1));
    let (to, from) = (fields.width(0), fields.width(1));
    let first = part * usize::from(fields.view(1).elements);
    build(fields, move |cpu, lane| match lane.checked_sub(first) {
        Some(lane) => f(from.number(from.lane(cpu[input], lane), signed)),
        None => to.lane(cpu[old], lane),
    })
}
