//! Vector instructions that move data between lanes, or change the lanes' size.

use super::fields::{
    B, D, H, S, V2D, V2S, V4H, V4S, V8B, V8H, V16B, VECTORS, W, X, bit_number, rd, rd_tied, rm, rn,
};
use super::vector::{FLOATS, binary, float_binary, shift_size, unary};
use crate::aarch64::isa::imm::{Codec, bits};
use crate::aarch64::isa::{Desc, ImmField, View, ViewKind};
use crate::aarch64::regs::FPR128_LO;

const LOW_HALVES: [View; 3] = [V8B, V4H, V2S];
const HIGH_HALVES: [View; 3] = [V16B, V8H, V4S];

instructions! {
    from super::vector::END;

    /// Sets every byte to an immediate.
    fill_bytes for [V8B, V16B] {
        "movi" 0x0f00_e400 => MOVI_8B MOVI_16B;
    }
    /// Sets every lane to a byte. Immediates: the byte and its shift.
    fill_shifted for [V4H, V8H, V2S, V4S] {
        "movi" 0x0f00_0400 => MOVI_4H MOVI_8H MOVI_2S MOVI_4S;
    }
    /// Sets every 64 bits to a mask of whole bytes, such as zero.
    fill_mask for [D, V2D] {
        "movi" 0x2f00_e400 => MOVI_D MOVI_2D;
    }
    /// Sets every lane to a floating-point immediate.
    fill_float for FLOATS {
        "fmov" 0x0f00_f400 => FMOV_2S_IMM FMOV_4S_IMM FMOV_2D_IMM;
    }
    /// Sets every lane to a general-purpose register.
    fill_general for VECTORS {
        "dup" 0x0e00_0c00 => DUP_8B DUP_16B DUP_4H DUP_8H DUP_2S DUP_4S DUP_2D;
    }
    /// Sets every lane to one lane of the input.
    fill_lane for VECTORS {
        "dup" 0x0e00_0400 =>
            DUP_8B_LANE DUP_16B_LANE DUP_4H_LANE DUP_8H_LANE DUP_2S_LANE DUP_4S_LANE DUP_2D_LANE;
    }
    /// Copies one lane to a scalar register.
    fill_lane for [B, H, S, D] {
        "dup" 0x5e00_0400 => DUP_B_LANE DUP_H_LANE DUP_S_LANE DUP_D_LANE;
    }
    /// Sets one lane to a general-purpose register.
    insert_general for [B, H, S, D] {
        "ins" 0x4e00_1c00 => INS_B INS_H INS_S INS_D;
    }
    /// Sets one lane to a lane of the input. Immediates: the two lanes, in that order.
    insert_lane for [B, H, S, D] {
        "ins" 0x6e00_0400 => INS_B_LANE INS_H_LANE INS_S_LANE INS_D_LANE;
    }
    /// Copies one lane to a general-purpose register.
    extract for [(W, B), (W, H), (W, S), (X, D)] {
        "umov" 0x0e00_3c00 => UMOV_B UMOV_H UMOV_S UMOV_D;
    }
    /// Copies one lane to a general-purpose register, with its sign.
    extract for [(W, B), (W, H), (X, B), (X, H), (X, S)] {
        "smov" 0x0e00_2c00 => SMOV_W_B SMOV_W_H SMOV_X_B SMOV_X_H SMOV_X_S;
    }

    /// Interleaves, separates or transposes the lanes of two registers.
    binary for VECTORS {
        "zip1" 0x0e00_3800 => ZIP1_8B ZIP1_16B ZIP1_4H ZIP1_8H ZIP1_2S ZIP1_4S ZIP1_2D;
        "zip2" 0x0e00_7800 => ZIP2_8B ZIP2_16B ZIP2_4H ZIP2_8H ZIP2_2S ZIP2_4S ZIP2_2D;
        "uzp1" 0x0e00_1800 => UZP1_8B UZP1_16B UZP1_4H UZP1_8H UZP1_2S UZP1_4S UZP1_2D;
        "uzp2" 0x0e00_5800 => UZP2_8B UZP2_16B UZP2_4H UZP2_8H UZP2_2S UZP2_4S UZP2_2D;
        "trn1" 0x0e00_2800 => TRN1_8B TRN1_16B TRN1_4H TRN1_8H TRN1_2S TRN1_4S TRN1_2D;
        "trn2" 0x0e00_6800 => TRN2_8B TRN2_16B TRN2_4H TRN2_8H TRN2_2S TRN2_4S TRN2_2D;
    }
    /// Reverses the lanes within each 64 bits.
    unary for [V8B, V16B, V4H, V8H, V2S, V4S] {
        "rev64" 0x0e20_0800 => REV64_8B REV64_16B REV64_4H REV64_8H REV64_2S REV64_4S;
    }
    /// The bytes of the two inputs, joined, from a given one on.
    window for [V8B, V16B] {
        "ext" 0x2e00_0000 => EXT_8B EXT_16B;
    }
    /// Looks bytes up in one to four registers. Past them, TBL gives zero and TBX the old byte.
    lookup for [V8B, V16B] {
        "tbl" (0x0e00_0000, 1) => TBL1_8B TBL1_16B;
        "tbl" (0x0e00_0000, 2) => TBL2_8B TBL2_16B;
        "tbl" (0x0e00_0000, 3) => TBL3_8B TBL3_16B;
        "tbl" (0x0e00_0000, 4) => TBL4_8B TBL4_16B;
        "tbx" (0x0e00_1000, 1) => TBX1_8B TBX1_16B;
        "tbx" (0x0e00_1000, 2) => TBX2_8B TBX2_16B;
        "tbx" (0x0e00_1000, 3) => TBX3_8B TBX3_16B;
        "tbx" (0x0e00_1000, 4) => TBX4_8B TBX4_16B;
    }

    /// Multiplies by one lane of the last input, and may accumulate.
    float_by_lane for FLOATS {
        "fmul" 0x0f80_9000 => FMUL_2S_LANE FMUL_4S_LANE FMUL_2D_LANE;
        "fmla" 0x0f80_1000 => FMLA_2S_LANE FMLA_4S_LANE FMLA_2D_LANE;
        "fmls" 0x0f80_5000 => FMLS_2S_LANE FMLS_4S_LANE FMLS_2D_LANE;
    }
    /// Multiplies by one lane of the last input, which for half-words is among v0 to v15.
    integer_by_lane for [V4H, V8H, V2S, V4S] {
        "mul" 0x0f00_8000 => MUL_4H_LANE MUL_8H_LANE MUL_2S_LANE MUL_4S_LANE;
        "mla" 0x2f00_0000 => MLA_4H_LANE MLA_8H_LANE MLA_2S_LANE MLA_4S_LANE;
        "mls" 0x2f00_4000 => MLS_4H_LANE MLS_8H_LANE MLS_2S_LANE MLS_4S_LANE;
    }

    /// Adds to each lane the dot product of its four bytes in the two inputs. Optional in Armv8.2.
    dot for [(V2S, V8B), (V4S, V16B)] {
        "sdot" 0x0e80_9400 => SDOT_2S SDOT_4S;
        "udot" 0x2e80_9400 => UDOT_2S UDOT_4S;
    }
    /// Adds to each lane the dot product of its four bytes with one lane of the last input.
    dot_by_lane for [(V2S, V8B), (V4S, V16B)] {
        "sdot" 0x0f80_e000 => SDOT_2S_LANE SDOT_4S_LANE;
        "udot" 0x2f80_e000 => UDOT_2S_LANE UDOT_4S_LANE;
    }

    /// Adds neighbouring lanes of the two inputs, joined.
    binary for VECTORS {
        "addp" 0x0e20_bc00 => ADDP_8B ADDP_16B ADDP_4H ADDP_8H ADDP_2S ADDP_4S ADDP_2D;
    }
    /// Adds neighbouring floating-point lanes of the two inputs, joined.
    float_binary for FLOATS {
        "faddp" 0x2e20_d400 => FADDP_2S FADDP_4S FADDP_2D;
    }
    /// Adds the two lanes.
    reduce for [V2D] {
        "addp" 0x5e31_b800 => ADDP_D;
    }
    /// Adds the two floating-point lanes.
    float_reduce for [V2S, V2D] {
        "faddp" 0x7e30_d800 => FADDP_S FADDP_D;
    }
    /// The sum, the maximum or the minimum of all lanes.
    reduce for [V8B, V16B, V4H, V8H, V4S] {
        "addv"  0x0e31_b800 => ADDV_8B  ADDV_16B  ADDV_4H  ADDV_8H  ADDV_4S;
        "smaxv" 0x0e30_a800 => SMAXV_8B SMAXV_16B SMAXV_4H SMAXV_8H SMAXV_4S;
        "sminv" 0x0e31_a800 => SMINV_8B SMINV_16B SMINV_4H SMINV_8H SMINV_4S;
        "umaxv" 0x2e30_a800 => UMAXV_8B UMAXV_16B UMAXV_4H UMAXV_8H UMAXV_4S;
        "uminv" 0x2e31_a800 => UMINV_8B UMINV_16B UMINV_4H UMINV_8H UMINV_4S;
    }
    /// The sum of all lanes, twice as wide as they are.
    reduce_long for [V8B, V16B, V4H, V8H, V4S] {
        "saddlv" 0x0e30_3800 => SADDLV_8B SADDLV_16B SADDLV_4H SADDLV_8H SADDLV_4S;
        "uaddlv" 0x2e30_3800 => UADDLV_8B UADDLV_16B UADDLV_4H UADDLV_8H UADDLV_4S;
    }

    /// Widens the named lanes, and shifts them left by an immediate.
    widen for LOW_HALVES {
        "sshll" 0x0f00_a400 => SSHLL_8B SSHLL_4H SSHLL_2S;
        "ushll" 0x2f00_a400 => USHLL_8B USHLL_4H USHLL_2S;
    }
    /// Widens the upper half of the named lanes, and shifts them left by an immediate.
    widen for HIGH_HALVES {
        "sshll2" 0x0f00_a400 => SSHLL2_16B SSHLL2_8H SSHLL2_4S;
        "ushll2" 0x2f00_a400 => USHLL2_16B USHLL2_8H USHLL2_4S;
    }
    /// Widens the named lanes, and adds, subtracts or multiplies them.
    binary_long for LOW_HALVES {
        "saddl" 0x0e20_0000 => SADDL_8B SADDL_4H SADDL_2S;
        "uaddl" 0x2e20_0000 => UADDL_8B UADDL_4H UADDL_2S;
        "ssubl" 0x0e20_2000 => SSUBL_8B SSUBL_4H SSUBL_2S;
        "usubl" 0x2e20_2000 => USUBL_8B USUBL_4H USUBL_2S;
        "smull" 0x0e20_c000 => SMULL_8B SMULL_4H SMULL_2S;
        "umull" 0x2e20_c000 => UMULL_8B UMULL_4H UMULL_2S;
    }
    /// Widens the upper half of the named lanes, and adds, subtracts or multiplies them.
    binary_long for HIGH_HALVES {
        "saddl2" 0x0e20_0000 => SADDL2_16B SADDL2_8H SADDL2_4S;
        "uaddl2" 0x2e20_0000 => UADDL2_16B UADDL2_8H UADDL2_4S;
        "ssubl2" 0x0e20_2000 => SSUBL2_16B SSUBL2_8H SSUBL2_4S;
        "usubl2" 0x2e20_2000 => USUBL2_16B USUBL2_8H USUBL2_4S;
        "smull2" 0x0e20_c000 => SMULL2_16B SMULL2_8H SMULL2_4S;
        "umull2" 0x2e20_c000 => UMULL2_16B UMULL2_8H UMULL2_4S;
    }
    /// Narrows to the named lanes, truncating or saturating.
    narrow for LOW_HALVES {
        "xtn"    0x0e21_2800 => XTN_8B    XTN_4H    XTN_2S;
        "sqxtn"  0x0e21_4800 => SQXTN_8B  SQXTN_4H  SQXTN_2S;
        "uqxtn"  0x2e21_4800 => UQXTN_8B  UQXTN_4H  UQXTN_2S;
        "sqxtun" 0x2e21_2800 => SQXTUN_8B SQXTUN_4H SQXTUN_2S;
    }
    /// Narrows to the upper half of the named lanes, and keeps the lower.
    narrow for HIGH_HALVES {
        "xtn2"    0x0e21_2800 => XTN2_16B    XTN2_8H    XTN2_4S;
        "sqxtn2"  0x0e21_4800 => SQXTN2_16B  SQXTN2_8H  SQXTN2_4S;
        "uqxtn2"  0x2e21_4800 => UQXTN2_16B  UQXTN2_8H  UQXTN2_4S;
        "sqxtun2" 0x2e21_2800 => SQXTUN2_16B SQXTUN2_8H SQXTUN2_4S;
    }
}

const fn fill(op: u32, v: View, syntax: &'static str, codec: Codec) -> Desc {
    Desc::new(op | v.q(), syntax, &[rd(v)]).imm(ImmField::new(bits(5, 5).below(bits(16, 3)), codec))
}

const BYTE: Codec = Codec::Unsigned { max: 255, step: 1 };

const fn fill_bytes(op: u32, v: View) -> Desc {
    fill(op, v, "$0, #%0", BYTE)
}

const fn fill_shifted(op: u32, v: View) -> Desc {
    let halves = if v.element_bytes == 2 { 0x8000 } else { 0 };
    fill(op | halves, v, "$0, #%0(, lsl #%1)", BYTE).imm(ImmField::scaled(bits(13, v.size()), 8))
}

const fn fill_mask(op: u32, v: View) -> Desc {
    fill(op, v, "$0, #%0", Codec::ByteMask)
}

const fn fill_float(op: u32, v: View) -> Desc {
    fill(op | v.wide(29), v, "$0, #%0", Codec::Float)
}

/// In the copying instructions the lowest set bit of five gives the size, and those above a lane.
const fn lane_size(v: View) -> u32 {
    1 << (16 + v.size())
}

const fn lane(v: View) -> ImmField {
    ImmField::unsigned(bits(17 + v.size(), 4 - v.size()))
}

const fn general(v: View) -> View {
    if v.element_bytes == 8 { X } else { W }
}

const fn fill_general(op: u32, v: View) -> Desc {
    Desc::new(op | v.q() | lane_size(v), "$0, $1", &[rd(v), rn(general(v))])
}

const fn fill_lane(op: u32, v: View) -> Desc {
    Desc::new(op | v.q() | lane_size(v), "$0, $1[%0]", &[rd(v), rn(v.element())]).imm(lane(v))
}

const fn insert_general(op: u32, v: View) -> Desc {
    Desc::new(op | lane_size(v), "$0[%0], $1", &[rd_tied(v.element()), rn(general(v))]).imm(lane(v))
}

const fn insert_lane(op: u32, v: View) -> Desc {
    Desc::new(op | lane_size(v), "$0[%0], $1[%1]", &[rd_tied(v.element()), rn(v.element())])
        .imm(lane(v))
        .imm(ImmField::unsigned(bits(11 + v.size(), 4 - v.size())))
}

const fn extract(op: u32, (r, v): (View, View)) -> Desc {
    Desc::new(op | r.wide(30) | lane_size(v), "$0, $1[%0]", &[rd(r), rn(v.element())]).imm(lane(v))
}

const fn window(op: u32, v: View) -> Desc {
    Desc::new(op | v.q(), "$0, $1, $2, #%0", &[rd(v), rn(v), rm(v)])
        .imm(ImmField::unsigned(bits(11, v.elements.ilog2() as u8)))
}

const fn lookup((op, regs): (u32, u8), v: View) -> Desc {
    let result = if op & 1 << 12 == 0 { rd(v) } else { rd_tied(v) };
    let op = op | v.q() | (regs as u32 - 1) << 13;
    Desc::new(op, "$0, $1, $2", &[result, rn(V16B.list(regs)), rm(v)])
}

/// The lane's number borrows bits from the register's as the elements get smaller.
const fn by_lane(op: u32, v: View) -> Desc {
    let result = if op & 1 << 15 == 0 { rd_tied(v) } else { rd(v) };
    let factor = rm(v.element());
    let factor = if v.element_bytes == 2 { factor.in_class(FPR128_LO) } else { factor };
    Desc::new(op | v.q(), "$0, $1, $2[%0]", &[result, rn(v), factor])
        .imm(ImmField::unsigned(bits(19 + v.size(), 3 - v.size()).below(bits(11, 1))))
}

const fn float_by_lane(op: u32, v: View) -> Desc {
    by_lane(op | v.wide(22), v)
}

const fn integer_by_lane(op: u32, v: View) -> Desc {
    by_lane(op | v.q_size(), v)
}

const fn dot(op: u32, (sums, bytes): (View, View)) -> Desc {
    Desc::new(op | sums.q(), "$0, $1, $2", &[rd_tied(sums), rn(bytes), rm(bytes)])
}

const fn dot_by_lane(op: u32, (sums, bytes): (View, View)) -> Desc {
    let group = View { kind: ViewKind::ByteGroup, ..sums.element() };
    Desc::new(op | sums.q(), "$0, $1, $2[%0]", &[rd_tied(sums), rn(bytes), rm(group)])
        .imm(ImmField::unsigned(bits(21, 1).below(bits(11, 1))))
}

const fn reduce(op: u32, v: View) -> Desc {
    Desc::new(op | v.q_size(), "$0, $1", &[rd(v.scalar()), rn(v)])
}

const fn float_reduce(op: u32, v: View) -> Desc {
    Desc::new(op | v.wide(22), "$0, $1", &[rd(v.scalar()), rn(v)])
}

const fn reduce_long(op: u32, v: View) -> Desc {
    Desc::new(op | v.q_size(), "$0, $1", &[rd(v.widened().scalar()), rn(v)])
}

const fn widen(op: u32, v: View) -> Desc {
    Desc::new(op | shift_size(v), "$0, $1, #%0", &[rd(v.widened()), rn(v)]).imm(bit_number(v, 16))
}

const fn binary_long(op: u32, v: View) -> Desc {
    Desc::new(op | v.q_size(), "$0, $1, $2", &[rd(v.widened()), rn(v), rm(v)])
}

const fn narrow(op: u32, v: View) -> Desc {
    let result = if v.q() == 0 { rd(v) } else { rd_tied(v) };
    Desc::new(op | v.q_size(), "$0, $1", &[result, rn(v.widened())])
}
