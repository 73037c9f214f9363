//! Integer vector instructions in which each lane of the result comes from like lanes of the inputs.

use regsplit_machine_ir::aarch64::ViewKind;

use super::{Compute, Fields, Width};
use crate::Cpu;
use crate::bytes::{from_le_bytes, low_bytes};

pub(super) fn translate(fields: &Fields) -> Option<Compute> {
    let amount = fields.imm(0) as u32;
    Some(match fields.mnemonic() {
        "add" => binary(fields, |_, a, b| a.wrapping_add(b)),
        "sub" => binary(fields, |_, a, b| a.wrapping_sub(b)),
        "mul" => binary(fields, |_, a, b| a.wrapping_mul(b)),
        "mla" => ternary(fields, |_, sum, a, b| sum.wrapping_add(a.wrapping_mul(b))),
        "mls" => ternary(fields, |_, sum, a, b| sum.wrapping_sub(a.wrapping_mul(b))),
        "sdot" => dot_product(fields, true),
        "udot" => dot_product(fields, false),
        "sqadd" => {
            binary(fields, |w, a, b| w.saturate(w.number(a, true) + w.number(b, true), true))
        }
        "sqsub" => {
            binary(fields, |w, a, b| w.saturate(w.number(a, true) - w.number(b, true), true))
        }
        "uqadd" => binary(fields, |w, a, b| a.saturating_add(b).min(w.mask())),
        "uqsub" => binary(fields, |_, a, b| a.saturating_sub(b)),
        "smax" => binary(fields, |w, a, b| w.signed(a).max(w.signed(b)) as u64),
        "smin" => binary(fields, |w, a, b| w.signed(a).min(w.signed(b)) as u64),
        "umax" => binary(fields, |_, a, b| a.max(b)),
        "umin" => binary(fields, |_, a, b| a.min(b)),
        "sabd" => binary(fields, |w, a, b| w.signed(a).abs_diff(w.signed(b))),
        "uabd" => binary(fields, |_, a, b| a.abs_diff(b)),
        "urhadd" => binary(fields, |_, a, b| (a | b) - ((a ^ b) >> 1)),
        "abs" => binary(fields, |w, a, _| w.signed(a).unsigned_abs()),
        "neg" => binary(fields, |_, a, _| a.wrapping_neg()),
        "cnt" => each_lane::<1>(fields, |_, _, a, _| a.count_ones().into()),

        "cmeq" => compare(fields, |_, a, b| a == b),
        "cmgt" => compare(fields, |w, a, b| w.signed(a) > w.signed(b)),
        "cmge" => compare(fields, |w, a, b| w.signed(a) >= w.signed(b)),
        "cmhi" => compare(fields, |_, a, b| a > b),
        "cmhs" => compare(fields, |_, a, b| a >= b),
        "cmtst" => compare(fields, |_, a, b| a & b != 0),

        "shl" => binary(fields, move |_, a, _| a << amount),
        "sshr" => binary(fields, move |w, a, _| (w.signed(a) >> amount.min(63)) as u64),
        "ushr" => binary(fields, move |_, a, _| a.unbounded_shr(amount)),
        "sshl" => binary(fields, |w, a, b| shift_either_way(w.number(a, true), b as i8)),
        "ushl" => binary(fields, |w, a, b| shift_either_way(w.number(a, false), b as i8)),

        "and" => bitwise(fields, |_, a, b| a & b),
        "bic" => bitwise(fields, |_, a, b| a & !b),
        "orr" => bitwise(fields, |_, a, b| a | b),
        "orn" => bitwise(fields, |_, a, b| a | !b),
        "eor" => bitwise(fields, |_, a, b| a ^ b),
        "mvn" => bitwise(fields, |_, a, _| !a),
        "bsl" => bitwise(fields, |old, a, b| (a & old) | (b & !old)),
        "bit" => bitwise(fields, |old, a, b| (a & b) | (old & !b)),
        "bif" => bitwise(fields, |old, a, b| (a & !b) | (old & b)),
        _ => return None,
    })
}

fn dot_product(fields: &Fields, signed: bool) -> Compute {
    each_lane::<4>(fields, move |_, sum, a, b| {
        let byte = |lane: u64, index: u32| Width::of_bytes(1).number(lane >> (8 * index), signed);
        sum.wrapping_add((0..4).map(|index| byte(a, index) * byte(b, index)).sum::<i128>() as u64)
    })
}

fn shift_either_way(value: i128, left: i8) -> u64 {
    let amount = left.unsigned_abs().into();
    (if left < 0 { value.unbounded_shr(amount) } else { value.unbounded_shl(amount) }) as u64
}

/// Sets register 0 to as much of `value` as its view covers, and the rest to zero.
pub(super) fn define_vector(fields: &Fields, value: impl Fn(&Cpu) -> u128 + 'static) -> Compute {
    let (result, mask) = (fields.vector(0), low_bytes(fields.view(0).bytes()));
    Box::new(move |cpu| cpu[result] = value(cpu) & mask)
}

fn bitwise(fields: &Fields, f: impl Fn(u128, u128, u128) -> u128 + 'static) -> Compute {
    let [old, a, b] = [0, 1, 2].map(|index| fields.vector(index));
    define_vector(fields, move |cpu| f(cpu[old], cpu[a], cpu[b]))
}

/// Applies `f` to the old result and the two inputs, in each lane of `BYTES`. Where the second
/// input is one element, every lane gets that.
pub(super) fn each_lane<const BYTES: usize>(
    fields: &Fields,
    f: impl Fn(Width, u64, u64, u64) -> u64 + 'static,
) -> Compute {
    let [old, a, b] = [0, 1, 2].map(|index| fields.vector(index));
    let by_element =
        matches!(fields.view(fields.reg_count() - 1).kind, ViewKind::Element | ViewKind::ByteGroup);
    let element = by_element.then_some(fields.imm(0) as usize);
    define_vector(fields, move |cpu| {
        let [old, a, b] = [old, a, b].map(|reg| cpu[reg].to_le_bytes());
        let lane =
            |bytes: &[u8; 16], index: usize| from_le_bytes(&bytes[index * BYTES..][..BYTES]) as u64;
        let element = element.map(|index| lane(&b, index));
        let mut result = [0; 16];
        for (index, place) in result.chunks_exact_mut(BYTES).enumerate() {
            let b = element.unwrap_or(lane(&b, index));
            let value = f(Width::of_bytes(BYTES as u8), lane(&old, index), lane(&a, index), b);
            place.copy_from_slice(&value.to_le_bytes()[..BYTES]);
        }
        u128::from_le_bytes(result)
    })
}

fn ternary(fields: &Fields, f: impl Fn(Width, u64, u64, u64) -> u64 + 'static) -> Compute {
    match fields.view(0).element_bytes {
        1 => each_lane::<1>(fields, f),
        2 => each_lane::<2>(fields, f),
        4 => each_lane::<4>(fields, f),
        _ => each_lane::<8>(fields, f),
    }
}

fn binary(fields: &Fields, f: impl Fn(Width, u64, u64) -> u64 + 'static) -> Compute {
    ternary(fields, move |w, _, a, b| f(w, a, b))
}

fn compare(fields: &Fields, holds: impl Fn(Width, u64, u64) -> bool + 'static) -> Compute {
    binary(fields, move |w, a, b| u64::from(holds(w, a, b)).wrapping_neg())
}
